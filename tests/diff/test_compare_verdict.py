"""What pfw compare calls a regression, which run it takes, and when a check must fail."""

import json
from pathlib import Path

import pytest
from support.records import event, gz, lines, metadata

RECORDED = Path(__file__).resolve().parents[1] / "fixtures" / "cases" / "recorded"
EPOCH, DAY = 1_700_000_000_000_000, 86_400_000_000


def calls(*kinds, start=EPOCH):
    """Each kind is (name, count, dur, size). The calls follow one another with no gap."""
    records = []
    for name, count, dur, size in kinds:
        for _ in range(count):
            records.append(event(name, start, dur, **({"ret": size} if size else {})))
            start += dur
    return records


def process(dur, start=EPOCH, pid=1, ends=True, **args):
    """Ten reads between the tracer's own start and end."""
    first = event("start", start, 0, cat="dftracer", pid=pid, cmd="app", ppid=0, **args)
    last = event("end", start + 10 * dur, 0, cat="dftracer", pid=pid, **args)
    reads = [event("read", start + n * dur, dur, pid=pid, ret=100, **args) for n in range(10)]
    return lines(first, *reads, *[last] * ends)


def save(folder, **texts):
    folder.mkdir()
    for name, text in texts.items():
        (folder / f"{name}.pfw").write_text(text)
    return folder


def rows_of(reader, *args):
    text = reader.run("compare", *args, "--format", "ndjson").stdout
    return {
        (
            row["node_path"].removeprefix("root/"),
            f"{row['metric_group']}_{row['metric_name']}".lstrip("_"),
        ): row
        for row in map(json.loads, text.splitlines())
    }


def check(reader, *args):
    return reader.run("compare", *args, "--fail-on-regression", check=False)


def test_one_sync_for_600_is_no_regression_and_the_reverse_is(default_reader):
    before, after = RECORDED / "fsync-before", RECORDED / "fsync-after"
    assert check(default_reader, before, after).returncode == 0
    assert check(default_reader, after, before).returncode == 1
    every_metric = "--metrics", "count,duration,size,transfer_size,bandwidth"
    assert check(default_reader, before, after, *every_metric).returncode == 0


READS, OPENS = ("read", 100, 100, 10), ("open", 1, 10, 0)
TOTAL, MEAN = "dur_total", "dur_mean"


@pytest.mark.parametrize(
    ("before", "after", "flags", "expected"),
    [
        pytest.param([READS], [("read", 1, 5000, 1000)], [], {}, id="fewer and larger"),
        pytest.param([READS], [("read", 200, 50, 5)], [], {}, id="more, in the same time"),
        pytest.param([READS], [("pread", 100, 90, 10)], [], {}, id="another call"),
        pytest.param([READS], [("read", 1, 20000, 1000)], [], {"read": {TOTAL}}, id="slower"),
        pytest.param([READS], [("read", 100, 200, 20)], [], {"read": {TOTAL}}, id="more bytes"),
        pytest.param([READS], [("read", 100, 106, 10)], [], {"read": {TOTAL, MEAN}}, id="6%"),
        pytest.param([READS], [("read", 100, 104, 10)], [], {}, id="4%"),
        pytest.param(
            [READS],
            [("read", 100, 104, 10)],
            ["--threshold", 3],
            {"read": {TOTAL, MEAN}},
            id="4% of 3",
        ),
        pytest.param([READS, OPENS], [READS, ("open", 1, 400, 0)], [], {}, id="immaterial"),
        pytest.param([READS], [READS, ("fsync", 1, 900, 0)], [], {"fsync": {TOTAL}}, id="new"),
        pytest.param(
            [READS, ("write", 10, 100, 10)],
            [("read", 100, 10, 10), ("write", 10, 300, 10)],
            [],
            {"write": {TOTAL, MEAN}},
            id="hidden by a gain",
        ),
        pytest.param(
            [READS],
            [("read", 200, 50, 5)],
            ["--metrics", "count,size"],
            {"read": {"count"}},
            id="a named count",
        ),
        pytest.param(
            [READS],
            [("read", 100, 100, 20)],
            ["--metrics", "transfer_size"],
            {"read": {"transfer_size"}},
            id="a named size",
        ),
    ],
)
def test_what_regresses(default_reader, write, before, after, flags, expected):
    runs = write(lines(*calls(*before)), "a.pfw"), write(lines(*calls(*after)), "b.pfw")
    found = {}
    for (path, metric), row in rows_of(default_reader, *runs, *flags).items():
        if row["is_regression"] and "SUMMARY" not in path:
            found.setdefault(path.removeprefix("POSIX/"), set()).add(metric)
    assert found == expected
    assert check(default_reader, *runs, *flags).returncode == bool(expected)


