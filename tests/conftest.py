"""Fixtures for every test of the `pfw` command."""

import os
import random
import shutil
import signal
import tempfile
import uuid
from collections import Counter
from pathlib import Path

import pytest
from support.command import Command
from support.users import make_cluster

ROOT = Path(__file__).resolve().parent.parent

# A shell starts a background job with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _cache_for_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PFW_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("PFW_CACHE_SIZE", raising=False)
        yield


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Each test has a cache of its own, which does not exist yet."""
    path = tmp_path_factory.getbasetemp() / f"cache-{uuid.uuid4().hex}"
    monkeypatch.setenv("PFW_CACHE_DIR", str(path))
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(scope="session")
def pfw():
    """pfw(*args, input=None, check=True, env=None, cwd=None) runs $PFW_BIN, or build/bin/pfw."""
    path = Path(os.environ.get("PFW_BIN") or ROOT / "build" / "bin" / "pfw").absolute()
    if not path.is_file():
        pytest.fail(f"{path} does not exist: run `make`, or set PFW_BIN", pytrace=False)
    return Command(path)


@pytest.fixture
def cluster(pfw):
    """Three other users. Only their owner can enter pytest's folders, so it is elsewhere."""
    with tempfile.TemporaryDirectory() as name:
        try:
            found = make_cluster(pfw, Path(name).resolve())
            found.stranger("--version")
        except OSError:
            pytest.skip("a second user needs root, and a binary that every user can run")
        yield found


@pytest.fixture(scope="session")
def corpus():
    """A folder of real traces. Write nothing there: pass --no-index or --index-dir."""
    path = Path(os.environ.get("PFW_CORPUS") or ROOT.parent / "shared" / "corpus").absolute()
    if not path.is_dir():
        pytest.skip(f"no corpus of real traces at {path}; set PFW_CORPUS to use another folder")
    return path


def pytest_terminal_summary(terminalreporter):
    """Says what was skipped, whatever the -r option is."""
    skipped = Counter(
        (report.nodeid.partition("::")[0], report.longrepr[2].removeprefix("Skipped: "))
        for report in terminalreporter.stats.get("skipped", [])
    )
    for (module, reason), count in sorted(skipped.items()):
        terminalreporter.write_line(f"skipped {count} in {module}: {reason}", yellow=True)


@pytest.fixture(scope="session")
def injector(pfw):
    library = pfw.path.parent.parent / "lib" / "libpfw_faults.so"
    if not library.is_file():
        pytest.skip(f"there is no {library}; `make test` builds it")
    return library


@pytest.fixture
def some(request):
    """some(items, count) is all the items, or in a usual run a sample of them."""

    def choose(items, count):
        items = list(items)
        if os.environ.get("PFW_TEST_FAULTS") == "all" or len(items) <= count:
            return items
        return random.Random(request.node.name).sample(items, count)

    return choose
