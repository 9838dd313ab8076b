"""Kineto's wrapper, folders of Chrome traces, and Chrome output."""

import gzip
import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest
from support import perfetto
from support.reader import notes
from support.records import lines, loads

CASES = Path(__file__).parent.parent / "fixtures" / "cases" / "made"
BASE = 1_750_000_000_000_000  # in microseconds
SPANS = """select s.name, s.dur, s.depth, p.pid, p.name, t.name from slice s
    join thread_track k on s.track_id = k.id join thread t using (utid) join process p using (upid)
    order by p.pid, s.ts, s.depth"""
EXPORTS = {
    "view": ["view"],
    "sorted-view": ["view", "--sort", "ts:asc"],
    "merge": ["merge", "--verify"],
    "sorted-merge": ["merge", "--sort", "--verify"],
    "call-tree": ["call-tree"],
    "chains": ["chains", "--pattern", "none+"],
}


def span(name, ts=0, dur=1, pid=0, tid=7, **more):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": pid, "tid": tid, **more}


def as_lines(*records):
    return lines(*map(json.dumps, records))


def note(record, pid=0, tid=7, **args):
    return {"ph": "M", "name": record, "pid": pid, "tid": tid, "args": args}


def kineto(events, rank, base_ns, late=False):
    decoy = {"rank": 9, "baseTimeNanoseconds": 9, "text": '"baseTimeNanoseconds": 9, \\'}
    facts = {
        "devices": [decoy],
        "other": decoy,
        "distributedInfo": {"groups": [decoy], "rank": rank, "world_size": 4, "last": decoy},
        "baseTimeNanoseconds": base_ns,
    }
    body = {"traceEvents": events}
    return json.dumps(body | facts if late else facts | body, indent=1)


@pytest.fixture
def ranks(write, folder):
    """Two ranks with one pid. Rank 1's facts follow its events."""
    for rank, name in enumerate(["run/r0.json", "run/r1.json"]):
        events = [note("thread_name", name=f"t{rank}"), span("a", 5.25, 10), span("b", 7, 2)]
        write(kineto(events, rank, (BASE + 100 * rank) * 1000 + 1, late=rank == 1), name)
    return folder / "run"


RANK_ROWS = [
    (name, rank, BASE + 100 * rank + Decimal(ts), dur)
    for rank in (0, 1)
    for name, ts, dur in [("a", "5.251", 10), ("b", "7.001", 2)]
]


def export(reader, how, source, out):
    command, *flags = EXPORTS[how]
    reader.run(command, source, *flags, "--format", "chrome", "-o", out)
    document = loads(out.read_text())
    return document if isinstance(document, list) else document["traceEvents"]


def names_in(records, kind):
    return {r["pid"]: r["args"]["name"] for r in records if r["name"] == kind}


def test_the_case_of_base_times(reader):
    assert reader.rows("ts,te", CASES / "base-time") == [(BASE + 10**6, BASE + 2 * 10**6)] * 2


def test_the_case_of_kineto_ranks(reader):
    path = CASES / "kineto-ranks"
    assert sorted(reader.groups("rank", path)) == [(0, 2), (1, 2)]
    tree = loads(reader.run("call-tree", path, "--format", "chrome").stdout)
    roots = [r for r in tree if r["ph"] == "X" and r["args"]["level"] == 0]
    assert [r["dur"] for r in roots] == [1000, 1100]
    assert len({r["pid"] for r in roots}) == 2


def test_facts_count_before_and_after_the_events(reader, ranks):
    assert reader.rows("name,rank,ts,dur", ranks) == RANK_ROWS
    assert reader.count(ranks, query=f"ts > {BASE + 106}") == 1
    assert reader.count(ranks, query=f"te > {BASE + 12} and te < {BASE + 100}") == 1
    assert reader.count(ranks, query="ts < 1000") == 0


def test_joined_documents_and_pipes_keep_their_own_facts(reader, ranks, write):
    text = (ranks / "r1.json").read_text() + (ranks / "r0.json").read_text()
    text += json.dumps({"traceEvents": [span("c", 3)]})
    expected = [*RANK_ROWS[2:], *RANK_ROWS[:2], ("c", None, 3, 1)]
    assert reader.rows("name,rank,ts,dur", write(text, "all.json")) == expected
    assert reader.column("ts", "-", input=text) == [row[2] for row in expected]


def test_arrow_has_the_same_times(default_reader, folder):
    ipc = pytest.importorskip("pyarrow.ipc")
    default_reader.run("view", CASES / "base-time", "-o", folder / "t.arrow")
    assert ipc.open_file(folder / "t.arrow").read_all()["ts"].to_pylist() == [BASE + 10**6] * 2


