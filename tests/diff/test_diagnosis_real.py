"""The figures and findings of two real runs, which were worked out apart from this code."""

import gzip
import json
import re

import pytest
from pytest import approx
from support.jobs import covered


@pytest.fixture(scope="module")
def diagnose(pfw):
    return lambda path: json.loads(pfw("diagnose", path, "--no-index", "--json").stdout)


@pytest.fixture(scope="module")
def cm1(diagnose, corpus):
    return diagnose(corpus / "dft-cm1-48")


@pytest.fixture(scope="module")
def dlio(diagnose, corpus):
    return diagnose(corpus / "dft-dlio-8")


def about(seconds):
    return approx(seconds, abs=0.0006)


def findings(result):
    return {finding["rule"]: finding for finding in result["findings"]}


def test_cm1_figures(cm1):
    job = cm1["analysis"]
    assert (job["events"], job["processes"], job["hosts"]) == (284_041, 48, 1)
    assert job["job_time_s"] == about(145.364)
    for scope, calls, written, summed, busy in [
        ("all", 283_945, 721_730_328, 33.180, 2.459),
        ("application", 116_049, 514_017_864, 22.933, 1.302),
        ("shared_memory", 5_675, 207_635_664, 0.282, 0.118),
    ]:
        found = job["scopes"][scope]
        assert (found["calls"], found["bytes_written"]) == (calls, written)
        assert (found["summed_time_s"], found["busy_time_s"]) == (about(summed), about(busy))
    own = job["scopes"]["application"]
    assert (own["files"], own["failed_calls"]) == (1739, 0)
    assert job["scopes"]["all"]["failed_calls"] == 251
    assert own["process_time_s"] == {"median": about(0.470), "max": about(1.227)}
    assert own["bandwidth_bytes_per_s"] / 2**20 == approx(377, abs=0.6)


def test_cm1_is_not_bound_by_io(cm1):
    found = findings(cm1)
    assert (cm1["verdict"], cm1["bottleneck"]) == ("not_io_bound", "computation")
    assert {finding["severity"] for finding in cm1["findings"]} == {"note"}
    assert not found.keys() & {"single_writer", "failures"}
    for rule, stake, calls in [("metadata", 1.082, 8591), ("small_writes", 0.144, 107_409)]:
        assert (found[rule]["stake_s"], found[rule]["evidence"]["calls"]) == (about(stake), calls)
    assert found["many_small_files"]["evidence"]["small_files"] == 1728
    assert found["many_small_files"]["stake_s"] == about(0.421)
    assert found["reopening"]["evidence"]["opens"] == 121
    lag = found["straggler"]["evidence"]
    assert (lag["rank"], lag["max_s"] / lag["median_s"]) == (0, approx(2.6, abs=0.05))
    assert lag["std_over_mean"] == approx(0.24, abs=0.005)
    start = found["start_up"]["evidence"]
    assert start["calls"] == 150_115
    assert (start["until_s"], start["busy_time_s"]) == approx((5.53, 1.03), abs=0.005)


def test_dlio_figures(dlio):
    job, own = dlio["analysis"], dlio["analysis"]["scopes"]["application"]
    assert (job["events"], job["processes"], job["files"]) == (18_039, 8, 166)
    assert (job["bytes_read"], job["bytes_written"]) == (117_265_568_800, 11_420)
    assert (own["calls"], own["read"]["calls"]) == (10_485, 7200)
    times = job["job_time_s"], own["summed_time_s"], own["busy_time_s"]
    assert times == about((56.695, 127.827, 19.396))
    assert own["unoverlapped_time_s"] == own["process_time_s"]
    assert own["bandwidth_bytes_per_s"] / 2**20 == approx(5766, abs=0.6)
    assert own["slowest_process_bandwidth_bytes_per_s"] / 2**20 == approx(6828, abs=0.6)
    epochs = [phase["duration_s"] for phase in job["by_phase"]]
    assert epochs == approx([15.77, 10.31, 9.62, 9.60, 9.63], abs=0.006)


def test_dlio_stalls_on_reads_and_on_nothing_else(dlio):
    found = findings(dlio)
    assert dlio["verdict"] == "io_bound"
    alarms = {rule for rule in found if found[rule]["severity"] != "note"}
    assert alarms == {"exposed_io", "rereads", "cold_start", "slow_steps", "input_starved"}
    assert (dlio["bottleneck"], found["slow_steps"]["evidence"]["epochs"]) == ("io", [1])
    assert "read_threads=0" in dlio["headline"]
    assert dlio["findings"][0] is found["exposed_io"]
    assert found["exposed_io"]["stake_s"] == approx(16.38, abs=0.005)
    assert "read_threads=0" in found["exposed_io"]["advice"]
    assert found["rereads"]["evidence"]["distinct_bytes"] == 23_452_935_840
    assert found["cold_start"]["stake_s"] == approx(6.1, abs=0.06)
    cold = found["cold_start"]["evidence"]
    assert (cold["first_median_s"], cold["repeat_median_s"]) == approx((0.363, 0.100), rel=0.01)
    assert found["small_reads"]["evidence"]["calls"] == 6400
    assert found["random_access"]["evidence"]["calls"] == 2400


