"""pfw compare, against pandas."""

import json
import math
import random
import statistics

import pytest
from support import analysis
from support.reader import split_lines
from support.records import Pairs, dumps, event, lines, loads


def make_run(folder, name, seed, **options):
    texts = analysis.random_run(random.Random(seed), **options)
    return analysis.save_run(folder / name, texts), texts


def rows_of(reader, *args):
    found = map(json.loads, split_lines(reader.run("compare", *args, "--format", "ndjson").stdout))
    return {
        (r["node_path"], f"{r['metric_group']}_{r['metric_name']}".lstrip("_")): r for r in found
    }


def ratios(events):
    moved = events[events.bytes.notna()]
    if moved.empty:
        return {}
    total = sum(moved.bytes)
    return {"transfer_size": total / len(moved), "bandwidth": total * 10**6 / sum(moved.dur)}


def expected_side(events):
    """Each metric's value and deviation."""
    found = {"count": (len(events), 0), "dur_total": (sum(events.dur), 0)}
    for name, column in ("dur", events.dur), ("size", events.bytes):
        if column.notna().any():
            figures = analysis.figures(column)
            found[f"{name}_mean"] = figures["mean"], figures["std"]
            found |= {
                f"{name}_p{p}": (analysis.percentile(column, p / 100), 0) for p in (50, 95, 99)
            }
    buckets = [
        ratios(part) for _, part in analysis.with_buckets(events, 5 * 10**6).groupby("time_bucket")
    ]
    for name, value in ratios(events).items():
        series = [float(bucket[name]) for bucket in buckets if bucket]
        deviation = statistics.stdev(series) if len(series) > 1 else 0
        found[name] = pytest.approx(float(value)), pytest.approx(deviation, abs=1e-6)
    return found


def nodes_of(frame):
    frame = frame[frame.cat.isin(["POSIX", "STDIO"])]
    nodes = {"root/SUMMARY": frame}
    nodes |= {f"root/{cat}/SUMMARY": events for cat, events in frame.groupby("cat")}
    return nodes | {f"root/{cat}/{name}": e for (cat, name), e in frame.groupby(["cat", "name"])}


def check_sides(rows, sides):
    assert {path for path, _ in rows} == set(sides["baseline"]) | set(sides["variant"])
    for side, nodes in sides.items():
        for path, events in nodes.items():
            for metric, expected in expected_side(events).items():
                row = rows.get((path, metric), {side: 0, f"{side}_stdev": 0})
                assert (row[side], row[f"{side}_stdev"]) == expected, (path, metric)


def test_every_figure(reader, folder):
    (before, first), (after, second) = (
        make_run(folder, "a", 1),
        make_run(folder, "b", 2, slow="open"),
    )
    rows = rows_of(reader, before, after)
    sides = {
        "baseline": nodes_of(analysis.frame_of(first)),
        "variant": nodes_of(analysis.frame_of(second)),
    }
    check_sides(rows, sides)
    whole = sum(sides["baseline"]["root/SUMMARY"].dur)
    for (path, metric), row in rows.items():
        assert row["delta"] == pytest.approx(row["variant"] - row["baseline"], abs=1e-4)
        if row["baseline"]:
            assert row["pct_change"] == pytest.approx(100 * row["delta"] / row["baseline"])
        if metric == "dur_mean":
            x, y = (nodes[path].dur.astype(float) for nodes in sides.values())
            d = (y.mean() - x.mean()) / math.sqrt((x.var(ddof=0) + y.var(ddof=0)) / 2)
            size = sum(abs(d) > bound for bound in (0.2, 0.5, 0.8))
            assert row["cohens_d"] == pytest.approx(d)
            assert row["significance"] == ["NEGLIGIBLE", "SMALL", "MEDIUM", "LARGE"][size]
            like = [(len(e), e.bytes.dropna().mean()) for e in (n[path] for n in sides.values())]
            is_like = not any(abs(a - b) > max(a, b) / 10 for a, b in zip(*like, strict=True))
            is_material = (y.mean() - x.mean()) * len(y) > whole / 20
            assert row["is_regression"] == (d > 0.2 and is_like and is_material)
        elif not metric.endswith("mean"):
            assert (row["cohens_d"], row["significance"]) == (None, None)
    events = sides["baseline"]["root/SUMMARY"]
    metrics = ["files", "processes", "threads", "time_pipeline", "time_io", "total_bytes"]
    span = max(events.ts + events.dur) - min(events.ts)
    expected = [3, 3, 6, span, sum(events.dur), sum(events.bytes.dropna())]
    assert [rows["root/SUMMARY", metric]["baseline"] for metric in metrics] == expected


