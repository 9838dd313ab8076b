"""Arrow columns, their types, and the IPC files that other libraries read back."""

import json
import os
import warnings
from decimal import Decimal
from pathlib import Path

import pytest
from support.package import flattened, job, put, records_of, text_of, unpacked
from support.records import EPOCH, event, lines, metadata

import pfwkit
from pfwkit import TraceReader, TraceWarning, _native

pa = pytest.importorskip("pyarrow")
pytestmark = pytest.mark.filterwarnings("error::pfwkit.TraceWarning")

COMPRESSIONS = ["zstd", "lz4", "none"]
DECIMAL = pa.decimal128(19, 3)
TRACER = Path(__file__).parent.parent / "fixtures" / "tracer"


def checked(data):
    table = pa.table(data)
    table.validate(full=True)
    return table


def read_file(path):
    return checked(pa.ipc.open_file(pa.py_buffer(Path(path).read_bytes())).read_all())


# ---- Types ----

# A key, its values as JSON, and the column that they make.
TYPES = [
    ("v", ["1", "null", str(-(2**63))], pa.int64(), [1, None, -(2**63)]),
    ("v", ["1", str(2**64 - 1)], pa.uint64(), [1, 2**64 - 1]),
    ("v", ["-1", str(2**63)], pa.utf8(), ["-1", str(2**63)]),
    ("v", ["1", str(2**127)], pa.utf8(), ["1", str(2**127)]),
    ("v", ["1", "0.1", "1e-7"], pa.float64(), [1.0, 0.1, 1e-7]),
    ("v", ["0.50", str(2**53 + 1)], pa.utf8(), ["0.50", str(2**53 + 1)]),
    ("v", ["true", "null", "false"], pa.bool_(), [True, None, False]),
    ("v", ["1", '"a"', "true", "[1,{}]"], pa.utf8(), ["1", "a", "true", "[1,{}]"]),
    ("v", ['"7"', r'"\u00e9\n\u0000"', '""'], pa.utf8(), ["7", "é\n\0", ""]),
    ("v", [r'"a\ud800"'], pa.utf8(), ["a\ufffd"]),
    ("v", ['""', '""'], pa.utf8(), ["", ""]),
    ("v", ["null"], pa.utf8(), [None]),
    ("pid", ['"7"', "8"], pa.int64(), [7, 8]),
    ("pid", ["7", '"GPU 0"'], pa.utf8(), ["7", "GPU 0"]),
    ("ts", ['"5"', "6.0", "1e3"], pa.int64(), [5, 6, 1000]),
    ("dur", ["5", "0.001"], pa.float64(), [5.0, 0.001]),
    ("ts", [f"{EPOCH}.123", "-0.5"], DECIMAL, [Decimal(f"{EPOCH}.123"), Decimal("-0.5")]),
]


@pytest.mark.parametrize(("key", "texts", "kind", "values"), TYPES)
def test_types(tmp_path, open_trace, key, texts, kind, values):
    # Many times over, since a value that repeats is stored in another way.
    records = [f'{{"name":"a","ph":"X","{key}":{text}}}' for text in texts * 9]
    column = checked(open_trace(put(tmp_path / "t.pfw", lines(*records))).read_arrow())[key]
    assert (column.type, column.to_pylist()) == (kind, values * 9)


def test_one_schema_whatever_is_selected(tmp_path, small_chunks, open_trace):
    first = put(tmp_path / "run/a.pfw.gz", job())
    second = put(tmp_path / "run/b.pfw", lines(event("z", ret=0.5, late=True)))
    reader = open_trace(first.parent)
    whole = checked(reader.read_arrow(flatten_objects=True))
    expected = flattened(records_of(first, second))
    assert (whole.column_names, whole.to_pylist()) == (list(expected[0]), expected)
    assert whole["args.ret"].type == pa.float64()
    for selection in ({"query": "dur < 0"}, {"query": "dur == 20"}, {"start_line": 200}):
        for read in (reader.read_arrow, reader.iter_arrow_stream):
            assert checked(read(flatten_objects=True, **selection)).schema == whole.schema
    for batch in reader.iter_arrow(7, flatten_objects=True):
        assert 0 < batch.num_rows <= 7
        assert pa.schema(batch) == whole.schema


