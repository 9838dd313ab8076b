"""What a timeline draws, against a naive model of the spans."""

import json
import math
import os
import random
import struct
from collections import Counter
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

IO, RANK_WAIT, COMPUTE = 0, 3, 5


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
        return f'{{{own},"ts":{EPOCH + at // 1000}.{at % 1000:03}{more},"args":{{"mark":{span.mark}}}}}\n'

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
    (stored,) = cache.glob("*/timeline")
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


def test_a_damaged_timeline_is_made_again_or_named(pfw, kept):
    traces, stored, first = kept
    data, outcomes = stored.read_bytes(), Counter()
    changed = [
        data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(9, len(data), 4096)
    ]
    for damaged in [b"", data[:4096], data[:-1], data[:-4096], *changed]:
        stored.write_bytes(damaged)
        result = pfw("timeline", traces, check=False)
        assert result.stdout == first.stdout or "cannot read the stored timeline" in result.stderr
        outcomes[result.returncode] += 1
    assert outcomes[0] >= 4


def test_the_timeline_of_a_trace_with_no_events(pfw, tmp_path):
    assert drawn(pfw, put(tmp_path / "a.pfw", "[\n]\n"))["processes"] == []


def test_spans_past_the_deepest_lane_are_counted(tmp_path):
    nested = [event("f", EPOCH + depth, 2 * (MS - depth)) for depth in range(520)]
    summary = json.loads(open_run(put(tmp_path / "a.pfw", lines(*nested))).summary)
    assert (summary["spans"], summary["too_deep"]) == (500, 20)
