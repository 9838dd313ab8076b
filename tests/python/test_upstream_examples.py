"""The examples in the manual of dftracer-utils, under its name and under ours."""

import importlib
import json
from itertools import pairwise

import pytest
from support.package import flattened, job, put, records_of, text_of, unpacked

from pfwkit import TraceWarning

pytestmark = pytest.mark.filterwarnings("error::pfwkit.TraceWarning")


@pytest.fixture(params=["dftracer.utils", "pfwkit"])
def package(request):
    return importlib.import_module(request.param)


@pytest.fixture
def reader(package, trace, monkeypatch):
    monkeypatch.chdir(trace.parent)
    return package.TraceReader("trace.pfw.gz")


@pytest.fixture
def records(trace):
    return records_of(trace)


def parsed(lines):
    return [json.loads(bytes(line)) for line in lines]


def test_properties(reader):
    assert (reader.path, reader.index_dir, reader.has_index) == ("trace.pfw.gz", "", False)
    assert reader.num_lines == 304
    with reader as same:
        assert same is reader
    assert repr(reader) == "TraceReader('trace.pfw.gz')"


def test_streaming(reader, trace, records):
    text = text_of(trace)
    assert [bytes(line) for line in reader.iter_lines()] == text.splitlines()
    assert list(reader.iter_raw(multi_line=False)) == text.splitlines(keepends=True)
    assert [(obj["name"], obj["dur"]) for obj in reader.iter_json(query='ph != "M"')] == [
        (record["name"], record["dur"]) for record in records[2:]
    ]
    lines, chunks = reader.read_lines(), reader.read_raw()
    assert {type(item) for item in lines + chunks} == {memoryview}
    assert (lines, b"".join(chunks)) == (text.splitlines(), text)
    assert [obj.to_dict() for obj in reader.read_json()] == records
    assert reader.read_lines_json() == list(reader.iter_lines_json()) == flattened(records)


def test_a_directory_is_searched_in_order(package, tmp_path):
    names = ["a.pfw.gz", "b/c.pfw", "d.pfw"]
    files = [put(tmp_path / name, job(20, pid)) for pid, name in enumerate(names)]
    put(tmp_path / "e.txt", job())
    reader = package.TraceReader(str(tmp_path), runtime=package.Runtime(3))
    assert reader.read_json() == records_of(*files)
    assert reader.num_lines == 3 * 24
    assert [obj["pid"] for obj in reader.iter_json(start_line=4, end_line=4)] == [0, 1, 2]


def test_arrow(reader, records, pyarrow):
    pytest.importorskip("pandas")
    pytest.importorskip("polars")
    names = [record["name"] for record in records]
    frames = [pyarrow.record_batch(b).to_pandas() for b in reader.iter_arrow(batch_size=100)]
    assert [len(frame) for frame in frames] == [100, 100, 100, 2]
    assert [name for frame in frames for name in frame["name"]] == names

    stream = pyarrow.RecordBatchReader.from_stream(reader.iter_arrow_stream(batch_size=10000))
    assert unpacked(row for batch in stream for row in batch.to_pylist()) == records

    table = reader.read_arrow()
    assert list(table.to_pandas()["name"]) == names
    assert unpacked(table.to_polars().to_dicts()) == records

    table = reader.read_arrow(start_line=100, end_line=200, flatten_objects=True)
    assert pyarrow.table(table).to_pylist() == flattened(records)[98:199]

    frame = reader.read_arrow(query='cat == "POSIX" and dur > 100').to_pandas()
    assert list(frame["dur"]) == [
        r["dur"] for r in records if r["cat"] == "POSIX" and r["dur"] > 100
    ]


def test_writing_arrow(package, reader, records, pyarrow):
    def events(files):
        return [r for r in unpacked(package.read_arrow(files).to_pylist()) if r["ph"] != "M"]

    io = [r for r in records if r["name"] in ("read", "write", "fopen", "open")]
    result = reader.write_arrow(
        "out/", views=["io", "compute"], chunk_size_mb=32, compression="zstd"
    )
    parts = result["partitions"]
    assert parts["io"]["files"] == ["out/io/part-00000.arrow"]
    assert events(parts["io"]["files"]) == io
    assert events(parts["compute"]["files"]) == [r for r in records if r["cat"] == "compute"]
    assert (parts["io"]["rows"], parts["compute"]["rows"]) == (len(io) + 2, 43 + 1)
    assert result["total_rows"] == len(io) + 46

    info = reader.get_view_chunks({"name": "posix", "query": 'cat == "POSIX"'})
    result = reader.write_view_chunks(info["chunks"], "out/", view="io")
    assert result["total_rows"] == len(io) + 2
    assert events("out/chunk-00000.arrow") == io


