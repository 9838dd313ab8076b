"""Charts: their data against the planted calls, and their files."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.jobs import KIB, MIB, MS, SECOND, Rank, covered, exposed, save
from support.package import put, run_python
from support.plots import HOSTILE, SPELLED, hostile_rank, loader_job, rows_of, training_job
from support.records import event, lines

import pfwkit
from pfwkit import plots

pytest.importorskip("altair")
pytest.importorskip("vl_convert")
pytestmark = pytest.mark.filterwarnings("error")

UNITS = {"µs": 1, "ms": MS, "s": SECOND, "B": 1, "KiB": KIB, "MiB": MIB}


@pytest.fixture(scope="module")
def ranks():
    return training_job()


@pytest.fixture(scope="module")
def run(ranks, tmp_path_factory):
    return save(tmp_path_factory.mktemp("run"), ranks)


def spec_of(paths, kind, **keywords):
    return plots.plot(paths, kind, **keywords).to_dict(validate=False)


def unit_in(title):
    """In µs or bytes, from a title such as "bandwidth (MiB/s)"."""
    found = re.search(r"\((\w+)(/s)?\)", title)
    return UNITS[found[1]] if found else 1


def notes(spec):
    return " ".join(spec["title"]["subtitle"])


def bars(spec, panel):
    """The lengths by (name, series), in the order drawn and read off the axis."""
    layer = panel["layer"][0]
    unit = unit_in(layer["encoding"]["x"]["title"])
    rows = sorted(rows_of(spec, layer), key=lambda row: row["row"])
    return {(row["name"], row["series"]): (row["end"] - row["start"]) * unit for row in rows}


def share(call, start, end):
    return max(min(call.span[1], end) - max(call.start, start), 0) / call.dur


def within(calls, start, end):
    return covered(
        (max(c.start, start), min(c.span[1], end)) for c in calls if share(c, start, end)
    )


def test_time_series(run, ranks):
    spec = spec_of(run, "time_series", buckets=7)
    calls = [call for rank in ranks for call in rank.calls]
    width = max(rank.now for rank in ranks) / 7
    rate = unit_in(spec["vconcat"][0]["layer"][0]["encoding"]["y"]["title"])
    time = unit_in(spec["vconcat"][-1]["layer"][0]["encoding"]["x"]["title"])
    rows = [row for row in rows_of(spec, spec) if row["end"]]
    assert len(rows) == 7
    for i, row in enumerate(rows):
        start, end = i * width, (i + 1) * width
        expected = {
            kind: sum(c.bytes * share(c, start, end) for c in calls if c.kind == kind) / rate
            for kind in ("read", "write")
        }
        expected["calls"] = sum(start <= call.start < end for call in calls)
        expected = {key: value * SECOND / width for key, value in expected.items()}
        expected |= {"busy": 100 * within(calls, start, end) / width}
        assert row == pytest.approx(expected | {"start": start / time, "end": end / time}, rel=1e-4)


@pytest.mark.parametrize("sort", ["time", "bytes"])
def test_heatmap(run, ranks, sort):
    spec = spec_of(run, "heatmap", buckets=9, sort=sort)
    above, below = spec["vconcat"]
    grid, side = (chart["encoding"] for chart in below["hconcat"])
    width = max(rank.now for rank in ranks) / 9

    def amount(rank, column):
        start, end = column * width, (column + 1) * width
        if sort == "time":
            return within(rank.calls, start, end)
        return sum(call.bytes * share(call, start, end) for call in rank.calls)

    for rank, row in zip(ranks, rows_of(spec, below), strict=True):
        expected = [amount(rank, column) for column in range(9)]
        cells = dict(zip(row["column"], row["value"], strict=True))
        drawn = [cells.get(i, 0) * unit_in(grid["color"]["title"]) for i in range(9)]
        assert (row["name"], drawn) == (str(rank.number), pytest.approx(expected, rel=2e-3, abs=1))
        assert row["total"] * unit_in(side["x"]["title"]) == pytest.approx(sum(expected), rel=1e-3)
    for row in rows_of(spec, above):
        expected = sum(amount(rank, row["column"]) for rank in ranks)
        drawn = row["total"] * unit_in(above["encoding"]["y"]["title"])
        assert drawn == pytest.approx(expected, rel=1e-3)


def test_heatmap_rows_of_many_ranks_are_means(tmp_path):
    ranks = [Rank(number) for number in range(250)]
    for rank in ranks:
        rank.call("write", "/d/f", MS, ret=rank.number + 1)
    spec = spec_of(save(tmp_path, ranks), "heatmap", buckets=1, sort="bytes")
    seen = []
    for row in rows_of(spec, spec["vconcat"][1]):
        first, last = map(int, row["name"].split("–"))
        seen += range(first, last + 1)
        assert row["value"] == [(first + last) / 2 + 1]
    assert seen == list(range(250))
    assert "mean" in notes(spec)


def test_top_files(run, ranks):
    time, moved = defaultdict(Counter), defaultdict(Counter)
    for call in (call for rank in ranks for call in rank.calls):
        time[call.path]["metadata" if call.kind == "metadata" else "data and sync"] += call.dur
        moved[call.path][call.kind] += call.bytes
    for sort, weights in ("time", time), ("bytes", moved):
        first = sorted(weights, key=lambda path: -weights[path].total())[:3]
        spec = spec_of(run, "top_files", top=3, sort=sort)
        for panel, values in zip(spec["hconcat"], (time, moved), strict=True):
            expected = {(path, kind): n for path in first for kind, n in (+values[path]).items()}
            assert bars(spec, panel) == pytest.approx(expected)
            assert list(dict.fromkeys(path for path, _ in bars(spec, panel))) == first
        assert f"first 3 of {len(time)} files" in notes(spec)


def name_of(rank):
    return f"rank {rank.number}, pid {rank.pid} on node"


def test_top_processes(run, ranks):
    spec = spec_of(run, "top_processes")
    moved = Counter()
    for rank in ranks:
        for call in rank.calls:
            moved[name_of(rank), call.kind] += call.bytes
    busy = {(name_of(rank), "any I/O"): covered(c.span for c in rank.calls) for rank in ranks}
    assert bars(spec, spec["hconcat"][0]) == pytest.approx(busy)
    assert bars(spec, spec["hconcat"][1]) == pytest.approx(+moved)


def test_breakdown(run, ranks):
    spec = spec_of(run, "breakdown")
    expected = Counter()
    for rank in ranks:
        expected[name_of(rank), "compute"] = covered(rank.computing)
        for kind in ("read", "write", "metadata"):
            expected[name_of(rank), kind] = exposed(rank, [c for c in rank.calls if c.kind == kind])
        traced = covered(rank.computing) + exposed(rank, rank.calls)
        expected[name_of(rank), "other"] = rank.now - traced
    lives, layers = (bars(spec, chart["hconcat"][0]) for chart in spec["vconcat"])
    assert lives == pytest.approx(+expected)
    reading = sum(call.dur for rank in ranks for call in rank.calls if call.kind == "read")
    assert layers["POSIX read", "read"] == pytest.approx(reading)


def test_sizes(run, ranks):
    classes = {100: "64 B to <256 B", 4 * KIB: "4 KiB to <16 KiB", 3 * MIB: "1 MiB to <4 MiB"}
    spec = spec_of(run, "sizes")
    measures = (lambda call: 1, lambda call: call.bytes, lambda call: call.dur)
    for panel, measure in zip(spec["hconcat"], measures, strict=True):
        expected = Counter()
        for call in (call for rank in ranks for call in rank.calls if call.bytes):
            expected[classes[call.bytes], call.kind] += measure(call)
        assert bars(spec, panel) == pytest.approx(expected)
        assert [name for name, _ in bars(spec, panel)] == list(classes.values())


def test_latency(tmp_path):
    rank = Rank(0)
    for dur in range(101):
        rank.call("read", "/d/f", dur * MS, ret=KIB)
    rank.call("close", "/d/f", 5)
    spec = spec_of(save(tmp_path, [rank]), "latency", top=1)
    [row] = rows_of(spec, spec)
    drawn = [row[f"{key}_s"] for key in ("min", "p50", "p90", "p99", "max")]
    assert drawn == pytest.approx([0, 0.05, 0.09, 0.099, 0.1], rel=0.01)
    assert (row["call"], row["calls"]) == ("read, 1 KiB to <4 KiB", "101")
    assert spec["layer"][0]["encoding"]["x"]["scale"]["domain"][0] == 0


def test_phases(run):
    spec = spec_of(run, "phases")
    unit = unit_in(spec["vconcat"][0]["encoding"]["y"]["title"])
    drawn = [(row["phase"], round(row["value"] * unit)) for row in rows_of(spec, spec)]
    waits = [(n, 1_000 + 4 * 30_000 // n + 3 * 70 + 2_003) for n in (1, 2)]  # of the last rank
    assert drawn == [(n, wait + 50_000 + 500) for n, wait in waits] + waits


def test_budgets_of_the_job_and_its_ranks(run, ranks):
    expected, mean = Counter(), Counter()
    for rank in ranks:
        io, compute = covered(call.span for call in rank.calls), covered(rank.computing)
        times = {"blocking I/O": io, "compute": compute, "untraced": rank.now - io - compute}
        for part, time in times.items():
            expected[name_of(rank), part] = time
            mean["job", part] += time / len(ranks)
    for kind, times in ("rank_budget", expected), ("budget", mean):
        spec = spec_of(run, kind)
        assert bars(spec, spec["hconcat"][0]) == pytest.approx(times)
    assert f"The mean of 4 ranks: blocking I/O {mean['job', 'blocking I/O'] / MS:.0f} ms" in notes(
        spec
    )


def columns(spec):
    """The heights by (name, series), and the dots' heights by their places."""
    unit = unit_in(spec["layer"][0]["encoding"]["y"]["title"])
    pieces, *dots = (rows_of(spec, spec | layer) for layer in spec["layer"])
    return (
        {(row["name"], row["series"]): (row["end"] - row["start"]) * unit for row in pieces},
        {row["left"]: row["end"] * unit for rows in dots for row in rows},
    )


