"""TraceReader's ranges, raw chunks, records and errors, against gzip and json."""

import errno
import json
import logging
import pickle
import random
import warnings
from collections.abc import Mapping
from itertools import accumulate, pairwise

import pytest
from support.package import job, put, records_of, text_of
from support.records import event, gz, lines

import pfwkit
from pfwkit import JsonDictValue, TraceReader, TraceWarning

pytestmark = pytest.mark.filterwarnings("error::pfwkit.TraceWarning")

# Blank, indented, CRLF and comma-ended lines, one longer than a chunk, and no final newline.
TEXT = (
    job(60).removesuffix("]\n")
    + lines("", "  " + event("indented"), event("crlf") + "\r", event("comma") + ",", "")
    + lines(event("long", text="x" * 10_000), *(event("f", i) for i in range(80)))
    + event("last")
).encode()
LINES = TEXT.splitlines(keepends=True)
STARTS = [0, *accumulate(map(len, LINES))]
READS = ["iter_lines", "iter_raw", "iter_json", "iter_lines_json", "iter_arrow"]
READS += [name.replace("iter", "read") for name in READS] + ["iter_arrow_stream"]


@pytest.fixture(params=["t.pfw", "t.pfw.gz"])
def reader(request, tmp_path, small_chunks, open_trace):
    return open_trace(put(tmp_path / request.param, TEXT))


def check_range(reader, expected, **bounds):
    records = [json.loads(line.strip().rstrip(b",")) for line in expected if b"{" in line]
    assert reader.read_lines(**bounds) == [line.removesuffix(b"\n") for line in expected]
    assert b"".join(reader.read_raw(**bounds)) == b"".join(expected)
    assert reader.read_json(**bounds) == records
    names = [row["name"] for row in reader.read_lines_json(**bounds)]
    assert names == [record["name"] for record in records]
    matches = reader.read_lines(query="dur == 1", **bounds)
    assert [json.loads(bytes(line)) for line in matches] == [
        record for record in records if record.get("dur") == 1
    ]


def test_a_line_belongs_to_the_bytes_that_hold_its_start(reader):
    cuts = {0, 1, 2, 4095, 4096, 4097, len(TEXT) - 1, len(TEXT), len(TEXT) + 9}
    cuts |= {STARTS[line] + step for line in (20, 63, 68) for step in (-1, 0, 1)}
    cuts |= set(random.Random(1).sample(range(len(TEXT)), 8))
    for start, end in pairwise(sorted(cuts)):
        owned = [line for line, at in zip(LINES, STARTS, strict=False) if start <= at < end]
        check_range(reader, owned, start_byte=start, end_byte=end)
        exact = reader.read_raw(start_byte=start, end_byte=end, line_aligned=False)
        assert b"".join(exact) == TEXT[start:end]


def test_open_and_empty_ranges_of_bytes(reader):
    check_range(reader, LINES[50:], start_byte=STARTS[50])
    check_range(reader, LINES, end_byte=2**70)
    check_range(reader, [], start_byte=2**70)
    check_range(reader, [], start_byte=500, end_byte=100)
    check_range(reader, [], start_byte=STARTS[5], end_byte=STARTS[5])


def test_ranges_of_lines(reader):
    last = len(LINES)
    for first, end in [(1, 1), (0, 3), (2, 2), (60, 72), (last, 0), (90, 2**70), (last + 1, 0)]:
        check_range(reader, LINES[max(first, 1) - 1 : end or None], start_line=first, end_line=end)
    check_range(reader, [], start_line=9, end_line=3)
    check_range(reader, LINES[2:5], start_line=3, end_line=5, start_byte=9000, end_byte=9001)
    assert reader.num_lines == last


