"""Stored figures give what a scan gives, without a chunk being read."""

import random
from collections import Counter

import pytest
from support import analysis
from support.index import SMALL_CHUNKS, answer, explained
from support.records import EPOCH, Num, dumps, event, lines, loads, metadata

USED = "answered from the stored figures"
SUMMARIES = [
    ["count", "-q", 'name == "read" or cat == "app"'],
    ["count", "-q", 'io_kind == "write" and rank == 1'],
    ["count", "--by", "cat,name"],
    ["count", "--by", "hostname,pid,tid,ph,io_kind,layer,activity"],
    ["stats", "--json"],
    ["aggregate", "--by", "name", "--json", "--percentiles", "0.5,0.99"],
    ["aggregate", "--by", "cat,rank", "--json", "-q", "tid == 1"],
]


@pytest.fixture
def compare(pfw):
    """Runs a command with and without the index, for one answer. Returns the first result."""

    def run(command, path, *args):
        indexed = pfw(command, path, *args, "--explain")
        assert answer(indexed) == answer(pfw(command, path, *args, "--no-index")), (command, args)
        assert explained(indexed).from_text == 0
        return indexed

    return run


@pytest.fixture
def job(pfw, folder):
    texts = analysis.random_run(random.Random(22))
    path = analysis.save_run(folder / "run", texts)
    pfw("index", path, "--threads", 3, env=SMALL_CHUNKS)
    return path, analysis.frame_of(texts)


def info(pfw, path, *flags):
    result = pfw("info", path, "--json", "--explain", *flags)
    return {key: value for key, value in loads(result.stdout).items() if key != "index"}, result


@pytest.mark.parametrize("args", SUMMARIES, ids=" ".join)
def test_summaries_read_no_chunk(compare, job, args):
    result = compare(args[0], job[0], *args[1:])
    assert USED in result.stderr
    assert explained(result).read == 0


def test_the_figures_are_those_of_the_events(pfw, compare, job):
    path, frame = job
    counts = loads(compare("count", path, "--by", "name", "--json").stdout)
    assert {row["name"]: row["count"] for row in counts} == Counter(frame.name)

    result = compare("aggregate", path, "--by", "cat", "--json", "--percentiles", "0.9")
    rows = [analysis.plain(row) for row in loads(result.stdout)]
    assert USED in result.stderr and len(rows) == 3
    for row in rows:
        own = frame[frame.cat == row["cat"]]
        expected = {"count": len(own), "ts": min(own.ts), "te": max(own.ts + own.dur)}
        for name, column in ("dur", own.dur), ("size", own.bytes):
            expected |= {f"{name}_{key}": value for key, value in analysis.figures(column).items()}
            expected[f"{name}_p90"] = analysis.percentile(column, 0.9)
        assert {key: row[key] for key in expected} == expected

    report, result = info(pfw, path)
    assert USED in result.stderr
    assert (report["start_us"], report["end_us"]) == (min(frame.ts), max(frame.ts + frame.dur))
    assert report == info(pfw, path, "--no-index")[0]


@pytest.mark.parametrize(
    "args",
    [
        ["count", "-q", "dur > 100"],
        ["count", "--by", "fname"],
        ["count", "--by", "name", "--lines", "10,200"],
        ["aggregate", "--by", "name,time_bucket", "--json"],
    ],
    ids=" ".join,
)
def test_other_questions_read_the_chunks(compare, job, args):
    assert USED not in compare(args[0], job[0], *args[1:]).stderr


ODD_EVENTS = {
    "no-times": [event("read", None, None, ret=5), event("read", EPOCH, None, ret=5)],
    "fractions": [event("read", Num(f"{EPOCH}.125"), Num("0.001"), ret=Num("2.0"))],
    "quoted": [event("read", str(EPOCH), "7", pid="1", ret="9")],
    "negative": [event("read", -5, 3, ret=-1), event("write", EPOCH, -3, ret=1)],
    "huge": [event("read", EPOCH, 2**50, ret=2**62), event("read", 2**62, 1, ret=2**63)],
    "pairs": [event("f", EPOCH, None, ph="B"), event("f", EPOCH + 9, None, ph="E")],
    "pairs-with-dur": [event("f", EPOCH, 4, ph="B"), event("f", EPOCH + 9, 2, ph="E")],
    "async": [event("f", EPOCH + i, None, ph=ph)[:-1] + ',"id":1}' for i, ph in enumerate("be")],
    "counter": [event("cpu", EPOCH, None, cat="sys", ph="C", user=3)],
    "aggregated": [event("read", EPOCH, None, ph="C", dft_cnt=3, dur_sum=30, ret_sum=12)],
    "escapes": [event("read", EPOCH).replace("ea", "\\u0065a"), event('a"b', EPOCH)],
    "under-args": [dumps({"ph": "X", "ts": EPOCH, "args": {"name": "read", "rank": 1, "tid": 1}})],
    "own-fields": [event("read", EPOCH, io_kind="write", hostname="own", layer="x", ret=3)],
    "own-bytes": [event("write", EPOCH, bytes=70, ret=3), event("load", EPOCH, cat="io", size=9)],
    "process-start": [event("start", EPOCH - 5, 0, cat="dftracer", hhash="h0", ppid=0)],
    "rank-changes": [metadata("PR", "rank", "1", pid=0, hhash="h0")],
    "unknown-host": [event("read", EPOCH, hhash="none")],
}


@pytest.mark.parametrize("kind", ODD_EVENTS)
def test_odd_events_change_no_answer(pfw, compare, write, kind):
    usual = analysis.random_run(random.Random(kind), events=200, files=1)["t0.pfw"].splitlines()
    path = write(lines(*usual[:100], *ODD_EVENTS[kind] * 3, *usual[100:]))
    pfw("index", path, env=SMALL_CHUNKS)
    for command, *args in SUMMARIES:
        compare(command, path, *args)
    assert info(pfw, path)[0] == info(pfw, path, "--no-index")[0]


def test_too_many_names_are_left_to_the_chunks(pfw, compare, write):
    path = write(lines(*(event(f"n{i % 5000}", i) for i in range(10_000))))
    pfw("index", path, env={"PFW_BLOCK_BYTES": 100_000})
    result = compare("count", path, "-q", 'name like "n499?"')
    assert (result.stdout, USED in result.stderr) == ("20\n", False)
