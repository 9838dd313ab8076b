"""pfwkit.dask gives what one process gives.

Most cases run on Dask's local scheduler. Those on a cluster share one test, since starting its
processes is the main cost.
"""

import os
import random
import shutil
import signal
import warnings
from collections import Counter
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pytest
from support import pairs
from support.package import job, put, records_of, run_python
from support.records import EPOCH, Num, dumps, event, lines, metadata

import pfwkit
from pfwkit.utilities import AggregatorUtility

TRACER = Path(__file__).resolve().parents[1] / "fixtures" / "tracer"
COUNTS = [1, 2, 3, 5, 40]
NAMES = ["name", "ts", "fname", "hostname", "rank", "bytes"]


@pytest.fixture
def many():
    """The module under test."""
    for package in ("dask", "distributed", "pandas", "pyarrow"):
        pytest.importorskip(package)
    import pfwkit.dask

    return pfwkit.dask


@pytest.fixture
def run(tmp_path):
    """Files that differ in columns, types and units, and that need each other's names."""
    folder = tmp_path / "run"
    stray = [event("read", EPOCH + i, 5, pid=9, hhash="h2", fhash="far", ret=i) for i in range(60)]
    put(folder / "a.pfw.gz", job(200, pid=1))
    put(folder / "b.pfw", lines(*stray))
    put(folder / "c.pfw.gz", job(30, pid=2))
    put(
        folder / "d.pfw",
        lines(
            metadata("CM", "time_metric", "NS", pid=3),
            metadata("FH", "/first", "far", pid=3),
            metadata("HH", "node2", "h2", pid=3),
            metadata("PR", "rank", "7", pid=9, hhash="h2"),
            event("write", EPOCH * 1000 + 1, 1500, pid=3, hhash="h2", fhash="far", ret=Num("2.5")),
            event("cpu", EPOCH * 1000, None, cat="sys", ph="C", pid=3, dft_cnt=2),
            event("read", EPOCH * 1000, None, ph="C", pid=3, dft_cnt=4, dur_sum=8000),
        ),
    )
    late = dumps({"name": "late", "ph": "X", "pid": "text", "ts": EPOCH, "extra": True})
    put(folder / "e.pfw", lines(metadata("FH", "/second", "far", pid=4), late))
    return folder


@contextmanager
def said():
    """The texts of the TraceWarnings that were given, once the block has ended."""
    texts = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield texts
    texts += [str(w.message) for w in caught if w.category is pfwkit.TraceWarning]


def table_of(frame):
    import pyarrow

    return pyarrow.Table.from_pandas(frame.compute(), preserve_index=False)


def check_frame(many, path, counts, index_dir="", **options):
    import pyarrow

    with said() as expected_warnings:
        expected = pyarrow.table(pfwkit.TraceReader(path, index_dir).read_arrow(**options))
    for count in counts:
        with said() as given:
            frame = many.read_traces(path, npartitions=count, index_dir=index_dir, **options)
            assert table_of(frame).equals(expected)
        assert given == expected_warnings
    return expected


def check_aggregate(many, path, counts, index_dir, **options):
    import pyarrow

    with said() as expected_warnings:
        expected = AggregatorUtility().process(path, index_dir=f"{index_dir}-one", **options)
    for count in counts:
        with said() as given:
            table = many.distributed_aggregate(
                path, index_dir=index_dir, data_type="all", npartitions=count, **options
            )
        assert table.equals(pyarrow.table(expected))
        assert given == list(dict.fromkeys(expected_warnings))
    return table


def check_index(many, path, count, index_dir):
    def text():
        return b"".join(pfwkit.TraceReader(path, index_dir).iter_raw())

    with said():
        before = text()
        result = many.distributed_index(path, index_path=index_dir, npartitions=count)
        assert text() == before
    status = pfwkit.Indexer(path, index_dir=index_dir).resolve()
    assert not status.needs_work
    assert result["index_path"] == status.index_path
    assert result["total_files"] == sum(result["per_worker"]) == status.total_files


