"""Every front has each operation and option that the library declares."""

import inspect
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest
from support.package import job, put, records_of
from support.records import loads

import pfwkit
from pfwkit import chains
from pfwkit._options import DECLARED
from pfwkit.utilities import AggregatorUtility, ComparatorUtility

FUNCTIONS = {
    name: getattr(pfwkit, name)
    for name in (
        "count",
        "stats",
        "aggregate",
        "compare",
        "analyze",
        "diagnose",
        "validate",
        "processes",
        "files",
    )
}
NOT_IN_PYTHON = {
    "view": "TraceReader gives the events themselves, not a printout",
    "call-tree": "CallTree keeps the tree, and has a method for each format",
    "chains": "pfwkit.chains has a function for each kind of result",
    "timeline": "plot and serve draw it",
    "index": "Indexer",
    "info": "MetadataCollectorUtility",
    "stats merge": "the result is always of all files",
    "stats top_n_pid_tid": "only the text lists threads",
    "aggregate event_format": "the result is a table, not trace events",
    "aggregate no_track_process_parents": "the same",
    "analyze view": "the result has every table",
}
TOOLS = {"count": "event_count", "aggregate": "aggregator", "compare": "comparator"}
NOT_IN_MCP = {
    "view unordered": "pages need an order",
    "view stream": "a result is sent whole",
    "stats merge": "the result is always of all files",
    "compare baseline_index_dir": "index_dir serves both sides",
    "compare variant_index_dir": "the same",
    "analyze view": "view_types takes several",
    "diagnose sort": "the result leaves out the tables",
    "call-tree format": "the output's name decides",
    "chains no_exclusive_wildcard": "exclusive_wildcard is its opposite",
    "chains chain_pid": "the tool writes no Chrome JSON",
    **{f"{name} settings": "config_path does the same" for name in ("analyze", "diagnose")},
    **{f"{name} heatmap": "plot draws it" for name in ("analyze", "diagnose")},
}


@pytest.mark.parametrize("operation", DECLARED)
def test_the_command_has_every_option(pfw, operation):
    flags = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", pfw("help", operation).stdout, re.M))
    assert {option.flag for option in DECLARED[operation].values()} <= flags


def test_python_has_every_operation_and_option():
    lacking = set(DECLARED) - set(FUNCTIONS)
    for name, function in FUNCTIONS.items():
        keywords = inspect.signature(function).parameters
        lacking |= {f"{name} {keyword}" for keyword in DECLARED[name] if keyword not in keywords}
    assert lacking == set(NOT_IN_PYTHON)


def test_mcp_has_every_operation_and_option():
    pytest.importorskip("mcp")
    from pfwkit._mcp import tools

    lacking = set()
    for name, options in DECLARED.items():
        if name == "timeline":  # the tool `plot` draws it
            continue
        tool = tools.TOOLS[TOOLS.get(name, name.replace("-", "_"))]
        offered = tool.arguments.option_names
        assert {parameter for parameter, _ in offered.values()} <= set(tool.schema()["properties"])
        lacking |= {f"{name} {keyword}" for keyword in options if keyword not in offered}
    assert lacking == set(NOT_IN_MCP)


@pytest.fixture
def events(trace):
    return [record for record in records_of(trace) if record["ph"] == "X"]


def test_count(trace, events):
    assert pfwkit.count(trace) == len(events)
    slow = [event for event in events if event["dur"] >= 2000 and event["cat"] == "POSIX"]
    filters = {"query": pfwkit.Field("cat") == "POSIX", "min_duration": "2ms"}
    assert pfwkit.count([trace], **filters) == len(slow)
    rows = pfwkit.count(trace, by=["cat", "name"])
    found = {(row["cat"], row["name"]): row["count"] for row in rows}
    assert found == Counter((event["cat"], event["name"]) for event in events)


def test_stats(trace, events):
    found = pfwkit.stats(trace, report="top-categories", sort="count", top_n=1)
    ((cat, count),) = Counter(event["cat"] for event in events).most_common(1)
    assert [(row["name"], row["count"]) for row in found["results"]] == [(cat, count)]


