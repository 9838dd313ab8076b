"""pfw stats, against pandas."""

import random
import re

import pytest
from support import analysis
from support.records import event, lines, loads, metadata


def report(reader, *args):
    return loads(reader.run("stats", "--json", *args).stdout)


@pytest.fixture
def job(folder):
    texts = analysis.random_run(random.Random(3))
    return analysis.save_run(folder / "run", texts), analysis.frame_of(texts)


def check_distribution(found, column):
    names = {"total": "sum", "std": "stddev"}
    expected = {names.get(key, key): value for key, value in analysis.figures(column).items()}
    assert {key: analysis.plain(found)[key] for key in expected} == expected
    assert found["count"] == len(column.dropna())
    assert found["histogram"] == analysis.histogram(column)
    assert len(found["percentiles"]) == 7
    for name, value in found["percentiles"].items():
        assert float(value) == analysis.percentile(column, int(name[1:]) / 100)


def check_detailed(found, frame, keys):
    check_distribution(found["duration"], frame.dur)
    groups = {"|".join(v or "" for v in k): g for k, g in analysis.groups_of(frame, keys).items()}
    assert list(found["grouped_duration"]) == sorted(
        found["grouped_duration"], key=lambda key: -sum(groups[key].dur)
    )
    assert set(found["grouped_duration"]) == set(groups)
    for key, group in groups.items():
        check_distribution(found["grouped_duration"][key], group.dur)
        moved = group[group.bytes.notna()]
        assert (key in found["grouped_io"]) == (not moved.empty)
        if not moved.empty:
            io, timed = found["grouped_io"][key], moved[moved.dur > 0]
            check_distribution(io["size"], moved.bytes)
            check_distribution(io["duration"], moved.dur)
            rates = (timed.bytes * 10**6 / timed.dur).astype(float)
            assert float(io["bandwidth"]["mean"]) == pytest.approx(rates.mean())
            if moved.offset.notna().any():
                check_distribution(io["offset"], moved.offset)


def test_summary_of_each_file(reader, job):
    path, frame = job
    files = report(reader, path)
    assert [file["file_path"] for file in files] == [str(path / f"t{n}.pfw") for n in range(3)]
    for found, (_, own) in zip(files, frame.groupby("file"), strict=True):
        assert found["total_events"] == len(own)
        times = found["time_range"]
        assert (times["min_timestamp_us"], times["max_timestamp_us"]) == (
            min(own.ts),
            max(own.ts + own.dur),
        )
        expected = analysis.figures(own.dur)
        duration = analysis.plain(found["duration"])
        assert [duration[f"{key}_us"] for key in ("total", "min", "max", "mean", "stddev")] == list(
            expected.values()
        )
        assert {
            row["name"]: row["count"] for row in found["results"]
        } == own.cat.value_counts().to_dict()


def test_detailed_shows_file_names(reader, job):
    (found,) = report(reader, job[0], "--merge", "--group-by", "name", "fhash")
    check_detailed(found["detailed"], job[1], ["name", "fname"])


def test_real_trace(default_reader, corpus):
    frame = analysis.frame_of_real(corpus / "dft-dlio-8")
    (found,) = report(default_reader, corpus / "dft-dlio-8", "--merge", "--report", "detailed")
    check_detailed(found["detailed"], frame, ["name"])


@pytest.mark.parametrize(
    "kind", ["summary", "names", "pid_tids", "duration", "time_range", "detailed"]
)
def test_filters_apply_to_every_report(default_reader, job, kind):
    path, frame = job
    flags = (
        "--filter-names",
        "read",
        "fread",
        "step",
        "--filter-cats",
        "POSIX",
        "app",
        "-q",
        "dur > 99",
    )
    (found,) = report(default_reader, path, "--merge", "--report", kind, *flags)
    assert found["total_events"] == len(frame[frame.name.isin(["read", "step"]) & (frame.dur > 99)])


def test_ranking(pfw, default_reader, write):
    path = write(lines(event("rare", dur=100), *[event("read", ret=1)] * 3, event("write", ret=9)))
    for flags, first in ([], "rare"), (["--sort", "count"], "read"), (["--sort", "bytes"], "write"):
        (found,) = report(default_reader, path, "--report", "top-names", "--top-n", 1, *flags)
        assert [row["name"] for row in found["results"]] == [first]
    upstream = type(pfw)(pfw.path.with_name("dftracer_stats"))
    text = upstream("--files", path, "--report", "names", "--no-index").stdout
    assert text.startswith("Consolidated (1 files, 1 successful, 0 failed)\nEvents Scanned: 5\n")
    assert text.split("Names (3):")[1].split() == ["read", "3", "rare", "1", "write", "1"]


def test_equal_pids_on_two_hosts_are_two_threads(reader, write, folder):
    for host in "ab":
        write(
            lines(metadata("HH", host, host), event("x"), event("x", pid=ord(host))), f"{host}.pfw"
        )
    (found,) = report(reader, folder, "--merge", "--report", "pid_tids", "--sort", "name")
    assert [row["name"] for row in found["results"]] == ["a/1:1", "b/1:1", "97:1", "98:1"]


def test_text_has_histograms_and_stays_text(default_reader, write):
    path = write(lines(*[event("a\x1b[2J", dur=5)] * 4, event("b", dur=20)))
    text = default_reader.run("stats", path).stdout
    assert "\x1b" not in text
    assert re.search(r"4 us  to < +8 us  4  #{40}\n.* 0\n +16 us  to < +32 us  1  #{10}\n", text)


def test_empty_and_unreadable_files(default_reader, write, folder):
    write("no trace\n", "a.pfw")
    write("[\n]\n", "b.pfw")
    write(lines(event("x")), "c.pfw")
    result = default_reader.run("stats", folder, "--json", check=False)
    assert result.returncode == 1
    found = [(file["success"], file["total_events"]) for file in loads(result.stdout)]
    assert found == [(False, 0), (True, 0), (True, 1)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--report", "top"], "summary, categories, names"),
        (["--group-by", "nope"], "the fields are cat, dur,"),
        (["--report", "names", "--group-by", "cat"], "only the detailed report"),
    ],
)
def test_mistakes_are_errors(default_reader, write, flags, message):
    result = default_reader.run("stats", write(lines(event("x"))), *flags, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
