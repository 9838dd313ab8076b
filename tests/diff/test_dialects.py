"""Each era of DFTracer, Chrome's formats, and the fields that are derived from their context."""

from decimal import Decimal

import pytest
from support.reader import tally, warnings
from support.records import EPOCH, Num, dumps, event, lines, metadata

A, B, C = event("a", 1), event("b", 2), event("c", 3)


def inline_era(spell, ret):
    times = {"ts": spell(EPOCH), "dur": spell(9), "pid": spell(7), "tid": spell(14)}
    return lines("[", " " + event("read", **times, hostname="n1", fname="/d/a", fd=3, ret=ret))


def hashed_era(host, file, ph="X", meta="M", frame="[\n@]"):
    text = lines(
        metadata("HH", "n1", host, ph=meta, pid=7, hhash=host),
        metadata("FH", "/d/a", file, ph=meta, pid=7, hhash=host),
        event("read", EPOCH, 9, ph=ph, pid=7, tid=14, hhash=host, fhash=file, count=64, ret=10),
    )
    return frame.replace("@", text)


ERAS = {
    "0.0.1": inline_era(int, 10),
    "quoted": inline_era(str, "10"),
    "1.0.5": inline_era(int, "10"),
    "16-bit": hashed_era(5692, 65535),
    "64-bit": hashed_era(2**63 + 1, 2**64 - 1),
    "128-bit": hashed_era(2**127 + 1, 2**128 - 1),
    "hex": hashed_era("00aa00aa00aa00aa", "11bb11bb11bb11bb"),
    "hex-like-numbers": hashed_era("0000000000000012", "12345678901234e5"),
    "numeric-ph": hashed_era("00aa00aa00aa00aa", "11bb11bb11bb11bb", ph=1, meta=4, frame="@"),
}


@pytest.mark.parametrize("era", ERAS)
def test_every_era_answers_the_same_query(reader, write, era):
    path = write(ERAS[era])
    query = (
        f'ph == "X" and ph == 1 and pid == 7 and tid == 14 and ts == {EPOCH} and dur > 8 '
        f'and te == {EPOCH + 9} and fname == "/d/a" and hostname == "n1"'
    )
    found = reader.rows("fname,hostname,io_kind,bytes", path, "--strict", query=query)
    assert found == [("/d/a", "n1", "read", 10)]
    assert reader.count(path) == 1


@pytest.mark.parametrize("joint", ["][\n", "]  ", "[\n", "]\n[\n", "]", "][\n][\n"])
def test_appended_runs(reader, write, joint):
    path = write(f"[\n{A}\n{joint}{B}\n{C}\n]")
    assert reader.view(path, "--strict") == [A, B, C]


def test_repeated_lines_and_ids_are_separate_events(reader, write):
    assert reader.count(write(lines(*['{"id":1,' + A[1:]] * 21))) == 21


def test_numeric_phases(reader, write):
    path = write(lines(*(event("e", ph=ph) for ph in (1, 2, 3, 4, "X", "C", "M", "m", None))))
    assert reader.column("ph", path) == ["X", "C", "A", "X", "C", "m", None]
    assert reader.count(path, query="ph == 2") == 2
    assert reader.count(path, query='ph in ["A", 1]') == 3
    assert reader.count(path, query='ph == "M" or ph == 4') == 0


def unit(name, **keywords):
    return metadata("CM", "time_metric", name, **keywords)


def end(name, ts):
    return event("end", ts, 0, cat="dftracer", cfg={"time_metric": name})


@pytest.mark.parametrize("where", ["before", "after", "end"])
@pytest.mark.parametrize(
    ("name", "scale"), [("NS", Decimal("0.001")), ("US", 1), ("MS", 1000), ("SEC", 10**6)]
)
def test_times_are_microseconds_in_any_unit(reader, write, name, scale, where):
    ts = int(EPOCH / scale) + 1
    span = event("a", ts, 7, dur_sum=30, dur_min=2, dur_max=11, other=5)
    records = {"before": [unit(name), span], "after": [span, unit(name)]}
    text = lines(*records.get(where, [span, end(name, ts)]))
    expected = [(*(time * scale for time in (ts, 7, ts + 7, 30, 2, 11)), 5)]
    fields, query = "ts,dur,te,dur_sum,args.dur_min,dur_max,other", f"dur == {7 * scale}"
    assert reader.rows(fields, write(text), query=query) == expected
    assert reader.rows(fields, "-", query=query, input=text) == expected
    assert reader.view(write(text), "--no-metadata", query=query) == [span]


def test_a_unit_holds_for_one_process_until_its_next(reader, write):
    spans = [event("a", dur=5), event("b", dur=5, pid=2)]
    path = write(lines(unit("MS"), *spans, unit("NS"), *spans))
    assert reader.column("dur", path) == [5000, 5, Decimal("0.005"), 5]


