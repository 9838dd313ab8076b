"""The commands under the names that dftracer-utils gives them."""

import shutil

import pytest

TUNING = ["--executor-threads", 2, "--io-threads", 3, "--checkpoint-size", 33554432]


def test_view_needs_a_filter_and_an_input(named, trace):
    view = named("dftracer_view")
    for args, message in [(("-d", "."), "no filter given"), (("--preset", "io"), "no input given")]:
        result = view(*args, cwd=trace.parent, check=False)
        assert (result.returncode, result.stdout) == (2, "")
        assert message in result.stderr
        assert "dftracer_view --help" in result.stderr


def test_view_counts_printed_metadata_as_matched(pfw, named, trace):
    ours = pfw("view", "--files", trace, "--preset", "io")
    theirs = named("dftracer_view")("--files", trace, "--preset", "io", *TUNING)
    assert theirs.stdout == ours.stdout
    assert ours.stderr.endswith("Events: matched=3 scanned=4\n")
    assert theirs.stderr.startswith("View: io | Files: 1 | Chunks: scanned=")
    assert theirs.stderr.endswith("Events: matched=4 scanned=4\n")


def test_count_reads_the_working_directory(named, trace):
    result = named("dftracer_event_count")("-f", *TUNING, cwd=trace.parent)
    assert (result.stdout, result.stderr) == ("4\n", "")


def test_every_name_searches_subdirectories(pfw, named, trace):
    run = trace.parent
    (run / "node2").mkdir()
    (run / "node2" / "b.pfw").write_text(trace.read_text().replace('"pid": 1', '"pid": 2'))
    assert pfw("count", "-d", run).stdout == "8\n"
    assert named("dftracer_event_count")("-d", run).stdout == "8\n"
    assert "Files: 2 " in named("dftracer_view")("-d", run, "--query", "dur > 0").stderr


def test_a_range_is_a_filter(named, trace):
    assert "step" in named("dftracer_view")("--files", trace, "--lines", "6,").stdout


def test_index_reads_the_working_directory_and_prints_result_lines(named, trace):
    def result(*flags):
        text = named("dftracer_index")(*flags, cwd=trace.parent).stdout
        return [line for line in text.splitlines() if line.startswith("  ")]

    (trace.parent / "split").mkdir()
    shutil.copy(trace, trace.parent / "split")
    built = [
        "  Files processed: 1",
        "  Files skipped: 0",
        "  Files failed: 0",
        "  Events processed: 4",
    ]
    assert result() == built
    assert result()[:2] == ["  Files processed: 0", "  Files skipped: 1"]
    hints = (
        "--dimensions a,b --expected-entries 1024 --false-positive-rate 0.01 --read-batch-size 4"
    )
    assert result("-f", *TUNING, *hints.split(), "--manifest", "--rebuild-summaries") == built
    named("dftracer_index")("--drop", cwd=trace.parent)
    assert not (trace.parent / ".dftindex").exists()


def test_info_prints_the_lines_that_scripts_parse(named, trace):
    text = named("dftracer_info")("-d", trace.parent, "--query", "summary", "-f", *TUNING).stdout
    size = trace.stat().st_size
    assert {
        "DFTracer File Info Summary",
        "  Total Files:        1",
        "  Successful:         1",
        "  Failed:             0",
        "  Total Lines:        7",
        "  Valid Events:       4",
        f"  Total Uncompressed: {size}.00 B ({size} bytes)",
    } <= set(text.splitlines())


def test_time_profiling_goes_to_stderr(named, trace):
    result = named("dftracer_event_count")("-d", trace.parent, "--time-profiling")
    assert result.stdout == "4\n"
    assert result.stderr.startswith("pfw: note: took ")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--executor-threads 0", "must be at least 1"),
        ("--executor-threads 1 --threads 2", "conflicts with --executor-threads"),
        ("--io-threads many", "must be a whole number"),
    ],
)
def test_tuning_flags_are_checked(named, flags, message):
    result = named("dftracer_event_count")(*flags.split(), check=False)
    assert result.returncode == 2
    assert message in result.stderr