def test_real_runs(default_reader, corpus):
    runs = {"baseline": corpus / "dft-dlio-8", "variant": corpus / "dft-0x-small"}
    sides = {side: nodes_of(analysis.frame_of_real(run)) for side, run in runs.items()}
    check_sides(rows_of(default_reader, *runs.values()), sides)


def test_a_run_equals_itself(reader, folder):
    path, _ = make_run(folder, "a", 1)
    rows = rows_of(reader, path, path, "--fail-on-regression")
    assert len(rows) > 50
    assert not any(row["delta"] or row["is_regression"] for row in rows.values())


def test_a_planted_slowdown_is_found_alone(default_reader, folder):
    runs = make_run(folder, "a", 1)[0], make_run(folder, "b", 1, slow="pwrite64")[0]
    worse = {key for key, row in rows_of(default_reader, *runs).items() if row["is_regression"]}
    assert {path for path, _ in worse if "SUMMARY" not in path} == {"root/POSIX/pwrite64"}
    assert {metric for _, metric in worse} == {"dur_total", "dur_mean"}
    named = rows_of(default_reader, *runs, "--metrics", "bandwidth")
    assert named["root/POSIX/pwrite64", "bandwidth"]["is_regression"]
    assert not any(path.startswith("root/STDIO") for path, _ in worse)

    def code(*args):
        return default_reader.pfw("compare", *args, "--no-index", check=False).returncode

    assert code(*runs) == 0
    assert code(*runs, "--fail-on-regression") == 1
    assert code(*runs, "--fail-on-regression", "--threshold", 500) == 0
    assert code(*reversed(runs), "--fail-on-regression") == 0
    shown = {path for path, _ in rows_of(default_reader, *runs, "--threshold", 5)}
    assert {path for path in shown if "SUMMARY" not in path} == {"root/POSIX/pwrite64"}


def test_significance_across_runs(default_reader, write):
    totals = {"baseline": [100, 104, 96], "variant": [101, 111]}
    flags = []
    for side, runs in totals.items():
        for total in runs:
            flags += [f"--{side}", write(lines(event("open", dur=total)), f"{total}.pfw")]
    row = rows_of(default_reader, *flags)["root/POSIX/open", "dur_total"]
    assert (row["baseline"], row["variant"], row["baseline_stdev"]) == (100, 106, 4)
    assert row["cohens_d"] == pytest.approx(6 / math.sqrt((32 + 50) / 3))
    assert (row["significance"], row["is_regression"]) == ("LARGE", True)


def test_operations_on_one_side(pfw, default_reader, write):
    runs = write(lines(event("read", ret=5)), "a.pfw"), write(lines(event("fsync")), "b.pfw")
    rows = rows_of(default_reader, *runs)
    assert rows["root/POSIX/fsync", "count"]["pct_change"] == 100
    assert rows["root/POSIX/read", "count"]["pct_change"] == -100
    assert not rows["root/POSIX/read", "bandwidth"]["is_regression"]
    (root,) = json.loads(pfw("compare", *runs, "--json", "--no-index").stdout)["nodes"]
    groups = root["children"][0]["groups"]
    assert [(g["label"], g["only_in"]) for g in groups] == [
        ("fsync", "variant"),
        ("read", "baseline"),
    ]
    text = pfw("compare", *runs, "--no-index").stdout
    assert text.isascii()
    assert "\x1b" not in text
    assert text.count("absent") == 2


