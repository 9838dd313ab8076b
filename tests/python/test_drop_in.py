"""What programs written for dftracer-utils and trazer rely on."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from trazer.export import to_tef_event_dict, to_tef_json
from trazer.trace import TraceEvent, TraceEventInstant

import pfwkit
from pfwkit import TraceReader
from pfwkit.utilities import AggregatorUtility

pa = pytest.importorskip("pyarrow")


def record(name, cat="POSIX", ph="X", **args):
    return {"name": name, "cat": cat, "pid": 1, "tid": 1, "ts": 5, "dur": 2, "ph": ph, "args": args}


def put(path, *records):
    path.write_text("".join(json.dumps(r) + "\n" for r in records))
    return path


def aggregate(path, *columns, **options):
    rows = pa.table(AggregatorUtility().process(path, **options)).to_pylist()
    return {row["name"]: tuple(row[column] for column in columns) for row in rows}


# ---- The aggregator; dftracer-utils 0.0.10 gives the same for `bytes` and for unknown calls ----


def test_the_metric_bytes_is_the_arg(tmp_path):
    reads = record("read", ret=100), record("read", ret=50, bytes=3)
    path = put(tmp_path / "a.pfw", *reads, record("write", ret=7))
    found = aggregate(
        path, "size_total", "bytes_total", "bytes_min", custom_metric_fields=["bytes"]
    )
    assert found == {"read": (150, 3, 3), "write": (7, None, None)}


def test_a_counter_that_is_no_known_call_has_the_size_of_its_ret(tmp_path):
    args = {"count": 4, "dur_sum": 40, "ret_sum": 400, "ret_min": 50, "ret_max": 150}
    sized = {"cpu": "PROFILE", "mem_bw": "sys", "read": "POSIX"}
    unsized = {"open": "POSIX", "fork": "POSIX", "feof": "STDIO", "H5Fopen": "HDF5"}
    counters = [record(name, cat, "C", **args) for name, cat in (sized | unsized).items()]
    path = put(tmp_path / "a.pfw", *counters, record("event", "APP", ret=9))
    assert aggregate(path, "size_total", "size_min", "size_max") == {
        **dict.fromkeys(sized, (400, 50, 150)),
        **dict.fromkeys([*unsized, "event"], (0, None, None)),
    }
    read = aggregate(path, "bytes_read", by=["name"])
    assert {name: size for name, (size,) in read.items() if size} == {"read": 400}


# ---- Arrow ----


@pytest.fixture
def trace(tmp_path):
    definition = {"name": "FH", "ph": "M", "args": {"name": "/d/x", "value": "f"}}
    return put(tmp_path / "a.pfw", definition, record("read", fhash="f", ret=3), record("x", "C"))


@pytest.mark.parametrize(
    "export", [lambda s: s.__arrow_c_stream__(), pa.RecordBatchReader.from_stream, pa.table]
)
def test_a_stream_is_exported_once(trace, export):
    stream = TraceReader(trace).iter_arrow_stream()
    first = export(stream)
    with pytest.raises(RuntimeError, match="already exported"):
        export(stream)
    del first


def test_polars_and_every_way_into_duckdb_read_a_stream(trace):
    duckdb, polars = pytest.importorskip("duckdb"), pytest.importorskip("polars")
    stream = TraceReader(trace).iter_arrow_stream
    assert polars.DataFrame(stream()).height == 3
    with duckdb.connect() as db:
        assert len(db.from_arrow(stream()).filter("ph = 'X'").fetchall()) == 2
        db.register("events", stream())
        assert db.execute("select count(*) from events").fetchall() == [(3,)]
        with pytest.raises(Exception, match="already exported"):
            db.execute("select count(*) from events")


def test_the_arrow_writers_flatten(trace, tmp_path):
    reader, flat = TraceReader(trace), {"flatten_objects": True}
    chunks = reader.get_view_chunks("io")["chunks"]
    reader.write_arrow(tmp_path / "0", ["io"], **flat)
    pfwkit.write_arrow(trace, tmp_path / "1", "io", **flat)
    reader.write_view_chunks(chunks, tmp_path / "2", "io", **flat)
    reader.write_view_chunk(tmp_path / "3/a.arrow", **chunks[0], view="io", **flat)
    for folder in "0123":
        table = pfwkit.read_arrow((tmp_path / folder).rglob("*.arrow"))
        assert {name: table[name].to_pylist() for name in table.column_names if "args" in name} == {
            "args.name": ["/d/x", None],
            "args.value": ["f", None],
            "args.fhash": [None, "f"],
            "args.ret": [None, 3],
        }


def test_no_rows_are_an_empty_table(tmp_path):
    assert pfwkit.read_arrow([]).shape == (0, 0)
    schema = pa.schema({"a": pa.int64()})
    pa.ipc.new_file(str(tmp_path / "a.arrow"), schema).close()
    assert pfwkit.read_arrow(tmp_path / "a.arrow") == schema.empty_table()


# ---- Raw chunks ----


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    """Longer than two blocks."""
    records = (record("read", pad="x" * (i % 900)) for i in range(14000))
    return put(tmp_path_factory.mktemp("raw") / "a.pfw", *records)


@pytest.mark.parametrize("size", [500, 65536, 4 << 20, 64 << 20])
def test_raw_chunks_are_full(long_trace, size):
    text, reader = long_trace.read_bytes(), TraceReader(long_trace)
    exact = [text[at : at + size] for at in range(0, len(text), size)]
    assert list(map(bytes, reader.iter_raw(line_aligned=False, buffer_size=size))) == exact
    runs = [bytearray()]
    for line in text.splitlines(keepends=True):
        if runs[-1] and len(runs[-1]) + len(line) > size:
            runs.append(bytearray())
        runs[-1] += line
    assert list(map(bytes, reader.iter_raw(buffer_size=size))) == runs


def test_threads_share_raw_chunks(long_trace):
    chunks = TraceReader(long_trace).iter_raw(buffer_size=4096)
    with ThreadPoolExecutor(3) as pool:
        sizes = pool.map(lambda _: sum(map(len, chunks)), range(3))
    assert sum(sizes) == long_trace.stat().st_size


def test_raw_lines_of_two_files_stay_apart_and_come_before_an_error(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.pfw").write_text(json.dumps(record(name)))
    (tmp_path / "c.pfw.gz").write_bytes(b"no trace")
    lines = []
    with pytest.warns(pfwkit.TraceWarning), pytest.raises(pfwkit.TracePartialError):
        lines.extend(x for c in TraceReader(tmp_path).iter_raw() for x in bytes(c).splitlines())
    assert list(map(json.loads, lines)) == [record("a"), record("b")]


# ---- Lists of paths ----


def test_a_reader_takes_a_list(tmp_path):
    (tmp_path / "more").mkdir()
    paths = [put(tmp_path / "a.pfw", record("a")), tmp_path / "more"]
    put(tmp_path / "more/b.pfw", record("b"), record("c"))
    put(tmp_path / "other.pfw", record("other"))
    reader = TraceReader(iter(paths))
    assert reader.path == list(map(str, paths))
    assert [row["name"] for row in reader.iter_json()] == ["a", "b", "c"]
    assert reader.num_lines == 3
    results = reader.write_view_chunks(reader.get_view_chunks()["chunks"], tmp_path / "out")
    table = pfwkit.read_arrow(result["output_file"] for result in results["results"])
    assert table["name"].to_pylist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="empty"):
        TraceReader([])
    with pytest.raises(TypeError):
        TraceReader([1])
    with pytest.raises(pfwkit.TraceError, match="gone"):
        TraceReader([*paths, tmp_path / "gone.pfw"]).read_lines()


# ---- trazer; its version 0.2.1 gives these records for milliseconds ----


def test_a_base_event_has_a_record_with_no_phase():
    event = TraceEvent("a", 1, 2, 3, k=4)
    expected = {"name": "a", "ts": 1000.0, "pid": 2, "tid": 3, "args": {"k": 4}}
    assert event.tef == to_tef_event_dict(event) == expected
    assert to_tef_json(event)["traceEvents"] == [expected]
    assert TraceEvent("a").tef == {"name": "a", "args": {}}


def test_a_record_has_microseconds_whatever_the_unit():
    expected = {"name": "a", "ts": 1000.0, "args": {}, "ph": "i", "s": "g"}
    for unit in "ms", "us", "ns":
        assert to_tef_event_dict(TraceEventInstant("a", 1), time_unit=unit) == expected
    with pytest.raises(ValueError, match="time unit"):
        to_tef_event_dict(TraceEventInstant("a", 1), "s")
