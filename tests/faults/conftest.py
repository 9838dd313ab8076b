import shutil
import time

import pytest
from support.records import EPOCH, event, gz, lines, metadata


def rank(number):
    host = {"pid": number + 1, "hhash": "h"}
    records = [metadata("HH", "node", "h", **host), metadata("PR", "rank", number, **host)]
    records.append(metadata("FH", f"/data/{number}", f"f{number}", **host))
    for i, name in enumerate(["open", "read", "write", "read", "close"] * 2):
        args = {"fhash": f"f{number}", "ret": 100 * i}
        records.append(event(name, EPOCH + 100 * i, 10 + i, **host, **args))
    return "[\n" + lines(*records, event("step", EPOCH, 2000, cat="compute", **host))


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """Two ranks, one gzipped. Tests read it and write nothing there."""
    folder = tmp_path_factory.mktemp("run")
    (folder / "a.pfw.gz").write_bytes(gz(rank(0)))
    (folder / "b.pfw").write_text(rank(1))
    time.sleep(0.05)  # else the index would doubt their times, and its calls would vary
    return folder


@pytest.fixture
def place(tmp_path):
    """place(model) gives a working directory that is a fresh copy of a folder."""

    def fresh(model):
        shutil.rmtree(tmp_path / "work", ignore_errors=True)
        return shutil.copytree(model, tmp_path / "work")

    return fresh
