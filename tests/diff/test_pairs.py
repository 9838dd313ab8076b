"""A pair is one call in every analysis: B and E, async events, and pydftracer's marks."""

import os
import random
from pathlib import Path

import pytest
from support import pairs, perfetto
from support.records import dumps, event, lines, loads, metadata

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
SEEDS = range(int(os.environ.get("PFW_TEST_SEEDS", "2")))


def rows(pfw, *args, **options):
    text = pfw(*args, "--format", "ndjson", **options).stdout
    return [loads(line) for line in text.splitlines()]


def names(pfw, *args, **options):
    found = rows(pfw, "stats", *args, "--table", "names", **options)
    return {row["name"]: (row["count"], row["total_us"]) for row in found}


def nodes(pfw, *args):
    text = pfw("call-tree", *args, "--format", "chrome").stdout
    found = loads(text)
    found = found["traceEvents"] if isinstance(found, dict) else found
    return [node for node in found if node["ph"] == "X"]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("made/async.json", {"Source": (1, 800), "Frontend": (1, 1000)}),
        ("made/pairs.json", {"a": (1, 50), "b": (1, 30)}),
        ("made/pairs-with-dur.json", {"a": (1, 100)}),
        ("made/empty-end-name.json", {"load": (1, 70)}),
        ("made/unfinished-begin.json", {"task": (1, 10000), "a": (1, 5), "b": (1, 1000)}),
    ],
)
def test_cases(pfw, case, expected):
    assert names(pfw, CASES / case, "--no-index") == expected
    assert names(pfw, "-", input=(CASES / case).read_bytes()) == expected
    tree = nodes(pfw, CASES / case, "--no-index")
    assert pairs.totals((node["name"], node["dur"]) for node in tree) == expected


def test_count_stays_on_records(pfw):
    assert pfw("count", CASES / "made/pairs.json", "--no-index").stdout.strip() == "4"


def test_marks_are_epochs(pfw):
    run = CASES / "recorded/epochs"
    lengths = [888150 - 825909, 941157 - 888203, 993827 - 941187]
    for _ in ("from text", "from the index"):
        assert names(pfw, run, "-q", 'name == "epoch"') == {"epoch": (3, sum(lengths))}
        assert [node["dur"] for node in nodes(pfw, run, "-q", 'name == "epoch"')] == lengths
    assert '"phases":3,' in pfw("diagnose", run, "--json").stdout


def test_an_aggregated_copy_has_each_pair_once(pfw, folder):
    pfw("aggregate", CASES / "recorded/epochs", "-o", folder / "sums.pfw")
    assert names(pfw, folder / "sums.pfw")["epoch"][0] == 3


def test_other_settings_are_no_marks(pfw, write):
    path = write(lines(metadata("CM", "job.start", "monday"), event("a")))
    assert names(pfw, path) == {"a": (1, 1)}
    assert not pfw("stats", path).stderr


@pytest.mark.parametrize(
    ("before", "after"), [("pairs", "pairs-slow"), ("async-before", "async-after")]
)
def test_slower_pairs_are_a_regression(pfw, before, after):
    before, after = (CASES / f"made/{name}.json" for name in (before, after))
    result = pfw("compare", before, after, "--fail-on-regression", check=False)
    assert result.returncode == 1
    assert "regressed" in result.stderr
    assert "all events are compared" in result.stderr
    pfw("compare", after, before, "--fail-on-regression")


@pytest.mark.parametrize("saved", ["t.calltree", "t.arrow"])
def test_an_unfinished_span_is_marked(pfw, folder, saved):
    path = CASES / "made/unfinished-begin.json"
    assert pfw("call-tree", path, "-o", folder / saved).stderr.count("unfinished") == 1
    for source in path, folder / saved:
        found = [
            (n["name"], n["args"]["level"], "unfinished" in n["args"]) for n in nodes(pfw, source)
        ]
        assert found == [("task", 0, True), ("a", 1, False), ("b", 1, False)]
        assert [row["unfinished"] for row in rows(pfw, "call-tree", source)] == [1, 0, 0]
        assert "task (1 unfinished)" in pfw("call-tree", source).stdout
        assert pfw("call-tree", source, "--format", "text").stdout.count(" unfinished\n") == 1
    assert [node["dur"] for node in nodes(pfw, path, "-q", 'name == "task"')] == [10000]


def test_a_child_may_end_one_tick_late(pfw, write):
    found = rows(pfw, "call-tree", CASES / "made/overshoot.json")
    assert [(row["name"], row["level"]) for row in found] == [("parent", 0), ("child", 1)]
    assert sum(row["self_us"] for row in found) == 1001
    for start, length in (5, 7), (10, 1):
        path = write(lines(event("a", 0, 10), event("b", start, length)), f"{start}.pfw")
        assert [row["level"] for row in rows(pfw, "call-tree", path)] == [0, 0]


