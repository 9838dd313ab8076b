"""What `view` and `count` write."""

import gzip
import re
from decimal import Decimal

import pytest
from support.reader import parse_csv, split_lines
from support.records import Num, event, gz, lines, loads, metadata

HOST = metadata("HH", "n1", "a1", hhash="a1")
FILE_A, FILE_B, FILE_C = (metadata("FH", f"/d/{n}", f"f{n}") for n in "abc")
THREAD = metadata("thread_name", "1", "thread_name")
READ = event("read", 10, 5, hhash="a1", fhash="fa", ret=100)
WRITE = event("write", 20, 50, hhash="a1", fhash="fb", ret=7)
CLOSE = event("close", 30, 5, hhash="a1", fhash="fb")
RECORDS = [THREAD, HOST, FILE_A, FILE_B, FILE_C, READ, WRITE, CLOSE]


@pytest.fixture
def trace(write):
    return write(lines("[", *RECORDS, "]"))


def test_without_a_filter_records_stay_in_place(reader, trace):
    assert reader.view(trace) == RECORDS
    assert reader.view(trace, "--stream") == RECORDS
    assert reader.view(trace, "--no-metadata") == [READ, WRITE, CLOSE]


def test_a_filter_keeps_only_the_definitions_in_use(reader, trace):
    first, *definitions, write, close = reader.view(trace, query="ts > 10")
    assert (first, sorted(definitions), write, close) == (THREAD, [FILE_B, HOST], WRITE, CLOSE)
    assert reader.view(trace, query="ts > 99") == [THREAD]


def test_a_definition_is_repeated_only_when_its_meaning_changes(reader, write):
    old, new, use = metadata("FH", "/old", 7), metadata("FH", "/new", 7), event("e", fhash=7)
    path = write(lines(use, old, use, old, use, new, old, use, new, use, old, use))
    assert reader.view(path, query="dur > 0") == [old, use, use, use, use, new, use, old, use]


@pytest.mark.parametrize(
    ("key", "kind"), [("cwd", "FH"), ("newpath_hash", "FH"), ("cmd_hash", "SH"), ("hhash", "HH")]
)
def test_a_definition_is_fetched_from_another_file(reader, write, folder, key, kind):
    use, definition = event("e", **{key: "ab"}), metadata(kind, "x", "ab")
    write(lines(use), "child.pfw")
    write(lines(definition), "parent.pfw")
    assert reader.view(folder, query="dur > 0") == [definition, use]


def test_sorted_output_resolves_as_its_source_does(reader, write):
    uses = [event("e", dur=dur, fhash=7) for dur in (1, 3, 2, 4)]
    path = write(lines(metadata("FH", "/a", 7), *uses[:2], metadata("FH", "/b", 7), *uses[2:]))
    output = lines(*reader.view(path, "--sort", "dur"))
    expected = [(4, "/b"), (3, "/a"), (2, "/b"), (1, "/a")]
    assert reader.rows("dur,fname", "-", input=output) == expected
    assert reader.rows("dur,fname", path, "--sort", "dur") == expected


def test_limit_counts_events(reader, trace):
    output = reader.view(trace, "--limit", 2)
    assert [line for line in output if loads(line)["ph"] != "M"] == [READ, WRITE]
    assert output[-1] == WRITE
    assert reader.names(trace, "--limit", 99) == ["read", "write", "close"]


@pytest.mark.parametrize(
    ("sort", "expected"),
    [("dur", "ecafbd"), ("dur:desc", "ecafbd"), ("dur:asc", "afcebd"), ("name", "fedcba")],
)
def test_sort_puts_missing_values_last_and_ties_in_order(reader, write, folder, sort, expected):
    write(lines(event("a", dur=9), event("b", dur=None), event("c", dur="10")), "1.pfw")
    write(lines(event("d", dur=None), event("e", dur=100), event("f", dur=Num("9.0"))), "2.pfw")
    for limit in (1, 3, 5):
        assert reader.names(folder, "--sort", sort, "--limit", limit) == list(expected[:limit])
    assert reader.names(folder, "--sort", sort) == list(expected)