def test_step_budget(tmp_path):
    waits = [5_000, 100, 300]
    run = save(tmp_path, loader_job(2, waits))
    for keywords, waiting, working in [
        ({}, "waiting for input", "compute"),
        (
            {"waits": 'name == "loader.block"', "compute": "dur != 1000"},
            "compute",
            "waiting for input",
        ),
    ]:
        expected = {(str(n), waiting): wait for n, wait in enumerate(waits, 1)}
        expected |= {(str(n), working): 1_000 for n in (1, 2, 3)}
        assert columns(spec_of(run, "step_budget", **keywords)) == (pytest.approx(expected), {})


def whole_and_cut(run, table):
    """The columns of a whole table. Checks that a chart of only its first rows says so."""
    from pfwkit._drawing import budgets, render

    analysis, rows = pfwkit.analyze(run), pfwkit.analyze(run, table=table)
    whole, cut = (getattr(budgets, table)(analysis | {table: part}) for part in (rows, rows[:300]))
    assert "Only the first" not in " ".join(whole.notes)
    assert f"Only the first 300 of {len(rows):,}" in " ".join(cut.notes)
    return columns(render.spec_of(whole.chart))


def test_one_slow_step_of_10000_shows(tmp_path):
    waits = [50_100 if step == 7_777 else 100 for step in range(1, 10_001)]
    heights, dots = whole_and_cut(save(tmp_path, loader_job(1, waits)), "by_step")
    expected = {}
    for first in range(0, 10_000, 50):
        name = f"{first + 1}–{first + 50}"
        expected[name, "waiting for input"] = sum(waits[first : first + 50]) / 50
        expected[name, "compute"] = 1_000
    assert heights == pytest.approx(expected)
    assert (len(dots), dots.pop(7_777)) == (200, pytest.approx(51_100))
    assert list(dots.values()) == pytest.approx([1_100] * 199)