@pytest.mark.parametrize(
    "command",
    [
        "merge -o out/t.pfw --verify",
        "merge -o out/t.pfw --verify --sort",
        "merge -o out/t.json --verify --format chrome",
        "split -o out --verify",
        "organize -o out --groups all:dur>0",
        "view -o out/t.pfw --sort dur",
        "view -o out/t.json --format chrome",
    ],
)
def test_copies_keep_times_and_ranks(reader, ranks, folder, command):
    name, *flags = command.split()
    (folder / "out").mkdir()
    reader.run(name, ranks, *flags, cwd=folder)
    assert sorted(reader.rows("name,rank,ts,dur", folder / "out")) == sorted(RANK_ROWS)
    records = export(reader, "merge", folder / "out", folder / "again.json")
    assert sorted(reader.rows("name,rank,ts,dur", folder / "again.json")) == sorted(RANK_ROWS)
    threads = names_in(records, "thread_name")
    assert sorted(reader.groups("pid,rank", folder / "again.json")) == sorted(
        (pid, int(name[1]), 2) for pid, name in threads.items()
    )
    settings = [r["args"] for r in records if r["name"] == "CM"]
    assert {"name": "pfwkit_world_size", "value": 4} in settings


def test_other_json_is_passed_over_with_one_note(reader, write, folder):
    write(gzip.compress(json.dumps([span("a")]).encode()), "sub/a.JSON.gz")
    write(json.dumps({"big": "x" * 10_000, "traceEvents": [span("b")]}), "b.json")
    others = [
        '{"lr": 1}',
        "[1, 2]",
        '[{"pid": 1, "ts": 2}]',
        "",
        "no json",
        as_lines(span("c"), span("c")),
    ]
    for number, text in enumerate(others):
        write(text, f"other{number}.json")
    result = reader.run("count", folder)
    assert result.stdout == "2\n"
    (said,) = notes(result)
    assert "6 JSON files" in said and "other0.json" in said
    write(as_lines(span("d")), "sub/t.pfw")
    assert reader.names(folder) == ["d"]


def test_a_folder_of_other_json_is_refused(default_reader, write, folder):
    write('{"lr": 1}', "config.json")
    result = default_reader.run("count", folder, check=False)
    assert result.returncode and "none of its JSON files is a Chrome trace" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "view --format chrome -o x.json",
        "view --format chrome --no-metadata -o x.json.gz",
        "view -o x.json",
        "view -n 1 -o x.pfw",
        "merge --format chrome -o x.json.gz",
        "merge -o x.pfw",
        "split -o parts",
        "call-tree -o x.json",
        "chains --pattern a+ --format chrome -o x.json",
        "chains --pattern a+ --format json -o x.json",
        "aggregate -o x.json",
        "stats -o x.json",
    ],
)
def test_our_outputs_are_not_counted_beside_their_sources(pfw, ranks, command):
    name, *flags = command.split()
    pfw(name, ".", *flags, cwd=ranks)
    assert pfw("count", ranks).stdout == "4\n"
    pfw(name, ".", *flags, "--force", cwd=ranks)
    assert pfw("count", ranks).stdout == "4\n"


def test_a_gzipped_twin_counts_once(pfw, ranks):
    (ranks / "r0.json.gz").write_bytes(gzip.compress((ranks / "r0.json").read_bytes()))
    assert pfw("count", ranks).stdout == "4\n"


@pytest.mark.parametrize(
    "command",
    [
        "compress --remove --force",
        "view --format chrome -o r0.json --force",
        "merge --format chrome -o r0.json --force",
        "call-tree -o r0.json",
    ],
)
def test_found_chrome_traces_are_neither_replaced_nor_removed(pfw, ranks, command):
    before = {path: path.read_bytes() for path in ranks.iterdir()}
    name, *flags = command.split()
    assert pfw(name, ".", *flags, cwd=ranks, check=False).returncode
    assert {path: path.read_bytes() for path in ranks.iterdir()} == before


@pytest.mark.parametrize("how", EXPORTS)
def test_the_case_of_thread_names(reader, folder, how):
    records = export(reader, how, CASES / "thread-names.json", folder / "out.json")
    assert names_in(records, "process_name") == {1: "trainer"}
    assert names_in(records, "thread_name") == {1: "loader"}
    assert [r["pid"] for r in records if r["ph"] == "X"] == [1]


def traced(host, rank, *events):
    """The file of a DFTracer process 5."""
    records = [
        note("HH", 5, 5, name=host, value=host.upper()),
        note("thread_name", 5, 5, name="thread_name", value="main"),
        note("SH", 5, 5, name="/bin/sim", value="e"),
        span("start", BASE, 0, 5, 5, cat="dftracer", args={"exec_hash": "e"}),
        note("PR", 5, 5, name="rank", value=str(rank)),
        span("work", BASE + 10 + rank, 10, 5, 5, args={}),
        *events,
    ]
    return as_lines(*(r | {"args": r["args"] | {"hhash": host.upper()}} for r in records))


@pytest.mark.parametrize("how", EXPORTS)
def test_equal_pids_of_two_hosts_are_named_and_apart(reader, write, folder, how):
    write(traced("n1", 0), "run/a.pfw")
    write(traced("n2", 1), "run/b.pfw")
    records = export(reader, how, folder / "run", folder / "out.json")
    assert [r["pid"] for r in records if r["name"] == "work"] == [5, 10_000_000]
    assert names_in(records, "process_name") == {
        5: "rank 0, sim, n1, pid 5",
        10_000_000: "rank 1, sim, n2, pid 5",
    }
    assert names_in(records, "thread_name") == {5: "main", 10_000_000: "main"}


