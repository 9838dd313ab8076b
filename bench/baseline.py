"""Builds the commit that the table calls "before", once, beside the benchmark's data."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from timing import Command, run_once

COMMIT = "73afde5"


class MissingCommit(Exception):
    """This is no git checkout, or one without the commit, such as a shallow clone."""


@dataclass(frozen=True)
class Baseline:
    tree: Path

    @property
    def pfw(self) -> Path:
        return self.tree / "build/bin/pfw"

    @property
    def python_path(self) -> Path:
        return self.tree / "build/python"


def _run(*argv: object) -> None:
    run_once(Command("", [str(word) for word in argv], "", digest=lambda _: ""))


def _extract(tree: Path) -> None:
    git = "git", "-C", str(Path(__file__).resolve().parent.parent)
    probe = [*git, "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    if not shutil.which("git") or subprocess.run(probe, capture_output=True).returncode != 0:
        raise MissingCommit(f"git does not have commit {COMMIT} here")
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    archive = tree / "source.tar"
    _run(*git, "archive", f"--output={archive}", COMMIT)
    _run("tar", "-xf", archive, "-C", tree)
    archive.unlink()


def load(cache: Path) -> Baseline:
    """Returns the build from the cache, making it first if need be."""
    baseline = Baseline(cache / f"before-{COMMIT}")
    finished = baseline.tree / "finished"
    if not finished.exists():
        _extract(baseline.tree)
        print(f"Building {COMMIT} in {baseline.tree}", flush=True)
        options = "-DPFW_MPI=OFF", "-DPFW_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"
        _run(baseline.tree / "scripts/build.sh", "default", "build", *options)
        # The package's Python sources join its extension.
        package = baseline.python_path / "pfwkit"
        shutil.copytree(baseline.tree / "python/pfwkit", package, dirs_exist_ok=True)
        finished.touch()
    return baseline
