"""The flags and output of `pfw index`."""

import json
import re
import shutil

import pytest


def index(pfw, *args, **options):
    return json.loads(pfw("index", *args, "--json", **options).stdout)


def test_the_summary_follows_the_files(pfw, trace):
    run = trace.parent
    shutil.copy(trace, run / "b.pfw")
    first = pfw("index", run)
    assert first.stderr == ""
    assert re.fullmatch(
        r"Indexed 2 files with 8 events\nThe index takes [\d.]+ KiB, and the traces 1\.\d KiB\n",
        first.stdout,
    )
    (run / "b.pfw").unlink()
    shutil.copy(trace, run / "c.pfw")
    assert pfw("index", run).stdout.startswith(
        "Indexed 1 file with 4 events; 1 already fresh; forgot 1 deleted file\n"
    )


def test_json(pfw, trace):
    result = index(pfw, trace)
    assert result.pop("index_bytes") > 0
    assert result == {
        "files_indexed": 1,
        "files_fresh": 0,
        "files_failed": 0,
        "entries_dropped": 0,
        "events_indexed": 4,
        "trace_bytes": trace.stat().st_size,
    }


@pytest.mark.parametrize(("flags", "indexed"), [((), 0), (("-f",), 1), (("--force",), 1)])
def test_only_force_reads_a_fresh_file_again(pfw, trace, flags, indexed):
    pfw("index", trace)
    result = index(pfw, trace, *flags)
    assert (result["files_indexed"], result["files_fresh"]) == (indexed, 1 - indexed)


def test_a_file_that_is_no_trace_fails_and_the_rest_is_indexed(pfw, trace):
    trace.with_name("0.pfw").write_bytes(b"PK\x03\x04" + bytes(100))
    result = pfw("index", trace.parent, check=False)
    assert result.returncode == 1
    assert result.stdout.startswith("Indexed 1 file with 4 events; 1 failed\n")
    assert re.search(r"^pfw: error: .*0\.pfw", result.stderr, re.M)


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--strict",), 1)])
def test_damage_warns_and_strict_fails(pfw, damaged, flags, code):
    result = pfw("index", damaged, "--json", *flags, check=False)
    assert (result.returncode, json.loads(result.stdout)["files_indexed"]) == (code, 1)
    assert result.stderr.startswith("pfw: warning: ")


def test_an_index_that_cannot_be_written_claims_no_result(pfw, trace):
    trace.with_name(".dftindex").write_text("in the way")
    result = pfw("index", trace, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "--index-dir" in result.stderr


def test_standard_input_is_refused(pfw, trace):
    result = pfw("index", "-", input=trace.read_text(), cwd=trace.parent, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert list(trace.parent.iterdir()) == [trace]


def test_drop_needs_no_trace_and_says_whether_there_was_a_store(pfw, trace):
    run = trace.parent
    pfw("index", run)
    trace.unlink()
    assert pfw("index", run, "--drop").stdout == f"Removed the index at {run}\n"
    assert list(run.iterdir()) == []
    assert pfw("index", run, "--drop").stdout == f"There is no index at {run}\n"
    assert index(pfw, run, "--drop") == {"stores_removed": 0}


@pytest.mark.parametrize("paths", [(), ("run",), ("gone",)])
def test_drop_with_index_dir_removes_only_that_store(pfw, trace, tmp_path, paths):
    pfw("index", trace)
    assert index(pfw, trace, "--index-dir", tmp_path / "cache")["files_indexed"] == 1
    result = index(pfw, *paths, "--drop", "--index-dir", "cache", cwd=tmp_path)
    assert result == {"stores_removed": 1}
    assert list((tmp_path / "cache").iterdir()) == []
    assert index(pfw, trace)["files_fresh"] == 1


def test_drop_carries_on_past_a_missing_path(pfw, trace, tmp_path):
    pfw("index", trace)
    result = pfw("index", tmp_path / "missing", trace, "--drop", "--json", check=False)
    assert (result.returncode, result.stdout) == (1, '{"stores_removed":1}\n')
    assert "missing" in result.stderr
    assert list(trace.parent.iterdir()) == [trace]


def test_drop_names_the_store_further_up_that_serves_a_path(pfw, trace, tmp_path):
    pfw("index", tmp_path)
    for path in (trace, trace.parent):
        result = pfw("index", path, "--drop", check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert f"the one at {tmp_path.resolve()} serves it" in result.stderr
    assert index(pfw, trace)["files_fresh"] == 1
    (tmp_path / "other").mkdir()
    assert index(pfw, tmp_path / "other", "--drop") == {"stores_removed": 0}


def test_drop_spells_out_control_characters(pfw, tmp_path):
    (tmp_path / "\x1b[2J").mkdir()
    result = pfw("index", "\x1b[2J", "--drop", cwd=tmp_path)
    assert result.stdout == "There is no index at \\x1b[2J\n"
