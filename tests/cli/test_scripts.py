"""The scripts that guard and set up the build."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
HEADERS = ["include/pfw/pfw.h", "src/base/a.h", "src/scan/a.h", "src/ops/a.h", "cli/a.h"]


@pytest.mark.parametrize(
    ("file", "include", "allowed"),
    [
        ("src/scan/b.c", '"base/a.h"', True),
        ("src/scan/b.c", '"scan/a.h"', True),
        ("src/base/b.c", "<pfw/pfw.h>", True),
        ("src/base/b.c", "<sys/stat.h>", True),
        ("cli/commands/b.c", '"a.h"', True),
        ("src/base/b.c", '"scan/a.h"', False),
        ("src/base/b.c", "<scan/a.h>", False),
        ("src/base/b.c", '"../scan/a.h"', False),
        ("src/base/b.c", '"a.h"', False),
        ("src/reshape/b.c", '"ops/a.h"', False),
        ("src/unlisted/b.c", "<stdio.h>", False),
        ("cli/b.c", '"base/a.h"', False),
        ("include/pfw/b.h", '"base/a.h"', False),
    ],
)
def test_folder_order(tmp_path, file, include, allowed):
    for name in [*HEADERS, file]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / file).write_text(f"#include {include}\n")
    result = subprocess.run(
        [sys.executable, SCRIPTS / "check_layers.py", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == (0 if allowed else 1)
    assert result.stderr.startswith(file) != allowed


def test_without_an_installer_the_missing_packages_are_listed():
    result = subprocess.run(
        [SCRIPTS / "install-deps.sh", "build"],
        env=os.environ | {"PFW_DEPS": "none", "CC": "no-such-compiler"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "apt-get install build-essential" in result.stderr


@pytest.mark.parametrize("tracer", [".venv-tracer", "no-tracer"])
def test_the_demo_tells_its_story(pfw, tmp_path, tracer):
    is_live = tracer == ".venv-tracer"
    if is_live and not (SCRIPTS.parent / tracer / "installed-dftracer").exists():
        pytest.skip("DFTracer is not in .venv-tracer; `make tracer` installs it")
    pytest.importorskip("altair")
    (tmp_path / "bin").symlink_to(pfw.path.parent)
    env = os.environ | {"PFW_DEMO_TRACER": str(SCRIPTS.parent / tracer)}
    result = subprocess.run(
        [SCRIPTS / "demo.sh", tmp_path], env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert ("stored recordings" in result.stdout) != is_live
    assert f"diagnose {tmp_path}/demo/fixed --baseline {tmp_path}/demo/slow" in result.stdout
    runs = [tmp_path / "demo" / name for name in ("slow", "fixed")]
    syncs = [int(pfw("count", run, "-q", 'io_kind == "sync"').stdout) for run in runs]
    assert syncs == [1501 if is_live else 600, 1]
    assert (tmp_path / "report.html").is_file()
    assert len(result.stdout.splitlines()) < 100  # the findings vary with the disk
    assert re.search("as (fast|long|slow)", result.stdout.splitlines()[-1])