@pytest.mark.parametrize("front", ["function", "utility", "dask"])
def test_the_costliest_calls(trace, events, pyarrow, front):
    options = {"by": ["name"], "sort": "dur_total", "limit": 2, "columns": ["dur_total"]}
    if front == "dask":
        pytest.importorskip("distributed")
        table = pytest.importorskip("pfwkit.dask").distributed_aggregate(trace.parent, **options)
    else:
        table = (pfwkit.aggregate if front == "function" else AggregatorUtility())(trace, **options)
    totals = Counter()
    for event in events:
        totals[event["name"]] += event["dur"]
    wanted = [{"name": name, "dur_total": total} for name, total in totals.most_common(2)]
    assert pyarrow.table(table).to_pylist() == wanted


def test_aggregate_and_compare_give_the_rows_of_the_commands(pfw, trace, tmp_path, pyarrow):
    other, saved = put(tmp_path / "other.pfw", job(200)), tmp_path / "rows.arrow"
    pfw("aggregate", trace, "-t", "1ms", "--percentiles", "0.5", "-o", saved)
    rows = pfwkit.aggregate(trace, time_interval="1ms", percentiles=[0.5])
    assert pyarrow.table(rows).to_pylist() == pyarrow.table(pfwkit.read_arrow(saved)).to_pylist()

    pfw("compare", trace, other, "--metrics", "count", "--threshold", "2.5", "-o", saved)
    wanted = pyarrow.table(pfwkit.read_arrow(saved)).to_pylist()
    for compare in pfwkit.compare, ComparatorUtility():
        rows = compare(trace, other, metrics=["count"], threshold=2.5)
        assert wanted and pyarrow.table(rows).to_pylist() == wanted


def test_chains_take_the_declared_options(pfw, trace):
    flags = "--pattern", "read+read-", "--no-exclusive-wildcard", "--json"
    wanted = loads(pfw("chains", trace, *flags).stdout)
    assert wanted and chains.find_chains(trace, "read+read-", no_exclusive_wildcard=True) == wanted


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"limt": 3}, TypeError, "'limt'"),
        ({"limit": 0}, pfwkit.TraceValueError, "limit must be at least 1"),
        ({"limit": -1}, pfwkit.TraceValueError, "limit must be a whole number"),
        ({"limit": "3"}, TypeError, "integer"),
        ({"relative_accuracy": "x"}, TypeError, "number"),
        ({"by": ""}, pfwkit.TraceValueError, "by is empty"),
        ({"sort": b"count"}, TypeError, "sort must be a str"),
        ({"sort": "a\0b"}, pfwkit.TraceValueError, "null character"),
    ],
)
def test_a_bad_option_is_named(trace, options, error, words):
    with pytest.raises(error, match=words):
        pfwkit.aggregate(trace, **options)


def test_one_option_under_two_names(trace):
    with pytest.raises(pfwkit.TraceValueError, match="having is also given"):
        AggregatorUtility()(trace, by=["name"], query="count > 1", having="count > 2")


def test_help_describes_the_options():
    assert "limit: keep only the first N rows" in pfwkit.aggregate.__doc__


def test_the_docs_have_every_option(pfw):
    root = Path(__file__).parents[2]
    page = runpy.run_path(root / "scripts/option_tables.py")["page"](pfw.path)
    assert (root / "docs/options.md").read_text() == page, "run scripts/option_tables.py"


def test_a_table_is_filtered_sorted_and_cut(trace, events):
    longest = Counter()
    for event in events:
        longest[event["name"]] = max(longest[event["name"]], event["dur"])
    wanted = sorted((dur, name) for name, dur in longest.items() if name != "read")[:2]
    rows = pfwkit.stats(
        trace, table="names", having='name != "read"', sort="max_us:asc", limit=2, columns="max_us"
    )
    assert rows == [{"name": name, "max_us": dur} for dur, name in wanted]
    assert pfwkit.validate(trace, columns="events") == [{"path": str(trace), "events": len(events)}]
    by_size = pfwkit.analyze(trace, table="by_size", sort="calls")
    assert [row["calls"] for row in by_size] == sorted((r["calls"] for r in by_size), reverse=True)
