"""What the view tool selects, against records filtered in Python."""

import json

import pytest
from support.package import put, records_of
from support.records import EPOCH, event, lines

pytestmark = pytest.mark.xdist_group("mcp")  # one worker, so the servers start once

TRACE = lines(
    event("open", EPOCH, 999, pid=12, tid=13, fhash="abc1", flags=66),
    event("open", EPOCH + 500_000, 1001, pid=12, tid=14, fhash="abc2", flags=2),
    event("fopen", EPOCH + 500_001, 10_001, cat="STDIO", pid=15, tid=13, fhash="abc1"),
    event("mark", EPOCH + 600_000, 5000, cat="dftracer", ph="i", pid=15, tid=15),
)
SELECTIONS = [
    ({"query": 'ph == "X"'}, lambda r: r["ph"] == "X"),
    ({"query": "pid == 12"}, lambda r: r["pid"] == 12),
    ({"query": "tid == 13"}, lambda r: r["tid"] == 13),
    ({"query": f"ts > {EPOCH}"}, lambda r: r["ts"] > EPOCH),
    ({"query": 'args.fhash == "abc1"'}, lambda r: r["args"].get("fhash") == "abc1"),
    ({"query": "args.flags == 66"}, lambda r: r["args"].get("flags") == 66),
    ({"query": 'cat != "dftracer"'}, lambda r: r["cat"] != "dftracer"),
    ({"time_range": "0,500000"}, lambda r: r["ts"] - EPOCH <= 500_000),
    ({"min_duration": 10_000}, lambda r: r["dur"] > 10_000),
    ({"max_duration": 1000}, lambda r: r["dur"] < 1000),
]


def test_view_selects_by_each_field_and_filter(stdio, folder):
    records = records_of(put(folder / "a.pfw.gz", TRACE))
    for arguments, wanted in SELECTIONS:
        text = stdio.view(directory=folder, **arguments)["text"]
        assert list(map(json.loads, text.splitlines())) == list(filter(wanted, records)), arguments
