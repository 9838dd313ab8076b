"""pfw aggregate, against pandas."""

import random
import statistics

import pytest
from support import analysis
from support.reader import parse_csv, split_lines, warnings
from support.records import EPOCH, Num, event, lines, loads, metadata

DEFAULT_KEY = ["cat", "name", "pid", "tid", "hhash", "fhash", "time_bucket"]


def rows_of(reader, *args, **options):
    return [
        analysis.plain(row)
        for row in loads(reader.run("aggregate", "--json", *args, **options).stdout)
    ]


def records_of(reader, *args):
    first, *records, last = split_lines(reader.run("aggregate", *args).stdout)
    assert (first, last) == ("[", "]")
    return [loads(record) for record in records]


def check(rows, frame, keys, metrics=(), percentiles=(), accuracy=0.01):
    groups = analysis.groups_of(frame, keys)
    assert len(rows) == len(groups)
    for row in rows:
        group = groups[tuple(None if row[key] == "" else row[key] for key in keys)]
        expected = {"count": len(group), "ts": min(group.ts), "te": max(group.ts + group.dur)}
        for name, column in [("dur", "dur"), ("size", "bytes"), *((m, m) for m in metrics)]:
            found = analysis.figures(group[column])
            if name in metrics and found["min"] is None:
                found["total"] = None
            expected |= {f"{name}_{figure}": value for figure, value in found.items()}
            for q in percentiles:
                expected[f"{name}_p{q * 100:g}"] = analysis.percentile(group[column], q, accuracy)
        if "bytes_read" in row:
            for kind, column in ("read", "bytes_read"), ("write", "bytes_written"):
                expected[column] = sum(group.bytes[group.io_kind == kind].dropna())
        assert {key: row[key] for key in expected} == expected


@pytest.fixture(params=[1, 2])
def job(request, folder):
    texts = analysis.random_run(random.Random(request.param))
    return analysis.save_run(folder / "run", texts), analysis.frame_of(texts)


def test_default_key(default_reader, job):
    path, frame = job
    rows = rows_of(default_reader, path, "-t", "10s", "--no-default-args", "-m", "loss")
    check(rows, analysis.with_buckets(frame, 10**7), DEFAULT_KEY, ["loss"])
    keys = [[row[key] for key in DEFAULT_KEY] for row in rows]
    assert keys == sorted(keys)


@pytest.mark.parametrize("by", ["cat,name,time_bucket", "rank", "fname,io_kind"])
def test_own_key(reader, job, by):
    path, frame = job
    check(rows_of(reader, path, "--by", by), analysis.with_buckets(frame, 5 * 10**6), by.split(","))


@pytest.mark.parametrize("accuracy", [0.01, 0.0001])
def test_percentiles_and_group_keys(default_reader, job, accuracy):
    path, frame = job
    flags = "--percentiles", "0,.5,0.999,1", "--relative-accuracy", accuracy, "-m", "loss"
    rows = rows_of(default_reader, path, "--by", "name", "-g", "step", *flags)
    check(rows, frame, ["name", "step"], ["loss"], [0, 0.5, 0.999, 1], accuracy)


@pytest.mark.parametrize("name", ["dft-dlio-8", "dft-0x-small"])
def test_real_traces(default_reader, corpus, name):
    frame = analysis.with_buckets(analysis.frame_of_real(corpus / name), 2 * 10**7)
    by = "--by", "cat,name,time_bucket", "-t", "20000"
    for extra, percentiles in ((), ()), (("--percentiles", "0.5,0.99"), (0.5, 0.99)):
        rows = rows_of(default_reader, corpus / name, *by, *extra)
        check(rows, frame, ["cat", "name", "time_bucket"], percentiles=percentiles)


def test_who_wrote_how_much_in_cm1(default_reader, corpus):
    rows = rows_of(default_reader, corpus / "dft-cm1-48", "--by", "rank")
    assert [row["rank"] for row in rows] == list(range(48))
    assert sum(row["bytes_written"] for row in rows) == 721_730_328