def test_one_late_rank_of_2000_shows(tmp_path):
    ranks = [Rank(number) for number in range(2_000)]
    for rank in ranks:
        rank.compute(30_000 if rank.number == 1_703 else 10_000)
        rank.span("MPI_Barrier", 31_000 - rank.now, "MPI")
    heights, dots = whole_and_cut(save(tmp_path, ranks), "by_rank")
    assert len(heights) == 2 * 200
    assert heights["0–9", "waiting for other ranks"] == pytest.approx(21_000)
    assert heights["1700–1709", "compute"] == pytest.approx(12_000)
    assert dots.pop(1_703) == pytest.approx(30_000)
    assert list(dots.values()) == pytest.approx([10_000] * 199)


def test_a_long_critical_path_keeps_its_longest_stages_in_order():
    from pfwkit._drawing import budgets, render

    stages = [
        {"rank": None, "host": None, "pid": pid, "command": f"/bin/python3 /src/a.py {HOSTILE}"}
        | {"start_s": start, "end_s": end}
        for pid, (start, end) in enumerate([(0, 2), (2, 3), (4, 9)])
    ]
    drawing = budgets.critical_path(stages, 2)
    spec = render.spec_of(drawing.chart)
    rows = rows_of(spec, spec)
    assert [(row["name"], row["start"], row["end"]) for row in rows] == [
        ("pid 0", 0, 2),
        ("pid 2", 4, 9),
    ]
    assert "pid 0: a.py" in rows[0]["row"]
    assert rows[0]["command"].endswith(SPELLED)
    assert "These are the 2 longest of 3." in drawing.notes