def test_fields_as_ndjson(reader, trace):
    rows = reader.view(trace, "--fields", "name,args.ret,fname,absent", query="ts >= 20")
    assert list(map(loads, rows)) == [
        {"name": "write", "args.ret": 7, "fname": "/d/b", "absent": None},
        {"name": "close", "args.ret": None, "fname": "/d/b", "absent": None},
    ]


COLUMNS = ["name", "cat", "pid", "tid", "ts", "dur", "bytes", "fname"]


def test_csv_has_default_columns_and_no_metadata(reader, trace):
    assert parse_csv(reader.run("view", trace, "--format", "csv").stdout) == [
        COLUMNS,
        ["read", "POSIX", "1", "1", "10", "5", "100", "/d/a"],
        ["write", "POSIX", "1", "1", "20", "50", "7", "/d/b"],
        ["close", "POSIX", "1", "1", "30", "5", "", "/d/b"],
    ]


def test_csv_quotes_text_and_never_starts_a_formula(reader, write):
    formulas = ["=1+1", "+a", "-a", "@a", "\ta", "\ra", '=A("b,c")']
    harmless = ["a,b", 'a"b', "a\nb", "a=b", "é"]
    path = write(lines(*(event(name, ret=-1) for name in formulas + harmless)))
    cells = ["'" + name for name in formulas] + harmless
    output = reader.run("view", path, "--format", "csv", "--fields", "name,ret").stdout
    assert parse_csv(output) == [["name", "ret"], *([cell, "-1"] for cell in cells)]
    output = reader.run("count", path, "--format", "csv", "--by", "name").stdout
    assert sorted(parse_csv(output)[1:]) == sorted([cell, "1"] for cell in cells)


def test_a_table_shows_names_not_hashes(reader, trace):
    header, *rows = [line.split() for line in reader.view(trace, "--format", "table")]
    assert header == COLUMNS
    assert [(row[0], row[-1]) for row in rows if "POSIX" in row or "dftracer" in row] == [
        ("read", "/d/a"),
        ("write", "/d/b"),
        ("close", "/d/b"),
    ]


@pytest.mark.parametrize("command", [["view", "--format", "table"], ["count", "--by", "name"]])
def test_a_table_is_safe_for_a_terminal(reader, write, command):
    output = reader.run(*command, write(lines(event("one\x1b[2J\n\x9btwo")))).stdout
    assert re.search("one.*two", output)
    assert not re.search("[\x1b\x9b]", output)


def test_chrome_output_has_numbers_letters_and_microseconds(reader, write):
    path = write(
        lines(
            metadata("CM", "time_metric", "NS", ph=4, pid=2),
            event("quoted", "10", "5", pid="1", tid="3", ret="7"),
            event("nanoseconds", 1700000000000000123, 1500, ph=1, pid=2),
            event("counter", 4, None, ph=2, pid="Spans"),
        )
    )
    records = loads(reader.run("view", path, "--format", "chrome").stdout)["traceEvents"]
    keys = ("name", "ph", "pid", "tid", "ts", "dur")
    assert [tuple(map(record.get, keys)) for record in records if record["ph"] != "M"] == [
        ("quoted", "X", 1, 3, 10, 5),
        ("nanoseconds", "X", 2, 1, Decimal("1700000000000000.123"), Decimal("1.5")),
        ("counter", "C", "Spans", 1, 4, None),
    ]


@pytest.mark.parametrize("form", ["ndjson", "chrome"])
def test_output_reads_back_with_the_same_values(reader, write, form):
    unit = metadata("CM", "time_metric", "MS")
    path = write(lines(unit, *RECORDS, event("end", 99, cat="dftracer", cfg={"time_metric": "MS"})))
    output = reader.run("view", path, "--format", form, query="ts > 0").stdout
    fields = "name,ts,dur,fname,hostname,bytes"
    assert reader.rows(fields, "-", input=output) == reader.rows(fields, path)


def test_no_match_is_still_valid_output(reader, trace):
    def run(*args):
        return reader.run(*args, trace, query="ts > 99").stdout

    assert loads(run("view", "--no-metadata", "--format", "chrome"))["traceEvents"] == []
    assert parse_csv(run("view", "--format", "csv")) == [COLUMNS]
    assert loads(run("count", "--by", "name", "--json")) == []


