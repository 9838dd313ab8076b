"""What a timeline draws, against a naive model of the spans."""

import gzip
import json
import math
import os
import random
import struct
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
from support.jobs import MS, Rank, save
from support.package import put
from support.plots import HOSTILE, hostile_rank, straggler_job, training_job
from support.records import EPOCH, event, lines

import pfwkit
from pfwkit import _commands, _source
from pfwkit._source import Filter
from pfwkit._viewer.run import Question, Run, Window, tell
from pfwkit._viewer.work import Work

IO, RANK_WAIT, COMPUTE, UNTRACED = 0, 3, 5, 7
SCOREBOARD = Path(__file__).parents[1] / "fixtures/scoreboard"


class Span(NamedTuple):
    """In nanoseconds from the job's start."""

    start: int
    end: int
    name: str
    depth: int
    mark: int


def grow(rng, start, end, depth, spans, unit, most):
    """Nested spans with bursts and long pauses. None begins or ends with its parent."""
    now = start
    while len(spans) < most:
        now += unit * rng.choice([1, 1, 2, 3, rng.randint(1, 3000)])
        length = unit * rng.choice(
            [0, 1, 2, 5, rng.randint(1, 50), rng.randint(1, 9000 >> 2 * depth)]
        )
        if now + length >= end:
            return
        spans.append(Span(now, now + length, f"f{rng.randrange(300)}", depth, rng.randrange(10)))
        if length > 8 * unit and depth < 5:
            grow(rng, now, now + length, depth + 1, spans, unit, most)
        now += length


def write_threads(path, rng, threads):
    """In any order, and some as B and E."""

    def record(span, tid, ph, at, more=""):
        own = f'"name":"{span.name}","cat":"app","pid":1,"tid":{tid},"ph":"{ph}"'
        ts = f"{EPOCH + at // 1000}.{at % 1000:03}"
        return f'{{{own},"ts":{ts}{more},"args":{{"mark":{span.mark}}}}}\n'

    records = []
    for tid, spans in enumerate(threads):
        for span in spans:
            length = span.end - span.start
            if length and tid == 1:
                records += [record(span, tid, "B", span.start), record(span, tid, "E", span.end)]
            else:
                records.append(
                    record(
                        span, tid, "X", span.start, f',"dur":{length // 1000}.{length % 1000:03}'
                    )
                )
    rng.shuffle(records)
    return put(path, "".join(records))


def open_run(path, **selection):
    return Run(_source.building(_source.source_of(path, "", None)), Filter(**selection), {})


def ask(timeline, *request):
    return json.loads(tell(timeline, *request))


def picture(timeline, window, lanes, columns):
    data, parts = tell(timeline, Question.PICTURE, window, lanes, columns), []
    for _ in lanes:
        size = int.from_bytes(data[:8], "little")
        parts.append(data[8 : 8 + size])
        data = data[8 + size :]
    return parts, json.loads(data)


def check_bars(data, labels, spans, window, columns):
    """The bars stand for just the spans in the window, in their order."""
    left = [span for span in spans if span.end >= window.start and span.start <= window.end]
    width, done = (window.end - window.start) / columns, 0
    bars = list(struct.iter_unpack("<dddII", data))
    for start, end, busy, count, label in bars:
        own = left[done : done + count]
        done += count
        assert (start, end) == (own[0].start, own[-1].end)
        assert busy == sum(span.end - span.start for span in own)
        assert labels[str(label)]["name"] == max(own, key=lambda span: span.end - span.start).name
        assert count == 1 or end - start <= 2 * width
    assert done == len(left)
    assert len(bars) <= 2 * columns + 3