@pytest.mark.parametrize("by", ["name", "name,time_bucket"])
@pytest.mark.parametrize(
    "columns", ["dur_total,count", "size_max", "bytes_written,name,dur_std", "te,ts"]
)
def test_chosen_columns_keep_their_values(pfw, default_reader, job, folder, by, columns):
    whole = rows_of(default_reader, job[0], "--by", by)
    check(whole, analysis.with_buckets(job[1], 5 * 10**6), by.split(","))
    names = dict.fromkeys(f"{by},{columns}".split(","))
    flags = "--by", by, "--columns", columns, "--json", "--index-dir", folder
    for _ in "building", "indexed":
        rows = map(analysis.plain, loads(pfw("aggregate", job[0], *flags).stdout))
        assert [list(row.items()) for row in rows] == [[(n, r[n]) for n in names] for r in whole]


@pytest.mark.parametrize("start", [9_223_372_036_854_775, -9_300_000_000_000_000, '"soon"'])
def test_an_absurd_start_counts_even_if_no_column_shows_it(pfw, write, start):
    odd = event("f", 777, 7).replace("777", str(start))
    path = write(lines(*(event("f", i, 10) for i in range(50)), odd))
    for _ in "building", "indexed":
        result = pfw("aggregate", path, "--by=name", "--columns=count,dur_total", "--format=csv")
        assert result.stdout.splitlines() == ["name,count,dur_total", "f,51,500"]
        assert len(warnings(result)) == 1


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--sort", "dur_total"], "badc"),
        (["--sort", "dur_total:asc", "-n", "3"], "cad"),
        (["--sort", "name:desc", "-n", "9"], "dcba"),
        (["--sort", "args.size_mean:asc", "-m", "size"], "dbac"),
        (["--sort", "args.size_mean", "-m", "size"], "bdac"),
        (["--sort", "ts", "--columns", "count"], "cbda"),
        (["--having", "ts > 1", "--columns", "count", "-n", "2"], "bc"),
    ],
)
def test_sorting_and_limits(pfw, write, flags, names):
    """Ties keep the order of the keys, and missing values come last."""
    calls = [event("a", 1, 5), event("b", 3, 10, size=10), event("c", 4, 1)]
    path = write(lines(*calls, event("d", 2, 5, size=9.5)))
    for _ in "building", "indexed":
        rows = loads(pfw("aggregate", path, "--by=name", "--json", *flags).stdout)
        assert "".join(row["name"] for row in rows) == names


@pytest.mark.parametrize(("sort", "names"), [("fhash:asc", "bca"), ("fhash", "cba")])
def test_a_missing_part_of_the_default_key_sorts_last(pfw, write, sort, names):
    path = write(lines(event("a"), event("b", fhash="x"), event("c", fhash="y")))
    rows = loads(pfw("aggregate", path, "--json", "--sort", sort).stdout)
    assert "".join(row["name"] for row in rows) == names


def test_a_table_shows_the_column_that_sorts_it(pfw, write):
    words = "aggregate", write(lines(event("a"))), "--by=name"
    assert pfw(*words[:2], "--having=count > 0").stdout.startswith("batch_type")
    assert "dur_min" not in pfw(*words).stdout
    assert "dur_min" in pfw(*words, "--sort=dur_min").stdout


@pytest.mark.parametrize("flag", ["--limit=1", "--having=count > 1"])
def test_rows_kept_are_not_called_the_keys(pfw, write, folder, flag):
    path = write(lines(event("a"), event("a"), event("b")))
    result = pfw("aggregate", path, "--by=name", flag, "-o", folder / "rows.csv")
    assert "Rows kept: 1\n" in result.stdout + result.stderr


def test_threads_blocks_and_the_index_change_nothing(default_reader, job, folder):
    flags = job[0], "--compute-percentiles", "-t", 100, "-g", "step"
    expected = default_reader.tuned(threads=1).run("aggregate", *flags).stdout
    for threads, block in (2, 900), (7, 17):
        tuned = default_reader.tuned(threads=threads, block_bytes=block, index_dir=folder / "index")
        assert tuned.run("aggregate", *flags).stdout == expected


