"""Arguments of the compatible interfaces that the tests of each topic leave at their defaults."""

import inspect
import io
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from dftracer.utils import Runtime, TraceReader, dftracer_utils_ext, utilities
from dftracer.utils.arrow import ArrowTable
from support.command import Command
from support.package import flattened, job, put, records_of, text_of, unpacked
from support.records import event, lines
from trazer.analyzer import TraceAnalyzer
from trazer.trace import Trace, TraceEventDurationBegin, TraceEventDurationEnd

pytestmark = pytest.mark.filterwarnings("error::pfwkit.TraceWarning")

RANGES = {"start_line": 0, "end_line": 0, "start_byte": 0, "end_byte": 0}
READ = RANGES | {"buffer_size": 4 << 20, "query": None}
RAW = RANGES | {"line_aligned": True, "multi_line": True} | READ
ROWS = {"batch_size": 10_000} | READ
ARROW = ROWS | {"flatten_objects": False, "normalize": False}
BUDGET = {"memory_budget": 0}
DEFAULTS = {
    "read_lines": READ,
    "iter_lines": READ | BUDGET,
    "read_json": READ | {"batch_size": 1024},
    "iter_json": READ | {"batch_size": 1024} | BUDGET,
    "read_raw": RAW,
    "iter_raw": RAW | BUDGET,
    "read_arrow": ARROW,
    "iter_arrow": ARROW | BUDGET,
    "iter_arrow_stream": ARROW | BUDGET,
    "read_lines_json": ROWS,
    "iter_lines_json": ROWS,
}
MAGICS = {"zstd": b"\x28\xb5\x2f\xfd", "lz4": b"\x04\x22\x4d\x18"}


def names_in(result, method, pyarrow):
    if method == "iter_arrow":
        result = ArrowTable(result)
    if "arrow" in method:
        return pyarrow.table(result)["name"].to_pylist()
    if "json" in method:
        return [record["name"] for record in result]
    return re.findall(r'\{"name":"(\w+)","cat"', b"".join(result).decode())


def index_files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def numbered(tmp_path):
    """Line n holds the event en, which lasts n µs."""
    return put(tmp_path / "t.pfw.gz", lines(*(event(f"e{n}", n, n) for n in range(1, 10))))


@pytest.fixture
def runs(tmp_path):
    """Every call of the second run takes a tenth longer."""
    for name, dur in ("before", 100), ("after", 110):
        calls = [event("read", n, dur, pid=1 + n % 2, ret=8) for n in range(6)]
        put(tmp_path / name / "t.pfw.gz", lines(*calls, event("fread", 9, dur, cat="STDIO")))
    return tmp_path / "before", tmp_path / "after"


@pytest.mark.parametrize("method", DEFAULTS)
def test_order_and_defaults_of_a_read_s_arguments(numbered, method):
    parameters = inspect.signature(getattr(TraceReader(numbered), method)).parameters
    found = [(name, parameter.default) for name, parameter in parameters.items()]
    assert found[: len(DEFAULTS[method])] == list(DEFAULTS[method].items())


@pytest.mark.parametrize("method", DEFAULTS)
def test_every_read_takes_ranges_a_query_and_hints(numbered, method, pyarrow):
    read = getattr(TraceReader(numbered), method)
    width = len(text_of(numbered)) // 9
    hints = {"buffer_size": 16, "batch_size": 2, "memory_budget": 1}
    for arguments, wanted in [
        ({"start_line": 3, "end_line": 5}, [3, 4, 5]),
        ({"start_byte": width, "end_byte": 3 * width}, [2, 3]),
        ({"end_line": 8, "query": "dur > 6"}, [7, 8]),
        ({name: hints[name] for name in hints if name in DEFAULTS[method]}, range(1, 10)),
    ]:
        assert names_in(read(**arguments), method, pyarrow) == [f"e{n}" for n in wanted]


@pytest.mark.parametrize("method", ["iter_arrow", "iter_arrow_stream", "read_arrow"])
def test_every_arrow_read_batches_and_normalizes(numbered, method, pyarrow):
    result = getattr(TraceReader(numbered), method)(batch_size=4, normalize=True)
    table = pyarrow.table(ArrowTable(result) if method == "iter_arrow" else result)
    assert [batch.num_rows for batch in table.to_batches()] == [4, 4, 1]
    assert table["te"].to_pylist() == [2 * n for n in range(1, 10)]


