"""Each rule has a job that just trips it, and one that just does not."""

import json

import pytest
from support.jobs import KIB, MIB, MS, SECOND, Rank, save

CASES = {}


def case(plant):
    """plant(trips) returns the ranks, the stake if it trips, and the calls that cause it."""
    CASES[plant.__name__] = plant
    return plant


def ranks(count):
    return [Rank(number) for number in range(count)]


@case
def exposed_io(trips):
    rank = Rank(0)
    rank.compute(490 * MS if trips else 500 * MS)
    rank.call("read", "in", SECOND, at=0, tid=2, ret=MIB)
    return [rank], 510 * MS, 1


def small_calls(name, trips):
    rank = Rank(0)
    rank.call(name, "f", 10, times=1001 if trips else 1000, ret=MIB - 1)
    rank.call(name, "f", 100, times=10, ret=MIB)
    rank.call("stat", "f", SECOND)
    return [rank], 10_010, 1001


@case
def small_reads(trips):
    return small_calls("read", trips)


@case
def small_writes(trips):
    return small_calls("write", trips)


@case
def small_writes__by_time(trips):
    rank = Rank(0)
    rank.call("write", "f", 51 if trips else 50, times=10, ret=KIB)
    rank.call("stat", "f", 500)
    return [rank], 510, 10


@case
def metadata(trips):
    rank = Rank(0)
    rank.call("stat", "f", 100, times=5)
    rank.call("read", "f", 500 if trips else 501, ret=MIB)
    return [rank], 500, 5


@case
def metadata__on_one_rank(trips):
    rank = Rank(0)
    rank.call("stat", "f", 30 * SECOND + trips)
    rank.call("read", "f", 100 * SECOND, ret=MIB)
    return [rank], 30 * SECOND + 1, 1


@case
def many_small_files(trips):
    job = ranks(2)
    for number in range(1000 if trips else 999):
        job[number % 2].call("open", f"out/{number}.dat", 30, ret=3)
        job[number % 2].call("write", f"out/{number}.dat", 7, ret=KIB)
    return job, 500 * 30, 1000


@case
def reopening(trips):
    job = ranks(2)
    job[0].call("open", "log", 20, times=100 if trips else 99, ret=3)
    job[1].call("open", "log", 20, times=60, ret=3)
    return job, 99 * 20, 99


@case
def straggler(trips):
    job = ranks(16)
    for rank in job:
        slow = (2000 if trips else 1999) if rank.number == 5 else 1000
        rank.call("read", f"in{rank.number}", slow, ret=MIB)
    return job, 1000, 1


@case
def straggler__by_spread(trips):
    job = ranks(4)
    for rank, dur in zip(job, [100 if trips else 600, 1000, 1000, 1900], strict=True):
        rank.call("read", f"in{rank.number}", dur, ret=MIB)
    return job, 900, 1


@case
def straggler__in_a_shared_file(trips):
    job = ranks(2)
    job[0].call("read", "in", 420 if trips else 430, ret=MIB)
    job[1].call("read", "in", 580 if trips else 570, ret=MIB)
    return job, 80, 1


@case
def single_writer(trips):
    job = ranks(4)
    job[2].call("write", "out2", 4000, ret=30_000_000 + trips)
    for rank, size in zip((0, 1, 3), (20_000_000, 10_000_000, 0), strict=True):
        job[rank].call("write", f"out{rank}", 100, ret=size)
    return job, 3000, 1


@case
def uneven_writes(trips):
    job = ranks(2)
    job[0].call("write", "out", 1000, ret=100 * MIB)
    job[1].call("write", "out", 600, ret=(69 if trips else 71) * MIB)
    return job, 200, 2


@case
def rereads(trips):
    rank = Rank(0)
    rank.call("pread", "in", 700, ret=MIB, offset=0)
    rank.call("pread", "in", 300, ret=MIB, offset=0 if trips else 1)
    return [rank], 300, 1


@case
def cold_start(trips):
    rank = Rank(0)
    for dur in (1000 if trips else 900, 480, 480):
        start = rank.now
        for number in range(4):
            rank.call("pread", f"in{number}", dur, ret=MIB, offset=0)
        rank.span("epoch", rank.now - start, at=start)
    return [rank], 4 * 520, 4


@case
def random_access(trips):
    rank = Rank(0)
    for block in [*range(20, 9 if trips else 10, -1), *range(30, 39 if trips else 40)]:
        rank.call("pread", "in", 10, ret=MIB, offset=block * MIB)
    rank.call("pread", "in", 10, ret=MIB, offset=0)
    return [rank], 110, 11


@case
def slow_tail(trips):
    rank = Rank(0)
    rank.call("read", "in", 100, times=99, ret=MIB)
    rank.call("read", "in", 3000 if trips else 2500, ret=MIB)
    rank.call("read", "in", 50_000, ret=1024 * MIB)  # slow for its size, which is no tail
    return [rank], 2900, 1


@case
def stdio(trips):
    rank = Rank(0)
    rank.call("fwrite", "log", 40, ret=1000 + trips, size=8)
    rank.call("write", "out", 60, ret=72_000)
    return [rank], 40, 1


@case
def sync(trips):
    rank = Rank(0)
    rank.call("write", "out", 2700, ret=MIB)
    rank.call("fsync", "out", 100 + trips, times=3)
    return [rank], 303, 3


