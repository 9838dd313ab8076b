"""The figures, verdicts and settings of analyze and diagnose."""

import json
import random
import statistics
from itertools import count
from pathlib import Path

import pytest
from support.jobs import KIB, MIB, MS, SECOND, Rank, covered, exposed, save
from support.records import EPOCH, event, lines

FIXTURES = Path(__file__).parent.parent / "fixtures" / "tracer"
READ, STEP = event("read", 1, 5, fname="in", ret=1), event("step", 6, SECOND, cat="compute")
LIBRARY_TOTAL = event(
    "H5Dwrite", EPOCH, None, cat="h5d", ph="C", pid=100, hostname="node", dft_cnt=9, dur_sum=SECOND
)
SCOPES = {
    "application": ["in.h5", "/usr/workspace/me/out", "/scratch/dev/etc/x"],
    "temporary": ["/tmp/spool"],
    "shared_memory": ["/dev/shm/segment"],
    "system": ["/proc/self/maps", "/usr/lib64/libm.so.6"],
}


@pytest.fixture
def examine(pfw):
    def run(command, path, *flags):
        return json.loads(pfw(command, path, "--no-index", "--json", *flags).stdout)

    return run


def seconds(microseconds):
    return pytest.approx(microseconds / SECOND, abs=1e-9)


def findings(result):
    return {finding["rule"]: finding for finding in result["findings"]}


def health(result):
    return {entry["kind"] for entry in result["analysis"]["health"]}


def random_job(rng):
    """Calls on three threads overlap each other and the compute spans."""
    job = [Rank(number, f"node{number // 2}") for number in range(5)]
    paths = [path for group in SCOPES.values() for path in group]
    for rank in job:
        for _ in range(8):
            rank.compute(rng.randrange(1, 900), at=rng.randrange(10_000), tid=9)
        for _ in range(300):
            name = rng.choice(["pread", "pread", "write", "fwrite", "stat", "fsync"])
            args = {"ret": rng.choice([-1, 0, rng.randrange(5000), rng.randrange(5000)])}
            args |= {"pread": {"offset": rng.randrange(90_000)}, "fwrite": {"size": 8}}.get(
                name, {}
            )
            where = {"at": rng.randrange(10_000), "tid": rng.randrange(3)}
            args["ret"] = min(args["ret"], 30) if "write" in name else args["ret"]
            rank.call(name, rng.choice(paths), rng.randrange(40), **where, **args)
    return job


@pytest.mark.parametrize("seed", range(4))
def test_figures_equal_a_naive_model(examine, folder, seed):
    job = random_job(random.Random(seed))
    flags = ["--threads", 3, "--memory-budget", "1KiB"] if seed % 2 else []
    result = examine("diagnose", save(folder, job), *flags)
    figures = result["analysis"]
    assert (figures["processes"], figures["hosts"], figures["events"]) == (5, 3, 5 * 310)
    assert figures["job_time_s"] == seconds(max(rank.now for rank in job))

    for scope, paths in (SCOPES | {"all": [p for g in SCOPES.values() for p in g]}).items():
        found = figures["scopes"][scope]
        own = [[call for call in rank.counted() if call.path in paths] for rank in job]
        calls = [call for group in own for call in group]
        assert (found["files"], found["calls"]) == (len(paths), len(calls))
        assert found["failed_calls"] == sum(call.args["ret"] < 0 for call in calls)
        assert found["summed_time_s"] == seconds(sum(call.dur for call in calls))
        assert found["busy_time_s"] == seconds(covered(call.span for call in calls))
        for kind, key in (("read", "bytes_read"), ("write", "bytes_written")):
            moving = [call for call in calls if call.kind == kind]
            assert found[key] == sum(call.bytes for call in moving)
            assert found[kind]["busy_time_s"] == seconds(covered(call.span for call in moving))
        for key, times in (
            ("process_time_s", [covered(call.span for call in group) for group in own]),
            ("unoverlapped_time_s", [exposed(*pair) for pair in zip(job, own, strict=True)]),
        ):
            expected = {"median": seconds(statistics.median(times)), "max": seconds(max(times))}
            assert found[key] == expected

    application = figures["scopes"]["application"]
    for key in ("calls", "bytes_read", "bytes_written", "busy_time_s"):
        for table in ["by_time"] + ["by_file", "by_process"] * (key != "busy_time_s"):
            assert sum(row[key] for row in figures[table]) == pytest.approx(application[key])
    distinct = sum(
        covered(
            (call.args["offset"], call.args["offset"] + call.bytes)
            for rank in job
            for call in rank.counted()
            if call.name == "pread" and call.path == path
        )
        for path in SCOPES["application"]
    )
    config = folder / "any-reread.json"
    config.write_text('{"thresholds": {"reread_ratio": 1}}')
    rereads = findings(examine("diagnose", folder, "--config", config))["rereads"]
    assert rereads["evidence"]["distinct_bytes"] == distinct