def test_an_output_file_is_replaced_and_gzipped_by_its_name(reader, trace, write):
    plain, packed = write("old", "out/a.json"), write("old", "out/a.json.gz")
    assert reader.view(trace, "-o", plain) == reader.view(trace, "-o", packed) == []
    assert plain.read_text() == gzip.decompress(packed.read_bytes()).decode() == lines(*RECORDS)
    assert sorted(plain.parent.iterdir()) == [plain, packed]


def test_a_search_skips_the_output_file(reader, trace, folder):
    output = folder / "out.pfw"
    for _ in range(2):
        reader.run("view", folder, "-o", output)
        written = [line for line in output.read_text().splitlines() if '"pfwkit_' not in line]
        assert written == list(RECORDS)


def test_an_input_is_never_overwritten(reader, trace, folder):
    before = trace.read_bytes()
    (folder / "link").symlink_to(trace)
    for output in (trace, folder / "link"):
        assert reader.run("view", trace, "-o", output, check=False).returncode in (1, 2)
        assert trace.read_bytes() == before


def test_the_summary_line(reader, trace):
    result = reader.run("view", trace, "--no-metadata", "--preset", "io", query="dur == 5")
    pattern = r"View: io \| Files: 1 \| Chunks: scanned=\d+ skipped=0 \| Events: "
    assert re.search(pattern + "matched=2 scanned=3", result.stderr)


def test_groups_come_largest_first(reader, trace):
    assert loads(reader.run("count", trace, "--by", "cat,fname", "--json").stdout) == [
        {"cat": "POSIX", "fname": "/d/b", "count": 2},
        {"cat": "POSIX", "fname": "/d/a", "count": 1},
    ]
    table = split_lines(reader.run("count", trace, "--by", "fname").stdout)
    assert [line.split() for line in table if "/d/" in line] == [["/d/b", "2"], ["/d/a", "1"]]


def test_spellings_of_a_number_are_one_group(reader, write):
    values = [7, Num("7.0"), "7", Num("0.7e1"), "07", "07", "07", None]
    path = write(lines(*(event("e", v=value) for value in values), event("e")))
    (seven, count), *others = reader.groups("v", path)
    assert (Decimal(seven), count, others) == (7, 4, [("07", 3), (None, 2)])


def test_distinct_strings_are_never_one_group(reader, write):
    strings = ["7", "7.0", "70e-1", "1.1", "1.10", "1000", "1e3", "0", "-0"]
    numbers = [Num("7.00"), Num("1.10"), Num("1e3"), Num("-0")]
    path = write(lines(*(event("e", v=value) for value in strings + numbers)))
    groups = reader.groups("v", path)
    assert {Decimal(value) for value, count in groups if count == 2} == {7, Decimal("1.1"), 1000, 0}
    assert sorted(groups[4:]) == [(text, 1) for text in ("-0", "1.10", "1e3", "7.0", "70e-1")]


@pytest.mark.parametrize("field", ["id", "pid", "tid", "ts", "dur"])
def test_ids_and_times_are_grouped_as_numbers(reader, write, field):
    values = ["1000", '"1000"', '"1000.0"', '"1e3"']
    path = write(lines(*(f'{{"ph":"X","{field}":{value}}}' for value in values)))
    assert reader.groups(field, path) == [(1000, 4)]


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_order_holds_across_many_files_and_blocks(default_reader, write, folder, threads):
    expected = []
    for i in range(40):
        records = [event(f"f{i}", line) for line in range(3000 if i % 13 == 0 else i + 1)]
        write(gz(lines(*records)) if i % 2 else lines(*records), f"{i:02}.pfw")
        expected += records
    reader = default_reader.tuned(threads=threads, block_bytes=8192)
    assert reader.view(folder) == expected
    assert reader.view(folder, "--limit", 3500) == expected[:3500]
    assert sorted(reader.view(folder, "--unordered")) == sorted(expected)
    # Any 3500 events will do, so two runs need not agree.
    some = reader.tuned(index_dir=None).view(folder, "--unordered", "--limit", 3500)
    assert len(some) == len(set(some) & set(expected)) == 3500