def frames(tmp_path, *events):
    spec = spec_of(put(tmp_path / "t.pfw", lines(*events)), "flame")
    unit = unit_in(spec["layer"][0]["encoding"]["x"]["title"])
    rows = rows_of(spec, spec)
    found = {
        (r["level"], r["name"]): (round(r["start"] * unit), round(r["end"] * unit)) for r in rows
    }
    return found, notes(spec)


def test_flame(tmp_path):
    threads = [
        event(name, ts, dur, tid=tid)
        for tid in (1, 2)
        for name, ts, dur in [("main", 0, 1000), ("a", 0, 100), ("b", 200, 500), ("c", 300, 50)]
    ]
    found, _ = frames(tmp_path, *threads, event("d", 5000, 10), event("e", 5001, 2))
    assert found == {
        (0, "main"): (0, 2000),
        (1, "b"): (0, 1000),
        (2, "c"): (0, 100),
        (1, "a"): (1000, 1200),
        (0, "d"): (2000, 2010),
        (1, "e"): (2000, 2002),
    }


def test_flame_says_what_it_shrinks_or_leaves_out(tmp_path):
    found, said = frames(tmp_path, event("main", 0, 100), event("a", 1, 90), event("b", 39, 60))
    assert (found[1, "a"], found[1, "b"]) == ((0, 60), (60, 100))
    assert "overlap" in said
    deep = (event("deep", i, 200 - 2 * i, tid=2) for i in range(70))
    wide = (event(f"f{i}", 10 * i, 1) for i in range(3000))
    found, said = frames(tmp_path, *deep, *wide)
    assert (len(found), max(found)[0]) == (3000, 59)
    assert "70 of 3,070 paths are left out" in said


@pytest.mark.parametrize("kind", plots.KINDS)
def test_an_empty_selection_says_so(run, kind):
    with pytest.warns(pfwkit.TraceWarning, match="nothing to plot: no event"):
        spec = spec_of(run, kind, query='name == "absent"')
    assert spec["mark"]["text"][0].startswith("Nothing to plot: no event")


def test_unknown_bytes_are_not_drawn_as_zero(tmp_path):
    trace = put(tmp_path / "t.pfw", lines(event("read", 0, 10), event("write", 20, 10)))
    spec = spec_of(trace, "top_processes")
    assert [row["label"] for row in rows_of(spec, spec["hconcat"][1]["layer"][1])] == ["unknown"]
    spec = spec_of(trace, "time_series")
    assert "bandwidth" not in json.dumps(spec["vconcat"])
    assert "No arguments were recorded" in notes(spec)
    with pytest.warns(pfwkit.TraceWarning, match="no bytes"):
        plots.plot(trace, "heatmap", sort="bytes")


def test_a_filtered_timeline_has_its_own_origin_and_no_idle_tail(tmp_path):
    events = [event("read", start, 100, fname="/d/f", ret=1) for start in (0, 1000, 1500)]
    trace = put(tmp_path / "t.pfw", lines(*events, event("epoch", 1000, 800, cat="app")))
    spec = spec_of(trace, "time_series", query="ts >= 1000 and ts < 1200", buckets=8)
    x = spec["vconcat"][-1]["layer"][0]["encoding"]["x"]
    assert x["title"] == "time since the first selected event (µs)"
    assert x["scale"]["domain"] == pytest.approx([0, 100])
    assert "numbered from the first that the filter keeps" in notes(spec)


@pytest.mark.parametrize("kind", ["time_series", "heatmap"])
def test_calls_without_times_are_not_drawn_as_idle(tmp_path, kind):
    read = json.dumps({"name": "read", "cat": "POSIX", "ph": "X", "pid": 1, "dur": 5})
    trace = put(tmp_path / "t.pfw", lines(read, event("main", 0, 100, cat="app")))
    with pytest.warns(pfwkit.TraceWarning) as warned:
        plots.plot(trace, kind)
    assert "no I/O call has a time" in str(warned[-1].message)