@pytest.mark.parametrize("size", [1, 300, 1 << 22])
def test_raw_chunks(reader, size):
    def read(**options):
        chunks = [bytes(chunk) for chunk in reader.iter_raw(buffer_size=size, **options)]
        assert b"".join(chunks) == TEXT
        assert all(chunks)
        return chunks

    assert read(multi_line=False) == LINES
    runs = read()
    assert set(accumulate(map(len, runs))) <= set(STARTS)
    assert all(len(run) <= size or run in LINES for run in runs)
    assert size == 1 or len(runs) < len(LINES)
    assert max(map(len, read(line_aligned=False))) <= size
    for chunk in read(line_aligned=False, multi_line=False):
        assert len(chunk) <= size
        assert b"\n" not in chunk[:-1]


def test_a_query_gives_whole_records_on_one_line(tmp_path, open_trace):
    records = [{"name": name, "ph": "X", "args": {"a": [1, 2]}} for name in "aba"]
    text = json.dumps({"traceEvents": records}, indent=2)
    reader = open_trace(put(tmp_path / "t.json", text))
    assert reader.read_lines() == text.encode().splitlines()
    raw = b"".join(reader.read_raw(query='name == "a"'))
    assert [json.loads(line) for line in raw.splitlines()] == records[::2]
    cut = text.index('"b"')
    assert (reader.read_json(end_byte=cut), reader.read_json(start_byte=cut)) == (
        records[:2],
        records[2:],
    )


@pytest.mark.parametrize("name", ["dft-dlio-8", "dft-0x-small", "datacrumbs-pfw/trace.pfw.gz"])
def test_real_traces(corpus, open_trace, name):
    path = corpus / name
    files = sorted(path.glob("*.pfw*")) if path.is_dir() else [path]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*twice", TraceWarning)
        reader = open_trace(path)
        assert b"".join(reader.read_raw()) == b"".join(map(text_of, files))
        assert reader.read_json() == records_of(*files)


# ---- JsonDictValue ----

RECORD = (
    r'{"args": {"in": {"a": [1, {"b": null}]}, "e": {}}, "name":"a\"\u00e9\ud83d\ude00é", "ph":"X",'
    r'"k\n":-0,"big":340282366920938463463374607431768211455,"neg":-999999999999999999,"f":1.5e3,'
    r'"t":true,"no":false,"nil":null,"list":[],"twice":1,"twice":"}"}'
)


def test_a_record_is_the_mapping_that_json_gives(tmp_path, open_trace):
    (record,) = open_trace(put(tmp_path / "t.pfw", lines(RECORD))).read_json()
    expected = json.loads(RECORD)
    assert isinstance(record, Mapping)
    assert record.keys() == list(record) == [*list(expected)[1:], "args"]
    assert len(record) == len(expected)
    for key, value in expected.items():
        assert key in record
        assert record[key] == record.get(key, 7) == value
        assert type(record[key]) is (JsonDictValue if key == "args" else type(value))
    assert record.values() == [expected[key] for key in record]
    assert dict(record.items()) == record.to_dict() == json.loads(str(record)) == expected
    assert record["args"]["in"]["a"] == [1, {"b": None}]
    assert record["args"]
    assert not record["args"]["e"]
    assert pickle.loads(pickle.dumps(record["args"])) == expected["args"]


def test_what_a_record_lacks():
    record = JsonDictValue('{"a":1}')
    assert (record["args"], record.get("b"), record.get("b", 2)) == (None, None, 2)
    for key in ("b", 1, "\udc80", ("a",)):
        assert key not in record
        with pytest.raises(KeyError):
            record[key]
    assert record != {"a": 2}
    with pytest.raises(TypeError):
        record["a"] = 2
    for text in ("", "[]", "{", '{"a":1} x'):
        with pytest.raises(ValueError):
            JsonDictValue(text)


# ---- Errors and warnings ----