def test_a_reader_builds_its_index_where_it_is_told(trace, tmp_path):
    index_dir = str(tmp_path / "elsewhere")
    reader = TraceReader(str(trace), index_dir, 8000, True, Runtime(1))
    assert reader.read_json() == records_of(trace)
    assert (reader.index_dir, reader.has_index) == (index_dir, True)
    assert list(trace.parent.iterdir()) == [trace]


def test_leaving_a_reader_lets_an_exception_through(trace):
    with pytest.raises(ZeroDivisionError), TraceReader(trace):
        raise ZeroDivisionError


@pytest.mark.parametrize("compression", MAGICS)
@pytest.mark.parametrize("many", [False, True])
def test_chunk_writers_compress_and_batch(numbered, tmp_path, pyarrow, many, compression):
    reader, out = TraceReader(numbered), tmp_path / "out"
    out.mkdir()
    (chunk,) = reader.get_view_chunks()["chunks"]
    options = {"compression": compression, "batch_size": 4}
    if many:
        reader.write_view_chunks(chunks=[chunk], output_dir=str(out), **options)
    else:
        reader.write_view_chunk(output_file=str(out / "c.arrow"), **chunk, **options)
    (data,) = map(Path.read_bytes, out.iterdir())
    file = pyarrow.ipc.open_file(data)
    assert unpacked(file.read_all().to_pylist()) == records_of(numbered)
    assert file.num_record_batches == 3
    assert [name for name in MAGICS if MAGICS[name] in data] == [compression]


def test_a_consumer_may_request_a_schema(numbered, pyarrow):
    table = TraceReader(numbered).read_arrow(flatten_objects=True)
    schema = pyarrow.table(table).schema
    schema = schema.set(schema.get_field_index("dur"), pyarrow.field("dur", pyarrow.float64()))
    expected = pyarrow.Table.from_pylist(flattened(records_of(numbered)), schema)
    assert pyarrow.table(table, schema=schema) == expected
    assert pyarrow.record_batch(table.batch(0), schema=schema) == expected.to_batches()[0]


@pytest.mark.parametrize(
    "name",
    [
        "Aggregator",
        "Comparator",
        "MetadataCollector",
        "ReconstructionPlanner",
        "ReorganizationPlanner",
        "StatisticsAggregator",
        "StatisticsQuery",
    ],
)
def test_the_extension_module_has_each_utility(name):
    utility = getattr(dftracer_utils_ext, f"{name}Utility")
    assert utility is getattr(utilities, f"{name}Utility")
    assert callable(utility(runtime=Runtime(1)))


@pytest.mark.parametrize("method", ["process", "iter_arrow"])
def test_the_aggregator_s_hints_change_no_figure(trace, method, pyarrow):
    aggregate = getattr(utilities.AggregatorUtility(), method)
    result = aggregate(trace.parent, checkpoint_size=4096, chunk_size_mb=1, batch_size_mb=1)
    found, expected = Counter(), Counter()
    for row in pyarrow.table(result if method == "process" else ArrowTable(result)).to_pylist():
        found[row["name"]] += row["dur_total"]
    for record in records_of(trace)[2:]:
        expected[record["name"]] += record["dur"]
    assert found == expected


@pytest.mark.parametrize("name", ["Aggregator", "Comparator"])
def test_an_index_elsewhere_is_rebuilt_only_when_forced(runs, tmp_path, name):
    utility, index_dir = getattr(utilities, f"{name}Utility")(), tmp_path / "index"
    inputs = runs if name == "Comparator" else runs[:1]

    def stored(**options):
        assert utility(*inputs, index_dir=str(index_dir), **options).num_rows
        files = index_files(index_dir)
        return {path: files[path] for path in files if path.suffix in (".sst", ".seg")}

    time.sleep(0.05)  # a stamp is recorded only once it is older than a clock tick
    settled = stored()
    assert all(TraceReader(run, index_dir).has_index for run in inputs)
    assert not list(tmp_path.glob("[ab]*/.dftindex"))
    assert stored() == settled
    assert stored(force_rebuild=True) != settled


def test_the_comparator_groups_by_a_field(runs, pyarrow):
    table = utilities.ComparatorUtility().compare(*runs, group_by="cat", executor_threads=1)
    rows = pyarrow.table(table).to_pylist()
    totals = {
        r["node_path"]: (r["baseline"], r["variant"]) for r in rows if r["metric_name"] == "total"
    }
    assert sorted(totals.values()) == [(100, 110), (600, 660), (700, 770)], totals
    assert not any("read" in path for path in totals)


