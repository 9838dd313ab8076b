"""Any number of ranks gives the bytes, the messages and the exit code of one process.

Starting a job is the main cost, so the cases take turns with the numbers of ranks.
PFW_TEST_SEEDS=N runs N rounds of the random cases, in which all turns come up.
"""

import gzip
import json
import os
import random
import re
import shutil
from itertools import cycle
from pathlib import Path

import pytest
from support import jobs, pairs, processes, spans
from support.framings import FRAMINGS
from support.random_traces import random_set
from support.records import EPOCH, event, lines, metadata

ROUNDS = int(os.environ.get("PFW_TEST_SEEDS", "1"))
COUNTS = [2, 3, 5, 1]
SMALL_PIECES = {"PFW_BLOCK_BYTES": 700}  # which also cuts every long message into pieces

COMMANDS = [
    "count --by fname,hostname,rank --format csv",
    "stats --json",
    "aggregate --compute-percentiles",
    "call-tree --json",
    "call-tree --format chrome",
    "analyze --json --preset dlio",
    "diagnose --json --heatmap",
]


def in_turns(cases):
    return [
        pytest.param(case, COUNTS[(i + turn) % len(COUNTS)], turn, id=f"{case}-{turn}")
        for turn in range(ROUNDS)
        for i, case in enumerate(cases)
    ]


def writer(folder):
    def write(text, name):
        (folder / name).write_text(text)
        return folder / name

    return write


@pytest.mark.parametrize(("command", "count", "seed"), in_turns(COMMANDS))
def test_random_sets(ranks, tmp_path, command, count, seed):
    rng = random.Random(f"{command} {seed}")
    framing = rng.choice([framing for framing in FRAMINGS.values() if not framing.stdin])
    for name, records in random_set(rng, 4, 150, framing.chrome).items():
        (tmp_path / name).write_bytes(framing.pack(framing.texts(records), rng))
    result = ranks.agree(count, *command.split(), tmp_path, "--no-index", env=SMALL_PIECES)
    assert result.returncode == 0


TREES = ["t.txt", "t.calltree", "t.arrow", "t.folded"]


@pytest.mark.parametrize(("name", "count", "seed"), in_turns(TREES))
def test_processes_that_span_and_share_files(ranks, tmp_path, name, count, seed):
    rng = random.Random(f"{name} {seed}")
    (tmp_path / "run").mkdir()
    run = spans.spread(rng, spans.random_records(rng, 400), writer(tmp_path / "run"))
    result = ranks.agree(count, "call-tree", run, "--no-index", output=tmp_path / name)
    assert "unmatched events" in result.stderr


REAL = [
    ("dft-dlio-8", "diagnose --json"),
    ("dft-cm1-48", "diagnose --json --heatmap"),
    ("dft-dlio-8", "analyze --json --preset dlio"),
    ("dft-cm1-48", "count --by hostname,rank,name"),
    ("dft-cm1-48", "stats --group-by fname -n 9"),
    ("dft-dlio-8", "aggregate -t 1s"),
    ("dft-cm1-48", "call-tree --json"),
]


@pytest.mark.parametrize(("case", "count", "seed"), in_turns(REAL))
def test_real_sets(ranks, corpus, case, count, seed):
    name, command = case
    result = ranks.agree(count, *command.split(), corpus / name, "--no-index")
    assert result.returncode == 0
    assert result.stdout


@pytest.fixture
def scattered(tmp_path):
    """Each fact is in another file than the events that need it."""
    run = tmp_path / "run"
    run.mkdir()
    write = writer(run)
    uses = [event("read", EPOCH + 100 + i, 5, fhash="f", hhash="h", ret=8) for i in range(3)]
    write(lines(*uses, event("read", EPOCH + 104, pid=2, fhash="never", hhash="h")), "a.pfw")
    write(lines(metadata("FH", "/first", "f"), metadata("HH", "node", "h")), "b.pfw")
    write(lines(metadata("FH", "/second", "f"), metadata("PR", "rank", "7", hhash="h")), "c.pfw")
    parent = {"pid": 9, "hhash": "h"}
    write(lines(event("fork", EPOCH, ret=1, **parent), *uses), "d.pfw")
    write(lines(event("epoch", EPOCH + 50, 900, cat="app", hhash="h", step=3)), "e.pfw")
    return run


def test_names_ranks_and_the_first_event_come_from_the_whole_set(ranks, scattered):
    flags = "--by", "fname,hostname,rank", "--time-range", "100,101", "--format", "csv"
    result = ranks.agree(5, "count", scattered, "--no-index", *flags)
    assert result.stdout == "fname,hostname,rank,count\n/first,node,7,4\n"
    assert "some hashes are undefined" in result.stderr


