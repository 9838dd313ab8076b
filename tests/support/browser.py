"""Chromium, for the tests of pages."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="`make browser` installs Playwright")
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        pytest.skip("`make browser` installs Chromium")
    # Keeps the browser's own services off the network too.
    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--disable-gpu",
        "--disable-software-rasterizer",
    ]
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()