def test_the_comparator_s_method_decides_the_format(runs):
    comparator = utilities.ComparatorUtility()
    assert json.loads(comparator.compare_json(*runs, format="table"))["regressions"] > 0
    assert comparator.compare(*runs, format="json").num_rows > 0
    text = comparator.compare_table(*runs, query='cat == "POSIX"', format="table")
    assert "POSIX" in text and "fread" not in text


def test_the_dict_utilities_take_an_index_dir(trace, tmp_path):
    index_dir = str(tmp_path / "index")
    given = {"file_path": str(trace), "index_dir": index_dir}
    collected = utilities.MetadataCollectorUtility().process(**given)
    assert collected["size_mb"] == pytest.approx(trace.stat().st_size / 2**20)
    assert TraceReader(trace, index_dir).has_index
    for utility in utilities.StatisticsQueryUtility, utilities.StatisticsAggregatorUtility:
        assert utility().process(**given)["total_events"] == 300
    assert list(trace.parent.iterdir()) == [trace]


def test_the_planner_finds_an_index_elsewhere(trace, tmp_path, small_chunks):
    index_dir = str(tmp_path / "index")
    TraceReader(trace, index_dir, auto_build_index=True).read_lines()

    def starts(**options):
        planner = utilities.ReorganizationPlannerUtility()
        groups = [{"name": "posix", "query": 'cat == "POSIX"'}]
        plan = planner([str(trace)], groups, checkpoint_size=10_000, **options)
        return {task["start_byte"] for task in plan["tasks"]}

    assert starts() == {0}
    assert len(starts(index_dir=index_dir)) > 1


def test_split_under_its_other_name_keeps_every_rank(pfw, tmp_path):
    ranks = [put(tmp_path / "raw" / f"r{pid}.pfw.gz", job(20, pid)) for pid in (1, 2, 3)]
    out = tmp_path / "split"
    flags = ["--output", out, "--index-dir", out / "idx", "--compress", "--app-name", "run"]
    Command(pfw.path.with_name("dftracer_split"))("-d", tmp_path / "raw", *flags)
    events = [r for r in records_of(*sorted(out.glob("run-*.pfw.gz"))) if r["ph"] == "X"]
    assert events == [r for r in records_of(*ranks) if r["ph"] == "X"]


def test_view_under_its_other_name_streams_a_nested_query(pfw, trace):
    query = 'cat == "POSIX" and (name == "write" or name == "pwrite")'
    view = Command(pfw.path.with_name("dftracer_view"))
    text = view("-d", trace.parent, "--query", query, "--stream", "--no-metadata").stdout
    expected = [record for record in records_of(trace) if record["name"] == "write"]
    assert list(map(json.loads, text.splitlines())) == expected


def test_info_under_its_other_name_has_two_reports(pfw, trace):
    info = Command(pfw.path.with_name("dftracer_info"))
    assert trace.name in info("-d", trace.parent, "--query", "detailed").stdout
    refused = info("-d", trace.parent, "--query", "function", check=False)
    assert (refused.returncode, refused.stdout) == (2, "")


def test_chains_take_their_arguments_by_name():
    trace, file = Trace(), io.StringIO()
    trace.add_events([TraceEventDurationBegin("a", 1), TraceEventDurationBegin("a", 2)])
    trace.add_events([TraceEventDurationEnd("b", 3)])
    analyzer = TraceAnalyzer(trace=trace)
    (chain,) = analyzer.match(event_pattern="a+*b-", event_chain_name="c", exclusive_wildcard=False)
    assert repr(chain) == "[1 - 3 ms]: c (3 events)"
    analyzer.to_tef_json(event_chain_pid=9, file_like=file)
    events = json.loads(file.getvalue())["traceEvents"]
    assert [(e["ph"], e["ts"]) for e in events if e["pid"] == 9] == [("B", 1000), ("E", 3000)]


def test_a_conversion_names_the_package_that_it_lacks(numbered, monkeypatch):
    table = TraceReader(numbered).read_arrow()
    for package, convert in ("pyarrow", table.batch(0).to_pandas), ("polars", table.to_polars):
        monkeypatch.setitem(sys.modules, package, None)
        with pytest.raises(ImportError, match=package):
            convert()


def test_reconstruction_is_planned_without_an_index(pfw, numbered, tmp_path):
    pfw("organize", numbered, "-o", tmp_path / "out", "--groups", "slow:dur > 6")
    pieces = [str(path) for path in (tmp_path / "out" / "slow").glob("*.pfw.gz")]
    planner = utilities.ReconstructionPlannerUtility()
    assert planner(pieces, index_dir=str(tmp_path / "none"))["total_events"] == 3