def test_hundreds_of_large_batches(tmp_path, open_trace):
    """Batches that pile up get their memory in another way, and share it."""
    args = [{"n": i, "s": "x" * (i % 9)} if i % 3 else {} for i in range(1000)]
    args[500] = {"s": "é" * 50_000}
    block = put(tmp_path / "block.pfw", lines(*(event("f", i, **a) for i, a in enumerate(args))))
    reader = open_trace(put(tmp_path / "t.pfw", text_of(block) * 200))
    batches = list(reader.iter_arrow(1000, flatten_objects=True))
    expected = pa.concat_tables([pa.Table.from_pylist(flattened(records_of(block)))] * 200)
    assert checked(pfwkit.ArrowTable(batches)) == expected
    kept = [batch for batch in batches if batch.num_rows == 1000][-1]
    copy = pa.record_batch(kept).to_pylist()
    del batches
    assert pa.record_batch(kept).to_pylist() == copy


def test_sparse_numbers_share_a_buffer_in_memory_only(tmp_path, open_trace):
    kinds = [{"a": 1}, {"b": 2**63}, {"c": 0.5}, {"a": 7, "d": -3}, {"d": 9, "s": "x"}, {}]
    args = [
        {key: value if key == "s" else value + i for key, value in kinds[i % 6].items()}
        for i in range(1000)
    ]
    block = put(tmp_path / "block.pfw", lines(*(event("f", i, **a) for i, a in enumerate(args))))
    reader = open_trace(put(tmp_path / "t.pfw", text_of(block) * 200))
    held = list(reader.iter_arrow(1000, flatten_objects=True))
    batches = list(map(pa.record_batch, held))
    table = pa.Table.from_batches(batches)
    table.validate(full=True)
    for key in "abcd":
        assert table[f"args.{key}"].to_pylist() == [a.get(key) for a in args] * 200
    buffers = [{batch[f"args.{key}"].buffers()[1].address for key in "abcd"} for batch in batches]
    assert 2 in map(len, buffers)

    # Whether batches pile up before write_arrow is a matter of timing; here they have.
    file = _native.IpcFile(bytes(tmp_path / "t.arrow"), 0, readership=bytes(12))
    for batch in held:
        file.add(batch._data)
    file.commit("")
    stored = pa.ipc.open_file(tmp_path / "t.arrow").read_all()
    assert stored.equals(table)
    for key in "abcd":
        for chunk in stored[f"args.{key}"].chunks:
            bare = pa.Array.from_buffers(chunk.type, len(chunk), [None, chunk.buffers()[1]])
            assert bare.equals(chunk.fill_null(0))


@pytest.mark.parametrize("large", [2**64 - 1, 2**53 + 1, -(2**53) - 1])
def test_pandas_keeps_large_integers_beside_nulls(tmp_path, large):
    pandas = pytest.importorskip("pandas")
    path = put(tmp_path / "t.pfw", lines(event("f", key=large, small=2), event("g")))
    table = TraceReader(path).read_arrow(columns=["key", "small"])
    for frame in table.to_pandas(), next(iter(table.batches())).to_pandas():
        assert frame["key"].tolist() == [large, pandas.NA]
        assert frame["small"].dtype == "float64"
    assert table.to_pandas(types_mapper=pandas.ArrowDtype)["small"].tolist() == [2, pandas.NA]


def test_columns(trace, open_trace):
    reader = open_trace(trace)
    columns = ["te", "fname", "hostname", "bytes", "io_kind", "args.ret", "name"]
    table = checked(reader.read_arrow(query='name == "write"', columns=columns))
    assert table.column_names == columns
    assert [list(row.values()) for row in table.to_pylist()] == [
        [EPOCH + 110 * i, "/d/é.h5", "node1", i, "write", i, "write"] for i in range(1, 300, 7)
    ]
    with pytest.warns(TraceWarning, match="nmae"):
        assert checked(reader.read_arrow(columns="nmae"))["nmae"].null_count == 302
    for bad in ({"columns": []}, {"columns": ["ts"], "normalize": True}, {"batch_size": 0}):
        with pytest.raises(ValueError):
            reader.read_arrow(**bad)


