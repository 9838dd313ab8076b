"""Each tool gives the figures of its command."""

import base64
import json
import re
from pathlib import Path

import pytest
from support.jobs import save
from support.package import job, put, text_of
from support.plots import loader_job
from support.records import EPOCH, event, lines

pytestmark = pytest.mark.xdist_group("mcp")  # one worker, so the servers start once

COMPARED = 'cat == "POSIX" OR cat == "STDIO" OR cat == "C_APP"'
NESTED = 'cat == "POSIX" and (name == "write" or name == "pwrite")'
QUERIES = [
    'cat == "POSIX"',
    'cat == "POSIX" and name == "open"',
    'cat == "POSIX" OR cat == "STDIO"',
    'cat == "POSIX" and dur > 1000',
    'cat == "C_APP" and args.comp == "io"',
    NESTED,
]
VIEWS = [
    *({"query": query} for query in QUERIES),
    {"query": 'cat != "dftracer"', "no_metadata": True},
    *({"preset": preset} for preset in ("io", "compute", "dlio")),
    {"time_range": "0,500000"},
    {"min_duration": 10000},
    {"max_duration": 1000},
    {"query": 'cat == "POSIX"', "no_metadata": False},
    {"query": 'cat == "POSIX"', "stream": True},
]


def flags(arguments):
    for name, value in arguments.items():
        if value is not False:
            yield f"--{name.replace('_', '-')}"
        if not isinstance(value, bool):
            yield value