@pytest.mark.parametrize("name", ["cm1", "dlio"])
def test_split_and_merged_copies_give_the_same_result(pfw, diagnose, corpus, folder, request, name):
    raw = request.getfixturevalue(name)
    source = corpus / {"cm1": "dft-cm1-48", "dlio": "dft-dlio-8"}[name]
    size = {"cm1": 0.5, "dlio": 1}[name]
    pfw("split", source, "--no-index", "-o", folder / "split", "--chunk-size", size)
    pfw("merge", source, "--no-index", "-o", folder / "merged.pfw.gz")
    assert len(list((folder / "split").glob("*.pfw.gz"))) > 2

    def figures(result):
        """Without what describes the trace files themselves."""
        return result | {"analysis": result["analysis"] | {"traces": None, "health": None}}

    for copy in ("split", "merged.pfw.gz"):
        assert figures(diagnose(folder / copy)) == figures(raw)


def test_queries_select_the_calls_of_their_findings(pfw, cm1, corpus, folder):
    for rule in ("metadata", "small_writes", "many_small_files", "start_up"):
        found = findings(cm1)[rule]
        count = pfw("count", corpus / "dft-cm1-48", "--index-dir", folder, "-q", found["query"])
        assert int(count.stdout) == found["evidence"]["calls"]


# The idle and compute shares of get_temporal_breakdown in HolisticTraceAnalysis 0.5.0, in percent.
# It rounds each kernel inward to whole microseconds, so it finds a little more idle time.
@pytest.mark.parametrize(
    ("start", "idle", "compute"),
    [("benchmark_result", 99.49, 0.08), ("mi250", 98.53, 1.08), ("rank-0", 2.53, 96.85)],
)
def test_gpu_time_agrees_with_holistic_trace_analysis(diagnose, corpus, start, idle, compute):
    (path,) = (corpus / "kineto-hta").glob(f"{start}*")
    result = diagnose(path)
    gpu = result["time_budget"]["gpu"]
    shares = [100 * gpu[key] / gpu["total_s"] for key in ("idle_s", "compute_s")]
    assert shares == approx([idle, compute], abs=1)
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    kernels = [(e["ts"], e["ts"] + e["dur"]) for e in events if e.get("cat") == "kernel"]
    assert gpu["compute_s"] + gpu["communication_s"] == approx(covered(kernels) / 1e6, rel=1e-3)
    assert result["analysis"]["processes"] == 1


def test_a_rerun_beside_the_run_changes_nothing(pfw, dlio, diagnose, corpus, folder):
    day = 86_400_000_000
    for path in (corpus / "dft-dlio-8").glob("*.pfw"):
        text = path.read_text()
        later = re.sub(r'"ts":"?(\d+)"?', lambda m: f'"ts":{int(m[1]) + day}', text)
        (folder / f"first-{path.name}").write_text(text)
        (folder / f"second-{path.name}").write_text(later)
    result = diagnose(folder)
    assert result["headline"] == "Run 2 of 2, the latest: " + dlio["headline"]
    assert [entry["kind"] for entry in result["analysis"]["health"]] == ["several_runs"]
    assert pfw("analyze", folder, "--no-index", "--run", 1).stdout.startswith("Run 1 of 2: Job")
    both = json.loads(pfw("diagnose", folder, "--no-index", "--json", "--run", "all").stdout)
    assert both["analysis"]["job_time_s"] == approx(2 * 56.695, abs=0.002)
    assert both["findings"][0]["share_of_job"] == approx(0.29, abs=0.005)
    assert both["time_budget"]["total_s"] == approx(2 * 56.69, abs=0.02)


def test_three_of_eight_files_are_an_incomplete_run(diagnose, corpus, folder):
    for path in sorted((corpus / "dft-dlio-8").glob("*.pfw"))[:3]:
        (folder / path.name).write_bytes(path.read_bytes())
    (entry,) = diagnose(folder)["analysis"]["health"]
    assert entry["kind"] == "missing_ranks"
    assert "3 of its 8 ranks" in entry["message"]