def test_more_groups_than_a_thread_keeps(default_reader, write):
    path = write(lines(*(event("read", n % 20_000 * 1000, 2, ret=n) for n in range(40_000))))
    tuned = default_reader.tuned(threads=3, block_bytes=100_000)
    rows = rows_of(tuned, path, "--by", "time_bucket", "-t", 1)
    assert [(row["time_bucket"], row["count"], row["size_total"]) for row in rows] == [
        (n * 1000, 2, 2 * n + 20_000) for n in range(20_000)
    ]


def test_sums_are_exact_and_deviations_stable(reader, write):
    sizes = [2**63 - 1 - n for n in (0, 1, 2, 7)]
    durations = [10**14 + n for n in (0, 1, 2, 7)]
    records = zip(durations, sizes, (0, 1, 2, 7), strict=True)
    text = lines(
        *(
            event("read", 5, d, ret=s, x=Num(f"{10**19 - 1 + n}.000000000000000001"))
            for d, s, n in records
        )
    )
    (row,) = rows_of(reader, write(text), "--by", "name", "-m", "x")
    assert (row["size_total"], row["dur_total"]) == (sum(sizes), sum(durations))
    assert row["x_total"] * 10**18 == (4 * (10**19 - 1) + 10) * 10**18 + 4
    deviation = pytest.approx(statistics.stdev([0, 1, 2, 7]), rel=1e-13)
    assert (row["size_std"], row["dur_std"], row["x_std"]) == (deviation,) * 3


def test_fractions_and_negative_times(reader, write):
    path = write(
        lines(event("k", Num("5.6"), Num("0.3")), event("k", -3, 2), event("k", None, None))
    )
    rows = rows_of(reader, path, "--by", "time_bucket", "-t", "10us")
    assert [(row["time_bucket"], row["count"], row["dur_total"] * 10) for row in rows] == [
        (-10, 1, 20),
        (0, 1, 3),
        (None, 1, 0),
    ]


def test_absurd_durations_are_counted_but_not_summed(reader, write):
    path = write(lines(event("a", 1, 5), event("a", 2, 18446744073709551000), event("a", 3, -4)))
    result = reader.run("aggregate", path, "--by", "name", "--json")
    (row,) = loads(result.stdout)
    assert (row["count"], row["dur_total"], row["te"]) == (3, 5, 6)
    assert "2 events with implausible times" in warnings(result)[0]


def test_counters_and_aggregates(reader, write):
    sums = {
        "dur_sum": 90,
        "dur_min": 10,
        "dur_max": 50,
        "ret_sum": 600,
        "ret_min": 100,
        "ret_max": 300,
    }
    path = write(
        lines(
            event("read", 7, 4, ret=1),
            event("read", 0, None, ph="C", count=3, **sums),
            event(
                "read", 0, None, ph=3, dft_cnt=3, offset_sum=30, offset_min=0, offset_max=20, **sums
            ),
            event("cpu", 0, None, ph="C", cat="sys", user_pct=12.5),
            event("cpu", 9, None, ph=2, cat="sys", user_pct=50),
        )
    )
    calls, profile, system = rows_of(reader, path, "-t", 1)
    assert [row["batch_type"] for row in (calls, profile, system)] == [0, 1, 2]
    wanted = [
        "count",
        "dur_total",
        "dur_min",
        "dur_max",
        "dur_mean",
        "size_total",
        "size_min",
        "size_max",
        "te",
    ]
    assert [profile[key] for key in wanted] == [6, 180, 10, 50, 30, 1200, 100, 300, 1000]
    assert (profile["offset_total"], profile["offset_max"], profile["offset_mean"]) == (30, 20, 10)
    assert (system["count"], system["user_pct_mean"], system["dur_min"]) == (2, 31.25, None)
    assert "count_total" not in profile