def rows(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def figures(result):
    return {key: value for key, value in result.items() if key not in ("warnings", "notes")}


def whole_text(tool, **arguments):
    text, offset = "", 0
    while offset is not None:
        result = tool(**arguments, offset=offset)
        text += result["text"]
        offset = result.get("left_out", {}).get("next_offset")
    return text


def test_views(either, pfw, runs):
    pfw("index", runs[0])  # what is scanned depends on it
    for arguments in VIEWS:
        result = either.call("view", directory=runs[0], **arguments)
        found = result.structured_content
        done = pfw("view", runs[0], *flags({"no_metadata": True} | arguments))
        counts = re.search(r"matched=(\d+) scanned=(\d+)", done.stderr).groups()
        assert (found["matched"], found["scanned"]) == tuple(map(int, counts)), arguments
        if "left_out" in found:
            assert found["left_out"]["shown"] == found["text"].count("\n") > 20
            assert done.stdout.startswith(found["text"])
        else:
            assert found["text"] == done.stdout
        assert not done.stdout or result.content[0].text == found["text"]


def test_the_views_that_need_c_app_spans(stdio, tracer_runs):
    assert stdio.view(directory=tracer_runs[0], query=QUERIES[4])["matched"] == 2
    assert '"comp":"cpu"' in stdio.view(directory=tracer_runs[0], preset="compute")["text"]


def test_view_into_a_file(either, pfw, runs, places, folder):
    target = places.temporary / f"{folder.name}.ndjson"
    expected = pfw("view", runs[0], "-q", QUERIES[0], "--no-metadata").stdout
    for _ in range(2):  # the server may replace a temporary file of its own
        found = either.view(directory=runs[0], query=QUERIES[0], output_file=target)
        assert target.read_text() == expected
        assert found["written"] == found["matched"] == expected.count("\n") > 0
    assert either.event_count(files=target)["count"] == found["matched"]
    assert not (places.temporary / ".dftindex").exists()


def test_view_sorts_limits_and_chooses_fields(stdio, pfw, runs, folder):
    arguments = {"preset": "io", "sort": "dur", "limit": 3, "fields": "name,dur,fname"}
    found = stdio.view(directory=runs[0], **arguments)
    assert found["text"] == pfw("view", runs[0], *flags(arguments)).stdout
    assert found["matched"] == int(pfw("count", runs[0], "--preset", "io").stdout) > 3
    assert "left_out" not in found
    saved = stdio.view(directory=runs[0], output_file=folder / "top.csv", **arguments)
    assert (saved["written"], saved["matched"]) == (3, found["matched"])
    assert (folder / "top.csv").read_text().splitlines()[0] == "name,dur,fname"


def test_recipes(stdio, folder):
    put(folder / "a.pfw", job(100))
    stdio.view(min_duration="0.9ms", save_recipe=folder / "slow.json")
    assert stdio.event_count(directory=folder, recipe=folder / "slow.json")["count"] == 10


def test_an_empty_view_explains_itself(stdio, tracer_runs):
    found = stdio.view(directory=tracer_runs[0], query='cat == "posix"')
    assert (found["text"], found["matched"]) == ("", 0)
    assert "POSIX" in found["notes"][0]


def test_an_empty_view_has_a_note_even_without_a_mistake(stdio, folder):
    put(folder / "a.pfw", job(10))
    for more in ({}, {"output_file": folder / "none.ndjson"}):
        found = stdio.view(directory=folder, query="dur > 1s", **more)
        assert found["notes"][0].startswith("nothing matched")
    assert "no_metadata=false" in stdio.view(directory=folder, query='name == "FH"')["notes"][-1]


def test_a_recipe_does_not_silently_overrule_no_metadata(stdio, folder):
    put(folder / "a.pfw", job(10))
    recipe = folder / "posix.json"
    stdio.view(query='cat == "POSIX"', save_recipe=recipe)
    assert '"FH"' in stdio.view(directory=folder, recipe=recipe, no_metadata=False)["text"]
    assert '"FH"' not in stdio.view(directory=folder, recipe=recipe)["text"]
    stdio.view(query='cat == "POSIX"', save_recipe=recipe, no_metadata=True)
    found = stdio.view(directory=folder, recipe=recipe, no_metadata=False)
    assert "include_metadata" in found["warnings"][0]


def test_parameters_that_cannot_apply_are_refused(stdio, folder):
    put(folder / "a.pfw", job(10))
    for tool, arguments, cause in [
        ("event_count", {"by": "", "offset": 1}, "needs by"),
        ("call_tree", {"stats_only": True, "offset": 1}, "stats_only"),
        ("call_tree", {"stats_only": True, "max_depth": 1}, "stats_only"),
        ("info", {"part": "/events", "offset": 1}, "past the end"),
        ("info", {"verbose": True, "part": "/details", "offset": 1}, "past the end"),
    ]:
        assert cause in stdio.error(tool, directory=folder, **arguments)


def test_split_warns_of_other_traces_in_its_folder(stdio, folder):
    arguments = {"files": put(folder / "a.pfw", job(10)), "output_dir": folder / "out"}
    assert "warnings" not in stdio.split(**arguments)
    assert "warnings" not in stdio.split(**arguments, force=True)
    assert "app-1_chunk0" in stdio.split(**arguments, app_name="other")["warnings"][0]


def test_files_and_subfolders(stdio, folder):
    paths = [put(folder / name, job(10)) for name in ("a.pfw", "b.pfw", "sub/c d.pfw")]
    assert stdio.event_count(files=f"{paths[0]} {paths[1]}")["count"] == 20
    assert stdio.event_count(files=paths[2])["count"] == 10
    assert stdio.event_count(files=paths)["count"] == 30
    assert stdio.event_count(directory=folder.name)["count"] == 30
    assert stdio.event_count(directory=folder, recursive=False)["count"] == 20


def test_counts_info_and_validate(either, pfw, runs):
    run = runs[0]
    found = either.event_count(directory=run)
    assert found["count"] == int(pfw("count", run).stdout)
    assert found["rows"] == rows(pfw("count", run, "--by", "cat", "--format", "ndjson"))
    pfw("index", run)  # info tells its state
    info = either.info(directory=run, query_type="detailed")
    expected = json.loads(pfw("info", run, "-v", "--json").stdout)
    assert figures(info) == expected
    expected = json.loads(pfw("validate", run, "--json").stdout)
    assert either.validate(directory=run)["files"] == expected["files"]


def test_stats(either, pfw, runs):
    assert either.stats(directory=runs[0])["text"] == pfw("stats", runs[0], "-n", 10).stdout
    found = either.stats(directory=runs[0], group_by_dims="cat name", top_n=3, json_output=True)
    done = pfw("stats", runs[0], "--group-by", "cat", "name", "-n", 3, "--json", "--merge")
    assert figures(found) == json.loads(done.stdout)[0] | {"top_n": 3}


def test_every_report_of_stats(stdio, pfw, folder):
    trace = put(folder / "a.pfw", job())
    lists = [
        "summary",
        "categories",
        "names",
        "pid_tids",
        "top-names",
        "top-categories",
        "detailed",
    ]
    for report in [*lists, "time_range", "duration"]:
        command = ["stats", trace, "--report", report, *["-n", 10] * (report in lists)]
        assert stdio.stats(files=trace, report=report)["text"] == pfw(*command).stdout
        found = stdio.stats(files=trace, report=report, json_output=True, top_n=0)
        assert found == json.loads(pfw(*command, "--json", "--merge").stdout)[0]


@pytest.mark.parametrize("name", ["processes", "files"])
def test_listings(either, pfw, runs, name):
    found = getattr(either, name)(directory=runs[0], run=1, during="0,30s", limit=2)
    flags = "--json", "--run", 1, "--during", "0,30s", "--limit", 2
    assert found["rows"] and found["rows"] == json.loads(pfw(name, runs[0], *flags).stdout)
    assert "there is no run 9" in either.error(name, directory=runs[0], run=9)
    assert "there is no run 9" in either.error("analyze", trace_path=runs[0], run=9)


def test_comparator(either, pfw, runs):
    arguments = {"query": COMPARED, "group_by_dims": "cat,name", "threshold_pct": 5.0}
    arguments |= {"baseline": runs[0], "variant": runs[1], "metrics": "count,duration"}
    arguments |= {"run": "all"}
    command = [
        "compare",
        *runs,
        "--run",
        "all",
        "-q",
        COMPARED,
        "--group-by",
        "cat,name",
        "--threshold",
        5,
    ]
    command += ["--metrics", "count,duration"]  # the second run has more calls, in less time
    table = whole_text(either.comparator, **arguments, output_format="table")
    assert table.splitlines()[:-1] == pfw(*command).stdout.splitlines()[:-1]  # the last is a timing
    found = either.comparator(**arguments, output_format="json")
    expected = json.loads(pfw(*command, "--json").stdout)
    assert found["regressions"] == expected["regressions"] > 0
    assert found["variant_meta"] == expected["variant_meta"]
    summary = either.comparator(**arguments, output_format="json", part="/nodes/0/summary")
    assert summary["value"] == expected["nodes"][0]["summary"]


def test_aggregator(either, pfw, runs, folder):
    found = either.aggregator(directory=runs[0], by="pid", query=NESTED)
    expected = rows(pfw("aggregate", runs[0], "--by", "pid", "-q", NESTED, "--format", "ndjson"))
    assert found["rows"] == expected
    assert sum(row["bytes_written"] for row in expected) > 0
    either.aggregator(directory=runs[0], output_file=folder / "a.json", time_interval_ms=1000.0)
    assert (folder / "a.json").read_text() == pfw("aggregate", runs[0], "-t", 1000).stdout


def test_the_aggregator_counts_aggregated_calls(stdio, folder):
    summed = event("read", EPOCH, None, ph="C", dft_cnt=4, dur_sum=8, ret_sum=40)
    put(folder / "a.pfw", lines(summed, event("read", EPOCH, 1, ret=2)))
    (row,) = stdio.aggregator(directory=folder, by="name")["rows"]
    assert (row["count"], row["dur_total"], row["bytes_read"]) == (5, 9, 42)


def test_call_tree_and_chains(either, pfw, runs, folder):
    run, tree = runs[0], folder / "tree.folded"
    found = either.call_tree(inputs=run, max_depth=3, analyze=True, output=tree)
    assert found["text"] == pfw("call-tree", run, "--max-depth", 3).stdout
    assert found["statistics"] == json.loads(pfw("call-tree", run, "--stats-only", "--json").stdout)
    assert tree.read_text() == pfw("call-tree", run, "--format", "folded").stdout

    command = ["chains", run, "-p", "open+*close-"]
    found = either.chains(directory=run, pattern="open+*close-")
    assert figures(found) == json.loads(pfw(*command, "--summary", "--json").stdout)
    listed = either.chains(directory=run, pattern="open+*close-", summary=False)
    assert listed["rows"] == rows(pfw(*command, "--format", "ndjson"))[: len(listed["rows"])] != []


def test_split_merge_and_index(either, pfw, runs, folder):
    events = int(pfw("count", runs[0]).stdout)
    chunks = folder / "chunks"
    arguments = {"directory": runs[0], "output_dir": chunks, "app_name": "run", "verify": True}
    found = either.split(**arguments, index_dir=chunks / "idx")
    assert (found["events"], found["verified"]) == (events, True)
    assert found["files"] == sorted(map(str, chunks.glob("run-*.pfw.gz")))
    assert "force" in either.error("split", **arguments)

    found = either.index(directory=chunks, expected_entries=1024, manifest=True)
    assert found["events_indexed"] == events
    assert either.view(directory=chunks, query='cat == "POSIX"')["matched"] == int(
        pfw("count", runs[0], "-q", 'cat == "POSIX"').stdout
    )
    found = either.merge(directory=chunks, output_file=folder / "all.pfw", compress=True)
    pfw("merge", chunks, "-o", folder / "expected.pfw")
    assert text_of(Path(found["output_file"])) == text_of(folder / "expected.pfw")


def test_analyze_and_diagnose(either, pfw, runs):
    expected = json.loads(pfw("diagnose", runs[0], "--json").stdout)
    found = either.analyze(trace_path=runs[0], analyzer_preset="posix", cluster_n_workers=2)
    assert {"events", "processes", "by_file", "by_process", "by_time"} <= found.keys()
    assert figures(found).items() <= expected["analysis"].items()
    console = either.analyze(trace_path=runs[0], output_format="console")
    assert console["text"] == pfw("analyze", runs[0]).stdout

    found = either.diagnose(trace_path=runs[0])
    for finding in expected["findings"]:
        for process in finding["processes"][1:] + finding["evidence"].get("top_processes", []):
            del process["command"]
    for key in expected.keys() - {"analysis"}:
        assert found[key] == expected[key]
    assert "left_out" not in found
    assert sum(found["severity_counts"].values()) == len(expected["findings"])
    changed = either.diagnose(trace_path=runs[1], baseline=runs[0], part="/changes")
    done = pfw("diagnose", runs[1], "--baseline", runs[0], "--json")
    assert changed["value"] == json.loads(done.stdout)["changes"]


def test_steps_and_ranks(stdio, pfw, folder):
    run = save(folder / "run", loader_job(2, [1_000, 3_000, 2_000]))
    found = stdio.analyze(trace_path=run, view_types=["step", "rank"])
    assert [row["input_wait_s"] for row in found["by_step"]] == [0.001, 0.003, 0.002]
    assert [row["input_wait_s"] for row in found["by_rank"]] == [0.006, 0.006]
    console = stdio.analyze(trace_path=run, view_types=["step"], output_format="console")
    assert console["text"].endswith(pfw("analyze", run, "--view", "step").stdout)
    swapped = stdio.diagnose(trace_path=run, waits='name == "loader.block"', compute='name == "x"')
    assert swapped["time_budget"]["input_wait_s"] == 0.003


def test_plot(either, tracer_runs, places, folder):
    pytest.importorskip("vl_convert")
    result = either.call("plot", trace_path=tracer_runs[1])
    path = Path(result.structured_content["path"])
    assert path.parent == places.temporary
    assert base64.b64decode(result.content[-1].data) == path.read_bytes()
    assert path.read_bytes().startswith(b"\x89PNG")
    assert "column" in either.error("plot", trace_path=tracer_runs[1], filter_expr="len(name) > 1")


def test_a_filtered_plot(stdio, folder):
    pytest.importorskip("vl_convert")
    trace = put(folder / "a.pfw", job())
    arguments = {"plot_type": "latency", "output_format": "svg", "output_path": folder / "p"}
    result = stdio.call("plot", trace_path=trace, filter_expr='name == "open"', **arguments)
    assert result.content[-1].mime_type == "image/png"
    picture = (folder / "p.svg").read_text()
    assert ">open" in picture and ">write" not in picture


def test_what_report_passes_on(stdio, folder, monkeypatch):
    """A real page takes seconds, and pfwkit.report has tests of its own."""
    from pfwkit._mcp.call import Call, Settings
    from pfwkit._mcp.roots import Roots
    from pfwkit._mcp.tools import TOOLS

    before, after = (put(folder / name, job(5)) for name in ("a.pfw", "b.pfw"))
    assert "end in .html" in stdio.error("report", trace_path=after, output_path=folder / "r.txt")
    calls, page = [], folder / "r.html"

    def record(paths, output, baseline, **keywords):
        calls.append((paths, baseline, keywords["title"], keywords["query"], keywords["top"]))
        output.write_text("page")

    monkeypatch.setattr("pfwkit.plots.report", record)
    given = {"trace_path": str(after), "baseline": str(before), "output_path": str(page)}
    given |= {"title": "Run 7", "query": "dur > 1", "top_n": 3}
    reply = TOOLS["report"](Call(Settings(Roots([folder]), folder, 4000)), given)
    assert calls == [([after], [before], "Run 7", "dur > 1", 3)]
    assert (reply.data["path"], reply.data["bytes"]) == (str(page), 4)


def test_the_aggregator_gives_the_costliest_calls(stdio, folder):
    calls = ("a", 3), ("b", 9), ("c", 5), ("a", 4)
    put(folder / "a.pfw", lines(*(event(name, dur=dur) for name, dur in calls)))
    found = stdio.aggregator(directory=folder, by="name", sort="dur_total", limit=2)
    assert [(row["name"], row["dur_total"]) for row in found["rows"]] == [("b", 9), ("a", 7)]
