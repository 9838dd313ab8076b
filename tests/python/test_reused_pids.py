"""Answers that must not depend on which thread took which block, or on the index."""

import pytest
from support.package import put
from support.records import event, lines

import pfwkit


@pytest.mark.parametrize("threads", [2, 3, 5, 8])
def test_each_life_of_a_pid_keeps_its_calls(tmp_path, small_chunks, threads):
    def life(start):
        yield event("start", start, 0, cat="dftracer", cmd="job")
        yield from (event("read", start + 1 + i, 1, ret=1) for i in range(200))
        yield event("end", start + 300, 0, cat="dftracer")

    trace = put(tmp_path / "a.pfw", lines(*(r for i in range(12) for r in life(1000 * i + 1))))
    found = pfwkit.processes(trace, runtime=pfwkit.Runtime(threads))
    assert [(row["calls"], row["start_s"], row["end_s"]) for row in found] == [
        (200, i / 1000, (1000 * i + 300) / 10**6) for i in range(12)
    ]


def test_an_arg_named_ph_is_no_phase(tmp_path, small_chunks):
    records = (event("read", i, ph=None, a=i % 3).replace('"a"', '"ph"') for i in range(300))
    trace = put(tmp_path / "a.pfw", lines(*records))
    for _ in ("from the text", "from the index"):
        groups = pfwkit.count(trace, by="ph")
        assert {row["ph"]: row["count"] for row in groups} == {0: 100, 1: 100, 2: 100}
