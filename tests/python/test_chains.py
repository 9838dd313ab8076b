"""pfwkit.chains, also as trazer."""

import io
import json
import random

import pytest
from support.package import put
from support.records import event, lines
from support.spans import backtrack, random_pattern
from trazer.analyzer import TraceAnalyzer
from trazer.trace import Trace, TraceEventDurationBegin, TraceEventDurationEnd, TraceEventInstant

from pfwkit import chains

KINDS = {"+": TraceEventDurationBegin, "-": TraceEventDurationEnd, "!": TraceEventInstant}


def trace_of(terms):
    trace = Trace()
    trace.add_events(KINDS[term[-1]](term[:-1], i + 1) for i, term in enumerate(terms))
    return trace


@pytest.mark.parametrize("exclusive", [True, False])
def test_matches_equal_backtracking(exclusive):
    rng, total = random.Random(exclusive), 0
    for _ in range(2500):
        names = "ABC"[: rng.randint(1, 3)]
        terms = [rng.choice(names) + rng.choice("++--!") for _ in range(rng.randrange(40))]
        pattern = random_pattern(rng, names)
        found = TraceAnalyzer(trace_of(terms)).match(pattern, "c", exclusive)
        places = [(chain.ts - 1, chain.ts + len(chain.events) - 2) for chain in found]
        assert places == backtrack(pattern, terms, exclusive), (pattern, terms)
        total += len(found)
    assert total > 1000


def test_requests_and_responses():
    analyzer = TraceAnalyzer(
        trace_of(["get+", "parse+", "parse-", "make+", "make-", "send+", "send+", "get-"])
    )
    (response,) = analyzer.match("make+*get-", "response")
    (request,) = analyzer.match("get+*-parse-", "request")
    assert repr(request) == "[1 - 3 ms]: request (3 events)"
    assert list(map(str, analyzer.event_chains)) == [
        repr(request),
        "[4 - 8 ms]: response (5 events)",
    ]
    assert analyzer.match("make+make-*get-", "renamed") == [response]
    assert (response.name, len(analyzer.event_chains)) == ("renamed", 2)
    assert analyzer.match("absent+", "none") == []
    with pytest.raises(ValueError, match="column 6"):
        analyzer.match("get+**", "bad")


def test_export_adds_chains_and_changes_nothing():
    trace = trace_of(["a+", "a-"])
    analyzer, before, file = TraceAnalyzer(trace), trace.to_tef_json(), io.StringIO()
    analyzer.match("a+a-", "c")
    assert analyzer.to_tef_json(9, file) is None
    exported = json.loads(file.getvalue())
    assert exported == analyzer.to_tef_json(9)
    assert exported["displayTimeUnit"] == "ms"
    assert exported["traceEvents"][2:] == [
        {"name": "c", "ts": 1000.0, "pid": 9, "tid": 0, "args": {}, "ph": "B"},
        {"name": "c", "ts": 2000.0, "pid": 9, "tid": 0, "args": {}, "ph": "E"},
    ]
    assert trace.to_tef_json() == before


def test_details_that_trazer_has():
    """The expected values are what trazer 0.2.1 gives."""
    trace = trace_of(["a+"])
    trace.add_event(event=TraceEventDurationEnd("a", 2))
    trace.add_flow("f", *trace.events)
    trace.set_process_name(0, "p")
    analyzer = TraceAnalyzer(trace)
    (chain,) = analyzer.match("a+a-", "c")
    assert chain.begin_event is trace.events[0] and chain.end_event is trace.events[1]
    assert [str(event) for event in chain.as_event_pair()] == ["[1 ms]: c (B)", "[2 ms]: c (E)"]
    exported = analyzer.to_tef_json(9)["traceEvents"]
    assert "".join(event["ph"] for event in exported) == "BEsfMBE"
    assert list(exported[2]) == ["name", "ts", "pid", "tid", "args", "id", "ph"]
    assert (trace.process_names, trace.flow_ids) == ({0: "p"}, {"f": 0})


def test_only_traces_and_events_are_exported():
    with pytest.raises(TypeError, match="not list"):
        chains.export.to_tef_json([])


def test_events_added_later_are_seen_and_threads_stay_apart():
    trace = trace_of(["a+"])
    analyzer = TraceAnalyzer(trace)
    trace.add_event(TraceEventDurationEnd("a", 2, tid=1))
    assert analyzer.match("a+a-", "c") == []
    assert len(analyzer.match("a+a-", "c", scope="process")) == 1


def test_files(tmp_path):
    records = event("open", 1000, 500), event("step", 2000, cat="app"), event("close", 3000, 1000)
    path = put(tmp_path / "t.pfw", lines(*records))
    trace = Trace.from_file(path, query='cat == "POSIX"')
    (chain,) = TraceAnalyzer(trace).match("open+*close-", "file")
    assert (chain.ts, chain.dur, len(chain.events)) == (1, 3, 4)
    assert [(c["ts"], c["dur"], c["events"]) for c in chains.find_chains(path, "open+*close-")] == [
        (1000, 3000, 6)
    ]
    assert chains.summarize_chains(path, "open+open-")["dur"]["total"] == 500
    chains.write_chains(path, "open+open-", tmp_path / "out.json", chain_pid=5)
    written = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    assert [e["pid"] for e in written if e["ph"] != "M"] == [1, 1, 1, 5, 5]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_exported_times_are_microseconds_whatever_is_displayed(unit):
    exported = chains.export.to_tef_json(trace_of(["a+", "a-"]), display_time_unit=unit)
    assert [event["ts"] for event in exported["traceEvents"]] == [1000, 2000]
    assert exported["displayTimeUnit"] == unit


def test_export_keeps_files_apart_and_gives_empty_spans_an_x(tmp_path):
    for name, dur in ("a", 0), ("b", 5):
        span = {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": 1000, "dur": dur}
        (tmp_path / f"{name}.json").write_text(json.dumps([span]))
    records = chains.Trace.from_file(tmp_path).to_tef_json()["traceEvents"]
    assert sorted((r["name"], r["ph"]) for r in records if r["ph"] != "M") == [
        ("a", "X"),
        ("b", "B"),
        ("b", "E"),
    ]
    names = {r["pid"]: r["args"]["name"] for r in records if r["ph"] == "M"}
    assert set(names) == {1, 10_000_000}
    assert all(names[r["pid"]] == f"{r['name']}.json, pid 1" for r in records if r["ph"] != "M")
