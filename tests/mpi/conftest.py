"""Fixtures for pfw-mpi, whose reference is pfw: tests/diff checks that against a model."""

import subprocess
from pathlib import Path

import pytest
from support.command import Command

LAUNCHER = Path(__file__).resolve().parents[2] / "scripts" / "mpirun-here.sh"


class Ranks:
    """ranks(count, *args) runs pfw-mpi as the `pfw` fixture runs pfw."""

    def __init__(self, pfw):
        self.pfw = pfw
        self.launcher = Command(LAUNCHER)
        self.program = pfw.path.with_name("pfw-mpi")

    def __call__(self, count, *args, name="pfw-mpi", **options):
        return self.launcher("-n", count, self.program.with_name(name), *args, **options)

    def agree(self, count, *args, output=None, **options):
        """Requires the output, the messages and the exit code of one process."""
        __tracebackhide__ = True
        args = (*args, "-o", output) if output else args
        results = []
        for run in (self.pfw, lambda *a, **o: self(count, *a, **o)):
            result = run(*args, check=False, **options)
            written = output.read_bytes() if output and output.exists() else None
            messages = result.stderr.replace("pfw-mpi ", "pfw ")
            results.append((result.returncode, messages, result.stdout, written))
            if written is not None:
                output.unlink()
        assert results[1] == results[0], args
        return result


@pytest.fixture(scope="session")
def ranks(pfw):
    found = Ranks(pfw)
    if not found.program.exists():
        pytest.skip("pfw-mpi was not built; `make mpi` installs an MPI")
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"], check=False).returncode:
        pytest.skip("this system allows no network namespace to keep MPI on this machine")
    return found


@pytest.fixture(scope="session")
def job(pfw, tmp_path_factory):
    """Four generated files. Pass --no-index or --index-dir."""
    folder = tmp_path_factory.mktemp("job")
    pfw("generate", folder, "--records", 3000)
    return folder
