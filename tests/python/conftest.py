import pytest
from support.package import job, put

import pfwkit


@pytest.fixture
def trace(tmp_path):
    return put(tmp_path / "run" / "trace.pfw.gz", job())


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes a small trace span many chunks."""
    monkeypatch.setenv("PFW_BLOCK_BYTES", "4096")


@pytest.fixture(params=[False, True], ids=["text", "indexed"])
def open_trace(request, tmp_path):
    """open_trace(path) gives a reader, in one run with an index and in another without."""

    def make(path, **options):
        index_dir = tmp_path / "index"
        if request.param:
            pfwkit.Indexer(files=[path], index_dir=index_dir).build()
        reader = pfwkit.TraceReader(path, index_dir, **options)
        assert reader.has_index == request.param
        return reader

    return make


@pytest.fixture
def pyarrow():
    return pytest.importorskip("pyarrow")