@pytest.mark.parametrize("kind", ["counter", "regular", "async"])
def test_trace_events_read_back_as_the_same_calls(default_reader, job, folder, kind):
    path, frame = job
    out = folder / "out.pfw"
    default_reader.run("aggregate", path, "--event-format", kind, "-o", out)
    assert default_reader.validate(out)["lost"] == 0
    phases = {"counter": ["C"], "regular": ["X"], "async": ["b", "e"]}
    assert sorted(phase for phase, _ in default_reader.groups("ph", out)) == phases[kind]
    rows = rows_of(default_reader, out, "--by", "name,fname,hostname", "--having", "count > 0")
    groups = analysis.groups_of(frame, ["name", "fname", "hostname"])
    assert {
        (row["name"], row["fname"], row["hostname"]): (
            row["count"],
            row["dur_total"],
            row["dur_max"],
            row["size_total"],
        )
        for row in rows
    } == {key: (len(g), sum(g.dur), max(g.dur), sum(g.bytes.dropna())) for key, g in groups.items()}


@pytest.mark.parametrize("by", ["rank", "cat", "name", "cat,name", "io_kind,fname"])
@pytest.mark.parametrize("again", [False, True])
def test_bytes_read_back_under_any_key(default_reader, job, folder, by, again):
    path, frame = job
    out = folder / "out.json"
    default_reader.run("aggregate", path, "--by", by, "-o", out)
    if again:
        default_reader.run("aggregate", out, "-g", by, "-o", folder / "again.json")
        out = folder / "again.json"
    keys = by.split(",")
    groups = analysis.groups_of(frame, keys)
    rows = rows_of(default_reader, out, "--by", by)
    assert len(rows) == len(groups)
    for row in rows:
        group = groups[tuple(row[key] for key in keys)]
        sizes = analysis.figures(group.bytes)
        expected = {f"size_{name}": sizes[name] for name in ("total", "min", "max", "mean")}
        for kind, column in ("read", "bytes_read"), ("write", "bytes_written"):
            expected[column] = sum(group.bytes[group.io_kind == kind].dropna())
        assert {key: row[key] for key in expected} == expected


def test_bandwidth_reads_back_from_a_row_of_mixed_calls(default_reader, write, folder):
    path = write(lines(event("write", dur=4, ret=100), event("open", dur=96)))
    out = folder / "out.json"
    default_reader.run("aggregate", path, "--by", "cat", "-o", out)
    header, *rows = parse_csv(default_reader.run("compare", out, out, "--format", "csv").stdout)
    values = {row[header.index("metric_name")]: row[header.index("baseline")] for row in rows}
    assert (float(values["transfer_size"]), float(values["bandwidth"])) == (100, 25e6)
    result = default_reader.run("aggregate", out, "--no-default-args")
    assert "read back without bytes" in warnings(result)[0]


def test_an_arg_named_bytes_is_no_size(default_reader, write, folder):
    out = folder / "out.json"
    default_reader.run("aggregate", write(lines(event("read", ret=5, bytes=70))), "-o", out)
    assert rows_of(default_reader, out, "--by", "name")[0]["bytes_read"] == 5


@pytest.mark.parametrize("kind", ["counter", "regular", "async"])
def test_trace_events_keep_their_times(default_reader, job, folder, kind):
    path, frame = job
    out = folder / "out.pfw"
    default_reader.run("aggregate", path, "--event-format", kind, "-t", "1ms", "-o", out)
    rows = rows_of(default_reader, out, "--by", "time_bucket", "-t", "1ms")
    groups = analysis.groups_of(analysis.with_buckets(frame, 1000), ["time_bucket"])
    assert {(row["time_bucket"],): (row["count"], row["ts"], row["te"]) for row in rows} == {
        key: (len(g), min(g.ts), max(g.ts + g.dur)) for key, g in groups.items()
    }
    assert max(row["te"] for row in rows_of(default_reader, out)) == max(frame.ts + frame.dur)


