"""Recordings of small programs whose trouble is known from their source."""

import json
from pathlib import Path

import pytest
from pytest import approx

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
MIB = 1 << 20


@pytest.fixture
def diagnose(pfw):
    def run(name, *flags):
        return json.loads(pfw("diagnose", CASES / name, "--no-index", "--json", *flags).stdout)

    return run


def findings(result):
    return {finding["rule"]: finding for finding in result["findings"]}


def alarms(result, severities=("high", "medium")):
    return {rule for rule, found in findings(result).items() if found["severity"] in severities}


def advice(result):
    return " ".join(finding["advice"] for finding in result["findings"])


def answer(result):
    return result["bottleneck"], result["verdict"]


def share(result, part):
    return result["time_budget"][part] / result["time_budget"]["total_s"]


def test_a_thread_that_blocks_needs_no_compute_span(pfw, diagnose):
    result = diagnose("recorded/fsync-before")
    assert answer(result) == ("io", "io_bound")
    assert share(result, "io_s") == approx(0.98, abs=0.005)
    first = pfw("diagnose", CASES / "recorded/fsync-before", "--no-index").stdout.splitlines()[0]
    assert first == result["headline"]
    assert "1.87 s" in first
    assert "Sync less" in first


def test_a_job_that_computes(diagnose):
    result = diagnose("recorded/cpu-bound")
    assert (result["bottleneck"], result["saving_s"]) == ("computation", None)
    assert share(result, "io_s") == approx(0.01, abs=0.001)
    assert not alarms(result, ["high"])
    assert "open" not in advice(result)


def test_one_sync_is_no_habit_and_the_fix_shows(pfw, diagnose):
    flags = "--baseline", CASES / "recorded/fsync-before"
    result = diagnose("recorded/fsync-after", *flags)
    assert "sync" not in findings(result)
    assert 14 <= result["speedup"] <= 16
    text = pfw("diagnose", CASES / "recorded/fsync-after", "--no-index", *flags).stdout
    assert text.startswith("14 times as fast: 1.91 s to 132 ms, same bytes.\n")


def test_files_are_judged_where_the_time_goes(diagnose):
    result = diagnose("recorded/scratch-in-tmp")
    assert (*answer(result), result["analysis"]["scope"]) == ("io", "io_bound", "temporary")
    assert findings(result)["sync"]["share_of_job"] == approx(0.95, abs=0.01)


def test_reads_that_numpy_hides(diagnose):
    result = diagnose("recorded/npload")
    assert answer(result) == ("io", "io_bound")
    unseen = result["findings"][0]
    assert (unseen["rule"], unseen["stake_s"]) == ("unseen_io", approx(6.0, abs=0.05))
    assert unseen["evidence"]["unseen_bytes"] == approx(512 * MIB, rel=1e-4)


def test_a_dup_is_a_hole(diagnose):
    result = diagnose("recorded/dup")
    assert answer(result) == ("unknown", "cannot_tell")
    assert findings(result)["unseen_io"]["evidence"]["dups"] == 1


def test_opens_that_nothing_follows_probably_failed(diagnose):
    found = findings(diagnose("recorded/missing"))
    assert found["failures"]["evidence"]["probably_failed_opens"] == 200
    assert "reopening" not in found


def test_a_starved_trainer(diagnose):
    result = diagnose("recorded/loader-1-worker")
    starved = result["findings"][0]
    assert (result["bottleneck"], starved["rule"]) == ("input_pipeline", "input_starved")
    assert result["verdict"] != "io_bound"
    assert (starved["stake_s"], result["time_budget"]["total_s"]) == approx((2.88, 4.5), abs=0.005)
    assert starved["evidence"]["decoding_s"] > 3 * starved["evidence"]["io_s"]
    # An item takes 40 ms and a little, and a step 15 ms and a little.
    assert (starved["evidence"]["workers"], starved["evidence"]["workers_needed"]) in (
        (1, 3),
        (1, 4),
    )
    assert "Add workers" in result["headline"]
    assert alarms(result, ["high"]) == {"input_starved"}