@pytest.mark.parametrize("method", READS)
def test_mistakes_fail_at_the_call(trace, method):
    with pytest.raises(FileNotFoundError, match="gone") as missing:
        getattr(TraceReader(trace.with_name("gone.pfw")), method)()
    assert isinstance(missing.value, RuntimeError)
    assert pickle.loads(pickle.dumps(missing.value)).errno == errno.ENOENT
    read = getattr(TraceReader(trace), method)
    with pytest.raises(pfwkit.QueryError, match="column 6"):
        read(query="dur >")
    for bad in ({"start_line": -1}, {"end_byte": -1}, {"buffer_size": 0}, {"query": "a\0"}):
        with pytest.raises(ValueError) as refused:
            read(**bad)
        assert isinstance(refused.value, RuntimeError)
    for bad in ({"start_line": 1.0}, {"query": b"dur > 1"}):
        with pytest.raises(TypeError):
            read(**bad)


@pytest.mark.parametrize("arguments", [(1,), (b"a",), ("a", None), ("a", "", 1, False, 2)])
def test_arguments_of_the_wrong_type(arguments):
    with pytest.raises(TypeError):
        TraceReader(*arguments)


@pytest.mark.parametrize("method", ["read_json", "read_lines_json"])
def test_a_bad_line_warns_the_caller_once(tmp_path, open_trace, method):
    path = put(tmp_path / "t.pfw", lines(event("a"), "{oops", event("b")))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        reader = open_trace(path)
    with pytest.warns(TraceWarning, match=r"t\.pfw.*\b2\b") as caught:
        assert [record["name"] for record in getattr(reader, method)()] == ["a", "b"]
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(TraceWarning):
        getattr(reader, method)()


def test_a_cut_file_gives_what_is_whole(tmp_path):
    path = tmp_path / "t.pfw.gz"
    path.write_bytes(gz(lines(event("a"))) + gz(lines(event("b")))[:14])
    with pytest.warns(TraceWarning, match=r"t\.pfw\.gz"):
        assert [record["name"] for record in TraceReader(path).iter_json()] == ["a"]


def test_a_file_that_is_no_trace_costs_only_itself(trace):
    bad = put(trace.with_name("a.pfw"), b"PK\x03\x04" + bytes(100))
    with pytest.raises(pfwkit.TraceFormatError, match=r"a\.pfw"):
        TraceReader(bad).read_json()
    seen = []
    with pytest.warns(TraceWarning), pytest.raises(pfwkit.TracePartialError, match=r"a\.pfw"):
        seen.extend(TraceReader(trace.parent).iter_json())
    assert seen == records_of(trace)


def test_an_empty_directory_is_empty_and_warns_the_caller(tmp_path):
    reader = TraceReader(tmp_path)
    assert (reader.has_index, reader.get_num_lines(), reader.get_max_bytes()) == (False, 0, 0)
    for method in READS[:-1]:
        with pytest.warns(TraceWarning, match=r"no \.pfw") as caught:
            result = getattr(reader, method)()
        assert result.empty if method == "read_arrow" else not list(result)
        assert [warning.filename for warning in caught] == [__file__], method


@pytest.mark.parametrize(("query", "reason"), [('cat == "posix"', "POSIX"), ("durr > 1", "durr")])
def test_a_likely_mistake_that_matches_nothing_warns(trace, query, reason):
    with pytest.warns(TraceWarning, match=f"nothing matched: .*{reason}"):
        assert TraceReader(trace).read_lines(query=query) == []


def test_other_notes_are_logged(trace, caplog):
    with caplog.at_level(logging.INFO, "pfwkit"):
        assert not TraceReader(trace).read_lines(end_line=9, query="tss > 1")
    assert "nothing matched in this part" in caplog.text


@pytest.mark.parametrize("query", ['cat == "POSIX" or durr > 1', "not durr > 1"])
def test_a_misspelt_field_warns_though_events_match(trace, query):
    with pytest.warns(pfwkit.TraceWarning, match='no event has the field "durr"'):
        assert TraceReader(trace).read_lines(query=query)


def test_a_record_matches_a_mapping_pattern(trace):
    match next(TraceReader(trace).iter_json()):
        case {"name": name, "args": {"value": value}}:
            assert (name, value) == ("HH", "h1")
        case _:
            pytest.fail("it is no mapping to `match`")