def test_a_stream_is_read_once_and_duckdb_can(trace):
    duckdb = pytest.importorskip("duckdb")
    events = TraceReader(trace).iter_arrow_stream(50)
    with duckdb.connect() as db:
        assert db.sql("select count(*), sum(dur) from events").fetchall() == [(302, 448_500)]
    with pytest.raises(RuntimeError, match="already exported"):
        pa.table(events)


# ---- Normalized columns ----

FIXED = "type cat name pid tid hash value host_hash file_hash epoch step ts dur te trange"
FIXED += " io_cat size offset image_id"
SPAN = {"type": 0, "ts": 1, "dur": 1, "te": 2, "io_cat": 6}
NORMALIZED = [
    (metadata("FH", "/f", 12), {"type": 1, "name": "/f", "hash": "12"}),
    (metadata("HH", "node", "h"), {"type": 2, "name": "node", "hash": "h"}),
    (metadata("SH", "text", "s"), {"type": 3, "name": "text", "hash": "s"}),
    (metadata("CM", "key", 5), {"type": 4, "name": "key", "value": "5"}),
    (metadata("PR", "rank", "0"), {"type": 5, "name": "rank", "hash": "0"}),
    (
        event("pread64", ret=9, offset=0, hhash="h", fhash=12),
        SPAN | {"io_cat": 1, "size": 9, "offset": 0, "host_hash": "h", "file_hash": "12"},
    ),
    (event("write", ret=-1, offset=-1), SPAN | {"io_cat": 2}),
    (event("open", ret=3, epoch=0, step=-1), SPAN | {"io_cat": 3, "epoch": 0}),
    (event("fork"), SPAN | {"io_cat": 4}),
    (event("shmget"), SPAN | {"io_cat": 5}),
    (event("ioctl"), SPAN),
    (event("fsync"), SPAN | {"io_cat": 7}),
    (event("fread", cat="STDIO", ret=3, size=4), SPAN | {"io_cat": 1, "size": 12}),
    (event("read", cat="posix", ret=3), SPAN | {"io_cat": 1, "size": 3}),
    (event("open", cat="posix", ret=3), SPAN | {"io_cat": 3}),
    (event("read", cat="App", ret=3, offset=1), SPAN),
    (event("get", cat="data", image_size=5, image_idx=2), SPAN | {"size": 5, "image_id": 2}),
    (event("reopen", cat="data", image_size=5, image_idx=0), SPAN),
    (
        event("fwrite", dur=None, cat="STDIO", ph="C", dft_cnt=2, ret_sum=6, size=4, size_sum=8),
        {"type": 6, "ts": 1, "io_cat": 2, "size": 24, "dft_cnt": 2, "ret_sum": 6},
    ),
    (
        event("ftruncate", dur=None, ph="C", dur_sum=7, size_sum=8),
        {"type": 6, "ts": 1, "io_cat": 3, "size": 8, "dur_sum": 7},
    ),
    (
        event("cpu", dur=None, cat="SYS", ph="C", user_pct=1.5, MemFree=8),
        {"type": 7, "ts": 1, "user_pct": 1.5, "MemFree": 8},
    ),
]


def test_normalize(tmp_path, open_trace):
    text = lines(*(record for record, _ in NORMALIZED), '{"ph":"X","ts":1}')
    table = checked(open_trace(put(tmp_path / "t.pfw", text * 3)).read_arrow(normalize=True))
    assert table.column_names[:19] == FIXED.split()
    assert table.num_rows == 3 * len(NORMALIZED)
    for row, (source, expected) in zip(table.to_pylist(), NORMALIZED * 3, strict=True):
        record = json.loads(source)
        common = {"name": record["name"], "cat": record["cat"].lower(), "pid": 1, "tid": 1}
        assert {k: v for k, v in row.items() if v is not None} == common | expected


def test_normalize_with_flatten_adds_args_as_numbers(tmp_path, open_trace):
    text = lines(event("read", "5", ret="9", fhash="12", mode="r"))
    reader = open_trace(put(tmp_path / "t.pfw", text))
    table = checked(reader.read_arrow(normalize=True, flatten_objects=True))
    assert table.select(["ts", "size", *table.column_names[19:]]).to_pylist() == [
        {"ts": 5, "size": 9, "args.ret": 9, "args.fhash": "12", "args.mode": "r"}
    ]


# ---- IPC files ----


def read_with_polars(path):
    return pytest.importorskip("polars").read_ipc(path).to_dicts()