def test_metadata_and_partitions(package, reader, trace, records):
    assert (reader.get_max_bytes(), reader.get_num_lines()) == (0, 0)
    package.TraceReader("trace.pfw.gz", auto_build_index=True).read_lines()
    max_bytes = reader.get_max_bytes()
    assert (reader.has_index, max_bytes, reader.get_num_lines()) == (True, len(text_of(trace)), 304)
    cuts = [min(i * (max_bytes // 4), max_bytes) for i in range(5)]
    parts = [reader.read_json(start_byte=start, end_byte=end) for start, end in pairwise(cuts)]
    assert all(parts)
    assert [record for part in parts for record in part] == records


QUERIES = {
    'cat == "POSIX"': lambda r: r["cat"] == "POSIX",
    'cat == "POSIX" and dur > 1000': lambda r: r["cat"] == "POSIX" and r["dur"] > 1000,
    'name in ["read", "write", "open"]': lambda r: r["name"] in ("read", "write", "open"),
    'not cat == "MPI"': lambda r: r["cat"] != "MPI",
    'args.level == "DEBUG"': lambda r: r["args"].get("level") == "DEBUG",
    'NOT (cat == "MPI" Or dur >= 3.14)': lambda r: r["cat"] != "MPI" and r.get("dur", 0) < 3.14,
}


def test_values_are_case_sensitive(reader):
    for method in reader.iter_lines, reader.read_lines, reader.read_json, reader.iter_arrow:
        with pytest.warns(TraceWarning, match="case-sensitive"):
            assert list(method(query='cat == "posix"')) == []


@pytest.mark.parametrize("query", QUERIES)
def test_queries(reader, records, query):
    expected = list(filter(QUERIES[query], records))
    assert parsed(reader.iter_lines(query=query)) == expected
    assert parsed(reader.read_lines(query=query)) == expected
    assert reader.read_json(query=query) == expected
    assert reader.read_arrow(query=query).num_rows == len(expected)
    assert parsed(reader.read_lines(start_line=1, end_line=100, query=query)) == list(
        filter(QUERIES[query], records[:99])
    )


def test_fields(package, reader, records):
    query = importlib.import_module(f"{package.__name__}.query")
    cat, dur, name = map(query.Field, ["cat", "dur", "name"])
    for expr, count in [
        (cat == "POSIX", 171),
        ((cat == "POSIX") & (dur > 1000), 113),
        ((cat == "POSIX") | (cat == "STDIO"), 214),
        (~(cat == "MPI"), 259),
        (name.is_in(["read", "write", "open"]), 129),
        (cat.not_in(["MPI"]), 259),
    ]:
        assert len(reader.read_lines(query=str(expr))) == count


def test_arrow_batch(package, reader, records, pyarrow):
    pytest.importorskip("pandas")
    pytest.importorskip("polars")
    arrow = importlib.import_module(f"{package.__name__}.arrow")
    ours = next(reader.iter_arrow(batch_size=5))
    for batch in (arrow.ArrowBatch(ours), arrow.ArrowBatch(pyarrow.record_batch(ours))):
        assert (batch.num_rows, batch.num_columns) == (5, 8)
        for _ in range(2):
            assert unpacked(pyarrow.record_batch(batch).to_pylist()) == records[:5]
            assert unpacked(batch.to_polars().to_dicts()) == records[:5]
            assert list(batch.to_pandas()["name"]) == ["HH", "FH", "read", "write", "fopen"]


@pytest.mark.parametrize("source", [list, iter])
def test_arrow_table(package, reader, records, pyarrow, source):
    arrow = importlib.import_module(f"{package.__name__}.arrow")
    table = arrow.ArrowTable(source(reader.iter_arrow(batch_size=200)))
    assert (table.num_rows, table.num_batches, table.empty) == (302, 2, False)
    assert [batch.num_rows for batch in table.batches()] == [200, 102]
    assert table.batch(1).num_rows == 102
    for _ in range(2):
        assert unpacked(pyarrow.table(table).to_pylist()) == records

    schema = pyarrow.schema([("a", pyarrow.int64())])
    empty = arrow.ArrowTable(source([]), schema.__arrow_c_schema__())
    assert (empty.num_rows, empty.num_batches, empty.empty) == (0, 0, True)
    assert pyarrow.table(empty) == schema.empty_table()
