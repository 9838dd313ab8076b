"""The flags and output of `pfw info`."""

import json

import pytest


def info(pfw, *args):
    return json.loads(pfw("info", *args, "--json").stdout)


def test_json(pfw, trace):
    report = info(pfw, trace)
    del report["index"]
    assert report == {
        "files": 1,
        "failed_files": 0,
        "compressed_bytes": trace.stat().st_size,
        "uncompressed_bytes": trace.stat().st_size,
        "lines": 7,
        "events": 4,
        "metadata": 1,
        "processes": 1,
        "hosts": 0,
        "start_us": 10,
        "end_us": 4700,
        "time_span_s": 0.00469,
        "runs": [
            {"run": 1, "processes": 1, "start_us": 10, "end_us": 4700, "time_span_s": 0.00469}
        ],
        "monitors": 0,
    }


@pytest.mark.parametrize(
    ("flags", "detailed"),
    [
        ("", False),
        ("--query summary", False),
        ("--query detailed", True),
        ("-v", True),
        ("--query summary --verbose", True),
    ],
)
def test_details_come_on_request_and_with_the_totals(pfw, trace, flags, detailed):
    text = pfw("info", trace, *flags.split()).stdout
    assert "Total Files:" in text
    assert (f"File: {trace}\n" in text) == detailed
    files = info(pfw, trace, *flags.split()).get("details", [])
    assert [file["path"] for file in files] == [str(trace)] * detailed


def test_the_state_of_the_index(pfw, trace):
    def state(*flags):
        return info(pfw, trace, "-v", *flags)["details"][0]["index"]

    assert state("--no-index") == "unused"
    assert state("--no-auto-index") == "missing"
    assert list(trace.parent.iterdir()) == [trace]
    assert [state(), state()] == ["built", "fresh"]
    assert state("-f") == state("--force-rebuild") == "built"
    trace.write_text(trace.read_text() + "\n")
    assert state("--no-auto-index") == "stale"


def test_into_a_file(pfw, trace, tmp_path):
    assert pfw("info", trace, "--json", "-o", tmp_path / "out").stdout == ""
    assert json.loads((tmp_path / "out").read_text())["events"] == 4


def test_a_file_that_is_no_trace_fails_and_is_reported(pfw, trace):
    trace.with_name("0.pfw").write_bytes(b"PK\x03\x04" + bytes(100))
    result = pfw("info", trace.parent, "--json", check=False)
    report = json.loads(result.stdout)
    assert (result.returncode, report["failed_files"], report["events"]) == (1, 1, 4)