@pytest.mark.parametrize("how", ["view", "merge"])
def test_ranks_that_share_a_host_and_pid_are_apart(reader, write, folder, how):
    write(traced("n1", 0), "run/a.pfw")
    write(traced("n1", 1), "run/b.pfw")
    write(as_lines(span("late", pid=10_000_000)), "run/c.pfw")
    export(reader, how, folder / "run", folder / "out.json")
    assert sorted(reader.groups("pid,rank", folder / "out.json"), key=lambda row: row[0]) == [
        (5, 0, 2),
        (10_000_000, 1, 2),
        (10_000_001, None, 1),
    ]


@pytest.mark.parametrize("how", ["view", "merge", "call-tree"])
def test_perfetto_sees_each_rank(default_reader, folder, how):
    shutil.copytree(CASES / "kineto-ranks", folder / "run")
    shutil.copy(CASES / "thread-names.json", folder / "run")
    export(default_reader, how, folder / "run", folder / "out.json")
    errors, spans = perfetto.sql(folder / "out.json", perfetto.ERRORS, SPANS)
    assert errors == []
    assert spans == [
        ("step", 1_000_000, 0, 0, "rank 0, rank0.json, pid 0", None),
        ("gemm", 500_000, 1, 0, "rank 0, rank0.json, pid 0", None),
        ("a", 3000, 0, 1, "trainer", "loader"),
        ("step", 1_100_000, 0, 10_000_000, "rank 1, rank1.json, pid 0", None),
        ("gemm", 500_000, 1, 10_000_000, "rank 1, rank1.json, pid 0", None),
    ]


def test_perfetto_has_a_track_for_each_counter(default_reader, write, folder):
    def samples(value, ph=2, tid=5, **args):
        common = {"name": "read", "cat": "POSIX", "ph": ph, "pid": 5, "tid": tid}
        return [common | {"ts": BASE + i, "args": {"n": value} | args} for i in (1, 2)]

    counters = [
        note("FH", 5, 5, name="/data/x", value=11),
        *samples(1, fhash=11),
        *samples(2, fhash="ab", ph=3),
        *samples(3, fhash=11, tid=6),
        *samples(4, name="disk", nothing=None, nested={"a": 1}),
    ]
    write(traced("n1", 0, *counters), "run/a.pfw")
    write(traced("n2", 1, *samples(5, fhash="ab")), "run/b.pfw")
    out = folder / "out.json"
    export(default_reader, "merge", folder / "run", out)
    tracks = "select min(value), max(value), count(*) from counter group by track_id order by 1"
    assert perfetto.sql(out, perfetto.ERRORS, tracks) == [[], [(n, n, 2) for n in range(1, 6)]]
    assert default_reader.rows("hostname,fname", out, query="n == 1") == [("n1", "/data/x")] * 2


def test_perfetto_sees_the_case_of_chains_of_no_length(default_reader, folder):
    out = folder / "out.json"
    source = CASES / "zero-length.json"
    default_reader.run("chains", source, "-p", "a+a-", "--format", "chrome", "-o", out)
    errors, spans = perfetto.sql(out, perfetto.ERRORS, SPANS)
    assert errors == []
    assert [row[1:] for row in spans if row[0] == "chain"] == [
        (us * 1000, 0, 9_999_999, "chain", "pid 1, tid 1") for us in (0, 10, 10, 0, 5)
    ]


@pytest.mark.parametrize("how", ["view", "call-tree"])
def test_perfetto_keeps_the_nanoseconds_and_flows_of_kineto(default_reader, write, folder, how):
    flow = {"name": "ac2g", "cat": "ac2g", "id": 1, "pid": 0, "bp": "e"}
    events = [span("k", round(1.101 * i, 3), 1.101, tid=tid) for i in range(20) for tid in (7, 8)]
    events += [flow | {"ph": "s", "tid": 7, "ts": 0.5}, flow | {"ph": "f", "tid": 8, "ts": 9}]
    for rank in range(2):
        write(kineto(events, rank, BASE * 1000), f"run/{rank}.json")
    out = folder / "out.json"
    export(default_reader, how, folder / "run", out)
    counts = "select (select count(*) from slice where depth = 0), (select count(*) from flow)"
    assert perfetto.sql(out, perfetto.ERRORS, counts) == [[], [(80, 2 if how == "view" else 0)]]
    assert min(default_reader.column("ts", out)) == BASE


def test_perfetto_takes_a_real_kineto_trace_as_it_takes_the_source(default_reader, corpus, folder):
    (source,) = corpus.glob("kineto-hta/mi250*")
    export(default_reader, "view", source, folder / "out.json")
    queries = perfetto.ERRORS, "select name, count(*), sum(dur) from slice group by 1 order by 1"
    assert perfetto.sql(folder / "out.json", *queries) == perfetto.sql(source, *queries)
