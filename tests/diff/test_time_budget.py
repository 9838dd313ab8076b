"""What a job waits for: the budget against a naive model, and planted causes."""

import json
import random
from collections import Counter

import pytest
from pytest import approx
from support.jobs import MIB, MS, SECOND
from support.workloads import Process, save

PARTS = ["io", "unseen_io", "input_wait", "rank_wait", "child_wait", "compute", "gpu_copy"]
PARTS += ["untraced"]
SPANS = {
    "io": ("fsync", "POSIX"),
    "input_wait": ("wait_for_batch", "app"),
    "rank_wait": ("MPI_Recv", "p2p"),
    "child_wait": ("waitpid", "POSIX"),
    "compute": ("forward", "app"),
    None: ("helper", "app"),
}


@pytest.fixture
def diagnose(pfw, folder):
    runs = iter(range(100))

    def run(*processes, flags=()):
        path = save(folder / str(next(runs)), *processes)
        return json.loads(pfw("diagnose", path, "--no-index", "--json", *flags).stdout)

    return run


def findings(result):
    return {finding["rule"]: finding for finding in result["findings"]}


def answer(result):
    return result["bottleneck"], result["verdict"]


def plant_nested(rng, process, ticks, start, end, depth=0):
    """Fills in the part that has each microsecond."""
    while start + 2 < end:
        start += rng.randrange(1, 40)
        stop = min(start + rng.randrange(1, 600 >> 2 * depth), end - 1)
        if stop <= start:
            return
        part = rng.choice(list(SPANS))
        process.span(SPANS[part][0], stop - start, SPANS[part][1], at=start, fname="f")
        for tick in range(start, stop):
            makes_input = ticks[tick] == "input_wait" and part not in ("io", "rank_wait")
            ticks[tick] = ticks[tick] if part is None or makes_input else part
        if part != "io" and depth < 3:
            plant_nested(rng, process, ticks, start, stop, depth + 1)
        start = stop


@pytest.mark.parametrize("seed", range(6))
def test_every_microsecond_has_one_part(diagnose, seed):
    rng, life = random.Random(seed), 8000
    process, ticks = Process(10), ["untraced"] * life
    plant_nested(rng, process, ticks, 0, life)
    for cat, part, beats in [
        ("compute", "compute", {"untraced"}),  # on another thread
        ("gpu_memcpy", "gpu_copy", {"untraced", "compute", "child_wait", "rank_wait"}),
        ("kernel", "compute", set(PARTS)),
    ][: 1 + seed % 3]:
        for _ in range(12):
            start, dur = rng.randrange(life - 200), rng.randrange(1, 200)
            process.span("work", dur, cat, at=start, tid=len(cat))
            ticks[start : start + dur] = [
                part if old in beats else old for old in ticks[start : start + dur]
            ]
    budget = diagnose(process.idle(life), flags=["--threads", 1 + seed % 2])["time_budget"]
    found = {part: round(budget[f"{part}_s"] * SECOND) for part in PARTS}
    assert +Counter(found) == Counter(ticks)
    assert budget["total_s"] == life / SECOND


def test_a_call_inside_compute_still_blocks(diagnose):
    process = Process(10).span("solve", SECOND, "compute").read("in", 500 * MS, at=MS)
    result = diagnose(process)
    assert (*answer(result), result["saving_s"]) == ("io", "io_bound", 0.5)


def test_flags_name_the_spans(diagnose):
    process = Process(10).read("in")
    for _ in range(5):
        process.span("get", 300 * MS).span("put", 100 * MS)
    flags = ["--waits", 'name == "get"', "--compute", 'name == "put"', "--steps", 'name == "put"']
    result = diagnose(process, flags=flags)
    budget = result["time_budget"]
    assert (budget["input_wait_s"], budget["compute_s"]) == (1.5, 0.5)
    assert budget["spans"] == {
        "compute": "put",
        "waits": "get",
        "steps": "put",
        "communication": None,
    }
    assert [step["duration_s"] for step in result["analysis"]["by_step"]] == [0.4] * 4 + [0.1]


