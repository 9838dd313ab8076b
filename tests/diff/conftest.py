"""Fixtures for the black-box tests.

PFW_TEST_INDEX=1, which `make test` sets, repeats every read with an index for the same answer.
PFW_TEST_SEEDS=N runs the random tests with N seeds for each framing instead of 2.
"""

import os

import pytest
from support.command import encode
from support.index import Run, sample
from support.reader import Reader


@pytest.fixture
def default_reader(pfw, tmp_path_factory):
    indexed = os.environ.get("PFW_TEST_INDEX") == "1"
    return Reader(pfw, index_dir=tmp_path_factory.mktemp("store") if indexed else None)


@pytest.fixture(params=["default", "tiny-blocks"])
def reader(request, default_reader):
    """Runs a test twice: as users do, and with nearly every record in a block of its own."""
    if request.param == "default":
        return default_reader
    return default_reader.tuned(threads=3, block_bytes=17, kernels="portable")


@pytest.fixture
def folder(tmp_path_factory):
    """Unlike tmp_path it lacks the test's name, whose words would show up in messages."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def write(folder):
    def write_file(data, name="t.pfw"):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(data))
        return path

    return write_file


@pytest.fixture
def run(pfw, folder):
    """Three traces with no index yet. Two have the same base name and size."""
    traces = Run(pfw, folder / "run")
    traces.put("a.pfw", sample("a"))
    traces.put("b.pfw.gz", sample("b"))
    traces.put("sub/a.pfw", sample("c"))
    return traces