@pytest.mark.parametrize("kind", ["counter", "regular", "async"])
def test_trace_events_invent_no_duration(default_reader, write, folder, kind):
    samples = ("cpu", 10), ("cpu", 30), ("memory", 20)
    path = write(lines(*(event(name, ts, None, ph="C", cat="sys") for name, ts in samples)))
    out = folder / "out.pfw"
    default_reader.run("aggregate", path, "--event-format", kind, "-o", out)
    (row,) = rows_of(default_reader, out, "--by", "cat")
    assert [row[key] for key in ("count", "dur_total", "dur_max", "ts", "te")] == [
        3,
        0,
        None,
        10,
        30,
    ]


@pytest.mark.parametrize("kind", ["counter", "async"])
def test_trace_events_keep_their_processes(reader, write, folder, kind):
    def calls(count, **args):
        return [event(name, **args) for name in ("open", "read") * count]

    rank = metadata("PR", "rank", "4", hhash="h")
    write(lines(metadata("HH", "hashed", "h"), rank, *calls(1, hhash="h")), "in/a.pfw")
    write(lines(*calls(2, hostname="inline")), "in/b-5-of-9.pfw")
    write(lines(*calls(3)), "in/c-6-of-9.pfw")
    write(lines(*calls(4)), "in/d.pfw")
    write(lines(*calls(5)), "in/e.pfw")
    counts = [row["count"] for row in rows_of(reader, folder / "in") if row["name"] == "read"]
    assert sorted(counts) == [1, 2, 3, 4, 5]
    assert {row["hhash"] for row in rows_of(reader, folder / "in" / "d.pfw")} == {""}

    out = folder / "out.pfw"
    reader.run("aggregate", folder / "in", "--event-format", kind, "-o", out)
    rows = rows_of(reader, out, "--by", "rank,hostname")
    assert [(row["rank"], row["hostname"], row["count"]) for row in rows] == [
        (4, "hashed", 2),
        (5, "inline", 4),
        (6, None, 6),
        (None, None, 18),
    ]
    assert loads(reader.pfw("info", out, "--json", "--no-index").stdout)["processes"] == 5


def test_parents_and_boundaries_ignore_the_filter(reader, write):
    path = write(
        lines(
            metadata("HH", "n", "h"),
            event("fork", EPOCH, 1, ret=2),
            event("ns::epoch", EPOCH, 10_000, cat="app", number=7),
            event("ns::epoch", EPOCH + 20_000, 10_000, cat="app", number=8),
            *(event("read", EPOCH + at, 2) for at in (5000, 15_000, 25_000)),
            event("read", EPOCH + 5000, 2, pid=2),
        )
    )
    boundaries = "--boundary-events", "ns::epoch:number:epoch,ns::epoch::nth"
    flags = "-t", 1, "-q", 'name == "read"', *boundaries
    first, root, host, *rows = records_of(reader, path, *flags)
    assert (host["name"], host["args"]["name"]) == ("HH", "n")
    assert first["args"]["boundary_ranges"]["epoch"]["8"] == {
        "ts": EPOCH + 20_000,
        "te": EPOCH + 30_000,
    }
    assert (root["name"], root["pid"]) == ("root_process", 1)
    labels = [tuple(row["args"].get(key) for key in ("epoch", "nth", "parent_pid")) for row in rows]
    assert labels == [("7", "1", None), (None, None, None), ("8", "2", None), (None, None, 1)]
    again, *without = records_of(reader, path, "--no-track-process-parents")
    assert again == host
    assert not any("parent_pid" in row["args"] or row["ph"] == "M" for row in without)


