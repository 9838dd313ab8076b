"""Processes, files, runs and relative times in the package and in Dask."""

import json

import pytest
from support.processes import DAY, stamp, two_runs

import pfwkit
from pfwkit import chains


@pytest.fixture
def run(tmp_path):
    return two_runs(tmp_path / "run")


@pytest.mark.parametrize("name", ["processes", "files"])
def test_listings_are_those_of_the_commands(pfw, run, name):
    rows = getattr(pfwkit, name)(run, run=2, sort="calls", limit=2)
    flags = "--json", "--run", 2, "--sort", "calls", "--limit", 2
    assert len(rows) == 2 and rows == json.loads(pfw(name, run, *flags).stdout)


def test_filters(run):
    assert pfwkit.count(run, at="46s", run=2, by="ts") == [{"ts": stamp(DAY + 45), "count": 1}]
    assert pfwkit.count(run, at=0, preset="io") == 0
    for during in "38s,46s", ("38s", 46e6):
        assert pfwkit.count(run, during=during, query='io_kind in ["read", "write"]') == 3
    with pytest.raises(pfwkit.TraceValueError, match="there is no run 3"):
        pfwkit.stats(run, run=3)
    rows = pfwkit.analyze(run, table="by_call", at="46s", run=1)
    assert [row["calls"] for row in rows] == [1]
    assert len(chains.find_chains(run, "write+write-", run=1, during="0,3s")) == 2


def test_a_call_tree_of_one_moment(run):
    tree = pfwkit.CallTree()
    tree.load_from_directory(run)
    tree.generate(at="46s", run=2)
    assert len(tree) == 1
    with pytest.raises(TypeError, match="'runs'"):
        tree.generate(runs=2)


@pytest.mark.parametrize("parts", [1, 3, 6])
def test_dask_parts_know_the_whole_job(run, pyarrow, parts):
    for package in ("dask", "distributed", "pandas"):
        pytest.importorskip(package)
    from pfwkit import dask

    options = {"by": ["run", "command", "path", "mount"], "during": "2s,46s", "run": 2}
    expected = pyarrow.table(pfwkit.aggregate(run, **options))
    assert (
        set(expected["run"].to_pylist()) == {2}
        and "/big/fs/job/out.0" in expected["path"].to_pylist()
    )
    assert dask.distributed_aggregate(run, npartitions=parts, **options).equals(expected)

    columns = ["run", "ppid", "path", "t", "t_end"]
    frame = dask.read_traces(run, columns=columns, npartitions=parts, at="46s", run=2)
    assert frame.compute().to_dict("records") == [
        {"run": 2, "ppid": 1, "path": "/big/fs/job/out.0", "t": 45e6, "t_end": 47e6}
    ]
