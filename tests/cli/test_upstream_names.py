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


def test_only_pfw_searches_subdirectories(pfw, named, trace):
    run = trace.parent
    (run / "split").mkdir()
    shutil.copy(trace, run / "split" / "b.pfw")
    assert pfw("count", "-d", run).stdout == "8\n"
    assert named("dftracer_event_count")("-d", run).stdout == "4\n"
    assert "Files: 1 " in named("dftracer_view")("-d", run, "--query", "dur > 0").stderr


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