def read_with_duckdb(path):
    """DuckDB has no built-in reader of IPC files, so pyarrow scans for it."""
    with pytest.importorskip("duckdb").connect() as db:
        rows = db.from_arrow(pytest.importorskip("pyarrow.dataset").dataset(path, format="arrow"))
        return [dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()]


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize(
    "read",
    [lambda path: read_file(path).to_pylist(), read_with_polars, read_with_duckdb],
    ids=["pyarrow", "polars", "duckdb"],
)
def test_every_type_reads_back(tmp_path, compression, read):
    columns = {f"v{i}" if case[0] == "v" else case[0]: case for i, case in enumerate(TYPES)}
    records, expected = [], []
    for row in range(70):
        # The last batch has only nulls.
        cells = {k: (c[1][row % len(c[1])], c[3][row % len(c[3])]) for k, c in columns.items()}
        cells = cells if row < 66 else {}
        records.append('{"ph":"X"' + "".join(f',"{k}":{c[0]}' for k, c in cells.items()) + "}")
        expected.append({"ph": "X"} | dict.fromkeys(columns) | {k: c[1] for k, c in cells.items()})
    reader = TraceReader(put(tmp_path / "t.pfw", lines(*records)))
    result = reader.write_arrow(tmp_path / "out", compression=compression, batch_size=33)
    (path,) = result["partitions"]["all"]["files"]
    assert path == str(tmp_path / "out/part-00000.arrow")
    assert read(path) == expected

    data = Path(path).read_bytes()
    file = pa.ipc.open_file(data)
    assert file.schema.types[1:] == [case[2] for case in columns.values()]
    assert (file.num_record_batches, file.schema.metadata) == (3, {b"pfwkit_format": b"1"})
    assert pa.ipc.open_stream(data[8:]).read_all() == file.read_all()
    magics = {"zstd": b"\x28\xb5\x2f\xfd", "lz4": b"\x04\x22\x4d\x18"}
    assert [name for name in magics if magics[name] in data] == list({compression} - {"none"})


def test_all_that_the_tracer_writes_is_valid_arrow(tmp_path):
    reader = TraceReader(TRACER, tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TraceWarning)
        for options in ({}, {"flatten_objects": True}, {"normalize": True}):
            assert checked(reader.read_arrow(**options)).num_rows == len(reader.read_json())


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_parts_keep_to_their_size_and_replace_older_ones(tmp_path, compression):
    path = put(tmp_path / "t.pfw", lines(*(event("f", i, text="x" * 1000) for i in range(2500))))
    reader, out = TraceReader(path), tmp_path / "out"
    result = reader.write_arrow(out, chunk_size_mb=1, compression=compression, batch_size=300)
    parts = [read_file(file) for file in result["partitions"]["all"]["files"]]
    assert len(parts) == 3
    assert all(part.nbytes <= 1 << 20 for part in parts)
    assert unpacked(pa.concat_tables(parts).to_pylist()) == records_of(path)
    assert reader.write_arrow(out, chunk_size_mb=0)["total_rows"] == 2500
    assert os.listdir(out) == ["part-00000.arrow"]
    nothing = reader.write_arrow(out, [{"name": "none", "query": "dur < 0"}])["partitions"]
    assert nothing == {"none": {"files": [], "rows": 0, "bytes": 0}}
    assert os.listdir(out / "none") == []


@pytest.mark.parametrize("name", ["..", ".", "", None, "../x", "a/../../x", "a\0", "link", "{}/x"])
def test_a_view_cannot_leave_its_folder(trace, tmp_path, name):
    out = tmp_path / "deep" / "out"
    out.mkdir(parents=True)
    (out / "link").symlink_to(trace.parent)
    view = {"name": name and name.format(tmp_path), "query": "dur > 0"}
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(ValueError):
        TraceReader(trace).write_arrow(out, ["io", view])
    assert sorted(tmp_path.rglob("*")) == before


