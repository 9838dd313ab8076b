"""Inputs that other trace readers are known to have misread."""

import re
from decimal import Decimal

import pytest
from support.reader import problem_kinds, problems, tally, warnings
from support.records import Num, event, gz, lines, loads, metadata

A, B = event("a", 1), event("b", 2)


@pytest.mark.parametrize("ending", ["", "\n", "\n]"])
def test_the_last_event_is_read(reader, write, ending):
    path = write(gz(f"[\n{A}\n{B}{ending}"), "t.pfw.gz")
    assert reader.view(path) == [A, B]
    assert reader.count(path, "--strict") == 2


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("between", [b"", gz("")], ids=["adjacent", "empty-member"])
def test_a_line_at_a_member_boundary_is_read_once(reader, write, folder, threads, between):
    text = lines(A, B)
    for cut in range(len(text) + 1):
        write(gz(text[:cut]) + between + gz(text[cut:]), f"{cut}.pfw.gz")
    assert reader.tuned(threads=threads).view(folder, "--strict") == [A, B] * (len(text) + 1)


def test_a_replaced_file_gives_its_new_events(reader, write):
    assert reader.names(write(lines(event("a")))) == ["a"]
    assert reader.names(write(lines(event("b")))) == ["b"]


def test_numbers_do_not_compare_as_text(reader, write):
    path = write(lines(event("a", 1, 9), event("b", 2, 10)))
    assert reader.names(path, query="dur > 9") == ["b"]
    assert reader.names(path, query="pid == 1.0") == ["a", "b"]


def test_a_record_split_by_a_newline_is_recovered(reader, write):
    path = write(lines(A, '{"name":"open","args":{"fname":"/x\n"}}', B))
    assert reader.rows("name,fname", path) == [("a", None), ("open", "/x\n"), ("b", None)]
    (warning,) = warnings(reader.run("count", path))
    assert str(path) in warning
    assert re.search(r"\b1 record repaired.*line 2\b", warning)


def test_every_kind_of_read_counts_its_bytes(reader, write):
    path = write(
        lines(
            event("read", ret=10),
            event("pread", ret="20"),
            event("pread64", ret=30),
            event("read", ret=-1),
            event("readlink"),
            event("fread", cat="STDIO", size=8, count=9, ret=5),
        )
    )
    assert reader.total_bytes(path, query='cat == "POSIX" and io_kind == "read"') == 60
    assert reader.total_bytes(path, query='cat == "STDIO" and io_kind == "read"') == 40
    assert reader.count(path, query='io_kind == "read" and ret < 0') == 1
    assert reader.count(path, query='io_kind == "read"') == 5


def test_colliding_hashes_take_the_latest_name_with_a_warning(reader, write):
    path = write(
        lines(
            metadata("FH", "/a", 7),
            event("read", fhash=7, ret=1),
            metadata("FH", "/b", 7),
            event("read", fhash=7, ret=2),
        )
    )
    assert reader.rows("fname,bytes", path) == [("/a", 1), ("/b", 2)]
    (warning,) = warnings(reader.run("count", path, "--by", "fname"))
    assert "hash" in warning
    assert reader.validate(path)["colliding_hashes"] == 1


def test_hashes_that_are_equal_as_doubles_stay_distinct(reader, write):
    low, high = 2**64 - 2, 2**64 - 1
    definitions = [metadata("FH", "/a", low), metadata("FH", "/b", high)]
    path = write(lines(*definitions, event("a", fhash=low), event("b", fhash=high)))
    assert reader.column("fname", path) == ["/a", "/b"]
    assert reader.names(path, query=f"fhash == {high}") == ["b"]
    assert reader.validate(path)["colliding_hashes"] == 0


def test_hidden_traces_are_found_and_empty_ones_named(reader, write, folder):
    write(lines("[", event("a", fname="/d/x[0]")), ".trace-0-of-1.pfw")
    write("", "b.pfw.gz")
    result = reader.run("count", folder)
    assert result.stdout == "1\n"
    (warning,) = warnings(result)
    assert "b.pfw.gz" in warning
    assert "empty" in warning
    assert reader.rows("fname,rank", folder) == [("/d/x[0]", 0)]


def test_a_folder_without_events_says_so(reader, write, folder):
    write("[\n]")
    result = reader.run("count", folder)
    assert result.stdout == "0\n"
    assert "no event" in result.stderr.lower()


