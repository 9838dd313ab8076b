"""The model of the job: processes, files, runs, and times from its start."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support.processes import DAY, Process, reading, save, stamp, two_runs
from support.records import EPOCH, event, lines, loads, metadata

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
MIB = 1 << 20


def table(reader, command, path, columns, *flags):
    rows = loads(reader.run(command, path, "--json", *flags).stdout)
    return [tuple(row[column] for column in columns.split()) for row in rows]


def runs(pfw, path):
    """The start, the length and the processes of each."""
    found = loads(pfw("info", path, "--json", "--no-index").stdout)["runs"]
    assert [run["run"] for run in found] == list(range(1, len(found) + 1))
    return [((r["start_us"] - EPOCH) / 1e6, r["time_span_s"], r["processes"]) for r in found]


# ---- Processes ----


def test_the_case_of_a_workflow(reader):
    path = CASES / "recorded/workflow"
    rows = table(reader, "processes", path, "pid ppid role depth command")
    assert [row[:4] for row in rows] == [
        (8704, 8693, "stage", 0),
        *((pid, 8704, "stage", 1) for pid in (8733, 8758, 8759, 8871)),
    ]
    assert [row[4].split()[2] for row in rows[1:]] == ["sim", "fast", "slow", "merge"]
    files = {name: rest for name, *rest in table(reader, "files", path, "path written_by read_by")}
    assert sorted(files) == [f"/data/flow/{name}.dat" for name in ("a", "b", "final", "raw")]
    writer, later = files["/data/flow/b.dat"]
    assert writer.startswith("8759 (stage.py slow") and later.startswith("8871 (stage.py merge")
    names = reader.groups("fname,path", path, query='pid == 8759 and name == "write"')
    assert names == [("/data/flow/b.dat.tmp", "/data/flow/b.dat", 1)]


def test_the_case_of_loader_workers(reader):
    rows = table(reader, "processes", CASES / "recorded/loader-4-workers", "role depth")
    assert Counter(rows) == {("rank", 0): 1, ("worker", 1): 8}


def test_the_case_of_a_monitor(reader, pfw):
    path = CASES / "made/service"
    rows = table(reader, "processes", path, "role start_s end_s io_time_s")
    assert rows == [("rank", 0, 10, 5), ("monitor", -600, 590, 0)]
    found = loads(pfw("info", path, "--json").stdout)
    assert [(run["time_span_s"], run["processes"]) for run in found["runs"]] == [(10, 1)]
    assert found["monitors"] == 1


def test_the_cases_of_chrome_files(reader):
    path = CASES / "made/thread-names.json"
    assert reader.groups("process_name,thread_name", path) == [("trainer", "loader", 1)]
    assert "1:1 (trainer, loader)" in reader.run("stats", path, "--run", 1).stdout
    assert table(reader, "processes", CASES / "made/kineto-ranks", "rank role") == [
        (0, "rank"),
        (1, "rank"),
    ]
    assert reader.groups("t,t_end", CASES / "made/base-time") == [(0, 1_000_000, 2)]


@pytest.mark.parametrize("command", ["processes", "files"])
def test_system_calls_are_io(reader, write, command):
    path = write(lines(event("read", 0, 5, cat="sys", fname="/d/in", ret=7)))
    assert table(reader, command, path, "calls bytes_read") == [(1, 7)]


def test_the_tracks_of_a_profiler_are_one_rank_in_one_run(reader, pfw, write):
    spans = [("Spans", "Trace", 0, 90), (77, "cpu_op", 5, 90), (0, "kernel", 96, 2)]
    events = [
        {"ph": "X", "name": "a", "cat": cat, "pid": pid, "ts": EPOCH + start, "dur": dur}
        for pid, cat, start, dur in spans
    ]
    events.append({"ph": "i", "name": "Record Window End", "pid": "", "ts": EPOCH + 120})
    path = write(json.dumps({"distributedInfo": {"rank": 3}, "traceEvents": events}), "t.json")
    roles = dict(table(reader, "processes", path, "pid role"))
    assert Counter(roles.values()) == {"rank": 1, "worker": 3} and roles[77] == "rank"
    assert len(runs(pfw, path)) == 1


def test_ranks_in_containers_share_a_host_and_a_pid(reader, folder):
    path = save(folder / "run", reading(1, 0, 5, rank=0), reading(1, 0, 6, rank=1))
    assert table(reader, "processes", path, "rank end_s bytes_read") == [(0, 5, 100), (1, 6, 100)]


def test_fields_of_processes(reader, folder):
    path = save(folder / "run", reading(5, 0, 9, "sh job.sh"), reading(6, 1, 3, "sim -n 2", ppid=5))
    assert reader.rows("pid,ppid,command,process_name,run", path, query='name == "read"') == [
        (5, 1, "sh job.sh", "sh", 1),
        (6, 5, "sim -n 2", "sim", 1),
    ]


# ---- Files ----


def test_the_case_of_relative_names(reader):
    rows = table(reader, "files", CASES / "recorded/relative-names", "path bytes_read readers")
    assert sorted(rows) == [(f"/data/data/r{n}/input.dat", 20 * MIB, 1) for n in range(4)]


def test_the_case_of_spellings(reader):
    rows = table(reader, "files", CASES / "made/path-spellings.pfw", "path calls bytes_read")
    assert rows == [("/d/x/f", 3, 300 * MIB)]


def paths_read(reader, folder, *processes):
    return reader.column("path", save(folder / "run", *processes), query='name == "read"')


def test_a_name_is_resolved_where_its_file_was_opened(reader, folder):
    p = Process(5, 0, cwd="/a").call("open", 1, "f", ret=3).call("chdir", 2, "sub", ret=0)
    p.call("read", 3, "f").call("open", 4, "f", ret=4).call("read", 5, "f")
    p.call("chdir", 6, "/missing", ret=-1).call("open", 7, "../g", ret=5).call("read", 8, "../g")
    assert paths_read(reader, folder, p) == ["/a/f", "/a/sub/f", "/a/g"]


def test_a_file_that_is_renamed_back_and_forth_is_one(reader, folder):
    p = Process(5, 0, "app")
    for turn in range(50):
        old, new = ("/a", "/b") if turn % 2 == 0 else ("/b", "/a")
        p.call("open", 3 * turn + 1, old, ret=3).call("read", 3 * turn + 2, old, ret=100)
        p.rename(3 * turn + 3, old, new)
    assert table(reader, "files", save(folder / "run", p), "path bytes_read") == [("/a", 5000)]


def test_renames_are_followed(reader, folder):
    p = Process(5, 0).call("open", 1, "/d/tmp", ret=3).call("read", 2, "/d/tmp")
    p.rename(3, "/d/tmp", "/d/one").call("read", 4, "/d/tmp")  # through the open descriptor
    p.call("open", 5, "/d/tmp", ret=4).call("read", 6, "/d/tmp").rename(7, "/d/tmp", "/no", ret=-1)
    other = Process(6, 0, "mv").rename(8, "/d", "/e").rename(9, "/e/one", "/e/two")
    assert paths_read(reader, folder, p, other) == ["/e/two", "/e/two", "/e/tmp"]


def test_two_names_that_are_swapped(reader, folder):
    p = Process(5, 0).call("read", 1, "/a").call("read", 2, "/b")
    p.rename(3, "/a", "/t").rename(4, "/b", "/a").rename(5, "/t", "/b")
    assert paths_read(reader, folder, p) == ["/b", "/a"]


def test_where_a_file_lies(reader, folder):
    places = [
        ("/p/lustre2/u/f", "/p/lustre2/u", "/p/lustre2", "application"),
        ("/scratch/u/f", "/scratch/u", "/scratch", "application"),
        ("/tmp/f", "/tmp", "/tmp", "temporary"),
        ("/dev/shm/f", "/dev/shm", "/dev/shm", "shared_memory"),
        ("/etc/hosts", "/etc", "/etc", "system"),
    ]
    p = Process(5, 0)
    for path, *_ in places:
        p.call("read", 1, path)
    found = reader.rows("path,dir,mount,scope", save(folder / "run", p), query="exists(fname)")
    assert found == places


@pytest.mark.parametrize("field", ["path", "run", "t", "t_end", "command", "scope", "layer", "dir"])
def test_a_recorded_arg_wins_over_a_derived_field(reader, write, field):
    own = event("read", EPOCH, fname="/d/f", ret=5, **{field: "own"})
    path = write(lines(own, event("read", EPOCH + 1, fname="/d/f", ret=5)))
    assert reader.column("ts", path, query=f'{field} == "own"') == [EPOCH]
    assert table(reader, "files", path, "path scope calls") == [("/d/f", "application", 2)]


def test_the_library_s_own_fields_are_not_offered(pfw, write):
    refused = pfw("stats", write(lines(event("a"))), "--group-by", "nothing", check=False)
    assert "thread_name" in refused.stderr and "pfwkit_" not in refused.stderr


def test_calls_with_a_guessed_name_are_counted(reader, write):
    def reads(count, fhash):
        return [event("read", fhash=fhash)] * count

    first = metadata("FH", "/a", 7), metadata("FH", "/c", 8), *reads(2, 7)
    path = write(lines(*first, metadata("FH", "/b", 7), *reads(3, 7), *reads(4, 8)))
    assert "names in 3 selected calls" in reader.run("count", path, "--by", "path").stderr


# ---- Runs ----

RUNS = {
    "ranks repeat": (
        [reading(10 + n, 20 * (n // 2), 20 * (n // 2) + 9, rank=n % 2) for n in range(4)],
        [(0, 9, 2), (20, 9, 2)],
    ),
    "a pid is used again": (
        [reading(10, 0, 9, rank=0), reading(10, 12, 15, rank=0)],
        [(0, 9, 1), (12, 3, 1)],
    ),
    "the first was killed": (
        [Process(10, 0).call("read", 1, lasts=1), reading(10, 60, 65)],
        [(0, 2, 1), (60, 5, 1)],
    ),
    "a command repeats": ([reading(10, 0, 9), reading(11, 10, 19)], [(0, 9, 1), (10, 9, 1)]),
    "a long gap": (
        [reading(10, 0, 9, "one"), reading(11, DAY, DAY + 9, "two")],
        [(0, 9, 1), (DAY, 9, 1)],
    ),
    "a long pause in one process": ([reading(10, 0, DAY)], [(0, DAY, 1)]),
    "peers": ([reading(10, 0, 9), reading(11, 1, 12)], [(0, 12, 2)]),
    "a skewed clock": (
        [reading(10, 0, 9, rank=0), reading(10, 3600, 3609, rank=1, host="n2")],
        [(0, 3609, 2)],
    ),
    "a skewed clock, and no ranks": (
        [reading(10, 0, 9), reading(10, 30, 39, host="n2")],
        [(0, 39, 2)],
    ),
    "stages": (
        [reading(10, 0, 9, "sim", rank=0), reading(11, 30, 39, "reduce", rank=0)],
        [(0, 39, 2)],
    ),
    "a script that repeats a stage": (
        [
            reading(9, 0, DAY + 9, "sh"),
            *(reading(10 + n, 1 + n * DAY, 5 + n * DAY, ppid=9) for n in (0, 1)),
        ],
        [(0, DAY + 9, 3)],
    ),
}


@pytest.mark.parametrize("case", RUNS)
def test_runs_are_told_apart(pfw, reader, folder, case):
    processes, expected = RUNS[case]
    path = save(folder / "run", *processes)
    assert runs(pfw, path) == expected
    counts = Counter(run for (run,) in table(reader, "processes", path, "run"))
    assert [counts[n + 1] for n in range(len(counts))] == [count for _, _, count in expected]
    text = "".join(process.text() for process in processes)
    piped = loads(pfw("info", "-", "--json", input=text).stdout)["runs"]
    assert [(run["time_span_s"], run["processes"]) for run in piped] == [r[1:] for r in expected]


def test_info_lists_the_runs(pfw, folder):
    listed = re.findall(r"^ +run (\d) +(.*)", pfw("info", two_runs(folder / "run")).stdout, re.M)
    assert listed == [
        ("1", "50.0 s from 2023-11-14 22:13:20 UTC, 3 processes"),
        ("2", "50.0 s from 2023-11-15 22:13:20 UTC, 3 processes"),
    ]


def test_a_run_is_chosen(reader, folder):
    path, query = two_runs(folder / "run"), 'pid == 11 and name == "read"'
    for run, expected in [
        (1, [(stamp(45), 45e6)]),
        (2, [(stamp(DAY + 45), 45e6)]),
        ("latest", [(stamp(DAY + 45), 45e6)]),
        ("all", [(stamp(45), 45e6), (stamp(DAY + 45), (DAY + 45) * 1e6)]),
    ]:
        assert reader.rows("ts,t", path, "--run", run, query=query) == expected
    assert table(reader, "processes", path, "run start_s", "--run", 2) == [(2, 0), (2, 1), (2, 3)]
    for run, words in (3, "there is no run 3"), (0, "bad run"), ("last", "bad run"):
        refused = reader.run("count", path, "--run", run, check=False)
        assert refused.returncode == 2 and words in refused.stderr


def test_a_real_run_beside_its_copy_of_the_next_day(default_reader, pfw, corpus, folder):
    for source in (corpus / "dft-dlio-8").glob("*.pfw"):
        shutil.copyfile(source, folder / source.name)
        later = re.sub(r'(?<="ts":)\d+', lambda m: str(int(m[0]) + DAY * 10**6), source.read_text())
        (folder / f"later-{source.name}").write_text(later)
    (start, *first), (next_start, *second) = runs(pfw, folder)
    assert first == second and first[1] == 8 and next_start - start == pytest.approx(DAY)
    alone = default_reader.run("files", corpus / "dft-dlio-8", "--json").stdout
    assert default_reader.run("files", folder, "--json", "--run", 2).stdout == alone


# ---- Time ----

SPANS = {"early": (0, 10), "long": (10, 60), "inside": (40.2, 40.4), "late": (41, 42)}


@pytest.fixture(params=["X", "BE", "be"])
def timed(request, write):
    """The same spans as complete events or as pairs."""
    records = []
    for tid, (name, (start, end)) in enumerate(SPANS.items()):
        common = {"name": name, "cat": "app", "pid": 1, "tid": tid, "id": tid}
        if request.param == "X":
            records += [common | {"ph": "X", "ts": stamp(start), "dur": stamp(end) - stamp(start)}]
        else:
            halves = zip(request.param, (start, end), strict=True)
            records += [common | {"ph": phase, "ts": stamp(time)} for phase, time in halves]
    return write(lines(*map(json.dumps, records)))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--at", "40s"], "long"),
        (["--at", "10s"], "early long"),
        (["--at", "61s"], ""),
        (["--during", "40s,40.9s"], "inside long"),
        (["--during", "41.5s,"], "late long"),
        (["-q", "t_end > 41s"], "late long"),
        (["-q", "t < 41s and t_end < 50s"], "early inside"),
    ],
)
def test_what_overlaps(reader, timed, flags, expected):
    wanted = [(name, stamp(SPANS[name][1]) - stamp(SPANS[name][0])) for name in expected.split()]
    assert (
        sorted(table(reader, "stats", timed, "name total_us", "--table", "names", *flags)) == wanted
    )
    assert (
        sorted(table(reader, "aggregate", timed, "name dur_total", "--by", "name", *flags))
        == wanted
    )
    tree = loads(reader.run("call-tree", timed, "--format", "chrome", *flags).stdout)
    assert sorted((r["name"], r["dur"]) for r in tree if r["ph"] == "X") == wanted


def test_the_end_of_a_pair_as_a_key(reader, timed):
    ends = table(reader, "aggregate", timed, "name t_end", "--by", "name,t_end")
    assert {name: int(end) for name, end in ends} == {
        n: round(e * 1e6) for n, (_, e) in SPANS.items()
    }


@pytest.mark.parametrize("flag", ["--at=1s", "--during=1s,2s", "--run=1", "--run=all"])
def test_a_recipe_holds_no_part_of_one_job(pfw, folder, flag):
    refused = pfw("view", flag, "--save-recipe", folder / "r.json", check=False)
    assert refused.returncode == 2 and "a recipe cannot hold" in refused.stderr
    assert not (folder / "r.json").exists()


# ---- Copies ----

COPIES = {
    "merged": "merge -o out/all.pfw.gz --verify",
    "sorted": "merge -o out/all.pfw.gz --sort",
    "split": "split -o out --chunk-size 0.002 --verify",
    "organized": "organize -o out --groups first:run==1 others:run>1",
}


def model(reader, path):
    return [reader.run(command, path, "--json").stdout for command in ("processes", "files")]


def test_the_model_of_two_runs(reader, folder):
    path = two_runs(folder / "run")
    assert table(reader, "processes", path, "run pid rank role") == [
        (run, *rest)
        for run in (1, 2)
        for rest in [(10, 0, "rank"), (11, 1, "rank"), (12, 1, "worker")]
    ]
    assert sorted(table(reader, "files", path, "path mount bytes_written bytes_read")) == [
        ("/big/fs/job", "/big/fs", 0, 0),
        *(
            (f"/big/fs/job/out.{n}", "/big/fs", 2 * sum(range(n, 40, 3)), 0 if n else 14)
            for n in range(3)
        ),
        ("/d/in", "/", 0, 200),
    ]


@pytest.mark.parametrize("how", COPIES)
def test_a_copy_has_the_same_model(reader, pfw, folder, how):
    path = two_runs(folder / "run")
    (folder / "out").mkdir()
    command, *flags = COPIES[how].split()
    pfw(command, path, *flags, cwd=folder)
    assert how != "split" or len(list((folder / "out").glob("*.gz"))) > 8
    assert model(reader, folder / "out") == model(reader.tuned(threads=1), path)


@pytest.mark.parametrize(
    "case", ["recorded/workflow", "recorded/loader-4-workers", "made/service", "made/kineto-ranks"]
)
def test_a_copy_of_a_case_has_the_same_model(default_reader, pfw, folder, case):
    pfw("split", CASES / case, "-o", folder / "parts", "--chunk-size", 0.001)
    pfw("merge", folder / "parts", "-o", folder / "all.pfw")
    expected = model(default_reader, CASES / case)
    assert model(default_reader, folder / "parts") == expected
    assert model(default_reader, folder / "all.pfw") == expected


def test_a_copy_keeps_the_number_of_ranks_in_its_sources_names(pfw, write, folder):
    pfw("merge", write(reading(5, 0, 1).text(), "t-3-of-8.pfw"), "-o", folder / "all.pfw")
    assert '"name":"pfwkit_world_size","value":8' in (folder / "all.pfw").read_text()


@pytest.mark.parametrize("command", ["stats", "call-tree", "files"])
def test_only_the_main_pass_is_explained(pfw, folder, command):
    result = pfw(command, two_runs(folder / "run"), "--at", "1s", "--explain")
    assert result.stderr.count("files read from the index") == 1