def with_reader_thread(reading, cpu=None):
    """For one second, another thread reads for some of every 10 ms."""
    process = Process(10)
    for i in range(100):
        process.read(f"in{i}", reading, at=i * 10 * MS, tid=11)
    process.idle(SECOND)
    return process if cpu is None else process.counted(cpu, 100 * MIB)


def test_a_thread_that_nobody_is_known_to_wait_for_gives_a_range(diagnose):
    result = diagnose(with_reader_thread(3 * MS))
    assert answer(result) == ("unknown", "cannot_tell")
    assert result["time_budget"]["io_cost_s"] == {"least": 0, "most": 0.3}
    assert "high" not in {finding["severity"] for finding in result["findings"]}


def test_cpu_time_tells_a_thread_that_computes_from_one_that_joins(diagnose):
    assert answer(diagnose(with_reader_thread(3 * MS, SECOND))) == ("computation", "not_io_bound")
    joined = diagnose(with_reader_thread(3 * MS, 700 * MS))
    assert (*answer(joined), joined["saving_s"]) == ("io", "io_bound", 0.3)


def test_a_thread_that_never_rests_is_waited_for(diagnose):
    result = diagnose(with_reader_thread(9 * MS))
    assert (*answer(result), result["saving_s"]) == ("io", "io_bound", 0.9)


def loader(reading, decoding, workers=2):
    """Each worker makes an item in reading + decoding, and a step of 10 ms takes one of each."""
    trainer, period = Process(10, "train.py"), reading + decoding
    crew = [Process(11 + i, "train.py", parent=trainer, at=1) for i in range(workers)]
    for item in range(20):
        trainer.span("batch.iter", period - 10 * MS).span("batch.block", 10 * MS)
        for worker in crew:
            worker.read(f"/data/{worker.pid}-{item}", reading).idle(decoding)
    return trainer, *crew


def test_a_wait_for_workers_that_read_is_io(diagnose):
    result = diagnose(*loader(45 * MS, 5 * MS))
    starved = findings(result)["input_starved"]
    assert answer(result) == ("io", "io_bound")
    assert (starved["stake_s"], starved["evidence"]["io_s"]) == approx((0.8, 0.8), abs=0.001)
    assert [process["pid"] for process in starved["processes"]] == [10, 11, 12]