def test_parents_and_boundaries_come_from_the_whole_set(ranks, scattered):
    flags = "--no-index", "--boundary-events", "epoch:step:phase"
    result = ranks.agree(3, "aggregate", scattered, *flags)
    assert '"phase":"3","parent_pid":9' in result.stdout
    assert '"name":"/first","value":"f"' in result.stdout


def test_inline_names_and_colliding_hashes_stay_apart(ranks, scattered):
    write = writer(scattered)
    write(lines(metadata("FH", "/third", "f"), event("read", EPOCH, fhash="f")), "f.pfw")
    write(lines(event("read", EPOCH, fname="/x"), event("read", EPOCH, fname="/y")), "g.pfw")
    result = ranks.agree(3, "aggregate", scattered, "--no-index")
    for name in "/first", "/third", "/x", "/y":
        assert f'"fname":"{name}"' in result.stdout
    assert "stand for several names" in result.stderr


def test_a_mistyped_field_is_refused_with_the_fields_of_all_files(ranks, scattered):
    result = ranks.agree(3, "aggregate", scattered, "--no-index", "--by", "stpe")
    assert result.returncode == 2
    assert "step" in result.stderr


def test_hints_see_the_chunks_that_any_rank_pruned(ranks, pfw, scattered):
    pfw("index", scattered)
    result = ranks.agree(3, "count", scattered, "-q", 'name == "EPOCH"', "--explain")
    assert 'some events have name == "epoch"' in result.stderr


@pytest.mark.parametrize("count", [2, 3])
def test_a_diagnosis_of_files_and_times_that_processes_share(ranks, tmp_path, count):
    rng = random.Random(count)
    planted = [jobs.Rank(number, host=f"n{number % 2}") for number in range(5)]
    for rank in planted:
        rank.call("read", "/usr/lib/libc.so", rng.randrange(1, 900), ret=832)
        for _ in range(150):
            name, block = rng.choice(["pread", "pread", "pwrite"]), rng.randrange(40)
            path = rng.choice(["/data/shared", f"/data/own-{rank.number}", "/tmp/scratch"])
            rank.call(name, path, rng.randrange(1, 500), ret=4096, offset=4096 * block)
            rank.compute(rng.randrange(3000))
    run = jobs.save(tmp_path, planted)
    result = ranks.agree(count, "diagnose", run, "--no-index", "--json", "--heatmap")
    assert "/data/shared" in result.stdout


@pytest.mark.parametrize(
    ("name", "count"), [("loader-4-workers", 3), ("workflow", 2), ("mpi-straggler", 3)]
)
def test_a_diagnosis_of_processes_that_wait_for_each_other(ranks, name, count):
    case = Path(__file__).parent.parent / "fixtures" / "cases" / "recorded" / name
    result = ranks.agree(count, "diagnose", case, "--no-index", "--json")
    assert json.loads(result.stdout)["bottleneck"] in ("input_pipeline", "imbalance")


def test_a_baseline_and_more_ranks_than_processes(ranks, job):
    baseline = min(job.iterdir())
    result = ranks.agree(5, "diagnose", job, "--no-index", "--baseline", baseline, "--json")
    assert "baseline" in json.loads(result.stdout)


def test_the_processes_of_one_file_are_spread(ranks, pfw, job, tmp_path):
    pfw("merge", job, "--no-index", "-o", tmp_path / "all.pfw")
    flags = "call-tree", tmp_path / "all.pfw", "--no-index", "--format", "text"
    result = ranks(4, "--traffic", *flags)
    assert result.stdout == pfw(*flags).stdout
    sent = [int(line.split()[5]) for line in result.stderr.splitlines()]
    assert len(sent) == 4
    assert min(sent[1:]) > 10_000  # the nodes of a process each


def test_damage_and_unreadable_files_are_reported_in_order(ranks, tmp_path):
    good = lines(*(event("read", i) for i in range(50))).encode()
    contents = cycle([good + b'{"name":\n', b"\x89PNG\r\n\x1a\n", gzip.compress(good)[:-20], good])
    for i in range(8):
        (tmp_path / f"{i}.pfw").write_bytes(next(contents))
    result = ranks.agree(3, "stats", tmp_path, "--no-index", "--json")
    assert result.returncode == 1
    assert "2 of 8 files could not be read" in result.stderr
    for i in (1, 5):
        (tmp_path / f"{i}.pfw").unlink()
    result = ranks.agree(2, "diagnose", tmp_path, "--no-index", "--strict")
    assert (result.returncode, "strict" in result.stderr) == (1, True)