def test_the_few_calls_of_a_job_that_computes_are_noise(default_reader, write):
    runs = [
        write(lines(event("open", EPOCH, dur), event("close", EPOCH + 10**7, 5)), f"{dur}.pfw")
        for dur in (20, 200, 200_000)
    ]
    assert [check(default_reader, runs[0], run).returncode for run in runs] == [0, 0, 1]


def test_bandwidth_includes_syncs(reader, write):
    kinds = (
        ("write", 3, 10, 100),
        ("pwrite", 1, 20, 100),
        ("fsync", 2, 400, 0),
        ("read", 1, 50, 600),
    )
    later = calls(("write", 1, 10, 400), ("fsync", 1, 90, 0), start=EPOCH + 6_000_000)
    path = write(lines(*calls(*kinds, OPENS), *later))
    rows = rows_of(reader, path, path)
    expected = {
        "SUMMARY": 1400 / (110 + 890),
        "POSIX/SUMMARY": 1400 / (110 + 890),
        "POSIX/write": 700 / (40 + 890 * 7 / 8),
        "POSIX/pwrite": 100 / (20 + 890 / 8),
        "POSIX/read": 600 / 50,
    }
    found = {
        node: row["baseline"] / 1e6 for (node, name), row in rows.items() if name == "bandwidth"
    }
    assert found == pytest.approx(expected)
    by_bucket = 300 / (30 + 800 * 3 / 4), 400 / (10 + 90)
    deviation = abs(by_bucket[0] - by_bucket[1]) / 2**0.5
    assert rows["POSIX/write", "bandwidth"]["baseline_stdev"] / 1e6 == pytest.approx(deviation)


def test_a_sync_counts_for_its_own_file(default_reader, write):
    writes = [event("write", 1, 10, ret=100, fname=name) for name in "ab"]
    path = write(lines(*writes, event("fsync", 20, 90, fname="a")))
    rows = rows_of(default_reader, path, path, "--group-by", "fname")
    assert [rows[name, "bandwidth"]["baseline"] for name in "ab"] == pytest.approx([1e6, 1e7])


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        ({"a": process(50, ends=False)}, "1 process started and never ended"),
        ({"a": process(50) + '{"name":"read","ph":"X","ts\n'}, "1 file lost records"),
        ({"a": process(50), "b": ""}, "1 file lost records"),
        ({"t-0-of-3": process(50), "t-1-of-3": process(40, pid=2)}, "it has 2 of 3 ranks"),
        (
            {
                "a": lines(
                    metadata("CM", "pfwkit_recorder", 1, start_us=EPOCH, world_size=2),
                    metadata("PR", "rank", 0),
                )
                + process(50)
            },
            "it has 1 of 2 ranks",
        ),
    ],
)
def test_an_incomplete_run_fails_the_check(reader, folder, texts, reason):
    whole, cut = save(folder / "whole", a=process(100)), save(folder / "cut", **texts)
    assert check(reader, whole, whole).returncode == 0
    for runs in (whole, cut), (cut, cut):
        result = check(reader, *runs)
        assert result.returncode == 1
        assert f"{cut} (incomplete: {reason})" in result.stdout
    result = reader.run("compare", whole, cut, "--json")
    found = json.loads(result.stdout)
    assert (found["regressions"], found["incomplete_runs"]) == (0, 1)
    assert found["variant_health"] == [{"run": 1, "runs": 1, "incomplete": reason}]
    assert reason in result.stderr


