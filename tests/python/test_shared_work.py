"""Chunks of a directory, written apart, add up to the same table as one read."""

import json
from decimal import Decimal

import pytest

import pfwkit


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "run"
    path.mkdir()
    return path


def put(folder, name, *records):
    (folder / name).write_text("".join(f"{record}\n" for record in records))


def test_chunks_share_one_schema_and_all_names(folder, tmp_path):
    definition = '{"name":"FH","ph":"M","args":{"name":"/d/x","value":7}}'
    put(folder, "a.pfw", '{"id":1,"ph":"X","ts":1700000000000001.123}', definition)
    put(folder, "b.pfw", '{"id":"0x1f","ph":"X","ts":5.5,"args":{"fhash":7}}')
    files = pfwkit.write_arrow(folder, tmp_path / "out", {"query": "ts > 0"})["files"]
    table = pfwkit.read_arrow(files)
    assert table["id"].to_pylist() == ["1", None, "0x1f"]
    assert table["ts"].to_pylist() == [Decimal("1700000000000001.123"), None, Decimal("5.5")]
    assert json.loads(table["args"][1].as_py())["name"] == "/d/x"


def test_a_plan_keeps_its_files_when_another_appears(folder, tmp_path):
    for name in "ab":
        put(folder, f"{name}.pfw", f'{{"name":"{name}","ph":"X"}}')
    reader = pfwkit.TraceReader(folder)
    chunks = reader.get_view_chunks()["chunks"]
    put(folder, "0.pfw", '{"name":"0","ph":"X"}')
    results = reader.write_view_chunks(chunks, tmp_path / "out")["results"]
    assert pfwkit.read_arrow([r["output_file"] for r in results])["name"].to_pylist() == ["a", "b"]
    with pytest.raises(ValueError, match="get_view_chunks again"):
        reader.write_view_chunk(tmp_path / "x.arrow", 0, 1000, 2000)


def test_a_rewrite_leaves_no_old_chunk(folder, tmp_path):
    for name in "ab":
        put(folder, f"{name}.pfw", '{"ph":"X"}')
    pfwkit.write_arrow(folder, tmp_path / "out")
    (folder / "b.pfw").unlink()
    pfwkit.write_arrow(folder, tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["chunk-00000.arrow"]


def test_an_unreadable_file_costs_a_view_only_itself(folder, tmp_path):
    put(folder, "a.pfw", '{"name":"a","ph":"X"}')
    put(folder, "b.pfw", "no trace")
    with pytest.warns(pfwkit.TraceWarning), pytest.raises(pfwkit.TracePartialError):
        pfwkit.TraceReader(folder).write_arrow(tmp_path / "out")
    assert pfwkit.read_arrow(tmp_path / "out/part-00000.arrow")["name"].to_pylist() == ["a"]


def test_a_view_is_a_preset_by_its_name_or_else_an_error(folder, tmp_path):
    put(folder, "a.pfw", '{"name":"read","cat":"POSIX","ph":"X"}', '{"name":"f","ph":"X"}')
    reader = pfwkit.TraceReader(folder)
    io = {"name": "io", "include_metadata": False}
    assert reader.write_arrow(tmp_path / "out", [io])["total_rows"] == 1
    assert reader.write_arrow(tmp_path / "out", [io | {"query": None}])["total_rows"] == 1
    assert reader.write_arrow(tmp_path / "out", [{"name": "IO", "query": ""}])["total_rows"] == 2
    with pytest.raises(TypeError, match="include_metadata"):
        reader.write_arrow(tmp_path / "out", [io | {"include_metadata": None}])

    new = tmp_path / "new"
    for call in [
        lambda view: reader.write_arrow(new, ["io", view]),
        reader.get_view_chunks,
        lambda view: reader.write_view_chunk(new, 0, 0, 99, view),
        lambda view: reader.write_view_chunks([], new, view),
        lambda view: pfwkit.write_arrow(folder, new, view),
    ]:
        for view in "IO", {"name": "IO"}, {"name": "IO", "query": None}:
            with pytest.raises(pfwkit.TraceValueError, match="unknown view 'IO'; choose all, io,"):
                call(view)
    assert not new.exists()


def test_what_is_not_there_warns(folder):
    with pytest.warns(pfwkit.TraceWarning, match="no such file"):
        assert pfwkit.read_arrow([folder / "*.arrow"]).shape == (0, 0)
    with pytest.warns(pfwkit.TraceWarning, match=r"no \.pfw"):
        assert pfwkit.TraceReader(folder).read_lines() == []


def test_distinct_ids_and_keys_stay_distinct(folder):
    put(
        folder,
        "a.pfw",
        r'{"ph":"X","id":"12e4","args":{"a\u0000b":1,"a":2}}',
        '{"ph":"X","id":"120000","args":{"a":3},"args":{"b":4}}',
    )
    assert pfwkit.TraceReader(folder).read_lines_json() == [
        {"ph": "X", "id": "12e4", r"args.a\u0000b": 1, "args.a": 2, "args.b": None},
        {"ph": "X", "id": "120000", r"args.a\u0000b": None, "args.a": None, "args.b": 4},
    ]