def check_write(many, path, folder, view=None, chunks_per_task=0, size=4096):
    with said():
        one = pfwkit.write_arrow(path, folder / "one", view, folder / "index-one", size)
        written = many.distributed_write_arrow(
            path, folder / "many", view, folder / "index", size, chunks_per_task=chunks_per_task
        )
    assert written == one | {"files": [str(folder / "many" / Path(f).name) for f in one["files"]]}
    for ours, theirs in zip(written["files"], one["files"], strict=True):
        assert Path(ours).read_bytes() == Path(theirs).read_bytes()
    return written


# ---- The DataFrame ----


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"flatten_objects": True, "query": "rank == 7"},
        {"normalize": True, "query": 'fname == "/first"'},
        {"columns": NAMES},
        {"query": "dur > 1s"},
    ],
    ids=str,
)
def test_a_frame_is_one_read(many, run, small_chunks, indexed, options):
    if indexed:
        pfwkit.Indexer(run).build()
    check_frame(many, run, [3] if options else [2, 9], **options)
    assert (run / ".dftindex").exists() == indexed


def test_names_ranks_and_units_come_from_the_whole_set(many, run):
    frame = many.read_traces(run, 'ph == "X" and pid in [3, 9]', NAMES, npartitions=40)
    rows = table_of(frame).to_pylist()
    assert {(r["fname"], r["hostname"], r["rank"]) for r in rows[:60]} == {("/first", "node2", 7)}
    assert [row["ts"] for row in rows[59:]] == [EPOCH + 59, EPOCH + Decimal("0.001")]


def test_the_names_of_the_set_are_gathered_once_and_only_if_needed(many, run, monkeypatch):
    from pfwkit import _native

    parts, names_part = [], _native.names_part
    monkeypatch.setattr(_native, "names_part", lambda *a: parts.append(a[1]) or names_part(*a))
    many.read_traces([run / "a.pfw.gz", run / "c.pfw.gz"], columns=["fname"]).compute()
    assert not parts
    for options in ({"columns": ["fname"]}, {"query": "rank == 7"}):
        parts.clear()
        many.read_traces(run, **options).compute()
        assert parts
        assert len(parts) == len(set(parts))


def test_partitions_are_balanced_and_have_one_schema(many, tmp_path, small_chunks):
    for name, count in (("a", 2000), ("b", 20), ("c", 480)):
        put(tmp_path / f"{name}.pfw.gz", job(count))
    assert many.read_traces(tmp_path, npartitions=5).npartitions <= 3
    many.distributed_index(tmp_path)
    frame = many.read_traces(tmp_path, flatten_objects=True, npartitions=5)
    parts = [part.compute() for part in frame.partitions]
    assert [len(part) for part in parts] == pytest.approx([500] * 5, rel=0.05)
    assert all(part.dtypes.equals(frame.dtypes) for part in parts)
    size = sum(len(job(count).encode()) for count in (2000, 20, 480))
    assert many.read_traces(tmp_path, partition_size=size // 4 + 1).npartitions == 4


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ({"flatten_objects": True}, ["args.ret", "name"]),
        ({"normalize": True}, ["size", "cat"]),
        ({"columns": NAMES}, ["rank", "name"]),
    ],
)
def test_a_choice_of_columns_reaches_the_reader(many, run, monkeypatch, options, chosen):
    from pfwkit import _native

    pfwkit.Indexer(run).build()
    expected = check_frame(many, run, [], **options)
    frame = many.read_traces(run, npartitions=3, **options)
    asked, reader = set(), _native.Reader

    def watched(*args, **keywords):
        asked.update(keywords["like"].column_names())
        return reader(*args, **keywords)

    monkeypatch.setattr(_native, "Reader", watched)
    assert table_of(frame[chosen]).equals(expected.select(chosen))
    assert asked == set(chosen)
    assert frame[chosen[0]].count().compute() == len(expected[chosen[0]].drop_null())
    assert len(frame) == len(frame[[]].compute()) == expected.num_rows


