"""The .calltree and Arrow forms of a call tree."""

import random
import struct
from pathlib import Path

import pytest
from support.records import loads
from support.spans import nodes_of, random_records, spread

STORED = Path(__file__).resolve().parents[1] / "fixtures" / "call-tree-v1"
ENDINGS = ["calltree", "arrow"]


def views(pfw, path):
    forms = [["--format", "chrome"], ["--format", "text"], ["--json"], ["--stats-only", "--json"]]
    return [pfw("call-tree", path, "--no-index", *form).stdout for form in forms]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("source", ["random", "odd", "empty"])
def test_saving_and_loading_changes_nothing(pfw, write, folder, ending, source):
    rng = random.Random(3)
    trace = {
        "random": lambda: spread(rng, random_records(rng), write),
        "odd": lambda: STORED / "trace.pfw",
        "empty": lambda: write('{"name":"a","ph":"i","ts":1}\n'),
    }[source]()
    saved, again = folder / f"a.{ending}", folder / f"b.{ending}"
    pfw("call-tree", trace, "--no-index", "-o", saved)
    assert views(pfw, saved) == views(pfw, trace)
    pfw("call-tree", saved, "-o", again)
    assert again.read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("ending", ENDINGS)
def test_stored_trees_of_version_1_open_whole(pfw, ending):
    events = loads(pfw("call-tree", STORED / f"tree.{ending}", "--format=chrome").stdout)
    events = [e for e in events if e["ph"] == "X"]
    records = [
        r for r in map(loads, (STORED / "trace.pfw").read_text().splitlines()) if r["ph"] == "X"
    ]
    assert len(events) == len(records) == 5
    for record in records:
        (found,) = (e for e in events if e["args"]["id"] == record["id"])
        assert all(found[key] == record[key] for key in ("name", "cat", "tid", "ts", "dur"))
        is_moved = (
            record["pid"] == 7 and record["args"]["hostname"] != events[0]["args"]["hostname"]
        )
        assert found["pid"] == (10_000_000 if is_moved else record["pid"])
        assert record["args"].items() <= found["args"].items()


def test_other_tools_read_the_arrow_file(pfw, write, folder):
    pa, polars, duckdb = map(pytest.importorskip, ["pyarrow", "polars", "duckdb"])
    rng = random.Random(4)
    records, saved = random_records(rng), folder / "tree.arrow"
    pfw("call-tree", spread(rng, records, write), "--no-index", "-o", saved)
    expected = [
        (s.name, level, parent, s.start * 1000) for _, s, level, parent in nodes_of(records)
    ]
    table = pa.ipc.open_file(saved).read_all()
    table.validate(full=True)
    assert pa.types.is_dictionary(table["name"].type) and pa.types.is_dictionary(
        table["category"].type
    )
    columns = ["name", "level", "parent_id", "start_ns"]
    assert [tuple(row.values()) for row in table.select(columns).to_pylist()] == expected
    assert polars.read_ipc(saved).select(columns).rows() == expected
    assert duckdb.from_arrow(table).select(*columns).fetchall() == expected


def plain_calltree(parents=(0, 1), children=((2,), ()), roots=(1,), name=0, count=2):
    """Version 2 with no trailer, as dftracer-utils writes it."""
    data = (
        b"DFTCGRP2"
        + struct.pack("<IIII", 2, 0, 1, 1)
        + b"f"
        + struct.pack("<5I", 1, 7, 8, 0, count)
    )
    for i, (parent, own) in enumerate(zip(parents, children, strict=True)):
        data += struct.pack(
            f"<QIIQQiQI{len(own)}Q", i + 1, name, 0, 10 + i, 5 - 3 * i, i, parent, len(own), *own
        )
        data += struct.pack("<IIBd", 1, 0, 3, 0.25)
    return data + struct.pack(f"<I{len(roots)}QI2Q", len(roots), *roots, 2, 1, 2)


def test_the_layout_is_that_of_version_2(pfw, write, folder):
    path = write(plain_calltree(), "t.calltree")
    events = loads(pfw("call-tree", path, "--format=chrome").stdout)[2:]
    assert [(e["pid"], e["ts"], e["dur"], e["args"]["level"], e["args"]["f"]) for e in events] == [
        (7, 10, 5, 0, 0.25),
        (7, 11, 2, 1, 0.25),
    ]
    pfw("call-tree", path, "-o", folder / "ours.calltree")
    ours = (folder / "ours.calltree").read_bytes()
    assert ours.startswith(b"DFTCGRP2" + struct.pack("<II", 2, 0))
    assert struct.pack("<5IQIIQQiQIQ", 1, 7, 8, 0, 2, 1, 0, 0, 10, 5, 0, 0, 1, 2) in ours


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"parents": (2, 1), "children": ((2,), (1,)), "roots": ()}, "cycle"),
        ({"parents": (1, 1), "roots": ()}, "cycle"),
        ({"parents": (0, 9), "children": ((), ())}, "id 9 is out of range"),
        ({"children": ((9,), ())}, "id 9 is out of range"),
        ({"name": 1}, "string is out of range"),
        ({"count": 2**31}, "count is out of range"),
    ],
)
def test_a_damaged_calltree_is_refused(pfw, write, fault, cause):
    result = pfw("call-tree", write(plain_calltree(**fault), "t.calltree"), check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr and "t.calltree" in result.stderr


@pytest.mark.parametrize(
    ("parents", "cause"), [([0, 1], None), ([2, 1], "cycle"), ([0, 9], "out of range")]
)
def test_arrow_files_of_other_writers(pfw, write, folder, parents, cause):
    pa = pytest.importorskip("pyarrow")
    numbers = dict.fromkeys(["pid", "tid", "node_pkid", "level", "seq_idx", "start_time"], (0, 0))
    texts = dict.fromkeys(["name", "category", "arg_keys", "arg_values"], ("a", "b"))
    links = {"id": [1, 2], "parent_id": parents, "is_root": [True, False], "children": ["", ""]}
    table, path = pa.table(numbers | texts | links | {"duration": [5, 2]}), folder / "t.arrow"
    with pa.ipc.new_file(
        path, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
    ) as file:
        file.write(table)
    result = pfw("call-tree", path, "--format=folded", check=False)
    assert result.stdout == ("" if cause else "a 3\na;b 2\n")
    assert (cause or "") in result.stderr
