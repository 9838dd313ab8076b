"""Jobs to draw, and a way into a chart's data."""

import json

from support.jobs import KIB, MIB, Rank

HOSTILE = "</script><img src=x>\"'&\x1b[31m\u202e"
SPELLED = "</script><img src=x>\"'&\\x1b[31m\\u202e"


def training_job(read_us=30_000):
    """Four ranks and two epochs. Later ranks read longer, and the second epoch is faster."""
    ranks = [Rank(number) for number in range(4)]
    for rank in ranks:
        for epoch in (1, 2):
            start, n = rank.now, rank.number
            rank.call("open", f"/data/{n}.bin", 1_000, ret=3)
            rank.call("read", f"/data/{n}.bin", read_us * (n + 1) // epoch, ret=3 * MIB)
            rank.call("write", "/out/log", 70, times=3, ret=100)
            rank.compute(50_000)
            rank.call("write", f"/out/{n}.bin", 2_000 + n, ret=4 * KIB)
            rank.span("epoch", rank.now + 500 - start, at=start)
        rank.call("read", f"/data/{n}.bin", 10, times=4 - n, ret=3 * MIB)
    return ranks


def loader_job(ranks, waits):
    """In each step, every rank waits that long for input, and then computes for 1 ms."""
    job = [Rank(number) for number in range(ranks)]
    for rank in job:
        for wait in waits:
            rank.span("loader.iter", wait)
            rank.span("loader.block", 1_000)
    return job


def hostile_rank(number):
    """HOSTILE is the name of a file, a host, a span and a category."""
    rank = Rank(number, host=HOSTILE)
    rank.call("write", HOSTILE, 1_000, times=2, ret=-1)
    rank.call("read", "__proto__", 1_000, ret=KIB)
    rank.span(HOSTILE, 9_000, HOSTILE)
    rank.span("epoch", rank.now, at=0)
    return rank


def rows_of(spec, view):
    return json.loads(spec["datasets"][view["data"]["name"]])


def straggler_job(ranks, late, steps=6):
    """In each step one rank computes twice as long, and the others wait for it in a barrier."""
    job = [Rank(number, host=f"node{number // 8}") for number in range(ranks)]
    for rank in job:
        for step in range(steps):
            rank.call("read", f"/data/{step}.bin", 900 + 37 * rank.number % 200, ret=MIB)
            rank.compute(8_000 if rank.number == late else 4_000)
            rank.span("MPI_Barrier", 10_000 * (step + 1) - rank.now, "MPI")
    return job