def test_a_late_unit_does_not_overrule_a_microsecond_date(reader, write):
    path = write(lines(event("a", EPOCH, 5), end("NS", EPOCH)))
    assert reader.column("dur", path) == [5, 0]
    assert len(warnings(reader.run("count", path, query="dur > 1"))) == 1


def test_a_late_unit_does_not_reach_back_in_chrome_json(reader, write):
    path = write(f'{{"traceEvents":[{A},{unit("MS")},{B}]}}')
    assert reader.column("dur", path) == [1, 1000]


def test_counters_are_events(reader, write):
    path = write(lines(event("cpu", 5, None, cat="sys", ph="C", pid=0, user=Num("1.46601e+08"))))
    found = reader.rows("te,dur,io_kind", path, query="user == 146601000")
    assert found == [(5, None, None)]


@pytest.mark.parametrize(
    ("name", "ph", "args", "moved"),
    [
        ("read", "C", {"count": 3, "dur_sum": 9, "ret_sum": 300, "ret_max": 100}, 300),
        ("read", "C", {"dft_cnt": 3, "count_sum": 999, "ret_sum": 300}, 300),
        ("write", 3, {"dft_cnt": 3, "dur_sum": 9, "ret_sum": 300}, 300),
        ("write", 3, {"dft_cnt": 1, "dur": 9, "ret": 77}, 77),
        ("write", 3, {"dft_cnt": 4, "dur_sum": 9, "ret": 10}, 40),
        ("fwrite", 3, {"dft_cnt": 5, "ret_sum": 50, "size_min": 8, "size_max": 8}, 400),
        ("fwrite", 3, {"dft_cnt": 5, "ret_sum": 50, "size": 8}, 400),
        ("fputs", 3, {"dft_cnt": 2, "ret_sum": 2, "str_len_sum": 12}, 12),
        ("fputc", 3, {"dft_cnt": 3, "ret_sum": 195}, 3),
        ("read", 3, {"dft_cnt": 3, "dur_sum": 9}, None),
    ],
)
def test_an_aggregate_is_one_event_with_all_its_bytes(reader, write, name, ph, args, moved):
    cat = "STDIO" if name.startswith("f") else "POSIX"
    record = dumps({"name": name, "cat": cat, "ts": EPOCH, "ph": ph, "pid": 1, "args": args})
    assert reader.column("bytes", write(lines(record))) == [moved]


CALLS = [
    ("read pread pread64 readv preadv preadv64 preadv2 copy_file_range getline", "read", 5),
    ("fread fread_unlocked", "read", 40),
    ("fgets fgets_unlocked", "read", 11),
    ("fgetc getc getc_unlocked", "read", 1),
    ("write pwrite pwrite64 writev pwritev pwritev64 pwritev2", "write", 5),
    ("sendfile sendfile64 vfprintf splice", "write", 5),
    ("fwrite fwrite_unlocked", "write", 40),
    ("fputs", "write", 13),
    ("fputc putc", "write", 1),
    ("fsync fdatasync msync sync syncfs sync_file_range fflush", "sync", None),
    ("open open64 openat creat creat64 fopen fopen64 close fclose", "metadata", None),
    ("stat fstat lstat stat64 __xstat __lxstat __fxstat __xstat64 __fxstat64", "metadata", None),
    ("lseek lseek64 fseek ftell link unlink symlink readlink rename", "metadata", None),
    ("mkdir rmdir opendir chmod chown access truncate ftruncate mmap mmap64", "metadata", None),
    ("fork execvp", None, None),
]


@pytest.mark.parametrize("cat", ["POSIX", "STDIO", "sys"])
def test_call_kinds_and_bytes(reader, write, cat):
    expected = [(name, kind, moved) for names, kind, moved in CALLS for name in names.split()]
    unknown = ["READ", "reader", "thread", "write_checkpoint", "64"]
    expected += [(name, None if cat == "sys" else "other", None) for name in unknown]
    args = {"ret": 5, "size": 8, "count": 99, "length": 77, "ret_len": 11, "str_len": 13}
    path = write(lines(*(event(name, cat=cat, **args) for name, _, _ in expected)))
    assert reader.rows("name,io_kind,bytes", path) == expected


def test_failed_calls_move_nothing_and_unknown_bytes_are_missing(reader, write):
    cases = [
        (event("write", ret=-1, count=9), 0),
        (event("write", ret="-1"), 0),
        (event("fgetc", cat="STDIO", ret=-1), 0),
        (event("fputs", cat="STDIO", ret=-1, str_len=4), 0),
        (event("read", ret=0), 0),
        (event("read", count=9), None),
        (event("read", ret=None), None),
        (event("fread", cat="STDIO", ret=3), None),
        (event("read", cat="app", ret=3), None),
        (event("MPI_File_write", cat="MPIIO", count=4, ret=0), None),
    ]
    path = write(lines(*(record for record, _ in cases)))
    assert reader.column("bytes", path) == [moved for _, moved in cases]