def test_charts_say_what_is_missing(tmp_path):
    trace = put(tmp_path / "t.pfw", lines(event("kernel", 0, 10, cat="gpu")))
    said = notes(spec_of(trace, "breakdown", scope="system"))
    for words in ("by system I/O time", "any I/O is in “other”", "any compute is in “other”"):
        assert words in said
    read = json.dumps({"name": "read", "cat": "POSIX", "ph": "X", "ts": 0, "dur": 10})
    trace = put(tmp_path / "u.pfw", lines(read))
    assert "bytes, which are unknown" in notes(spec_of(trace, "top_files", sort="bytes"))
    spec = spec_of(trace, "heatmap")
    assert [row["name"] for row in rows_of(spec, spec["vconcat"][1])] == ["no pid"]


def test_charts_of_aggregates_say_so(tmp_path):
    traces = Path(__file__).parents[1] / "fixtures/tracer"
    for name, kind, words in [
        ("aggregate", "heatmap", "falls into one bucket"),
        ("aggregate-selective", "latency", "no durations of their own: 1 group."),
    ]:
        assert words in notes(spec_of(traces / name, kind, index_dir=tmp_path))


@pytest.mark.parametrize("kind", plots.KINDS)
def test_names_stay_text_in_svg_and_notebooks(tmp_path, kind):
    output = tmp_path / "chart.svg"
    steps = {"steps": 'name == "epoch"'} if kind == "step_budget" else {}
    run = save(tmp_path / "run", [hostile_rank(0)])
    chart = pfwkit.plot(run, kind, output, title=HOSTILE, **steps)
    svg = ElementTree.parse(output)
    assert not [node for node in svg.iter() if node.tag.endswith(("}script", "}img"))]
    texts = ["".join(node.itertext()) for node in svg.iter() if node.tag.endswith("}text")]
    assert texts.count(SPELLED) == (2 if kind in ("top_files", "flame", "timeline") else 1)
    assert "\x1b" not in output.read_text()

    in_notebook = chart._repr_mimebundle_()["text/html"]  # also checks it against the schema
    assert in_notebook.count("</script>") == 1
    assert "<img" not in in_notebook


def test_formats(run, tmp_path):
    for name, magic in {"a.png": b"\x89PNG", "a.PDF": b"%PDF"}.items():
        plots.plot(run, "sizes", str(tmp_path / name))
        assert (tmp_path / name).read_bytes().startswith(magic)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.PDF", "a.png"]


def test_bad_arguments(run, tmp_path):
    trace = put(tmp_path / "trace.svg", lines(event("read")))
    (tmp_path / "folder.png").mkdir()
    for call, error, words in [
        (lambda: plots.plot(run, "pie"), ValueError, "choose one of time_series"),
        (lambda: plots.plot([], "flame"), ValueError, "empty"),
        (lambda: plots.plot(run, "flame", rows=1), TypeError, "rows"),
        (lambda: plots.plot(run, "flame", query="(("), pfwkit.QueryError, ""),
        (lambda: plots.plot(run, "latency", top=101), ValueError, "at most 100"),
        (lambda: plots.plot(run, "heatmap", buckets=201), ValueError, "at most 200"),
        (lambda: plots.plot(run, "sizes", tmp_path / "a.jpg"), ValueError, r"end in \.png"),
        (lambda: plots.plot(run, "sizes", tmp_path / "no/a.png"), FileNotFoundError, "no/a.png"),
        (lambda: plots.plot(run, "sizes", tmp_path / "folder.png"), ValueError, "regular file"),
        (lambda: plots.plot(iter([trace]), "sizes", trace), ValueError, "both an input"),
        (lambda: pfwkit.report(run, tmp_path / "a.html", buckets=2001), ValueError, "at most"),
    ]:
        with pytest.raises(error, match=words or None):
            call()
    assert trace.read_text() == lines(event("read"))
    with pytest.warns(pfwkit.TraceWarning, match="top has no effect on a sizes chart"):
        plots.plot(run, "sizes", top=3)


def test_import_does_not_load_the_extra():
    run_python("assert not {'altair', 'vl_convert', 'jinja2'} & set(sys.modules)")