@case
def sync__more_than_once(trips):
    rank = Rank(0)
    rank.call("fsync", "out", 100, times=3 if trips else 2)
    return [rank], 300, 3


@case
def failures(trips):
    rank = Rank(0)
    rank.call("open", "missing", 10, times=100 + trips, ret=-1)
    rank.call("read", "in", 10, ret=MIB)
    return [rank], 1010, 101


@case
def failures__of_one_write(trips):
    rank = Rank(0)
    rank.call("write", "out", 10, ret=MIB)
    rank.call("write", "out" if trips else "/dev/full", 25, ret=-1)
    return [rank], 25, 1


@case
def misaligned(trips):
    rank = Rank(0)
    for block in range(10):
        rank.call("pwrite", "out", 10, ret=KIB, offset=block * MIB + (block < 1 + trips))
    return [rank], 20, 2


@case
def start_up(trips):
    rank = Rank(0)
    rank.call("stat", "/usr/lib/python3/os.py", 1000 if trips else 990, times=10)
    rank.call("read", "in", 10, ret=MIB)
    rank.now = SECOND
    return [rank], 10 * MS, 10


@case
def other_scopes(trips):
    rank = Rank(0)
    rank.call("read", "in", 5 * MS, ret=MIB)
    rank.call("write", "/tmp/out", 10 * MS if trips else 9900, ret=MIB)
    rank.now = SECOND
    return [rank], 10 * MS, 1


@case
def slow_file_system(trips):
    rank = Rank(0)
    rank.call("read", "/p/lustre1/in", 100, times=10, ret=MIB)
    rank.call("read", "/home/me/in", 800 if trips else 799, times=10, ret=2 * MIB)
    return [rank], 6000, 10


@case
def input_starved(trips):
    rank = Rank(0)
    rank.span("fetch.iter", 10 * MS if trips else 9999)
    rank.compute(SECOND - rank.now)
    return [rank], 10 * MS, 1


@case
def late_rank(trips):
    job = ranks(3)
    for rank in job:
        delay = (10 if trips else 9) * MS * (rank.number == 1)
        for _ in range(5):
            rank.compute(180 * MS + delay)
            rank.span("MPI_Barrier", 20 * MS - delay, "collective")
    return job, 50 * MS, 5


@case
def slow_steps(trips):
    rank = Rank(0)
    for step in range(5):
        start = rank.now
        rank.compute(100 * MS)
        if step == 3:
            rank.call("write", "out", 50 * MS + trips, ret=MIB)
        rank.span("train_step", rank.now - start, at=start)
    return [rank], 50 * MS + 1, 3


@case
def unseen_io(trips):
    rank = Rank(0)
    rank.call("open", "in", 1, ret=3)
    rank.now += 100 * MS
    rank.call("lseek", "in", 1, ret=100 * MIB, offset=100 * MIB, whence=0)
    if not trips:  # an ordinary seek, to where it reads
        rank.call("read", "in", 1, ret=KIB)
    rank.call("close", "in", 1, ret=0)
    return [rank], 100 * MS, 1


def diagnose(pfw, folder, job):
    config = folder / "config.json"
    config.write_text('{"thresholds": {"stripe_bytes": 1048576}}')
    path = save(folder / "run", job)
    return json.loads(pfw("diagnose", path, "--no-index", "--json", "--config", config).stdout)


def findings(result):
    return {finding["rule"]: finding for finding in result["findings"]}


def test_every_rule_has_a_case(pfw, folder):
    """The critical path needs stages, which test_time_budget.py has."""
    result = diagnose(pfw, folder, ranks(1))
    rules = {entry["rule"] for entry in result["not_evaluated"]} | {"other_scopes"}
    assert rules - {"critical_path"} == {name.partition("__")[0] for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_a_planted_job_trips_the_rule(pfw, folder, name):
    job, stake, culprits = CASES[name](True)
    result = diagnose(pfw, folder, job)
    found = findings(result)[name.partition("__")[0]]
    assert found["stake_s"] == pytest.approx(stake / SECOND, abs=1e-9)
    share = stake / max(rank.now for rank in job)
    assert found["severity"] == ("high" if share >= 0.1 else "medium" if share >= 0.01 else "note")
    assert all(found[key] for key in ("summary", "threshold", "advice", "evidence", "processes"))
    stakes = [finding["stake_s"] for finding in result["findings"]]
    assert stakes == sorted(stakes, reverse=True)

    selected = pfw("view", folder / "run", "--no-index", "--no-metadata", "-q", found["query"])
    count = len(selected.stdout.splitlines())
    assert count == culprits if found["query_is_exact"] else count >= culprits


@pytest.mark.parametrize("name", CASES)
def test_a_near_job_passes_the_rule(pfw, folder, name):
    result = diagnose(pfw, folder, CASES[name](False)[0])
    unanswered = {entry["rule"] for entry in result["not_evaluated"]}
    assert name.partition("__")[0] not in findings(result).keys() | unanswered


def test_single_writer_gives_the_share_and_the_large_writers(pfw, folder):
    evidence = findings(diagnose(pfw, folder, single_writer(True)[0]))["single_writer"]["evidence"]
    assert evidence["top_rank_share"] == pytest.approx(30_000_001 / 60_000_001, rel=1e-12)
    assert (evidence["rank"], evidence["ranks_above_10mb"]) == (2, 2)