def random_window(rng, end):
    width = max(int(end ** rng.random()), 1) if rng.random() < 0.8 else end
    start = rng.randint(-width // 2, end - width // 2)
    return Window(start, start + width)


@pytest.mark.parametrize(("seed", "size"), [(0, 40), (1, 1100), (2, 3000), (3, 3000), (4, 130_000)])
def test_random_windows(tmp_path, seed, size):
    rng = random.Random(seed)
    threads = [[Span(0, 0, "first", 0, 0)], [], []]
    for spans, most in zip(threads, (size, min(size, 3000), 33), strict=True):
        grow(rng, 0, 2**60, 0, spans, 1000 if seed % 2 else 1, most)
    run = open_run(write_threads(tmp_path / "a.pfw", rng, threads))
    (tracks,) = ask(run.timeline, Question.TRACKS, Window(), [0])
    lanes = {
        track["first_lane"] + depth: [span for span in spans if span.depth == depth]
        for track, spans in zip(tracks, threads, strict=True)
        for depth in range(track["lanes"])
    }
    assert sum(map(len, lanes.values())) == sum(map(len, threads))
    matched = {lane: [span for span in spans if span.mark < 2] for lane, spans in lanes.items()}
    selection = run.selection("mark < 2", Work()).timeline
    assert ask(selection, Question.SUMMARY)["matches"] == sum(map(len, matched.values()))

    end = max(span.end for spans in threads for span in spans)
    for _ in range(60 if size < 10_000 else 12):
        window, columns = random_window(rng, end), rng.choice([1, 7, 100, 1500])
        for timeline, expected in (run.timeline, lanes), (selection, matched):
            drawn, labels = picture(timeline, window, list(expected), columns)
            for data, spans in zip(drawn, expected.values(), strict=True):
                check_bars(data, labels, spans, window, columns)

    order = sorted((span.start, lane, span) for lane, spans in matched.items() for span in spans)
    for at in rng.sample(range(len(order)), min(len(order), 30)):
        start, lane, span = order[at]
        for question, other in (Question.NEXT, at + 1), (Question.PREVIOUS, at - 1):
            found = ask(selection, question, Window(start, start), [lane])
            expected = order[other][:2] if 0 <= other < len(order) else None
            assert (found and (found["start"], found["lane"])) == expected
        found = ask(run.timeline, Question.SAME, Window(span.start, span.end), [lane])
        above = (lanes[lane - up] for up in range(1, span.depth + 1))
        parents = [next(p.name for p in spans if p.start < span.start < p.end) for spans in above]
        assert [found["name"], *(p["name"] for p in found["parents"])] == [span.name, *parents]
        record = json.loads(run.records(found)[0]["text"])
        assert (record["name"], record["args"]) == (span.name, {"mark": span.mark})


@pytest.mark.parametrize("seed", range(3))
def test_a_strip_has_each_parts_share_of_each_column(tmp_path, seed):
    rng, rank, parts = random.Random(seed), Rank(0), []
    for _ in range(4000):
        part, start = rng.choice([IO, RANK_WAIT, COMPUTE, None]), rank.now
        length = rng.choice([1, 3, 20, rng.randint(1, 900)])
        if part == IO:
            rank.call("read", "/data/a", length, ret=1)
        elif part is None:
            rank.now += length
        else:
            rank.span(
                *(
                    ("MPI_Barrier", length, "MPI")
                    if part == RANK_WAIT
                    else ("solve", length, "compute")
                )
            )
        parts.append((start * 1000, rank.now * 1000, part))
    run = open_run(save(tmp_path, [rank]))
    strip = json.loads(run.summary)["processes"][0]["strip"]
    for _ in range(25):
        window, columns = random_window(rng, rank.now * 1000), rng.choice([1, 9, 200])
        (cells,), _ = picture(run.timeline, window, [strip], columns)
        width = (window.end - window.start) / columns
        for part in IO, RANK_WAIT, COMPUTE:
            own = [(start, end) for start, end, kind in parts if kind == part]
            drawn = [share / 255 for share in cells[part::8]]

            def until(column, own=own, window=window, width=width):
                time = window.start + column * width
                return (
                    sum(max(min(end, time) - max(start, window.start), 0) for start, end in own)
                    / width
                )

            # A node that straddles two columns is shared out evenly, which moves time by under one.
            edge = rng.randint(0, columns)
            assert sum(drawn) == pytest.approx(until(columns), abs=columns / 255)
            assert sum(drawn[:edge]) == pytest.approx(until(edge), abs=0.25 + edge / 255)


def test_spans_that_only_overlap_get_lanes_of_their_own(tmp_path):
    times = {"a": (0, 10), "b": (5, 10), "c": (6, 2), "d": (20, 5), "e": (24, 5)}
    trace = put(
        tmp_path / "a.pfw", lines(*(event(n, EPOCH + ts, dur) for n, (ts, dur) in times.items()))
    )
    (process,) = json.loads(_commands.report("timeline", _source.source_of(trace, "", None), {}))[
        "processes"
    ]
    depths = {bar["name"]: bar["depth"] for bar in process["threads"][0]["bars"]}
    assert depths == {"a": 0, "b": 1, "c": 2, "d": 0, "e": 0}  # d ends one tick late


def test_bandwidth_adds_up_to_the_bytes(tmp_path):
    ranks = training_job()
    run = open_run(save(tmp_path, ranks))
    summary = json.loads(run.summary)
    window = Window(0, summary["end"] + summary["bandwidth_step"])
    for data, kind in zip(
        picture(run.timeline, window, [0, 1], 500)[0], ("read", "write"), strict=True
    ):
        means = [mean for mean, _, _ in struct.iter_unpack("<ddd", data) if not math.isnan(mean)]
        expected = sum(call.bytes for rank in ranks for call in rank.calls if call.kind == kind)
        assert sum(means) * window.end / 500 / 1e9 == pytest.approx(expected, rel=0.01)


def test_a_counter_holds_its_value_until_the_next(tmp_path):
    values = [(0, 5), (10, -2.5), (30, 7)]
    samples = [event("memory", EPOCH + ts, None, ph="C", used=used) for ts, used in values]
    run = open_run(put(tmp_path / "a.pfw", lines(event("main", EPOCH, 40), *samples)))
    ((_, counter),) = ask(run.timeline, Question.TRACKS, Window(), [0])
    assert (counter["title"], counter["least"], counter["most"]) == ("memory: used", -2.5, 7)
    (data,), _ = picture(run.timeline, Window(0, 40_000), [counter["first_lane"]], 2)
    assert list(struct.iter_unpack("<ddd", data)) == [(1.25, -2.5, 5), (2.25, -2.5, 7)]


def counters_of(run, end, columns):
    """Each counter's mean in each column, or None where it has no value."""
    (tracks,) = ask(run.timeline, Question.TRACKS, Window(), [0])
    own = [track for track in tracks if track["kind"] == "counter"]
    lanes, _ = picture(run.timeline, Window(0, end), [t["first_lane"] for t in own], columns)
    means = [[mean for mean, _, _ in struct.iter_unpack("<ddd", data)] for data in lanes]
    return sorted(
        (track["title"], [None if math.isnan(mean) else mean for mean in row])
        for track, row in zip(own, means, strict=True)
    )


def chrome(path, *records):
    common = {"cat": "app", "ph": "X", "pid": 1, "tid": 1}
    return put(path, lines(*(json.dumps(common | record) for record in records)))


@pytest.mark.parametrize("has_spans", [True, False])
def test_a_counter_is_of_a_process_a_name_and_an_id(tmp_path, has_spans):
    rng, samples = random.Random(0), []
    ids = {"mem: v": {}, "mem [A]: v": {"id": "A"}, "mem [7]: v": {"id": 7}}
    ids["mem [0x1]: v"] = {"id2": {"local": "0x1"}}
    for title in ids:
        samples += [(title, ts, rng.randint(1, 99)) for ts in rng.sample(range(20), 8)]
    records = [
        {"name": "mem", "ph": "C", "tid": rng.randint(2, 4), "ts": EPOCH + ts, "args": {"v": value}}
        | ids[title]
        for title, ts, value in samples
    ]
    spans = [{"name": "job", "pid": 2, "ts": EPOCH, "dur": 30}]
    spans += [{"name": "own", "ts": EPOCH, "dur": 25}] * has_spans
    run = open_run(chrome(tmp_path / "a.pfw", *records, *spans))

    def value_at(title, time):
        earlier = [(ts, value) for own, ts, value in samples if own == title and ts <= time]
        return max(earlier)[1] if earlier and time < (25 if has_spans else 30) else None

    expected = sorted((title, [value_at(title, time) for time in range(30)]) for title in ids)
    assert counters_of(run, 30_000, 30) == expected


def test_the_serial_numbers_of_dftracer_do_not_part_a_counter(tmp_path):
    samples = [
        {"id": ts, "name": "cpu", "ph": "C", "ts": EPOCH + ts, "args": {"hhash": "a1", "v": ts}}
        for ts in range(3)
    ]
    main = {"name": "main", "ts": EPOCH, "dur": 3, "args": {"hhash": "a1"}}
    run = open_run(chrome(tmp_path / "a.pfw", main, *samples))
    assert counters_of(run, 3000, 3) == [("cpu: v", [0, 1, 2])]


@pytest.mark.filterwarnings("ignore:nothing matched")
@pytest.mark.parametrize("as_pairs", [False, True])
def test_a_range_has_its_start_but_not_its_end(tmp_path, as_pairs):
    spans = {f"ProfilerStep#{n}": (10 * n, 10 * n + 10) for n in range(4)}
    spans |= {f"at {time}": (time, time) for time in (0, 10, 20, 25, 40)}
    records = [{"name": "crossing", "tid": 2, "ts": EPOCH + 15, "dur": 10}]
    for name, (start, end) in spans.items():
        first = {"name": name, "ts": EPOCH + start}
        if as_pairs and end > start:
            records += [first | {"ph": "B"}, {"name": name, "ph": "E", "ts": EPOCH + end}]
        else:
            records.append(first | {"dur": end - start})
    spans["crossing"] = 15, 25
    run = open_run(chrome(tmp_path / "a.pfw", *records))
    for first, last in (0, 10), (10, 20), (20, 30), (30, 40), (25, 26), (0, 40), (40, 50), (41, 50):
        ticks = set(range(first, last + (last == 40)))
        expected = {
            name: end - start
            for name, (start, end) in spans.items()
            if ticks & set(range(start, max(end, start + 1)))
        }
        window = Window(first * 1000, last * 1000)
        rows = json.loads(run.totals(window, "", "name"))
        assert {row["name"]: row["dur_total"] for row in rows} == expected
        paths = run.call_paths(window, "")["paths"]
        assert {path["name"]: path["total_us"] for path in paths} == expected
        if first % 10 == 0:
            run.export(window, "", tmp_path / "out.json.gz")
            exported = json.loads(gzip.decompress((tmp_path / "out.json.gz").read_bytes()))
            names = Counter(e["name"] for e in exported["traceEvents"] if e["ph"] != "M")
            assert names == {name: 1 + (as_pairs and "Step" in name) for name in expected}


@pytest.mark.parametrize("names", ["abc", "ac", "b"])
def test_next_and_previous_visit_every_instant_of_one_time(tmp_path, names):
    rng = random.Random(1)
    instants = [(ts, tid, rng.choice("abc")) for ts in (0, 5) for tid in (1, 2) for _ in range(40)]
    records = [{"name": name, "tid": tid, "ts": EPOCH + ts, "dur": 0} for ts, tid, name in instants]
    run = open_run(chrome(tmp_path / "a.pfw", *records))
    selection = run.selection(f"name in {json.dumps(list(names))}", Work()).timeline
    expected = [instant for instant in instants if instant[2] in names]
    walks = []
    for question, time in (Question.NEXT, -1), (Question.PREVIOUS, 10_000):
        seen, place = [], [0]
        while span := ask(selection, question, Window(time, time), place):
            time, place = span["start"], [span["lane"], span["nth"]]
            assert ask(run.timeline, Question.SAME, Window(time, time), place) == span
            seen.append((time // 1000, span["tid"], span["name"]))
            assert len(seen) <= len(expected)
        walks.append(seen)
    forwards, backwards = walks
    assert sorted(forwards) == sorted(expected)
    assert [instant[:2] for instant in forwards] == [instant[:2] for instant in expected]
    assert backwards == forwards[::-1]


@pytest.mark.parametrize("name", [5, -2.5, "5", True, "007", ""])
def test_a_span_has_its_record_whatever_its_name_is(tmp_path, name):
    run = open_run(chrome(tmp_path / "a.pfw", {"name": name, "ts": EPOCH, "dur": 9}))
    (record,) = run.records(ask(run.timeline, Question.NEXT, Window(-1, -1), [0]))
    assert json.loads(record["text"])["name"] == name


@pytest.mark.parametrize("job", ["lookup", "contacts"])
def test_the_overview_adds_up_to_the_diagnosis(job):
    traces = SCOREBOARD / job / "slow"
    summary, budget = json.loads(open_run(traces).summary), pfwkit.diagnose(traces)["time_budget"]
    overview, ranks = summary["overview"], len(summary["processes"])
    parts = ["io", "unseen_io", "input_wait", "rank_wait", "child_wait", "compute", "gpu_copy"]
    for part, name in enumerate([*parts, "untraced"]):
        total = sum(overview["placed"][part] + overview["inferred"][part]) * overview["step"]
        assert total / ranks / 1e9 == pytest.approx(budget[f"{name}_s"], abs=0.003)


def test_the_overview_infers_nothing_where_the_time_is_traced(tmp_path):
    """The calls that an aggregate stands for take half of the untraced second half."""
    rank = Rank(0)
    rank.compute(500 * MS)
    sums = {"dft_cnt": 10, "dur_sum": 250 * MS, "hostname": rank.host}
    rank.records.append(event("read", EPOCH + 500 * MS, None, ph="C", pid=rank.pid, **sums))
    rank.now = 1000 * MS
    overview = json.loads(open_run(save(tmp_path, [rank])).summary)["overview"]
    for bucket, expected in (100, [0, 1, 0]), (900, [0.5, 0, 0.5]):
        found = overview["inferred"][IO], overview["placed"][COMPUTE], overview["placed"][UNTRACED]
        assert [amounts[bucket] for amounts in found] == expected


def test_every_span_of_real_traces_is_drawn_and_can_be_matched(pfw, corpus):
    for path in (corpus / "dft-dlio-8", *(corpus / "kineto-hta").glob("mi250*")):
        run = open_run(path)
        summary = json.loads(run.summary)
        expected = int(pfw("count", "--no-index", path, "-q", 'ph == "X"').stdout)
        assert (
            ask(run.selection('ph == "X"', Work()).timeline, Question.SUMMARY)["matches"]
            == expected
        )
        assert summary["spans"] == summary["diagnosis"]["analysis"]["events"]
        assert summary["diagnosis"] == pfwkit.diagnose(path)


# ---- The command, the chart and the cache ----


def drawn(pfw, *args):
    return json.loads(pfw("timeline", *args).stdout)


def test_a_window_has_the_spans_that_began_before_it(pfw, tmp_path):
    found = drawn(pfw, save(tmp_path, training_job()), "--during", "20ms,40ms", "--buckets", 20)
    first = found["processes"][0]
    bars = [(bar["name"], bar["depth"], bar["count"]) for bar in first["threads"][0]["bars"]]
    assert bars == [("epoch", 0, 1), ("read", 1, 1), ("write", 1, 3), ("step", 1, 1)]
    assert first["strip"]["io_s"] == pytest.approx([1] * 11 + [0.21] + [0] * 8, abs=0.005)


def test_of_many_processes_the_odd_one_is_shown(pfw, tmp_path):
    found = drawn(pfw, save(tmp_path, straggler_job(30, late=17)), "--top", 1)
    assert ([process["rank"] for process in found["processes"]], found["processes_left_out"]) == (
        [17],
        29,
    )


def test_the_chart(pfw, tmp_path):
    pytest.importorskip("altair")
    traces = save(tmp_path / "t", [hostile_rank(0)])
    spec = json.loads(
        pfw("plot", traces, "-k", "timeline", "--during", "1500us,5ms", "--json").stdout
    )
    assert (
        pfwkit.plot(traces, "timeline", during="1500us,5ms").to_dict()["datasets"]
        == spec["datasets"]
    )
    assert HOSTILE not in str(spec)
    rows = json.loads(spec["datasets"][spec["layer"][0]["data"]["name"]])
    boxes = [(row["series"], row["start"], row["end"]) for row in rows if row["spans"]]
    assert boxes == [
        ("other spans", 1.5, 5),
        ("write", 1.5, 2),
        ("read", 2, 3),
        ("other spans", 3, 5),
    ]


def aged(folder):
    for path in folder.iterdir():
        os.utime(path, (1e9, 1e9))
    return folder


@pytest.fixture
def kept(pfw, tmp_path, cache):
    """A damaged trace whose timeline is in the cache, that file, and the command's result."""
    traces = save(tmp_path / "t", training_job())
    with (traces / "job-0.pfw").open("a") as file:
        file.write("no record\n")
    first = pfw("timeline", aged(traces))
    (stored,) = cache.glob("*/timeline-*")
    return traces, stored, first


def test_a_kept_timeline_gives_the_same_picture_and_warnings(pfw, kept):
    traces, stored, first = kept
    before = stored.stat()
    again = pfw("timeline", traces)
    assert (again.stdout, again.stderr) == (first.stdout, first.stderr)
    assert "job-0.pfw" in again.stderr
    assert (stored.stat().st_ino, before.st_mode & 0o077) == (before.st_ino, 0)
    assert pfw("timeline", traces, "--no-index").stdout == first.stdout


@pytest.mark.parametrize(
    "flags", [["-q", "rank == 1"], ["--compute", 'name == "epoch"'], ["--time-range", "0,9ms"]]
)
def test_other_options_get_another_timeline(pfw, kept, flags):
    traces, _, first = kept
    assert (
        first.stdout
        != pfw("timeline", traces, *flags).stdout
        == pfw("timeline", traces, "--no-index", *flags).stdout
    )


def test_a_changed_trace_gets_another_timeline(pfw, kept):
    traces, _, _ = kept
    path = traces / "job-1.pfw"
    path.write_text(path.read_text().replace('"epoch"', '"sweep"'))
    assert "sweep" in pfw("timeline", aged(traces)).stdout


def test_traces_of_one_folder_keep_a_timeline_each(pfw, tmp_path, cache):
    traces = aged(save(tmp_path / "t", training_job()))
    uses = [[traces], [traces / "job-0.pfw"], [traces / "job-1.pfw"], [traces, "-q", "rank == 1"]]
    with ExitStack() as stack:
        for words in uses:
            pfw("timeline", *words)
        # A file that is made again leaves the open one without a name.
        held = [stack.enter_context(path.open()) for path in cache.glob("*/timeline-*")]
        for words in uses:
            pfw("timeline", *words)
        assert [os.fstat(file.fileno()).st_nlink for file in held] == [1] * len(uses)


def test_a_folder_keeps_the_timelines_that_were_used_last(pfw, kept, cache):
    traces, stored, _ = kept
    made = []
    for number in range(10):
        pfw("timeline", traces, "-q", f"dur > {number}")
        made += set(cache.glob("*/timeline-*")) - {stored, *made}
        assert stored.exists()
        pfw("timeline", traces)
    assert set(cache.glob("*/timeline-*")) == {stored, *made[-7:]}


def test_a_folders_timelines_take_at_most_half_of_the_cache(pfw, kept, cache):
    traces, stored, _ = kept
    half = stored.stat().st_size * 7 // 2
    for number in range(6):
        pfw("timeline", traces, "-q", f"ts > {number}", env={"PFW_CACHE_SIZE": str(2 * half)})
        assert 0 < sum(path.stat().st_size for path in cache.glob("*/timeline-*")) <= half


def test_a_damaged_timeline_is_made_again(pfw, kept):
    traces, stored, first = kept
    data, outcomes = stored.read_bytes(), Counter()
    changed = [
        data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(9, len(data), 4096)
    ]
    for damaged in [b"", data[:4096], data[:-1], data[:-4096], *changed]:
        stored.write_bytes(damaged)
        result = pfw("timeline", traces, check=False)
        if result.stdout != first.stdout:
            assert ("timeline was damaged" in result.stderr, stored.exists()) == (True, False)
            assert pfw("timeline", traces).stdout == first.stdout
        outcomes[result.returncode] += 1
    assert outcomes[0] >= 4
    assert outcomes[1] >= 1


def test_the_timeline_of_a_trace_with_no_events(pfw, tmp_path):
    assert drawn(pfw, put(tmp_path / "a.pfw", "[\n]\n"))["processes"] == []


def test_spans_past_the_deepest_lane_are_counted(tmp_path):
    nested = [event("f", EPOCH + depth, 2 * (MS - depth)) for depth in range(520)]
    summary = json.loads(open_run(put(tmp_path / "a.pfw", lines(*nested))).summary)
    assert (summary["spans"], summary["too_deep"]) == (500, 20)