def test_a_frame_refuses_files_that_changed(many, run):
    frame = many.read_traces(run)
    put(run / "aa.pfw", job(1))
    with pytest.raises(pfwkit.TraceIOError, match="changed, added or removed"):
        frame.compute()
    assert len(many.read_traces(run)) == len(records_of(*run.glob("*.pfw*")))


def test_warnings_are_those_of_one_process(many, run):
    put(run / "b2.pfw", lines(event("read", fhash="nowhere"), "{broken", event("read")))
    put(run / "f.pfw", lines(event("read", fhash="nowhere")))
    check_frame(many, run, [1, 5], columns=["fname"])
    check_aggregate(many, run, [1, 5], run.parent / "index", by=["fname"])
    with pytest.warns(pfwkit.TraceWarning) as caught:
        many.read_traces(run, columns=["fname", "typo"])
    assert ["line 2" in str(w.message) for w in caught] == [True, False, False]
    assert {w.filename for w in caught} == {__file__}


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ('nmae == "read"', 'no event has the field "nmae"'),
        ('cat == "posix"', 'some events have cat == "POSIX"'),
        ('fname == "/FIRST"', 'some events have fname == "/first"'),
        ("exists(extra)", None),  # Only the last file has it.
    ],
)
def test_a_misspelt_query_warns_once(many, run, tmp_path, query, reason, indexed):
    if indexed:
        pfwkit.Indexer(run).build()
    view = {"query": query}
    for call in [
        lambda: many.read_traces(run, query, npartitions=3).compute(),
        lambda: many.distributed_aggregate(run, where=query, npartitions=3),
        lambda: many.distributed_aggregate_all(run, where=query),
        lambda: many.distributed_write_arrow(run, tmp_path / "many", view),
        lambda: pfwkit.write_arrow(run, tmp_path / "one", view),
        lambda: pfwkit.TraceReader(run).get_view_chunks(view),
        lambda: pfwkit.TraceReader(run).write_arrow(tmp_path / "views", [view | {"name": "a"}]),
    ]:
        with said() as given:
            call()
        hints = [text for text in given if text.startswith("nothing matched")]
        assert [reason in text for text in hints] == ([True] if reason else [])


def test_a_misspelt_query_on_rows_or_view_is_not_silent(many, run, tmp_path):
    for call in many.distributed_aggregate, AggregatorUtility().process:
        with pytest.warns(pfwkit.TraceWarning, match="keeps none of the 1;"):
            call(run / "b.pfw", by=["name"], query='name == "READ"')
        with pytest.raises(pfwkit.TraceValueError, match="nmae"):
            call(run, query='nmae == "read"')
    with pytest.raises(pfwkit.TraceValueError, match="unknown view 'IO'"):
        many.distributed_write_arrow(run, tmp_path / "out", "IO")


def test_an_unreadable_file_fails_every_call(many, run, tmp_path):
    put(run / "bad.pfw", "no trace")
    calls = [many.read_traces, many.distributed_aggregate, many.distributed_index]
    for call in [*calls, lambda path: many.distributed_write_arrow(path, tmp_path / "out")]:
        with said(), pytest.raises(pfwkit.TracePartialError, match=r"bad\.pfw"):
            call(run)
    assert pfwkit.Indexer(run).resolve().needs_work == [str(run / "bad.pfw")]