def test_layers_count_nested_time_once(examine, folder):
    rank = Rank(0)
    rank.span("epoch", 1000, "train", at=0)
    rank.span("fetch", 500, "loader", at=100)
    rank.call("read", "in", 300, at=150, ret=MIB)
    rank.compute(350, at=600)
    layers = examine("analyze", save(folder, [rank]), "--preset", "dlio")["by_layer"]
    times = sorted(round(layer["time_s"] * SECOND) for layer in layers if layer["time_s"])
    assert times == [150, 200, 300, 350]


def trainer(waits, *, computes=True):
    rank = Rank(0)
    rank.call("read", "in", waits, ret=MIB)
    if computes:
        rank.compute(SECOND - waits)
    rank.now = SECOND
    return rank


@pytest.mark.parametrize(
    ("waits", "computes", "verdict"),
    [
        (9 * MS, True, "not_io_bound"),
        (9 * MS, False, "not_io_bound"),
        (10 * MS, True, "io_matters"),
        (100 * MS, True, "io_bound"),
        (100 * MS, False, "io_bound"),
    ],
)
def test_verdicts(examine, folder, waits, computes, verdict):
    result = examine("diagnose", save(folder, [trainer(waits, computes=computes)]))
    assert result["verdict"] == verdict
    assert findings(result)["exposed_io"]["stake_s"] == seconds(waits)


def without_arguments():
    return lines(event("read", 1, 5), event("step", 6, SECOND, cat="compute"))


def with_a_mapping():
    rank = trainer(MS)
    rank.call("mmap", "in", 1)
    return rank.finish()


def with_workers():
    """Each lives for a 200th of the job."""
    reads = [event("read", i * 5000, 4500, pid=i + 2, fname="in", ret=1) for i in range(200)]
    return lines(*reads, event("step", 0, SECOND, cat="compute"))


def with_records(*records):
    return trainer(MS).finish() + lines(*records)


@pytest.mark.parametrize(
    ("text", "caveats"),
    [
        (without_arguments(), {"no_arguments"}),
        (with_a_mapping(), {"mapped_files"}),
        (lines(*trainer(MS).records), {"unfinished"}),
        (trainer(MS).finish() + '{"name":"read","cat":"PO', {"damaged"}),
        (lines(event("step", 6, SECOND, cat="compute")), set()),
        (with_records(LIBRARY_TOTAL), {"io_libraries", "aggregated"}),
        (with_workers(), {"short_lived_processes"}),
        (with_records(event("mark", 0, 0, cat="app", hostname="node")), {"stray_times"}),
        (lines(event("read", 1, None, fname="in", ret=1), STEP), {"no_durations"}),
        (lines(READ, event("read", 1, None, ph="i", fname="in", ret=1), STEP), {"no_durations"}),
        (lines(*trainer(50 * MS).records), {"unfinished"}),
        (lines(*trainer(MS).records, event("end", EPOCH, 0, cat="dftracer")), {"unfinished"}),
    ],
    ids=count(),
)
def test_what_is_unknown_never_reads_as_healthy(pfw, examine, write, text, caveats):
    result = examine("diagnose", write(text))
    assert (result["verdict"], health(result)) == ("cannot_tell", caveats)
    assert "Verdict: Cannot tell" in pfw("diagnose", write(text), "--no-index").stdout
    assert result["bottleneck"] == ("unknown" if caveats else "computation")


def test_skewed_clocks_are_named_and_leave_stakes_alone(examine, folder):
    def job(skew):
        ranks = [Rank(0, "a"), Rank(1, "b", now=skew)]
        for rank in ranks:
            rank.call("read", f"in{rank.number}", 2 * SECOND, ret=MIB)
            rank.compute(8 * SECOND)
        return examine("diagnose", save(folder / str(skew), ranks))

    even, skewed = job(0), job(600 * SECOND)
    assert (health(even), health(skewed)) == (set(), {"clock_skew"})
    assert [host["start_s"] for host in skewed["analysis"]["by_host"]] == [0, 600]
    assert skewed["verdict"] == "io_bound"
    assert skewed["findings"] == even["findings"]