def test_a_wait_for_workers_that_decode_is_not(diagnose):
    result = diagnose(*loader(MS // 4, 50 * MS - MS // 4))
    evidence = findings(result)["input_starved"]["evidence"]
    assert answer(result) == ("input_pipeline", "not_io_bound")
    assert (evidence["workers"], evidence["workers_needed"]) == (2, 10)
    assert {step["bytes"] for step in result["analysis"]["by_step"]} == {2 * MIB}


@pytest.mark.parametrize(
    ("first_items", "bottleneck"), [(50, "input_pipeline"), (5, "computation")]
)
def test_without_spans_only_a_worker_that_is_never_idle_starves_its_parent(
    diagnose, first_items, bottleneck
):
    """A worker that is quick at first, until its queue is full, is held up by its consumer."""
    parent = Process(10, "train.py")
    worker = Process(11, "train.py", parent=parent, at=1)
    for item in range(40):
        worker.read(f"/data/{item}", 100).idle((first_items if item < 3 else 50) * MS)
    parent.idle(worker.now + 10 * MS)
    result = diagnose(parent, worker)
    assert result["bottleneck"] == bottleneck
    assert "input_starved" not in [rule["rule"] for rule in result["not_evaluated"]]


def test_workers_that_save_a_result_for_each_item_do_the_work_themselves(diagnose):
    parent = Process(10, "fit.py")
    worker = Process(11, "fit.py", parent=parent, at=1)
    for item in range(20):
        worker.read("/data/table", 100).idle(50 * MS).write(f"/out/{item}", 10, size=100)
        parent.read(f"/out/{item}", 10, size=100, at=worker.now)
    assert diagnose(parent.idle(worker.now + MS), worker)["bottleneck"] == "computation"


@pytest.mark.parametrize(
    ("first_items", "main_cpu", "other_cpu", "bottleneck"),
    [
        (20, 100, 1000, "input_pipeline"),
        (2, 100, 1000, "computation"),  # the reader fills its queue at once
        (20, 1000, 1000, "computation"),
        (20, 500, 10, "computation"),  # the other thread only polls
    ],
)
def test_a_thread_that_is_never_idle_starves_a_main_thread_that_is(
    diagnose, first_items, main_cpu, other_cpu, bottleneck
):
    process, now = Process(10), 0
    for item in range(51):
        process.read("/data/video", 10, at=now, tid=2).write("/out/boxes", 10, at=now + MS)
        now += (first_items if item < 3 else 20) * MS
    process.idle(now).counted((main_cpu + other_cpu) * MS, main_thread_us=main_cpu * MS)
    result = diagnose(process)
    assert result["bottleneck"] == bottleneck
    assert result["saving_s"] == (approx(0.9, abs=0.001) if bottleneck != "computation" else None)


@pytest.mark.parametrize("exchange", [None, "swap_borders"])
def test_a_rank_whose_span_ends_last_is_late_though_all_calls_coincide(diagnose, exchange):
    ranks = [Process(10 + i, rank=i) for i in range(2)]
    for _ in range(8):
        for rank, work in zip(ranks, (100 * MS, 300 * MS), strict=True):
            rank.read("/data/frames").span("forces", work)
            rank.span(exchange, 301 * MS - work) if exchange else rank.idle(301 * MS - work)
    result = diagnose(*ranks)
    late = result["findings"][0]
    assert (result["bottleneck"], late["processes"][0]["rank"]) == ("imbalance", 1)
    assert (late["stake_s"], result["saving_s"]) == approx((1.6, 0.8))


def test_the_second_rank_of_a_pipeline_is_not_late(diagnose):
    ranks = [Process(10 + i, rank=i).idle(50 * MS * i) for i in range(2)]
    for rank in ranks:
        for _ in range(20):
            rank.span("forward", 100 * MS)
        rank.write(f"/out/{rank.pid}").idle(2100 * MS - rank.now)
    assert "late_rank" not in findings(diagnose(*ranks))


def bulk_synchronous(work, *, collectives, skew=0, synchronises=True):
    """work[step][rank] is the time before each rank's write."""
    ranks = [Process(10 + i, rank=i, host=f"n{i}", at=skew * (i == 1)) for i in range(len(work[0]))]
    for step in work:
        for rank, dur in zip(ranks, step, strict=True):
            rank.idle(dur).write(f"/out/{rank.pid}", 100)
            wait = max(step) - dur + MS if synchronises else 0
            if collectives:
                rank.span("MPI_Allreduce", wait, "collective")
            else:
                rank.idle(wait)
    return ranks


@pytest.mark.parametrize("collectives", [False, True])
@pytest.mark.parametrize("skew", [0, 20 * SECOND])
def test_the_late_rank_is_found_whatever_the_clocks(diagnose, collectives, skew):
    work = [[100 * MS, 100 * MS, 300 * MS, 100 * MS]] * 10
    result = diagnose(*bulk_synchronous(work, collectives=collectives, skew=skew))
    late = result["findings"][0]
    assert (result["bottleneck"], late["processes"][0]["rank"]) == ("imbalance", 2)
    assert (late["stake_s"], result["saving_s"]) == approx((2, 1.5))
    waits = [row["rank_wait_s"] for row in result["analysis"]["by_rank"]]
    assert waits == approx([2, 2, 0, 2], abs=0.011)


@pytest.mark.parametrize("collectives", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_noise_is_nobodys_fault(diagnose, collectives, seed):
    rng = random.Random(seed)
    work = [[rng.randrange(90 * MS, 110 * MS) for _ in range(2 + seed)] for _ in range(12)]
    result = diagnose(*bulk_synchronous(work, collectives=collectives))
    assert result["bottleneck"] == "computation"
    assert not [
        f for f in result["findings"] if "delay_s" in f["evidence"] or f["severity"] == "high"
    ]


def test_ranks_that_start_and_end_in_turn_are_not_late(diagnose):
    ranks = [Process(10 + i, rank=i, at=15 * MS * i) for i in range(3)]
    for rank in ranks:
        rank.now = 50 * MS
        for _ in range(200):
            rank.idle(50 * MS).write(f"/out/{rank.pid}", 100)
        rank.idle(rank.began)
    result = diagnose(*ranks)
    assert (result["bottleneck"], "late_rank" in findings(result)) == ("computation", False)


def test_a_rank_that_nobody_waits_for_is_late_only_once(diagnose):
    work = [[100 * MS, 102 * MS, 100 * MS]] * 40
    result = diagnose(*bulk_synchronous(work, collectives=False, synchronises=False))
    assert "late_rank" not in findings(result)
    work = [[100 * MS, 150 * MS, 100 * MS]] * 40
    result = diagnose(*bulk_synchronous(work, collectives=False, synchronises=False))
    assert findings(result)["late_rank"]["stake_s"] == approx(2)


def test_a_checkpoint_makes_every_fifth_step_slow(diagnose):
    process = Process(10)
    for step in range(1, 21):
        process.span("batch.iter", MS).span("batch.block", (400 if step % 5 == 0 else 100) * MS)
        if step % 5 == 0:
            process.write("/out/checkpoint", 300 * MS, at=process.now - 300 * MS)
    slow = findings(diagnose(process))["slow_steps"]
    assert slow["stake_s"] == approx(1.2)
    evidence = [slow["evidence"][key] for key in ("steps", "pattern", "differs_in")]
    assert evidence == [[5, 10, 15, 20], "periodic", "io_s"]


def test_io_adds_up_along_the_path_and_not_beside_it(diagnose):
    script = Process(10, "sh flow.sh")
    stages = [
        Process(11, "split", parent=script, at=MS).idle(800 * MS).write("/w/a", 200 * MS),
        Process(12, "solve", parent=script, at=1010 * MS).read("/w/a", 100 * MS).idle(2 * SECOND),
        Process(13, "plot", parent=script, at=1010 * MS).read("/w/a", SECOND),
        Process(14, "pack", parent=script, at=3120 * MS).write("/w/b", 300 * MS),
    ]
    result = diagnose(script.idle(3430 * MS), *stages)
    assert [stage["command"] for stage in result["critical_path"]] == ["split", "solve", "pack"]
    assert (result["bottleneck"], result["saving_s"]) == ("io", approx(0.6))
    assert result["time_budget"]["total_s"] == approx(3.43)
    assert [row["slack_s"] for row in result["analysis"]["by_rank"]] == approx([0, 0, 0, 1.1, 0])
    assert findings(result)["critical_path"]["stake_s"] == 0  # no two run one program


def in_turn(*stages):
    """A script that runs each (command, time) after the last."""
    script, started = Process(10, "sh flow.sh"), []
    for pid, (command, time) in enumerate(stages, 11):
        started.append(Process(pid, command, parent=script, at=script.now + 1).read("in", 0))
        script.now = started[-1].idle(time).now
    return script.idle(1), *started


def test_the_first_line_names_the_longest_stage_even_if_its_cause_is_unknown(diagnose):
    script, first, second = in_turn(("sort in", SECOND), ("xz in", 3 * SECOND))
    result = diagnose(script, first, second.span("dup2", 0, "POSIX", fname="out"))
    assert result["bottleneck"] == "unknown"
    assert result["headline"].startswith("The longest stage is pid 12 (xz in), with 3.00 s of 4.00")


def test_loops_that_take_turns_are_not_said_to_follow_one_another(diagnose):
    result = diagnose(*in_turn(*[("prep", SECOND), ("train", SECOND)] * 3, ("post", SECOND)))
    assert findings(result)["critical_path"]["summary"] == (
        "The critical path is 3 runs of prep for 3.00 s, and 3 runs of train for 3.00 s, "
        "then pid 17 (post) for 1.00 s."
    )


def test_another_thread_may_be_the_one_that_waits_for_a_cpu(diagnose):
    process = Process(10).read("in").idle(SECOND)
    process.counted(400 * MS, main_thread_us=20 * MS, main_queued_us=MS)
    assert diagnose(process)["bottleneck"] == "computation"


def test_a_run_that_takes_most_of_its_programs_time_is_named(diagnose):
    stages = [("flow.py get", SECOND), ("flow.py solve", 5 * SECOND), ("flow.py put", SECOND)]
    assert "is pid 12 (flow.py solve)" in diagnose(*in_turn(*stages))["headline"]


def test_a_loop_over_one_program_is_one_stage(diagnose):
    loop = [(f"/bin/grep key{i} in", 100 * MS) for i in range(30)]
    result = diagnose(*in_turn(*loop, ("pack", SECOND)))
    assert result["headline"].startswith("The longest stage is 30 runs of grep, with 3.00 s of")
    assert findings(result)["critical_path"]["summary"] == (
        "The critical path is 30 runs of grep for 3.00 s, then pid 41 (pack) for 1.00 s."
    )


@pytest.mark.parametrize(
    ("slow", "quick", "bottleneck"),
    [
        ("python3 a.py", "python3 b.py", "computation"),
        ("python3 -X utf8 a.py", "python3 -X utf8 b.py", "computation"),
        ("python3 -m a", "python3 -m b", "computation"),
        ("python3 -m cProfile -o out a.py", "python3 -m cProfile -o out b.py", "computation"),
        ("python3 -uc import a", "python3 -uc import b", "computation"),
        ("python3 a/main.py", "python3 b/main.py", "computation"),
        ("bash a.sh", "bash b.sh", "computation"),
        ("python3 a.py 1", "/usr/bin/python3 -u ./a.py 2", "imbalance"),
    ],
)
def test_only_stages_that_run_one_script_are_compared(diagnose, slow, quick, bottleneck):
    script = Process(10, "make")
    first = Process(11, slow, parent=script, at=1).read("in").idle(3 * SECOND)
    second = Process(12, quick, parent=script, at=1).read("in").idle(SECOND)
    assert diagnose(script.idle(first.now + 1), first, second)["bottleneck"] == bottleneck


def test_two_workflows_are_compared_by_program(pfw, folder):
    script, *stages = in_turn(("sort in", SECOND), ("xz in", 3 * SECOND))
    save(folder / "before", script, stages[0].span("dup2", 0, "POSIX", fname="out"), stages[1])
    script, *stages = in_turn(("sort in", SECOND), ("zstd in", SECOND))
    save(folder / "after", script, stages[0].write("out", 0), stages[1])
    text = pfw("diagnose", folder / "after", "--baseline", folder / "before").stdout
    rows = [line.split()[2:] for line in text.splitlines() if line.startswith("  Time in")]
    assert rows == [
        ["sort", "1.00", "s", "1.00", "s"],
        ["xz", "3.00", "s", "-"],
        ["zstd", "-", "1.00", "s"],
    ]
    assert "different work" not in text and "the tracer missed some" in " ".join(text.split())


@pytest.mark.parametrize("ranks", [1, 2])
def test_ranks_that_seem_to_compute_may_be_waiting(diagnose, ranks):
    result = diagnose(*(Process(10 + i, rank=i).read("in").idle(SECOND) for i in range(ranks)))
    assert result["bottleneck"] == "computation"
    assert ("late rank" in result["headline"]) == (ranks > 1)


def test_a_stage_that_waits_for_a_file_follows_its_writer(diagnose):
    producer = Process(11, "simulate").idle(2 * SECOND).write("/w/a")
    consumer = Process(12, "render", at=MS).idle(2010 * MS).read("/w/a").idle(SECOND)
    result = diagnose(producer, consumer)
    assert [stage["command"] for stage in result["critical_path"]] == ["simulate", "render"]


def test_the_kernel_counts_what_the_tracer_missed(diagnose):
    process = Process(10).read("in", 10, size=16 << 10).idle(2 * SECOND)
    result = diagnose(process.counted(200 * MS, 512 * MIB))
    assert "saw 16.0 KiB of the 512 MiB" in findings(result)["unseen_io"]["summary"]
    assert (*answer(result), result["saving_s"]) == ("io", "io_bound", approx(1.8, abs=0.001))


def test_the_kernel_clears_a_dup(diagnose):
    process = Process(10).span("dup2", 1, "POSIX", fname="log").read("in").idle(SECOND)
    assert answer(diagnose(process.counted(SECOND, MIB))) == ("computation", "not_io_bound")


@pytest.mark.parametrize(("cpu", "bottleneck"), [(SECOND, "computation"), (10 * MS, "unknown")])
def test_a_job_that_sleeps_does_not_compute(diagnose, cpu, bottleneck):
    process = Process(10).read("in").idle(SECOND).counted(cpu, MIB)
    assert answer(diagnose(process)) == (bottleneck, "not_io_bound")


@pytest.mark.parametrize(("queued", "bottleneck"), [(1100 * MS, "computation"), (MS, "unknown")])
def test_a_thread_that_waits_for_a_cpu_does_not_sleep(diagnose, queued, bottleneck):
    """The worker's pace is uneven, so no wait for it can be inferred."""
    parent = Process(10, "train.py")
    worker = Process(11, "train.py", parent=parent, at=1)
    for item in range(40):
        worker.read(f"/data/{item}", 100).idle((5 if item < 3 else 50) * MS)
    parent.idle(worker.now + 10 * MS).counted(
        700 * MS, main_thread_us=600 * MS, main_queued_us=queued
    )
    result = diagnose(parent, worker)
    assert result["bottleneck"] == bottleneck
    is_open = "input_starved" in [rule["rule"] for rule in result["not_evaluated"]]
    assert is_open == ("its workers" in result["headline"]) == (bottleneck == "unknown")


@pytest.mark.parametrize(("workers", "bottleneck"), [(1, "input_pipeline"), (4, "unknown")])
def test_the_cpu_time_of_workers_is_not_their_parents(diagnose, workers, bottleneck):
    """Their pace is uneven, and together they keep one CPU busy."""
    parent = Process(10, "train.py")
    crew = [Process(11 + i, "train.py", parent=parent, at=1) for i in range(workers)]
    for worker in crew:
        for item in range(40):
            worker.read(f"/data/{worker.pid}/{item}", 100).idle((5 if item < 3 else 50) * MS)
    parent.idle(crew[0].now + 10 * MS).counted(2100 * MS, main_thread_us=200 * MS, main_queued_us=0)
    assert diagnose(parent, *crew)["bottleneck"] == bottleneck


def test_the_cpu_time_of_workers_that_save_results_is_the_jobs(diagnose):
    parent = Process(10, "fit.py")
    crew = [Process(11 + i, "fit.py", parent=parent, at=1) for i in range(2)]
    for task in range(20):
        crew[task % 2].read("/data/in", 10).idle(100 * MS).write(f"/out/{task}", 10)
        parent.idle(50 * MS).read(f"/out/{task}", 10)
    parent.idle(10 * MS).counted(2 * SECOND, main_thread_us=50 * MS, main_queued_us=0)
    assert diagnose(parent, *crew)["bottleneck"] == "computation"


@pytest.mark.parametrize(("cpu", "doubts"), [(SECOND, False), (50 * MS, True)])
def test_more_workers_may_not_help_if_they_sleep(diagnose, cpu, doubts):
    parent, *workers = loader(MS, 40 * MS)
    result = diagnose(parent.counted(cpu, main_thread_us=40 * MS), *workers)
    assert ("wait for one another" in result["headline"]) == doubts


def test_a_pattern_has_only_the_digits_that_vary(diagnose):
    process = Process(10)
    for number in (7, 12):
        process.read(f"/p/lustre3/unet3d/img_{number}.h5")
    (row,) = diagnose(process)["analysis"]["by_pattern"]
    assert row["pattern"] == "/p/lustre3/unet3d/img_#.h5"


def test_a_profile_of_pytorch_shows_its_wait_for_the_loader(diagnose):
    process = Process(10)
    for step in range(4):
        process.span(f"ProfilerStep#{98 + step}", 100 * MS, "user_annotation", at=process.now)
        process.span("aten::stack", 50 * MS, "cpu_op", at=process.now + MS)
        process.span("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 70 * MS)
        process.span("gemm", 30 * MS, "kernel", tid=7)
    result = diagnose(process)
    budget = result["time_budget"]
    assert (result["bottleneck"], result["analysis"]["steps"]) == ("input_pipeline", 4)
    assert (budget["input_wait_s"], budget["compute_s"], budget["gpu"]["idle_s"]) == (
        0.28,
        0.12,
        0.21,
    )


def test_a_loop_needs_no_span_for_its_body_and_the_last_step_is_whole(diagnose):
    process = Process(10)
    for _ in range(5):
        process.span("loader.iter", MS).span("forward", 10 * MS).span("barrier", 20 * MS)
    steps = diagnose(process.idle(SECOND))["analysis"]["by_step"]
    assert [step["duration_s"] for step in steps] == approx([0.031] * 5)


def test_a_wait_that_falls_to_nothing_is_gone(pfw, folder):
    for name, wait in (("before", 30 * MS), ("after", 0)):
        process = Process(10).read("/data/all")
        for _ in range(10):
            process.span("batch.iter", wait).span("batch.block", 10 * MS)
        save(folder / name, process)
    result = pfw("diagnose", folder / "after", "--baseline", folder / "before", "--json")
    change = json.loads(result.stdout)["changes"][0]
    assert (change["rule"], change["status"], change["trend"]) == (
        "input_starved",
        "gone",
        "better",
    )


def test_a_call_with_no_name_and_one_with_no_file_are_io(pfw, write):
    call = {"ph": "X", "cat": "POSIX", "pid": 1, "tid": 1, "dur": 10}
    records = [call | {"ts": 10 * i, "name": name} for i, name in enumerate(["read", "fsync"])]
    records += [call | {"ts": 20}, call | {"ts": 30, "name": "read"}]
    result = json.loads(pfw("analyze", write(json.dumps(records), "t.json"), "--json").stdout)
    assert (result["files"], result["time_budget"]["io_s"]) == (0, approx(40e-6))


def test_a_process_beyond_the_budget_gives_the_same_answer_from_files(pfw, folder):
    pfw("generate", folder / "run", 1, 450_000, 1)
    command = ("diagnose", folder / "run", "--no-index", "--json", "--memory-budget")
    assert pfw(*command, "1MiB").stdout == pfw(*command, "1GiB").stdout


def test_a_view_of_steps_keeps_to_top(pfw, folder):
    process = Process(10)
    for _ in range(30):
        process.span("train_step", MS)
    path = save(folder / "run", process)
    counts = [
        len(pfw("analyze", path, "--view", "step", *top).stdout.splitlines())
        for top in ([], ["--top", 3])
    ]
    assert counts == [31, 4]


def health(result):
    return [entry["kind"] for entry in result["analysis"]["health"]]


def pool(*tasks):
    """Each task is (computing, writing). The parent shuts its workers down after the last one."""
    parent = Process(10, "map.py")
    workers = [Process(11 + i, "map.py", parent=parent, at=1) for i in range(len(tasks))]
    for worker, (computing, writing) in zip(workers, tasks, strict=True):
        worker.read("/data/in", 10).idle(computing).write(f"/out/{worker.pid}", writing)
    parent.idle(max(worker.now for worker in workers)).span("close", 10, "POSIX")
    for worker in workers:
        worker.now = parent.now + MS
    return parent.idle(2 * MS), *workers


def test_the_io_of_a_pool_costs_its_parent(diagnose):
    result = diagnose(*pool((100 * MS, 900 * MS), (100 * MS, 900 * MS)))
    assert (*answer(result), result["saving_s"]) == ("io", "io_bound", approx(0.9, abs=0.005))


def test_the_slow_task_of_a_pool_is_found_though_idle_workers_live_on(diagnose):
    result = diagnose(*pool((100 * MS, 10), (SECOND, 10), (100 * MS, 10)))
    late = result["findings"][0]
    assert (result["bottleneck"], late["processes"][0]["pid"]) == ("imbalance", 12)
    assert late["stake_s"] == approx(0.9, abs=0.005)


@pytest.mark.parametrize(("main_cpu", "kinds"), [(10 * MS, ["lost_children"]), (SECOND, [])])
def test_a_child_with_no_trace_is_a_blind_spot_unless_its_parent_was_busy(
    diagnose, main_cpu, kinds
):
    process = Process(10).read("in").fork(11).idle(SECOND)
    result = diagnose(process.counted(SECOND, MIB, main_thread_us=main_cpu))
    assert health(result) == kinds
    assert result["verdict"] == ("cannot_tell" if kinds else "not_io_bound")


def test_a_dup_is_not_cleared_while_the_job_is_blocked(diagnose):
    process = Process(10).span("dup2", 1, "POSIX", fname="out").read("in").idle(SECOND)
    assert diagnose(process.counted(50 * MS, 4 * MIB))["verdict"] == "cannot_tell"


def test_a_command_that_failed_is_not_faster(pfw, folder):
    whole = save(folder / "a", Process(10).read("in", SECOND).counted(0, MIB, exit_code=0))
    failed = save(folder / "b", Process(10).read("in", MS).counted(0, MIB, exit_code=3))
    result = json.loads(pfw("diagnose", failed, "--baseline", whole, "--json").stdout)
    assert (result["speedup"], health(result)) == (None, ["failed"])
    assert result["headline"].startswith("The command failed.")
    gate = pfw("compare", whole, failed, "--fail-on-regression", check=False)
    assert gate.returncode == 1 and "exit code 3" in gate.stderr


def test_a_command_that_left_no_trace_still_has_its_time(pfw, folder):
    shell = Process(10, "sh").idle(2 * SECOND).counted(0)
    path = save(folder / "run", Process(11, "cat", at=SECOND).read("in", 10).idle(10 * MS))
    (path / "recorder.pfw").write_text(shell.records[-1] + "\n")
    result = json.loads(pfw("diagnose", path, "--json").stdout)
    assert (*answer(result), health(result)) == ("unknown", "cannot_tell", ["untraced_command"])


def test_ranks_that_write_in_turn_wait_for_io(diagnose):
    ranks = [Process(10 + i, rank=i) for i in range(16)]
    for writer in ranks:
        writer.write("/out/shared", SECOND)
        for rank in ranks:
            rank.span("MPI_Barrier", 10 + SECOND * (rank is not writer), "MPI")
    result = diagnose(*ranks)
    assert (*answer(result), result["saving_s"]) == ("io", "io_bound", approx(16, abs=0.001))


def test_two_ranks_that_are_equally_late_are_both_named(diagnose):
    work = [[100 * MS, 300 * MS, 100 * MS, 100 * MS, 300 * MS]] * 10
    late = diagnose(*bulk_synchronous(work, collectives=True))["findings"][0]
    assert [process["rank"] for process in late["processes"]] == [1, 4]


def test_a_wait_for_a_thread_that_reads_is_not_for_its_start(diagnose):
    process = Process(10)
    for i in range(100):
        process.read("/data/in", 9900, at=10 * MS * i, tid=2)
    evidence = findings(diagnose(process.idle(SECOND)))["input_starved"]["evidence"]
    assert (evidence["io_s"], evidence["starting_s"]) == (approx(0.99), 0)


def test_one_sync_for_each_file_is_not_called_too_frequent(diagnose):
    process = Process(10)
    for i in range(5):
        process.write(f"/out/{i}").span("fsync", 100 * MS, "POSIX", fname=f"/out/{i}")
    assert "synced only once" in diagnose(process)["headline"]


@pytest.mark.parametrize(
    ("programs", "pause", "rank", "runs"),
    [
        ([("sim", 20), ("sync.sh", 0.1), ("post", 5), ("sync.sh", 0.1)], MS, None, 1),
        ([("stage.py a", 5), ("stage.py b", 5)], 2 * SECOND, None, 1),
        ([("train --workers 1", 5), ("train --workers 4", 5)], 60 * SECOND, None, 2),
        ([("train --out a", 5), ("train --out b", 5)], 2 * SECOND, 0, 2),
        ([("sim", 5), ("post", 5)], 2 * SECOND, 0, 1),
        ([("sim", 5), ("sim", 5)], MS, None, 2),
    ],
)
def test_reruns_are_told_from_stages(diagnose, programs, pause, rank, runs):
    processes, now = [], 0
    for pid, (command, seconds) in enumerate(programs, 10):
        processes.append(Process(pid, command, at=now, rank=rank).read("in", int(seconds * SECOND)))
        now = processes[-1].now + pause
    assert diagnose(*processes)["analysis"]["runs"] == runs


def test_time_with_no_live_process_is_no_computation(diagnose):
    result = diagnose(
        Process(10, "a").read("in").idle(SECOND), Process(11, "b", at=60 * SECOND).idle(SECOND)
    )
    assert result["bottleneck"] == "unknown" and "no traced process is alive" in result["headline"]