def test_async_spans_nest_only_under_their_own_id(pfw, write):
    given = [("outer", 1, 0, 100), ("inner", 1, 10, 20), ("other", 2, 30, 40), ("next", 3, 50, 60)]
    records = [
        dumps({"name": name, "cat": "c", "ph": ph, "id": id_, "ts": ts, "pid": 1, "tid": tid})
        for name, id_, *times in given
        for ph, ts, tid in zip("be", times, (1, 2), strict=True)
    ]
    path = write(lines(event("main", 0, 200), *records))
    levels = {row["name"]: row["level"] for row in rows(pfw, "call-tree", path)}
    assert levels == {"main": 0, "outer": 0, "inner": 1, "other": 0, "next": 0}
    assert loads(pfw("call-tree", path, "--stats-only", "--json").stdout)["num_threads"] == 3


def test_a_query_on_dur_gets_no_false_hint(pfw):
    path = CASES / "made/pairs.json"
    for command in "stats", "aggregate", "call-tree":
        assert not pfw(command, path, "-q", "dur > 40").stderr
    assert names(pfw, path, "-q", "dur > 40") == {"a": (1, 50)}
    assert names(pfw, path, "-q", "te > 60") == {"b": (1, 30)}
    assert 'no event has the field "nmae"' in pfw("stats", path, "-q", 'nmae == "a"').stderr


def test_buckets_bytes_and_metrics_of_a_pair(pfw, write):
    begin = event("write", 900, None, ph="B", items=2)
    path = write(lines(begin, event("write", 1300, None, ph="E", ret=64, items=5, loss=3)))
    options = "--time-interval", "1", "--metric-fields", "items,loss"
    (row,) = rows(pfw, "aggregate", path, *options)
    expected = {"time_bucket": 1000, "count": 1, "dur_total": 400, "size_total": 64}
    assert row.items() >= (expected | {"items_total": 2, "loss_total": 3}).items()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_copy_has_the_spans_of_the_model(pfw, folder, seed):
    records = pairs.random_records(random.Random(seed), 3000)
    raw = pairs.save(folder / "raw", records)
    pfw("merge", raw, "-o", folder / "merged.pfw")
    pfw("split", raw, "-o", folder / "split", "--no-compress", "-s", "0.03")
    assert len(list((folder / "split").glob("*.pfw"))) > 9, "names should not sort as numbers do"
    spans = pairs.spans_of(records)
    queries = {
        "exists(name)": lambda span: True,
        'dur > 9 and (step == 1 or name == "a")': lambda span: (
            span["dur"] > 9 and (span["step"] == 1 or span["name"] == "a")
        ),
    }
    for query, keep in queries.items():
        expected = pairs.totals((span["name"], span["dur"]) for span in spans if keep(span))
        for source in raw, folder / "merged.pfw", folder / "split":
            for threads, options in (1, ["--no-index"]), (3, ["--no-index"]), (2, []), (4, []):
                args = source, "-q", query, "-t", threads, *options
                env = {"PFW_BLOCK_BYTES": 900 * threads}
                assert names(pfw, *args, env=env) == expected, args
            tree = nodes(pfw, source, "-q", query)
            assert pairs.totals((node["name"], node["dur"]) for node in tree) == expected
            figures = pfw("call-tree", source, "-q", query, "--stats-only", "--json").stdout
            assert loads(figures)["num_processes"] == 3


def test_the_headers_of_a_clang_trace(pfw, corpus):
    path = corpus / "clang-time-trace/clang19-main.json"
    assert names(pfw, path, "--no-index")["Source"] == (107, 1_288_633)


# Perfetto leaves an unfinished span without a length, and drops X events that overlap a sibling.
DROPPED = "slice_drop_overlapping_complete_event"
SLICES = "select name, count(*), sum(dur) from slice where dur >= 0 group by name"


@pytest.mark.parametrize(
    "name",
    [
        "chrome-legacy/big_trace.json",
        "chrome-legacy/flow.json",
        "chrome-legacy/main_thread_has_unclosed_slices.json",
        "clang-time-trace/clang19-main.json",
        "clang-time-trace/verylong-symbol-name.json",
        "kineto-hta/benchmark_result_2869224_1695835535_trace.json.gz",
        "kineto-hta/mi250_minitoy_train_ROCm6_2_kineto.json.gz",
        "kineto-hta/rank-0.Apr_03_18_51_38.1102.pt.trace.json.gz",
    ],
)
def test_spans_are_perfettos_slices(pfw, corpus, name):
    path = corpus / name
    slices, unfinished, errors = perfetto.sql(
        path, SLICES, "select name from slice where dur < 0", perfetto.ERRORS
    )
    theirs = {name: (count, total) for name, count, total in slices}
    found = names(pfw, path, "--no-index", "-q", 'ph not in ["s", "t", "f"]')
    ours = {name: (count, (total or 0) * 1000) for name, (count, total) in found.items()}
    if unfinished:
        marked = [node for node in nodes(pfw, path, "--no-index") if "unfinished" in node["args"]]
        assert sorted((node["name"],) for node in marked) == sorted(unfinished)
        for node in marked:
            count, total = ours[node["name"]]
            ours[node["name"]] = count - 1, total - node["dur"] * 1000
    assert theirs.keys() <= ours.keys()
    dropped = 0
    for key, (count, total) in ours.items():
        their_count, their_total = theirs.get(key, (0, 0))
        assert total == their_total if count == their_count else total >= their_total, key
        assert count >= their_count, key
        dropped += count - their_count
    assert dropped == dict(errors).get(DROPPED, 0)