def test_a_hash_resolves_to_earlier_then_later_then_other_files(reader, write, folder):
    use = event("e", fhash=7)
    write(lines(use), "a.pfw")
    write(lines(use, metadata("FH", "/1", 7), use, metadata("FH", "/2", "7"), use), "b.pfw")
    write(lines(metadata("FH", "/3", 7), use), "c.pfw")
    write(lines(use, event("e", fhash=8)), "d.pfw")
    assert reader.column("fname", folder) == ["/1", "/1", "/1", "/2", "/3", "/1", None]
    assert reader.count(folder, query='fname == "/1"') == 4
    assert reader.column("fname", folder, "--limit", 1) == ["/1"]


def test_a_record_without_a_host_takes_its_files_only_one(reader, write, folder):
    first = [metadata("HH", "n1", "a1", hhash="a1"), event("e", hhash="a1")]
    second = [metadata("HH", "n2", "a2", hhash="a2"), event("e", hhash="a2")]
    write(lines(A, *first), "one.pfw")
    write(lines(*first, A, *second), "two.pfw")
    assert reader.column("hostname", folder) == ["n1", "n1", "n1", None, "n2"]


def test_rank_comes_from_the_file_then_its_name_then_other_files(reader, write, folder):
    def on(host, pid):
        return event("e", pid=pid, hostname=host)

    late_rank = metadata("PR", "rank", "5", pid=1, hostname="n1")
    affinity = metadata("PR", "core_affinity", [0, 1], pid=2, hostname="n1")
    write(lines(on("n1", 1), on("n2", 1)), "a.pfw")
    write(lines(on("n1", 1), affinity, on("n1", 2), late_rank), "trace-3-of-8.pfw")
    write(lines(on("n1", 1)), "trace-4-of-8.pfw")
    assert reader.column("rank", folder) == [5, None, 5, 3, 4]


@pytest.mark.parametrize(
    "host", [{}, {"hhash": "a1"}, {"hostname": "n1"}], ids=["implied", "hashed", "inline"]
)
def test_a_process_is_the_same_however_its_host_is_given(reader, write, folder, host):
    definition = metadata("HH", "n1", "a1", hhash="a1")
    write(lines(definition, metadata("PR", "rank", "5", hhash="a1")), "a.pfw")
    write(lines(definition, event("e", **host)), "b.pfw")
    assert reader.rows("hostname,rank", folder) == [("n1", 5)]


def test_equal_pids_without_a_host_are_different_processes(reader, write, folder):
    write(lines(metadata("PR", "rank", "5"), A), "a.pfw")
    write(lines(B), "b.pfw")
    assert reader.column("rank", folder) == [5, None]


@pytest.mark.parametrize(
    "template",
    [
        "[@]",
        " \n[\n@\n,\n]\n",
        '{"traceEvents":[@]}',
        '{\n  "traceEvents" :\n  [\n@\n  ]\n}\n',
        '{"traceEvents":[@',
        '{"traceEvents":[@]',
        '{"displayTimeUnit":"ns","traceEvents":[@],"baseTimeNanoseconds":1700000000000000000}',
        '{"name":"run","pid":3,"args":{},"traceEvents":[@]}',
        '{"other":{"traceEvents":[#]},"traceEvents":[@]}',
        '{"note":"traceEvents","samples":[\n#\n],\n"traceEvents":[@],"more":[\n#,\n#\n]}',
        '{"traceEvents":[@],"source":"]} \\" {\\"ph\\":\\"X\\"}\\n"}',
        '{"padding":"~","traceEvents":[@]}',
    ],
)
@pytest.mark.parametrize("separator", [",", ",\n", "\n,"])
def test_only_the_arrays_elements_are_records(reader, write, template, separator):
    text = template.replace("#", event("decoy")).replace("~", "x" * 70_000)
    path = write(text.replace("@", separator.join([A, B, C])), "t.json")
    assert reader.view(path) == [A, B, C]
    base = 1_700_000_000_000_000 if "baseTimeNanoseconds" in template else 0
    assert reader.column("ts", path) == [base + 1, base + 2, base + 3]


@pytest.mark.parametrize("text", ["[]", "[", "[\n]", '{"traceEvents":[]}', '{"traceEvents":[{}]}'])
def test_an_empty_array_is_a_trace_without_events(reader, write, text):
    assert reader.count(write(text)) == 0


def test_chrome_phases_times_and_ids_are_kept(reader, write):
    phases = "BEXiIRPNODSTFbensfC"
    records = [event("e", Num("-12.345"), None, cat=None, ph=p, pid="", tid=-1) for p in phases]
    records.append('{"ph":"b","id":"0x1f","pid":18446744073709551615,"ts":1e3,"dur":2.5E-1}')
    path = write("[" + ",".join(records) + "]")
    early = Decimal("-12.345")
    assert reader.rows("ph,pid,tid,te,id", path) == [
        *((phase, "", -1, early, None) for phase in phases),
        ("b", 2**64 - 1, None, Decimal("1000.25"), "0x1f"),
    ]
    assert tally(reader.validate(path)) == (len(records), 0, 0)