@pytest.mark.parametrize("name", ["aggregate", "aggregate-ns", "v2.0-aggregate"])
def test_aggregates_count_as_their_calls_and_are_named(pfw, examine, name):
    query = 'io_kind == "write"'
    text = pfw("view", FIXTURES / name, "--no-index", "--no-metadata", "-q", query).stdout
    calls = [json.loads(line)["args"] for line in text.splitlines()]
    result = examine("diagnose", FIXTURES / name)
    everything = result["analysis"]["scopes"]["all"]
    assert (
        everything["write"]["calls"] == sum(args.get("dft_cnt", 1) for args in calls) > len(calls)
    )
    assert everything["busy_time_s"] is None
    assert "aggregated" in health(result)
    assert "exposed_io" in {entry["rule"] for entry in result["not_evaluated"]}


def test_a_baseline_shows_what_is_gone_new_and_changed(pfw, examine, folder):
    before, after = Rank(0), Rank(0)
    before.call("write", "out", 100, times=1024, ret=KIB)
    after.call("write", "out", 1000, ret=MIB)
    after.call("fsync", "out", 100, times=5)
    before.compute(SECOND)
    after.compute(SECOND)
    runs = save(folder / "after", [after]), "--baseline", save(folder / "before", [before])
    result = examine("diagnose", *runs)
    changes = {
        c["rule"]: (c["status"], c["baseline_stake_s"], c["stake_s"]) for c in result["changes"]
    }
    assert changes == {
        "exposed_io": ("changed", 0.1024, 0.0015),
        "small_writes": ("gone", 0.1024, None),
        "sync": ("new", None, 0.0005),
    }
    trends = {change["rule"]: change["trend"] for change in result["changes"]}
    assert trends == {"exposed_io": "better", "small_writes": "better", "sync": "worse"}
    assert result["speedup"] == pytest.approx(1_102_400 / 1_001_500)
    assert result["baseline_warnings"] == []
    assert all(
        word in pfw("diagnose", *runs, "--no-index", "--all").stdout for word in ("gone", "new")
    )


def test_a_baseline_with_other_work_is_warned_of(examine, folder):
    more = [trainer(MS), Rank(1)]
    more[1].call("read", "in", 1, ret=MIB)
    baseline = save(folder / "before", [trainer(MS)])
    result = examine("diagnose", save(folder / "after", more), "--baseline", baseline)
    ranks, data = result["baseline_warnings"]
    assert "ranks went from 1 to 2" in ranks
    assert "read went from 1.00 MiB to 2.00 MiB" in data


def test_a_finding_that_cannot_be_checked_again_is_not_gone(examine, folder):
    pair = [trainer(300 * MS), Rank(1)]
    pair[1].call("read", "other", MS, ret=MIB)
    pair[1].compute(SECOND - MS)
    after = save(folder / "after", [trainer(300 * MS)])
    changes = examine("diagnose", after, "--baseline", save(folder / "before", pair))["changes"]
    (change,) = (change for change in changes if change["rule"] == "straggler")
    assert (change["status"], change["trend"]) == ("unknown", None)


