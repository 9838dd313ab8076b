"""Real traces, against figures that were taken without this library."""

import gzip
import json
from pathlib import Path

import pytest
from support.reader import problem_kinds, tally, warnings
from support.records import loads

RECORDED = Path(__file__).resolve().parent.parent / "fixtures" / "tracer"
EXPECTED = json.loads((RECORDED / "expected.json").read_text(encoding="utf-8"))

# Events, metadata, POSIX events, and POSIX events with dur > 1000.
DFTRACER_SETS = {
    "dft-cm1-48": (284_041, 32_661, 231_337, 4_453),
    "dft-dlio-8": (18_039, 240, 10_581, 970),
    "dft-2025-10-single": (74_362, 1_032, 71_304, 4_682),
    "dft-2024-07-single": (93_894, 0, 88_090, 3_284),
    "dft-0x-small": (2_024, 0, 2_024, 10),
}
# Events, metadata, and events with dur > 1000.
OTHER_FILES = {
    "kineto-hta/benchmark_result_*": (1_370, 38, 129),
    "kineto-hta/mi250_*": (160, 60, 7),
    "kineto-hta/rank-0.*": (68_656, 36, 151),
    "chrome-legacy/big_trace.json": (1_866, 0, 0),
    "chrome-legacy/flow.json": (4_999, 18, 0),
    "chrome-legacy/main_thread_has_unclosed_slices.json": (3_364, 22, 0),
    "clang-time-trace/clang19-main.json": (745, 2, 256),
    "clang-time-trace/verylong-symbol-name.json": (233, 1, 163),
    "datacrumbs-pfw/trace.pfw.gz": (2_758, 124, 2_757),
    "datacrumbs-pfw/profile.pfw.gz": (374, 0, 0),
}


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("name", DFTRACER_SETS)
def test_dftracer_counts(default_reader, corpus, name, threads):
    reader = default_reader.tuned(threads=threads)
    events, metadata, posix, slow = DFTRACER_SETS[name]
    assert reader.count(corpus / name) == events
    assert reader.count(corpus / name, query='cat == "POSIX"') == posix
    assert reader.count(corpus / name, query='cat == "POSIX" and dur > 1000') == slow
    files = reader.validate_all(corpus / name)["files"]
    assert sum(file["metadata"] for file in files) == metadata
    assert sum(file["events"] for file in files) == events


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize(
    ("name", "call", "total"),
    [
        ("dft-cm1-48", "write", 721_730_328),
        ("dft-dlio-8", "pread", 117_265_568_800),
        ("dft-2025-10-single", "pread", 18_303_110_784),
        ("dft-2024-07-single", "read", 21_455_286_649),
    ],
)
def test_dftracer_bytes(default_reader, corpus, name, call, total, threads):
    query = f'cat == "POSIX" and name == "{call}"'
    assert default_reader.tuned(threads=threads).total_bytes(corpus / name, query=query) == total


def test_cm1_writes_ranks_and_collisions(default_reader, corpus):
    path = corpus / "dft-cm1-48"
    writes = 'cat == "POSIX" and name == "write"'
    assert default_reader.count(path, query=writes) == 112_353
    assert default_reader.count(path, query=f"{writes} and ret < 0 and bytes == 0") == 96
    assert len(default_reader.groups("pid", path)) == 48
    files = default_reader.validate_all(path)["files"]
    assert [file["colliding_hashes"] > 0 for file in files] == [True] * 48


def test_dlio_ranks_and_wide_hashes(default_reader, corpus):
    path = corpus / "dft-dlio-8"
    assert sorted(rank for rank, _ in default_reader.groups("rank", path)) == list(range(8))
    assert default_reader.count(path, query=f"fhash > {2**63} and exists(fname)") > 0
    assert default_reader.count(path, query='name == "pread" and not exists(fname)') == 0


def test_31_threads(default_reader, corpus):
    assert len(default_reader.groups("tid", corpus / "dft-2025-10-single")) == 31


def test_one_run_plain_and_compressed(default_reader, corpus):
    path = corpus / "dft-0x-small"
    fields = "id,name,ts,dur,bytes"  # the two copies spell their paths differently
    plain = default_reader.rows(fields, path / "test.pfw")
    assert len(plain) == 1_012
    assert default_reader.rows(fields, path / "test.pfw.gz") == plain
    assert any("twice" in line for line in warnings(default_reader.run("count", path)))


@pytest.mark.parametrize("pattern", OTHER_FILES)
def test_other_producers_counts(default_reader, corpus, pattern):
    (path,) = corpus.glob(pattern)
    events, metadata, slow = OTHER_FILES[pattern]
    report = default_reader.validate(path)
    assert (tally(report), report["metadata"]) == ((events, 0, 0), metadata)
    assert default_reader.count(path) == events
    small_blocks = default_reader.tuned(threads=3, block_bytes=20_000, kernels="portable")
    for reader in (default_reader, small_blocks):
        assert reader.count(path, query="dur > 1000") == slow


@pytest.mark.parametrize("pattern", [name for name in OTHER_FILES if "datacrumbs" not in name])
def test_chrome_records_are_those_that_python_reads(default_reader, corpus, pattern):
    (path,) = corpus.glob(pattern)
    data = path.read_bytes()
    document = loads(gzip.decompress(data) if path.suffix == ".gz" else data)
    expected = document["traceEvents"] if isinstance(document, dict) else document
    found = loads("[" + ",".join(default_reader.view(path)) + "]")
    assert found == [record for record in expected if record]


def test_datacrumbs_files_without_events(default_reader, corpus):
    folder = corpus / "datacrumbs-pfw"
    assert default_reader.count(folder / "bracket-only.pfw") == 0
    assert default_reader.count(folder / "header-only.pfw") == 0
    result = default_reader.run("count", folder, check=False)
    assert (result.returncode, int(result.stdout)) == (1, 2_758 + 374)
    assert "lfs-pointer.pfw.gz" in result.stderr
    assert "Git LFS" in result.stderr


@pytest.mark.parametrize("run", EXPECTED)
def test_recorded_runs_report_what_the_program_did(default_reader, run):
    measure = {"count": default_reader.count, "bytes": default_reader.total_bytes}
    found = [
        entry | {k: measure[k](RECORDED / run, query=entry["query"]) for k in measure if k in entry}
        for entry in EXPECTED[run]
    ]
    assert found == EXPECTED[run]


@pytest.mark.parametrize("run", EXPECTED)
def test_recorded_runs_come_out_as_valid_json_under_any_tuning(default_reader, run):
    output = default_reader.view(RECORDED / run)
    assert all(isinstance(loads(line), dict) for line in output)
    tiny_blocks = default_reader.tuned(threads=3, block_bytes=17, kernels="portable")
    assert tiny_blocks.view(RECORDED / run) == output


def test_recorded_damage_is_named(reader):
    def report(run):
        return reader.validate(RECORDED / run)

    healthy = report("posix")
    assert (healthy["problems"], healthy["missing_end"]) == ([], False)
    assert (healthy["args_recorded"], report("no-args")["args_recorded"]) == (True, False)
    assert problem_kinds(report("killed-empty")) == {"empty"}
    assert report("killed-gzip")["truncated"]
    assert report("killed-plain")["missing_end"]
    assert report("long-record")["lost"] == 1
    assert tally(report("odd-names")) == (12, 7, 0)