def test_group_by_and_an_empty_selection(default_reader, folder):
    path, _ = make_run(folder, "a", 1)
    paths = {p for p, _ in rows_of(default_reader, path, path, "--group-by", "fhash")}
    assert paths == {"root/SUMMARY", *(f"root//data/{n}" for n in range(4))}
    result = default_reader.run("compare", path, path, "-q", "dur < 0", "--format", "csv")
    assert split_lines(result.stdout)[0].startswith("node_path,metric_group,")
    assert len(split_lines(result.stdout)) == 1
    assert "has no event to compare" in result.stderr


def test_config_with_nested_nodes(default_reader, folder, write):
    (before, texts), (after, _) = make_run(folder, "a", 1), make_run(folder, "b", 2)
    slow = {"name": "slow", "query": "dur > 200", "group_by": [], "metrics": ["duration"]}
    config = {
        "baseline": str(before),
        "variant": [str(after)],
        "defaults": {"metrics": ["count"], "percentiles": [0.9], "group_by": ["name"]},
        "nodes": [
            {"name": "io", "query": 'cat == "POSIX" or cat == "STDIO"', "children": [slow]},
            {"name": "app", "query": 'cat == "app"'},
        ],
    }
    path = write("\ufeff" + json.dumps(config, indent=1).replace("\n", "\r\n"), "c.json")
    rows, frame = rows_of(default_reader, "--config", path), analysis.frame_of(texts)
    assert [metric for node, metric in rows if node == "io/slow/SUMMARY"] == [
        "dur_total",
        "dur_mean",
        "dur_p90",
    ]
    slow_events = frame[(frame.cat != "app") & (frame.dur > 200)]
    assert rows["io/slow/SUMMARY", "dur_total"]["baseline"] == sum(slow_events.dur)
    assert rows["app/step", "count"]["baseline"] == (frame.cat == "app").sum()
    tree = json.loads(
        default_reader.pfw("compare", "--config", path, "--json", "--no-index").stdout
    )
    assert (
        tree["nodes"][0]["children"][0]["query"]
        == '(cat == "POSIX" or cat == "STDIO") and (dur > 200)'
    )
    assert [node["name"] for node in tree["nodes"]] == ["io", "app"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"node": []}, "unknown key 'node'; choose version, baseline, variant, defaults or nodes"),
        ({"defaults": {"treshold": 1}}, "threshold_pct"),
        ({"defaults": {"time_interval_ms": 0}}, "must be positive"),
        ({"defaults": {"metrics": ["speed"]}}, "choose count, duration, size,"),
        ({"defaults": {"threshold_pct": -1}}, "0 or more"),
        ({"nodes": [{"query": "dur > 1"}]}, 'needs a "name"'),
        (
            {"nodes": [{"name": "a", "children": [{"name": "b", "qeury": ""}]}]},
            "choose name, query,",
        ),
        ({"nodes": [{"name": "a", "query": "dur >"}]}, "column"),
        ({"nodes": [{"name": "a", "group_by": ["nope"]}]}, "the fields are"),
        ({"nodes": [{"name": "a", "children": [{"name": "b"}]}, {"name": "a"}]}, 'named "a"'),
        ({"nodes": [{"name": "a", "children": [{"name": "b"}, {"name": "b"}]}]}, 'named "b"'),
        ({"nodes": [], "defaults": Pairs([("sort_by", "name")] * 2)}, '"sort_by" is given twice'),
        (Pairs([("nodes", [])] * 2), '"nodes" is given twice'),
        ({"nodes": [Pairs([("name", "a"), ("name", "b")])]}, '"name" is given twice'),
        ({"nodes": [1]}, "a list of objects"),
    ],
)
def test_mistakes_in_a_config_are_errors(default_reader, write, config, message):
    trace, path = write(lines(event("x"))), write(dumps(config), "c.json")
    result = default_reader.run("compare", trace, trace, "--config", path, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_value_quoted_in_one_run_only(default_reader, write):
    steps = range(1, 40)
    runs = [
        write(lines(*(event("read", dur=n, step=spell(n)) for n in steps)), f"{spell.__name__}.pfw")
        for spell in (str, int)
    ]
    rows = rows_of(default_reader, *runs, "--group-by", "step")
    totals = [rows[f"root/{n}", "dur_total"] for n in steps]
    assert [(row["baseline"], row["variant"]) for row in totals] == [(n, n) for n in steps]


def test_warnings_do_not_depend_on_blocks(reader, write):
    path = write(lines(*(event(name, dur=-5) for name in "ababab")))
    nodes = [{"name": name, "query": f'name == "{name}"'} for name in "ab"]
    config = write(json.dumps({"nodes": nodes}), "config.json")
    assert (
        "3 events with implausible" in reader.run("compare", path, path, "--config", config).stderr
    )


def test_the_config_is_never_replaced(pfw, write):
    path, config = write(lines(event("read"))), write("{}", "config.json")
    result = pfw("compare", path, path, "--no-index", "--config", config, "-o", config, check=False)
    assert (result.returncode, config.read_text()) == (2, "{}")


def test_a_check_that_compared_nothing_fails(default_reader, write):
    calls = write(lines(event("open")), "calls.pfw")
    kernels = write(lines(event("gemm", cat="kernel")), "kernels.pfw")
    for *args, warning in (
        (calls, write("[\n]\n", "empty.pfw"), "only POSIX and STDIO"),
        (calls, calls, "-q", 'name == "opne"', "has no event to compare"),
        (calls, calls, "--metrics", "bandwidth", ""),
    ):
        result = default_reader.run("compare", *args, "--fail-on-regression", check=False)
        assert (result.returncode, "nothing was compared" in result.stderr) == (1, True)
        assert warning in default_reader.run("compare", *args).stderr
    default_reader.run("compare", kernels, kernels, "-q", "exists(dur)", "--fail-on-regression")


def test_all_events_are_compared_if_a_run_has_no_io(default_reader, write):
    kernel = event("gemm", cat="kernel")
    mixed, kernels = write(lines(kernel, event("open")), "mixed.pfw"), write(lines(kernel))
    for *runs, takes_all in (mixed, kernels, True), (kernels, mixed, True), (mixed, mixed, False):
        result = default_reader.run("compare", *runs, "--json")
        assert ("gemm" in result.stdout) == takes_all
        assert ("all events are compared" in result.stderr) == takes_all


def test_a_threshold_of_0_wins_over_the_config(default_reader, write):
    runs = [write(lines(event("open", dur=dur)), f"{dur}.pfw") for dur in (100, 110)]
    config = "--config", write('{"defaults": {"threshold_pct": 50}}', "c.json")
    for flags, is_regression in ([], False), (["--threshold", 0], True):
        rows = rows_of(default_reader, *runs, *config, *flags)
        assert rows["root/SUMMARY", "dur_total"]["is_regression"] == is_regression


def test_the_time_range_is_reported(pfw, write):
    path = write(lines(event("read", 5, 2)))
    words = "compare", path, path, "--no-index", "--time-range", "1,2ms"
    assert loads(pfw(*words, "--json").stdout)["time_range"] == "1,2000"
    assert "range:    1,2000 us" in pfw(*words).stdout


@pytest.mark.parametrize(
    ("command", "version"), [("compare --config", "2"), ("count --recipe", '"2"')]
)
def test_a_file_of_an_unknown_version_is_refused(pfw, write, command, version):
    trace, path = write(lines(event("read"))), write(f'{{"version":{version},"query":""}}', "c")
    result = pfw(*command.split(), path, trace, trace, "--no-index", check=False)
    assert result.returncode == 2 and "version" in result.stderr
