"""The package keeps the command's promises. tests/diff checks those in depth."""

import os
import stat

import pytest
from support.index import STORE
from support.package import job, put
from support.records import gz

import pfwkit
from pfwkit import TraceReader, TraceWarning
from pfwkit.utilities import AggregatorUtility, StatisticsQueryUtility

EVENTS = 70


@pytest.fixture
def run(tmp_path):
    put(tmp_path / "run" / "a.pfw", job(30))
    put(tmp_path / "run" / "node2" / "b.pfw.gz", job(40, pid=2))
    return tmp_path / "run"


@pytest.fixture
def dask():
    for package in ("distributed", "pandas", "pyarrow"):
        pytest.importorskip(package)
    return pytest.importorskip("pfwkit.dask")


def test_reading_leaves_nothing(run, tmp_path):
    before = sorted(run.rglob("*"))
    reader = TraceReader(run)
    reader.read_json()
    reader.write_arrow(tmp_path / "parts")
    reader.write_view_chunks(reader.get_view_chunks()["chunks"], tmp_path / "chunks")
    pfwkit.diagnose(run)
    AggregatorUtility().process(run)
    StatisticsQueryUtility().process(run)
    assert sorted(run.rglob("*")) == before


def test_dask_leaves_nothing_and_searches_subfolders(dask, run, tmp_path):
    before = sorted(run.rglob("*"))
    assert sum(dask.distributed_aggregate(run)["count"].to_pylist()) == EVENTS
    assert len(dask.read_traces(run, query="dur >= 0").compute()) == EVENTS
    dask.distributed_write_arrow(run, tmp_path / "out")
    assert sorted(run.rglob("*")) == before


@pytest.mark.parametrize(
    "ask",
    [
        lambda run: pfwkit.Indexer(run).build(),
        lambda run: TraceReader(run, auto_build_index=True).read_json(),
    ],
)
def test_an_index_that_is_asked_for_lies_beside_the_traces(run, ask):
    ask(run)
    assert (run / STORE).is_dir()


def test_the_utilities_search_subfolders_and_skip_copies(run, pyarrow):
    pfwkit.split(run, run / "split")
    assert sum(pyarrow.table(AggregatorUtility().process(run))["count"].to_pylist()) == EVENTS
    assert StatisticsQueryUtility().process(run)["total_events"] == EVENTS


def test_a_wrong_checksum_raises_after_what_was_read(tmp_path):
    data = gz(job(5))
    (tmp_path / "a.pfw.gz").write_bytes(data[:-8] + bytes([data[-8] ^ 1]) + data[-7:])
    records = []
    with pytest.warns(TraceWarning), pytest.raises(pfwkit.TracePartialError, match="checksum"):
        records.extend(TraceReader(tmp_path / "a.pfw.gz").iter_json())
    assert len(records) == 2 + 5


def test_what_is_saved_from_a_private_trace_is_private(run, tmp_path):
    (run / "a.pfw").chmod(0o600)
    out, reader = tmp_path / "out", TraceReader(run)
    reader.write_arrow(out)
    reader.write_view_chunks(reader.get_view_chunks()["chunks"], out)
    tree = pfwkit.CallTree()
    tree.load_from_files([run / "a.pfw"])
    tree.generate()
    tree.save(out / "tree.calltree")
    pfwkit.merge(run, out / "all.pfw")
    modes = {path.suffix: stat.S_IMODE(path.stat().st_mode) for path in out.iterdir()}
    assert modes == {".arrow": 0o600, ".calltree": 0o600, ".pfw": 0o600}


def test_an_arrow_file_knows_of_its_losses(tmp_path):
    damaged = put(tmp_path / "a.pfw", job(5).replace('"name":"write"', "cut"))
    with pytest.warns(TraceWarning, match="1 record lost"):
        (part,) = TraceReader(damaged).write_arrow(tmp_path / "out")["partitions"]["all"]["files"]
    with pytest.warns(TraceWarning, match="made from damaged traces"):
        pfwkit.read_arrow(part)


def test_write_arrow_keeps_what_it_cannot_replace(run, tmp_path):
    out = tmp_path / "out"
    TraceReader(run).write_arrow(out)
    whole = (out / "part-00000.arrow").read_bytes()
    (run / "a.pfw").unlink()
    (run / "a.pfw").symlink_to("gone")
    with pytest.warns(TraceWarning), pytest.raises(pfwkit.TracePartialError):
        TraceReader(run).write_arrow(out)
    assert os.listdir(out) == ["part-00000.arrow"]
    assert (out / "part-00000.arrow").read_bytes() == whole

    mine = put(out / "part-00007.arrow", "my notes")
    with pytest.raises(ValueError, match="no Arrow file"):
        TraceReader(run / "node2").write_arrow(out)
    assert mine.read_text() == "my notes"


def test_write_arrow_keeps_the_privacy_of_what_it_replaces(run, tmp_path):
    (part,) = TraceReader(run).write_arrow(tmp_path / "out")["partitions"]["all"]["files"]
    os.chmod(part, 0o600)
    TraceReader(run).write_arrow(tmp_path / "out")
    assert stat.S_IMODE(os.stat(part).st_mode) == 0o600