@pytest.mark.parametrize(
    "template", ["[@,\n", '{"traceEvents":[@,]}', '{"traceEvents":[@,{}]}', "[@", "[{},@,{ }]"]
)
def test_unfinished_arrays_and_empty_objects(reader, write, template):
    path = write(template.replace("@", A), "t.json")
    assert reader.view(path) == [A]
    assert reader.count(path) == 1
    assert tally(reader.validate(path)) == (1, 0, 0)


def test_wide_and_textual_ids(reader, write):
    ids = [(1, 1), (1, 4294967297), (1, 140000000000001), ("Spans", 1)]
    path = write(lines(*(event("a", pid=pid, tid=tid) for pid, tid in ids)))
    assert reader.rows("pid,tid", path) == ids
    assert reader.groups("pid", path) == [(1, 3), ("Spans", 1)]
    assert set(reader.groups("pid,tid", path)) == {(*pair, 1) for pair in ids}


def test_epoch_times_keep_their_nanoseconds(reader, write):
    first = event("a", Num("1700000000000000.000"), Num("0.110"))
    second = event("b", Num("1700000000000000.120"), Num("0.050"))
    path = write(lines(first, second))
    (_, a_end), (b_start, _) = reader.rows("ts,te", path)
    assert b_start - a_end == Decimal("0.010")
    assert reader.names(path, query="te < 1700000000000000.120") == ["a"]
    assert reader.names(path, query="ts > 1700000000000000.119") == ["b"]


def test_short_spans_are_not_rounded(reader, write):
    path = write(lines(event("k", Num("5.6"), Num("0.3"))))
    assert reader.rows("dur,te", path) == [(Decimal("0.3"), Decimal("5.9"))]
    assert reader.count(path, query="dur == 300ns and te == 5.9") == 1


def test_absurd_durations_are_reported_and_do_not_wrap(reader, write):
    huge = 18446744073709551000
    path = write(lines(event("a", 1, 5), event("b", 2, huge), event("c", 3, -4)))
    assert reader.column("dur", path) == [5, huge, -4]
    assert reader.names(path, query="dur < 0") == ["c"]
    assert reader.names(path, query="te < 100") == ["a", "c"]
    assert reader.names(path, "--sort", "dur") == ["b", "a", "c"]
    assert reader.validate(path)["implausible_times"] == 2


def test_a_trace_needs_no_rank(reader, write):
    path = write(f'{{"schemaVersion":1,"traceEvents":[{A}]}}', "t.json")
    assert reader.groups("rank", path) == [(None, 1)]


@pytest.mark.parametrize("template", ["@", '{"traceEvents":[@]}'], ids=["lines", "chrome"])
def test_unescaped_names_are_recovered(reader, write, template):
    raw = ["p\\cuda\\x.py", "f\x01", "g\udcff", 'h("q")']
    records = [A, *(event("@").replace("@", name) for name in raw), event("z", 9)]
    path = write(template.replace("@", ("\n" if template == "@" else ",\n").join(records)))
    names = ["a", "p\\cuda\\x.py", "f\x01", "g\ufffd", 'h("q")', "z"]
    assert reader.names(path) == names
    document = loads(reader.run("view", path, "--format", "chrome").stdout)
    assert [record["name"] for record in document["traceEvents"]] == names
    assert problems(reader.validate(path)) == [("repaired", line) for line in (2, 3, 4, 5)]


@pytest.mark.parametrize("padding", [1, 512, 100_000])
def test_zeros_after_gzip_are_no_damage(reader, write, padding):
    result = reader.run("count", write(gz(lines(A)) + bytes(padding), "t.pfw.gz"), "--strict")
    assert (result.stdout, warnings(result)) == ("1\n", [])


def test_a_cut_member_gives_its_complete_lines(reader, write):
    records = [event(f"e{i}", i * 7919 % 1000) for i in range(400)]
    second = gz(lines(*records[1:]))
    path = write(gz(lines(records[0])) + second[: len(second) // 2], "t.pfw.gz")
    found = reader.view(path)
    assert 100 < len(found) < 300
    assert found == records[: len(found)]
    assert any(re.search("truncated|cut", line) for line in warnings(reader.run("count", path)))
    report = reader.validate(path)
    assert report["truncated"]
    assert report["damaged"]
    assert "truncated" in problem_kinds(report)