def index_summary(result):
    return {key: value for key, value in json.loads(result.stdout).items() if key != "index_bytes"}


def test_ranks_build_one_index_that_one_process_reads(ranks, pfw, job, tmp_path):
    ours, theirs = (f"--index-dir={tmp_path / name}" for name in "ab")
    for count in (5, 2):  # the second finds all fresh
        built = index_summary(ranks(count, "index", job, ours, "--json"))
        assert built == index_summary(pfw("index", job, theirs, "--json"))
    read = pfw("aggregate", job, ours, "--no-auto-index", "--explain")
    assert "4 files read from the index" in read.stderr
    assert read.stdout == pfw("aggregate", job, "--no-index").stdout
    assert not list(tmp_path.glob("**/uncommitted/*"))


def test_any_command_builds_and_repairs_the_index(ranks, pfw, job, tmp_path):
    flags = "call-tree", job, f"--index-dir={tmp_path}"
    wanted = pfw("call-tree", job, "--no-index").stdout
    assert ranks(3, *flags).stdout == wanted
    segment = max(tmp_path.glob("**/*.seg"), key=lambda path: path.stat().st_size)
    segment.write_bytes(bytes(1000) + segment.read_bytes()[1000:])
    result = ranks(3, *flags)
    assert result.stdout == wanted
    assert "is damaged" in result.stderr
    assert "4 files read from the index" in pfw(*flags, "--explain").stderr


def test_the_names_from_dftracer_utils(ranks, pfw, job, tmp_path):
    staging = "--staging-dir", tmp_path / "s", "--keep-staging", "--no-index"
    tree = ranks(2, job, "--gzip", "-v", *staging, name="dftracer_call_tree_mpi", cwd=tmp_path)
    assert "no staged files" in tree.stderr
    flags = "-d", job, "-t", 1000, "--shared-staging", tmp_path / "s", *staging
    counters = ranks(3, *flags, name="dftracer_aggregator_mpi", cwd=tmp_path)
    assert "Write status: SUCCESS" in counters.stdout
    written = {
        path.name: gzip.decompress(path.read_bytes()).decode() for path in tmp_path.iterdir()
    }
    pfw("call-tree", job, "--no-index", "-o", tmp_path / "alone.pfw")
    assert written == {
        "call_tree.pfw.gz": (tmp_path / "alone.pfw").read_text(),
        "aggregated_output.json.gz": pfw("aggregate", job, "--no-index", "-t", 1000).stdout,
    }


def test_the_examples_in_the_manual(ranks, job, tmp_path):
    page = (Path(__file__).resolve().parents[2] / "docs" / "many-nodes.md").read_text()
    examples = re.findall(r"^mpirun -n \d+ pfw-mpi (.*)", page, re.M)
    shutil.copytree(job, tmp_path / "traces")
    for example in examples:
        ranks(2, *example.split(), cwd=tmp_path)
    assert (tmp_path / "ranks.csv").read_text().count("\n") == 5


def test_ranks_skip_copies_and_leave_nothing(pfw, ranks, job, tmp_path):
    run = shutil.copytree(job, tmp_path / "run")
    wanted = pfw("aggregate", run, "--by", "name", "--no-index").stdout
    pfw("split", run, "-o", run / "split", "--no-index")
    before = sorted(run.rglob("*"))
    assert ranks.agree(3, "aggregate", run, "--by", "name").stdout == wanted
    assert sorted(run.rglob("*")) == before


@pytest.mark.parametrize(
    ("command", "count", "seed"),
    in_turns(["stats --json", "aggregate", "call-tree --json -q dur>9"]),
)
def test_pairs_that_are_cut_across_files(ranks, pfw, tmp_path, command, count, seed):
    raw = pairs.save(tmp_path / "raw", pairs.random_records(random.Random(seed), 1000))
    pfw("split", raw, "-o", tmp_path / "split", "--no-compress", "-s", "0.02")
    result = ranks.agree(count, *command.split(), tmp_path / "split", "--no-index")
    assert result.returncode == 0
    assert result.stderr.count("unfinished") == 1


OF_THE_JOB = [
    "count --by run,command,path,mount,t_end",
    "stats --run 2 --during 2s,46s",
    "processes",
    "files",
]


@pytest.mark.parametrize(("command", "count", "seed"), in_turns(OF_THE_JOB))
def test_the_model_of_the_job(ranks, tmp_path, command, count, seed):
    run = processes.two_runs(tmp_path / "run")
    result = ranks.agree(count + 1, *command.split(), run, "--no-index", env=SMALL_PIECES)
    assert result.returncode == 0 and result.stdout