def test_a_cut_gzip_file_fails_the_check(default_reader, write):
    data = gz(process(100))
    assert (
        check(default_reader, write(data, "a.pfw.gz"), write(data[:-4], "b.pfw.gz")).returncode == 1
    )


@pytest.fixture
def reruns(folder):
    """A single run, and a folder with a slow run that crashed and a fast one of the next day."""
    crashed = process(900, ends=False) + '{"name":"re'
    return (
        save(folder / "one", a=process(100)),
        save(folder / "two", a=crashed, b=process(50, EPOCH + DAY, pid=2)),
    )


@pytest.mark.parametrize(
    ("flags", "heading", "number", "total", "code"),
    [
        ([], "the latest of 2 runs", 2, 500, 0),
        (["--run", "latest"], "the latest of 2 runs", 2, 500, 0),
        (["--during", "0,1s"], "the latest of 2 runs", 2, 500, 0),
        (["--time-range", "0,1s"], "the latest of 2 runs", 2, 500, 0),
        (["--run", "1"], "run 1 of 2", 1, 9000, 1),
        (["--run", "all"], "all 2 runs", None, 9500, 1),
    ],
)
def test_the_run_that_is_compared(reader, reruns, flags, heading, number, total, code):
    result = check(reader, *reruns, *flags)
    assert result.returncode == code
    assert result.stdout.startswith(f"Comparison: {heading} in {reruns[1]} ")
    assert result.stderr.count("a.pfw") == 1
    found = json.loads(reader.run("compare", *reruns, *flags, "--json").stdout)
    assert [(run["run"], run["runs"]) for run in found["variant_health"]] == [(number, 2)]
    assert found["variant_meta"]["total_io_time_us"] == total
    assert found["variant_meta"]["makespan_us"] == total


def test_a_table_notes_the_run_and_a_missing_run_names_its_path(default_reader, reruns):
    assert "run 2 is compared" in default_reader.run("compare", *reruns, "--format", "csv").stderr
    result = default_reader.run("compare", *reruns, "--run", 2, check=False)
    assert result.returncode == 2
    assert f"{reruns[0]}: there is no run 2" in result.stderr
    assert default_reader.run("compare", reruns[0], reruns[0]).stdout.startswith("Comparison:\n")


def test_a_filter_hides_no_run_and_no_end_even_with_an_index(pfw, folder):
    later = process(50, EPOCH + DAY, pid=2, ends=False)
    path = save(folder / "two", a=process(900), b=later)
    pfw("index", path)
    found = json.loads(pfw("compare", path, path, "-q", "dur > 100", "--json").stdout)
    assert (found["variant_health"][0]["run"], found["incomplete_runs"]) == (2, 2)


@pytest.mark.parametrize(
    ("ranks", "place", "runs", "incomplete"),
    [
        ([0, 1], "own file", 1, "it has 2 of 3 ranks"),
        ([0, 1], "another file", 1, "it has 2 of 3 ranks"),
        ([0, 1], "without a host", 1, "it has 2 of 3 ranks"),
        ([0, 1, 2], "own file", 1, None),
        ([0, 1, 2], "another file", 1, None),
        ([0, 0], "own file", 2, None),
    ],
)
def test_rank_records_count_wherever_they_stand(reader, folder, ranks, place, runs, incomplete):
    """Ranks that follow one another are one run on skewed clocks, unless a rank repeats."""
    size = metadata("CM", "pfwkit_recorder", 1, start_us=EPOCH, world_size=3)
    texts = {"size": lines(size)}
    host = {} if place == "without a host" else {"hostname": "n"}
    for pid, rank in enumerate(ranks, 1):
        texts[f"t{pid}"] = process(50, EPOCH + pid * 10**6, pid=pid, **host)
        where = "size" if place == "another file" else f"t{pid}"
        texts[where] += lines(metadata("PR", "rank", rank, pid=pid, **host))
    path = save(folder / "run", **texts)
    for flags in [], ["--run", "latest"]:  # the latter learns the runs in a pass of its own
        found = json.loads(reader.run("compare", path, path, "--json", *flags).stdout)
        assert found["variant_health"] == [{"run": runs, "runs": runs, "incomplete": incomplete}]