def test_settings_move_scopes_compute_and_thresholds(examine, folder, write):
    rank = Rank(0)
    rank.call("read", "in", 1, ret=1)
    rank.call("read", "/tmp/stage/in", 50 * MS, at=MS, tid=2, ret=MIB)
    rank.span("solve", 949_999, at=1)
    rank.now = SECOND
    path = save(folder / "run", [rank])
    result = examine("diagnose", path)
    assert (result["verdict"], result["analysis"]["scope"]) == ("cannot_tell", "temporary")
    settings = {"scopes": {"application": ["/tmp/stage/*"]}, "compute": 'name == "solve"'}
    config = write(json.dumps(settings), "c.json")
    result = examine("diagnose", path, "--config", config)
    assert (result["verdict"], result["analysis"]["scope"]) == ("not_io_bound", "application")
    write("\ufeff" + json.dumps(settings | {"thresholds": {"medium_share": 1e-6}}), "c.json")
    assert examine("diagnose", path, "--config", config)["verdict"] == "io_matters"
    write(json.dumps(settings), "c.json")
    assert examine("diagnose", path, "--config", config, "--compute=")["verdict"] == "cannot_tell"
    assert examine("analyze", path, "--scope", "application")["by_file"][0]["bytes_read"] == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"thresholds": {"small_byte": 1}}', "small_bytes"),
        ('{"thresholds": {"sync_share": 10}}', "from 0 to 1"),
        ('{"thresholds": {"reopens": "5"}}', "must be a number"),
        ('{"thresholds": {"medium_share": 0.5}}', "above high_share"),
        ('{"scopes": {"application": "/tmp"}}', "list of patterns"),
        ('{"compute": "name ="}', "compute"),
        ('{"phases": "", "phases": ""}', "twice"),
        ('{"version": 2}', "upgrade"),
        ("", "c.json"),
    ],
)
def test_bad_settings_are_refused(pfw, folder, write, text, words):
    path = save(folder / "run", [trainer(MS)])
    result = pfw("diagnose", path, "--no-index", "--config", write(text, "c.json"), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_odd_names_stay_text(pfw, examine, folder):
    name = '</script>"\\*?\x1b[2J\x07\u009b\n'
    rank = Rank(0, host=name)
    del rank.records[0]  # a process with no rank is shown by its host
    rank.call("open", name, 100, times=100, ret=3)
    rank.call("open", name.replace("*", "other"), 1, ret=3)
    rank.span(name, 10, cat=name)
    path = save(folder, [rank])
    found = findings(examine("diagnose", path))["reopening"]
    assert found["evidence"]["top_files"][0]["file"] == name
    assert pfw("count", path, "--no-index", "-q", found["query"]).stdout == "100\n"
    views = [["analyze", "--view", view] for view in ("file", "process")]
    for command in (["diagnose"], ["analyze", "--preset", "dlio"], *views):
        text = pfw(*command, path, "--no-index").stdout
        assert "</script>" in text
        assert not set(text) & set("\x1b\x07\u009b")


def test_a_filter_cannot_make_a_job_healthy(examine, folder):
    rank = trainer(500 * MS)
    rank.call("stat", "in", 1)
    result = examine("diagnose", save(folder, [rank]), "-q", 'name != "read"')
    assert (result["verdict"], health(result)) == ("cannot_tell", {"filtered"})


def test_missing_ranks_are_named(examine, folder):
    assert "missing_ranks" in health(examine("diagnose", save(folder, [trainer(MS), Rank(2)])))


def test_a_pair_has_the_arguments_of_both_halves(examine, write):
    pair = event("write", 1, None, ph="B"), event("write", 9, None, ph="E", fname="out", ret=-1)
    whole = event("write", 1, 8, fname="out", ret=-1)
    found = findings(examine("diagnose", write(lines(*pair))))
    assert found["failures"]["evidence"]["top_files"][0]["file"] == "out"
    assert found == findings(examine("diagnose", write(lines(whole))))


def test_idle_helpers_are_no_ranks(examine, write):
    reads = [event("read", 0, SECOND, pid=pid, fname=f"in{pid}", ret=MIB) for pid in range(4)]
    helpers = [event("idle", 0, SECOND, cat="app", pid=pid) for pid in range(4, 12)]
    result = examine("diagnose", write(lines(*reads, *helpers)))
    assert "straggler" not in findings(result)
    assert result["analysis"]["scopes"]["all"]["process_time_s"]["median"] == 1


def test_new_data_under_an_old_name_is_no_reread(examine, folder):
    rank, staged = Rank(0), [Rank(number, f"node{number}") for number in range(4)]
    for other in staged:
        other.call("pread", "/tmp/shard", MS, ret=MIB, offset=0)
        rank.call("pwrite", "scratch", MS, ret=MIB, offset=0)
        rank.call("pread", "scratch", MS, ret=MIB, offset=0)
    for name, job in (("rewritten", [rank]), ("staged", staged)):
        assert "rereads" not in findings(examine("diagnose", save(folder / name, job)))


def test_a_finding_is_not_gone_from_a_trace_that_was_cut(examine, folder, write):
    whole = trainer(MS)
    cut = write(lines(*whole.records))
    whole.call("fsync", "out", SECOND, times=3)
    result = examine("diagnose", cut, "--baseline", save(folder / "whole", [whole]))
    assert {change["rule"]: change["status"] for change in result["changes"]}["sync"] == "unknown"
    assert "no end event" in result["baseline_warnings"][0]
    assert result["speedup"] is None


def test_flags_that_the_text_does_not_show_are_noted(pfw, write):
    path = write(lines(READ))
    assert "--json" in pfw("diagnose", path, "--no-index", "--top=1").stderr
    assert pfw("analyze", path, "--no-index", "--top=1", "--view=file").stderr == ""


def test_unknown_bytes_are_no_change_of_work(examine, folder, write):
    after = save(folder / "after", [trainer(MS)])
    result = examine("diagnose", after, "--baseline", write(without_arguments()))
    (warning,) = result["baseline_warnings"]
    assert warning.startswith("The baseline: No arguments")