def test_more_workers_are_the_same_work(diagnose):
    result = diagnose("recorded/loader-4-workers", "--baseline", CASES / "recorded/loader-1-worker")
    job = result["analysis"]
    assert (job["ranks"], job["processes"], job["steps"], job["phases"]) == (1, 9, 80, 2)
    assert (result["baseline_warnings"], result["speedup"]) == ([], approx(2, abs=0.1))
    wait = result["changes"][0]
    assert (wait["rule"], wait["trend"]) == ("input_starved", "better")
    assert wait["stake_s"] == approx(0.48, abs=0.005)
    assert findings(result)["slow_steps"]["evidence"]["pattern"] == "first_of_epoch"
    assert findings(result)["input_starved"]["evidence"]["workers"] == 4
    assert sum(step["bytes"] for step in job["by_step"]) == 80 * 4096  # all read by workers


def test_reads_behind_compute_cost_nothing(diagnose):
    result = diagnose("recorded/prefetch")
    budget = result["time_budget"]
    assert (*answer(result), alarms(result)) == ("computation", "not_io_bound", set())
    assert (budget["compute_s"], budget["total_s"]) == approx((4.04, 4.07), abs=0.005)
    assert budget["input_wait_s"] == approx(0.014, abs=0.001)
    assert budget["spans"]["compute"] == "forward"


def test_a_late_rank_without_collectives(diagnose):
    result = diagnose("recorded/mpi-straggler")
    late = result["findings"][0]
    assert (result["bottleneck"], late["rule"]) == ("imbalance", "late_rank")
    assert (late["processes"][0]["pid"], late["evidence"]["synchronisations"]) == (6357, 5)
    assert (late["evidence"]["delay_s"], late["share_of_job"]) == approx((0.3, 0.5), abs=0.02)
    assert "straggler" not in findings(result)


def test_the_lone_writer_of_mpi_io_is_its_aggregator(diagnose):
    result = diagnose("recorded/mpi-io")
    assert "aggregator" in findings(result)["single_writer"]["summary"]
    assert "MPI-IO" not in advice(result)
    assert not findings(result).keys() & {"late_rank", "straggler"}


def test_the_critical_path_of_a_workflow(diagnose):
    result = diagnose("recorded/workflow")
    path = result["critical_path"]
    assert [stage["command"].split()[2] for stage in path] == ["sim", "slow", "merge"]
    assert path[1]["pid"] == result["findings"][0]["processes"][0]["pid"] == 8759
    assert not findings(result).keys() & {"late_rank", "straggler"}
    slack = {row["pid"]: row["slack_s"] for row in result["analysis"]["by_rank"]}
    assert slack == {8704: 0, 8733: 0, 8758: approx(1.4, abs=0.05), 8759: 0, 8871: 0}


@pytest.mark.parametrize(("name", "reading"), [("barrier", 9), ("mpi", 8)])
def test_a_collective_is_no_compute(diagnose, name, reading):
    result = diagnose(f"made/{name}.pfw")
    assert answer(result) == ("imbalance", "cannot_tell")
    assert result["time_budget"]["rank_wait_s"] == 9
    assert result["time_budget"]["io_cost_s"] == {"least": 0, "most": reading}


@pytest.mark.parametrize(("name", "seconds"), [("hdf5", 9), ("unknown-call", 8.9)])
def test_time_in_any_io_layer_counts(diagnose, name, seconds):
    result = diagnose(f"made/{name}.pfw")
    assert answer(result) == ("io", "io_bound")
    assert result["time_budget"]["io_s"] == approx(seconds, abs=0.001)


def test_a_kernel_hides_a_read(diagnose):
    result = diagnose("made/cuda.pfw")
    assert (*answer(result), result["time_budget"]["io_s"]) == ("computation", "not_io_bound", 0)


def test_a_monitor_does_not_define_the_job(diagnose):
    result = diagnose("made/service")
    assert (result["analysis"]["job_time_s"], result["analysis"]["processes"]) == (10, 1)
    assert share(result, "io_s") == 0.5


def test_names_are_files_by_their_paths(diagnose):
    apart = diagnose("recorded/relative-names")
    assert apart["analysis"]["files"] == 4
    assert "rereads" not in findings(apart)
    same = diagnose("made/path-spellings.pfw")
    assert same["analysis"]["files"] == 1


def test_marked_epochs_are_phases(diagnose):
    assert diagnose("recorded/epochs")["analysis"]["phases"] == 3


def test_the_text_has_notes_only_on_request(pfw):
    def text(*flags):
        return pfw("diagnose", CASES / "recorded/prefetch", "--no-index", *flags).stdout

    for words in ("[note] Small reads", "Not evaluated"):
        assert words not in text()
        assert words in text("--all")