def test_bad_arguments_fail_at_the_call(many, run, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for error, call in [
        (FileNotFoundError, lambda: many.read_traces(tmp_path / "missing")),
        (pfwkit.QueryError, lambda: many.read_traces(run, "dur >")),
        (ValueError, lambda: many.read_traces(tmp_path / "pipe")),
        (ValueError, lambda: many.read_traces(run, npartitions=0)),
        (ValueError, lambda: many.read_traces(run, npartitions=1, partition_size=1)),
        (ValueError, lambda: many.read_traces(run, columns=["ts"], normalize=True)),
        (TypeError, lambda: many.read_traces(run, client="threads")),
        (ValueError, lambda: many.distributed_aggregate()),
        (ValueError, lambda: many.distributed_aggregate(run, data_type="event")),
        (ValueError, lambda: many.distributed_aggregate(run, time_granularity=5)),
        (ValueError, lambda: many.distributed_aggregate(run, percentiles=[2])),
        (NotImplementedError, lambda: many.distributed_index(run, aggregation_config=True)),
        (OSError, lambda: many.distributed_index(run, index_path=run / "b.pfw")),
        (ValueError, lambda: many.DFTracerUtilsDaskWorkerPlugin(threads=-1)),
    ]:
        with pytest.raises(error):
            call()


def test_a_directory_with_no_trace(many, tmp_path):
    with pytest.raises(FileNotFoundError):
        many.read_traces(tmp_path)
    with said() as given:
        assert many.distributed_aggregate(tmp_path).num_rows == 0
        assert many.distributed_index(tmp_path)["total_files"] == 0
        assert many.distributed_write_arrow(tmp_path, tmp_path / "out")["files"] == []
    assert len(given) == 3


# ---- The functions ----


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"by": ["rank", "fname"], "compute_percentiles": True, "custom_metric_fields": ["ret"]},
        {"time_interval_ms": 1, "group_keys": ["level"], "where": "dur > 3", "query": "count > 1"},
        {"categories": ["POSIX"], "names": ["read"], "boundary_events": ["write:ret:mark"]},
    ],
    ids=str,
)
def test_an_aggregation_is_that_of_one_process(many, run, tmp_path, options):
    for number in range(20):  # more parts than one step merges
        put(run / f"more-{number}.pfw.gz", job(9, pid=10 + number))
    assert check_aggregate(many, run, [3, 40], tmp_path / "index", **options).num_rows


def test_pairs_are_joined_across_parts(many, pfw, tmp_path):
    records = pairs.random_records(random.Random(0))
    raw = pairs.save(tmp_path / "raw", records)
    pfw("split", raw, "-o", tmp_path / "run", "--no-compress", "-s", "0.01")
    table = check_aggregate(many, tmp_path / "run", [2, 5], tmp_path / "index")
    assert sum(table["dur_total"].to_pylist()) == sum(s["dur"] for s in pairs.spans_of(records))


def test_inline_names_and_colliding_hashes_stay_apart(many, tmp_path):
    for name in "ab":
        reads = event("read", fhash="f"), event("read", fname=f"/inline-{name}")
        put(tmp_path / "run" / f"{name}.pfw", lines(metadata("FH", f"/{name}", "f"), *reads))
    table = check_aggregate(many, tmp_path / "run", [2], tmp_path / "index")
    assert sorted(table["fhash"].to_pylist()) == ["/a", "/b", "/inline-a", "/inline-b"]


def test_data_types_divide_the_rows(many, run):
    tables = many.distributed_aggregate_all(run, by=["cat"])
    counts = {name: sum(table["count"].to_pylist()) for name, table in tables.items()}
    assert counts == {"events": 292, "profiles": 4, "system": 2}
    for name, table in tables.items():
        with said() as given:
            assert many.distributed_aggregate(run, data_type=name, by=["cat"]).equals(table)
        assert any("leaves out 4 aggregated calls" in text for text in given) == (name == "events")
    with pytest.warns(pfwkit.TraceWarning, match="leaves out all"):
        assert many.distributed_aggregate(run / "a.pfw.gz", data_type="system").num_rows == 0
    named = many.distributed_aggregate(files=[run / "a.pfw.gz", run / "b.pfw"])
    assert sum(named["count"].to_pylist()) == 260