def test_bad_requests_write_nothing(trace, tmp_path):
    reader, out, text = TraceReader(trace), tmp_path / "out", text_of(trace)
    for bad in (
        {"compression": "gzip"},
        {"views": ["io", "io"]},
        {"views": [{"name": "a", "query": "dur >"}]},
        {"views": [{"name": "a", "qeury": "dur > 1"}]},
    ):
        with pytest.raises(ValueError):
            reader.write_arrow(out, **bad)
    with pytest.raises(KeyError):
        reader.write_view_chunks([{"checkpoint_idx": 0}], out)
    with pytest.raises(ValueError, match="one of the traces"):
        reader.write_view_chunk(trace, 0, 0, 100)
    with pytest.raises(pfwkit.TraceIOError):
        reader.write_arrow(trace / "out")
    assert not out.exists()
    assert text_of(trace) == text


def test_chunks_are_pruned_and_each_defines_its_hashes(trace, tmp_path, small_chunks):
    reader, records = TraceReader(trace, checkpoint_size=8000), records_of(trace)
    view = {"query": "dur >= 2000"}
    plan = reader.get_view_chunks(view)
    assert plan["file_may_match"]
    assert 0 < plan["skipped_checkpoints"] == plan["total_checkpoints"] - len(plan["chunks"])
    events = []
    for chunk in plan["chunks"]:
        result = reader.write_view_chunk(tmp_path / "c.arrow", **chunk, view=view)
        rows = unpacked(read_file(result["output_file"]).to_pylist())
        assert result["rows_written"] == len(rows)
        assert [row for row in rows if row["ph"] == "M"] == records[:2]
        events += [row for row in rows if row["ph"] != "M"]
    assert events == records[202:]

    bare = view | {"include_metadata": False}
    result = pfwkit.write_arrow(trace, tmp_path / "out", bare, checkpoint_size=8000)
    assert len(result["files"]) == len(plan["chunks"]) > 1
    assert unpacked(pfwkit.read_arrow(result["files"]).to_pylist()) == events
    assert not reader.get_view_chunks({"query": "dur > 1s"})["file_may_match"]


# ---- pfw view --format arrow ----


@pytest.mark.parametrize("flag", ["--no-index", "--threads=2"])
def test_view_writes_arrow(pfw, trace, tmp_path, flag):
    def view(*args):
        pfw("view", trace, flag, "-o", tmp_path / "v.arrow", *args, env={"PFW_BLOCK_BYTES": 4096})
        return read_file(tmp_path / "v.arrow")

    records = records_of(trace)
    assert unpacked(view().to_pylist()) == records
    assert unpacked(view("-q", "dur == 10").to_pylist()) == [*records[:2], records[3]]
    assert view("--sort", "dur", "-n", 2, "--fields", "dur,fname,bytes").to_pylist() == [
        {"dur": 2990, "fname": "/d/é.h5", "bytes": None},
        {"dur": 2980, "fname": None, "bytes": None},
    ]
    nothing = view("-q", "dur < 0")
    assert (nothing.num_rows, nothing.schema) == (0, view().schema)


def test_view_pipes_arrow(pfw, trace):
    output = pfw("view", "-", "--format", "arrow", input=trace.read_bytes()).stdout
    table = pa.ipc.open_file(output.encode("utf-8", "surrogateescape")).read_all()
    assert unpacked(checked(table).to_pylist()) == records_of(trace)


# ---- Compact batches ----


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("query", [None, "dur > 12000"])
def test_compact_batches_hold_the_same_values(tmp_path, indexed, query):
    paths = [put(tmp_path / f"{pid}.pfw.gz", job(3000, pid)) for pid in (1, 2)]
    edges = [
        event("edge", EPOCH, 20000 + i, fits=fits, long=long, text=text)
        for i in range(40)
        for fits, long, text in [(2**31 - 1 - i, 2**31 - i, 'a"b'), (-(2**31), -i, f"é{i}")]
    ]
    paths.append(put(tmp_path / "3.pfw.gz", lines(*edges)))
    reader = TraceReader(str(tmp_path), auto_build_index=indexed)
    reader.read_arrow()
    table = checked(reader.read_arrow(700, query=query, flatten_objects=True, compact=True))
    rows = flattened(records_of(*paths))
    assert table.to_pylist() == [row for row in rows if not query or (row["dur"] or 0) > 12000]
    types = {field.name: field.type for field in table.schema}
    assert types["args.fits"] == types["pid"] == pa.int32()
    assert types["args.long"] == types["ts"] == types["dur"] == pa.int64()
    assert types["name"] == types["args.text"] == pa.dictionary(pa.int32(), pa.utf8())