def test_an_empty_selection_keeps_its_schema(default_reader, job, folder):
    ipc = pytest.importorskip("pyarrow.ipc")
    tables = []
    for query in "dur < 0", "dur >= 0":
        flags = job[0], "--no-default-args", "-m", "step", "-g", "loss", "-q", query
        default_reader.run("aggregate", *flags, "-o", folder / "out.arrow")
        tables.append(ipc.open_file((folder / "out.arrow").read_bytes()).read_all())
        tables[-1].validate(full=True)
        header, *rows = parse_csv(default_reader.run("aggregate", *flags, "--format", "csv").stdout)
        assert (header, len(rows)) == (tables[-1].column_names, tables[-1].num_rows)
    assert tables[0].num_rows == 0
    assert tables[0].schema == tables[1].schema
    assert sum(tables[1]["count"].to_pylist()) == len(job[1])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "nmae"], 'no event has the field "nmae"; the fields are cat, dur, name, ph,'),
        (["-g", "stp"], 'no event has the field "stp"'),
        (["-m", "rett"], 'no event has the field "rett"'),
        (["-t", "0"], "must be positive"),
        (["-t", "-5"], "must be positive"),
        (["--by", "name", "-t", "5"], "needs time_bucket"),
        (["--percentiles", "50"], "from 0 to 1"),
        (["--relative-accuracy", "0.1"], "needs percentiles"),
        (["--event-format", "async", "--format", "csv"], "needs trace events"),
        (["--boundary-events", "a:b"], "EVENT:FIELD:LABEL"),
        (["--boundary-events", "a:b:c"], 'no event is named "a"'),
        (["--boundary-events", "read:rte:c"], 'no event named "read" has the field "rte"'),
        (["--having", "dur > 1"], "it has batch_type, cat,"),
        (["--sort", "dur"], 'no column "dur"; it has batch_type, cat,'),
        (["--sort", "count:up"], "write it as dur or ts:asc"),
        (["--sort=-count"], "write it as dur or ts:asc"),
        (["--sort", "count,ts"], "sort takes one field"),
        (["--by", "name", "--columns", "cnt"], 'no column "cnt"; it has name, count,'),
        (["-n", "1", "--format", "json"], "choose a format of rows"),
    ],
)
def test_mistakes_are_errors(default_reader, write, flags, message):
    result = default_reader.run(
        "aggregate", write(lines(event("read", ret=1))), *flags, check=False
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_upstream_name(pfw, write, folder):
    write(lines(event("read", ret=1), event("read", ret=2)), "in/t.pfw")
    aggregator = type(pfw)(pfw.path.with_name("dftracer_aggregator"))
    for flags, name in (
        ([], "aggregated_output.json"),
        (["-o", "x", "--compress"], "x.gz"),
        (["-o", "x", "--format", "arrow"], "x.arrows"),
    ):
        printed = aggregator("-d", "in", *flags, cwd=folder).stdout
        assert (
            f"  Unique aggregation keys: 1\n  Output file: {name}\n  Write status: SUCCESS\n"
            in printed
        )
        assert (folder / name).is_file()


@pytest.mark.parametrize("parents", [(3, 4), (4, 3)])
def test_simultaneous_forks_give_one_parent_in_any_order(reader, write, parents):
    path = write(lines(*(event("fork", pid=pid, ret=9) for pid in parents), event("read", pid=9)))
    (child,) = (row for row in records_of(reader, path) if row["name"] == "read")
    assert child["args"]["parent_pid"] == 3


def test_a_metric_may_be_named_by_its_full_path(default_reader, write):
    (row,) = rows_of(default_reader, write(lines(event("x", size=3))), "-m", "args.size")
    assert row["args.size_total"] == 3


def test_key_fields_do_not_hide_a_rows_times(default_reader, write):
    path = write(lines(event("read", 10, 5), event("read", 12, 3)))
    (row,) = records_of(default_reader, path, "--by", "te", "--format", "json")
    assert [row["args"][key] for key in ("event.te", "ts", "te")] == [15, 10, 15]


def calls_by(frame, keys):
    return {key: len(group) for key, group in analysis.groups_of(frame, keys).items()}


def calls_read_back(reader, path, keys):
    rows = rows_of(reader, path, "--by", ",".join(keys))
    return {tuple(row[key] for key in keys): row["count"] for row in rows}


def test_the_inline_names_of_a_real_trace_stay(default_reader, corpus, folder):
    path = corpus / "dft-2024-07-single"
    frame = analysis.frame_of_real(path)
    assert frame.fname.nunique() == 102
    assert {row["fhash"] for row in rows_of(default_reader, path)} == {"", *frame.fname.dropna()}
    default_reader.run("aggregate", path, "-o", folder / "out.pfw")
    keys = ["hostname", "fname", "name"]
    assert calls_read_back(default_reader, folder / "out.pfw", keys) == calls_by(frame, keys)


@pytest.fixture
def tangled(folder):
    """Names that are inline, or whose hashes collide within a file, across files or with a name."""

    def reads(count, **args):
        return [event("read", EPOCH, 2, ret=1, **args)] * count

    texts = {
        "a.pfw": lines(
            metadata("HH", "node1", "h"),
            metadata("FH", "/z", "f"),
            metadata("FH", "/alone", "g"),
            *reads(1, hhash="h", fhash="f"),
            *reads(2, hhash="h", fhash="g"),
            metadata("FH", "/b", "f"),
            *reads(3, hhash="h", fhash="f"),
            *reads(4, hhash="h", fname="/b"),
            *reads(5, hhash="h", fname="f"),
            *reads(6, hhash="h", fname='/a "quoted" name'),
            *reads(7, hhash="h", fhash="undefined"),
        ),
        "b.pfw": lines(
            metadata("HH", "node2", "h"),
            metadata("FH", "/c", "f"),
            *reads(8, hhash="h", fhash="f"),
            *reads(9, hhash="h", fhash="g"),
        ),
        "c.pfw": lines(
            *reads(10, hostname="node3", fname="/d"),
            *reads(11, hostname="node4", fname="/d"),
            *reads(12, hostname="node4"),
        ),
    }
    return analysis.save_run(folder / "run", texts), analysis.frame_of(texts)


def test_rows_show_names_where_hashes_cannot_tell(reader, tangled):
    path, frame = tangled
    files = [
        (fhash if fhash in ("g", "undefined") else fname) or ""
        for fhash, fname in zip(frame.fhash, frame.fname, strict=True)
    ]
    result = reader.run("aggregate", path, "--json", "--compute-percentiles")
    rows = [((row["hhash"], row["fhash"]), row["count"]) for row in loads(result.stdout)]
    expected = calls_by(frame.assign(fhash=files), ["hostname", "fhash"])
    assert rows == sorted(expected.items(), key=lambda row: (row[0][0], not row[0][1], row[0][1]))
    (warning,) = warnings(result)
    assert "2 of the hashes stand for several names" in warning


@pytest.mark.parametrize("flags", [[], ["-g", "fname"], ["--event-format", "async"]], ids=str)
def test_distinct_files_and_hosts_read_back_apart(reader, tangled, folder, flags):
    path, frame = tangled
    keys = ["hostname", "fname"]
    for out in folder / "once.pfw", folder / "twice.pfw":
        reader.run("aggregate", path, *flags, "-o", out)
        assert calls_read_back(reader, out, keys) == calls_by(frame, keys)
        assert all(line.count('"fname":') < 2 for line in split_lines(out.read_text()))
        path = out


def test_a_fork_stays_on_its_host_when_hashes_collide(reader, write, folder):
    child = event("read", pid=2, hhash="h")
    write(lines(metadata("HH", "a", "h"), event("fork", ret=2, hhash="h"), child), "in/a.pfw")
    write(lines(metadata("HH", "b", "h"), child), "in/b.pfw")
    reads = [row["args"] for row in records_of(reader, folder / "in") if row["name"] == "read"]
    assert [(args["hhash"], args.get("parent_pid")) for args in reads] == [("a", 1), ("b", None)]


@pytest.mark.parametrize("count", [16, 17, 33, 700])
def test_a_row_may_have_many_metrics(default_reader, write, count):
    keys = random.Random(count).sample(range(count), count) * 2
    path = write(lines(*(event("f", **{f"k{key}": key}) for key in keys)))
    *_, row = records_of(default_reader.tuned(threads=3, block_bytes=500), path)
    sums = [(name, value) for name, value in row["args"].items() if name.endswith("_sum")]
    names = sorted(f"k{key}" for key in range(count))
    assert sums[1:] == [(f"{name}_sum", 2 * int(name[1:])) for name in names]