@pytest.mark.parametrize(
    "name", ["aggregate", "aggregate-ns", "aggregate-selective", "v2.0-aggregate"]
)
def test_calls_that_the_tracer_aggregated_count(many, tmp_path, name):
    path = TRACER / name
    expected = Counter()
    for record in records_of(*path.glob("*.pfw.gz")):
        args = record.get("args", {})
        if record["cat"] in ("POSIX", "STDIO"):
            is_aggregate = record["ph"] in ("C", 2, 3)
            expected[record["name"]] += (
                args.get("dft_cnt", args.get("count")) if is_aggregate else 1
            )
    assert expected
    options = {"index_dir": tmp_path, "by": ["name"], "categories": ["POSIX", "STDIO"]}
    for call in many.distributed_aggregate, AggregatorUtility().process:
        with said():
            rows = call(path, **options).to_pandas()
        assert dict(zip(rows["name"], rows["count"], strict=True)) == expected


@pytest.mark.parametrize("count", COUNTS)
def test_an_index_holds_every_file(many, run, tmp_path, small_chunks, monkeypatch, count):
    # That last step would make up for segments that were never committed.
    monkeypatch.setattr(pfwkit._source, "build_index", lambda source: None)
    check_index(many, run, count, tmp_path / "index")
    assert not list(tmp_path.glob("index/.dftindex/*/uncommitted/*"))


def test_indexing_takes_what_changed_unless_forced(many, run):
    assert many.distributed_index(run)["index_path"] == str(run / ".dftindex")
    assert many.distributed_index(run)["artifact_batches"] == 0
    put(run / "c.pfw.gz", job(31))
    assert sum(many.distributed_index(run)["per_worker"]) == 1
    assert sum(many.distributed_index(run, force_rebuild=True)["per_worker"]) == 5


@pytest.mark.parametrize(
    ("view", "chunks_per_task"), [(None, 0), ("io", 3), ({"query": "pid == 9"}, 0)]
)
def test_the_files_are_those_of_one_process(
    many, run, tmp_path, small_chunks, view, chunks_per_task
):
    old = put(tmp_path / "many" / "chunk-09999.arrow", "ARROW1 of an earlier write")
    assert check_write(many, run, tmp_path, view, chunks_per_task)["total_rows"]
    assert not old.exists()
    check_write(many, run / "a.pfw.gz", tmp_path, view, chunks_per_task)


def test_the_alias_is_the_module(many):
    import dftracer.utils.dask as alias

    assert all(getattr(alias, name) is getattr(many, name) for name in many.__all__)


def test_a_missing_package_is_named():
    script = """
        sys.modules["distributed"] = None
        try:
            import pfwkit.dask
        except ImportError as error:
            sys.exit("pfwkit[dask]" not in str(error))
        sys.exit(2)
    """
    run_python(script)


# ---- On a cluster ----


@contextmanager
def losing_a_worker(client, task_name, state, marker):
    """The first worker on which such a task reaches the state kills itself."""
    from distributed import WorkerPlugin

    class Killer(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if task_name in str(key) and finish == state:
                try:
                    os.mkdir(marker)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    client.wait_for_workers(2)
    client.register_plugin(Killer(), name="killer")
    yield
    assert marker.exists()


def check_plugin(many, client):
    def threads():
        from distributed import get_worker

        from pfwkit._source import Source
        from pfwkit.dask._plugin import for_task

        own = getattr(get_worker(), "dftracer_utils_runtime", None)
        return own is pfwkit.get_default_runtime(), for_task(Source((), b"", 9)).threads

    plugin = many.DFTracerUtilsDaskWorkerPlugin(threads=3)
    client.register_plugin(plugin)
    assert client.submit(threads, pure=False).result() == (True, 3)
    client.unregister_worker_plugin(plugin.name)
    assert client.submit(threads, pure=False).result() == (False, 1)


def check_late_warning(many, client, folder):
    """Only a query finds this one, so it comes from a task of the frame."""
    mixed = event("read", 1, None, ph="C", dft_cnt=2, dur_sum=11, dur_min=1, dur_max=10)
    frame = many.read_traces(put(folder / "mixed.pfw", lines(mixed)), "dur > 5")
    with pytest.warns(pfwkit.TraceWarning, match="1 aggregate record left out"):
        assert len(frame) == 0
        client.submit(int, pure=False).result()  # lets the client's own thread catch up


def check_real_sets(many, corpus, folder):
    cm1, index_dir = corpus / "dft-cm1-48", folder / "cm1"
    assert (
        check_frame(many, cm1, [3], index_dir, query='ph != "M"', columns=NAMES).num_rows == 284041
    )
    check_index(many, cm1, 5, index_dir)
    table = check_aggregate(many, cm1, [2], index_dir, by=["rank", "name"], percentiles=[0.5])
    assert sum(table["count"].to_pylist()) == 284041

    dlio, index_dir = corpus / "dft-dlio-8", folder / "dlio"
    check_aggregate(many, dlio, [5], index_dir)
    check_write(many, dlio, index_dir, "io", chunks_per_task=3, size=1 << 20)
    slow = {"query": 'cat == "POSIX" and dur > 1000', "flatten_objects": True}
    assert check_frame(many, dlio, [11], index_dir / "index", **slow).num_rows == 970


@pytest.fixture
def client(many, tmp_path):
    """Three worker processes, on the loopback interface."""
    import dask
    from distributed import Client, LocalCluster
    from distributed.utils import get_mp_context

    thrifty = {
        "distributed.worker.multiprocessing-method": "forkserver",
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "10s",
        "distributed.admin.system-monitor.gil.enabled": False,
    }
    with dask.config.set(thrifty):
        get_mp_context().set_forkserver_preload(["dask.dataframe", "pfwkit.dask"])
        cluster = LocalCluster(
            n_workers=3,
            threads_per_worker=1,
            processes=True,
            memory_limit=0,
            local_directory=tmp_path / "dask",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health checks remain
        )
        with cluster, Client(cluster) as client:
            yield client


def test_on_a_cluster(many, client, run, tmp_path, monkeypatch, subtests, request):
    with subtests.test("any number of partitions"):
        check_frame(many, run, COUNTS, columns=NAMES)
        check_aggregate(many, run, COUNTS, tmp_path / "none", by=["rank", "fname"])
    with subtests.test("paths relative to the caller"):
        shutil.copytree(run, tmp_path / "here" / "run")
        monkeypatch.chdir(tmp_path / "here")
        check_write(many, Path("run"), Path("out"))
    with subtests.test("plugin"):
        check_plugin(many, client)
    with subtests.test("a warning from a worker"):
        check_late_warning(many, client, tmp_path)
    with subtests.test("real sets"):
        check_real_sets(many, request.getfixturevalue("corpus"), tmp_path)

    # In "memory" a task has had all its effects, and then its result is lost.
    with losing_a_worker(client, "read-traces", "executing", tmp_path / "killed-1"):
        check_frame(many, run, [5], columns=NAMES)
    with losing_a_worker(client, "aggregate_part", "memory", tmp_path / "killed-2"):
        check_aggregate(many, run, [5], tmp_path / "none")
    with losing_a_worker(client, "pfwkit-index_part", "memory", tmp_path / "killed-3"):
        check_index(many, run, 5, tmp_path / "index")
    with losing_a_worker(client, "pfwkit-write", "memory", tmp_path / "killed-4"):
        check_write(many, run, tmp_path)


def test_a_key_may_name_the_batch_type(many, run):
    with said():
        table = many.distributed_aggregate(run, data_type="events", by=["batch_type"])
        tables = many.distributed_aggregate_all(run, by=["batch_type"])
    assert table["batch_type"].to_pylist() == [0]
    assert tables["events"] == table
