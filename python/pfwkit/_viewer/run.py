"""One run as it was when it was loaded: its timeline, and the operations on its traces."""

import json
import os
import re
import threading
from array import array
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from pfwkit import _commands, _native, _options
from pfwkit._commands import Format, Output
from pfwkit._source import Filter, Source
from pfwkit._viewer.work import Work
from pfwkit.errors import TraceValueError
from pfwkit.query import Field

KEPT_SELECTIONS = 4
MOST_ROWS = 50
MOST_FRAMES = 3000
MOST_EXPORTED = 2_000_000  # Perfetto's page opens little more
_MOST_RECORDS = 5
_MOST_TIES = 32
_LITERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?|true|false")
_NO_TRACES = Source((), b"", 1)


class Question(IntEnum):
    """pfw_timeline_question."""

    SUMMARY = 0
    TRACKS = 1
    PICTURE = 2
    SPAN = 3
    SAME = 4
    NEXT = 5
    PREVIOUS = 6


class Window(NamedTuple):
    """In nanoseconds from the job's start."""

    start: int = 0
    end: int = 0


class Selection(NamedTuple):
    timeline: _native.Timeline
    messages: list[str]


def tell(
    timeline: _native.Timeline,
    question: Question,
    window: Window = Window(),  # noqa: B008
    numbers: Sequence[int] = (),
    columns: int = 0,
) -> bytes:
    return timeline.tell(_NO_TRACES, question, *window, columns, array("I", numbers).tobytes())


def _named(name: str) -> str:
    """A timeline has every name as text, also one that is recorded as a number or a boolean."""
    as_text = name and str(Field("name") == name)
    return f"{as_text} or name == {name}" if _LITERAL.fullmatch(name) else as_text


def _rounded(tid: object) -> object:
    """An id as the page has it, where every number is a double."""
    return float(Decimal(tid)) if isinstance(tid, int) else tid


class Run:
    def __init__(self, source: Source, selection: Filter, settings: Mapping[str, Any]) -> None:
        self.timeline = _native.Timeline(source, selection, _options.encode("timeline", settings))
        self.summary = tell(self.timeline, Question.SUMMARY)
        facts = json.loads(self.summary)
        self._source = source
        self._origin = int(facts["origin"])
        self._extent = Window(facts["start"], facts["end"])
        # Naming the run costs every call a pass, so that is done only where there are several.
        has_several = facts["diagnosis"]["analysis"]["runs"] > 1
        self._filter = selection._replace(run=(selection.run or "latest") if has_several else None)
        self._selections: dict[str, Selection] = {}
        self._lock = threading.Lock()

    def _narrowed(self, *queries: str) -> Filter:
        parts = [query for query in (self._filter.query, *queries) if query]
        for part in parts:  # alone, so that a mistake is shown in the text that has it
            _native.check_filter(Filter(part))
        return self._filter._replace(query=" and ".join(f"({part})" for part in parts) or None)

    def selection(self, query: str, work: Work) -> Selection:
        """The spans that match. The last few selections are kept."""
        with self._lock:
            found = self._selections.pop(query, None)
            if found:
                return self._selections.setdefault(query, found)
        found = Selection(self.timeline.select(self._source, self._narrowed(query)), work.messages)
        with self._lock:
            self._selections[query] = found
            while len(self._selections) > KEPT_SELECTIONS:
                del self._selections[next(iter(self._selections))]
        return found

    def _microseconds(self, time: int) -> str:
        return f"{Decimal(self._origin + time).scaleb(-3):f}"

    def _overlapping(self, window: Window, query: str) -> Filter:
        """A window has its start but not its end, unless the job ends there too.

        So an instant is in one of two windows that meet, and a span that only touches one is not
        in it. A closing half goes with the time before it.
        """
        first = max(window.start, self._extent.start)
        last = max(window.end, window.start + 1)
        if last >= self._extent.end:
            last = self._extent.end + 1
        start, inside, end, after = map(self._microseconds, (first, first + 1, last, last + 1))
        closes = 'ph in ["E", "e", "F"]'
        return self._narrowed(
            query,
            f"ts < {after} and (te >= {inside} or ts >= {start}) and "
            f"(({closes} and ts >= {inside}) or (not {closes} and ts < {end}))",
        )

    def find(
        self, process: int, tid: object, window: Window, nth: int, label: Mapping[str, str]
    ) -> dict[str, Any] | None:
        """A thread's span with these times, name and category, at whatever depth it lies."""
        (tracks,) = json.loads(tell(self.timeline, Question.TRACKS, numbers=[process]))
        for track in tracks:
            if track["kind"] == "counter" or _rounded(track["tid"]) != _rounded(tid):
                continue
            for lane in range(track["first_lane"], track["first_lane"] + track["lanes"]):
                for span in self._ties(lane, window, nth):
                    if label.items() <= span.items():
                        return span
        return None

    def _ties(self, lane: int, window: Window, likeliest: int) -> Iterator[dict[str, Any]]:
        """The spans of a lane that have just these times."""
        for nth in likeliest, *range(_MOST_TIES):
            span = json.loads(tell(self.timeline, Question.SAME, window, [lane, nth]))
            if not span:
                return
            yield span

    def records(self, span: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The records that a span can have been made from, and their derived fields."""
        start, after = (self._microseconds(span["start"] + step) for step in (0, 1))
        own = [f"ts >= {start} and ts < {after}", _named(span["name"])]
        length = Decimal(span["end"] - span["start"]).scaleb(-3)
        least, most = length - Decimal("0.002"), length + Decimal("0.002")
        own.append(f"not exists(dur) or (dur > {least:f} and dur < {most:f})")
        known = {
            "tid": span["tid"],
            "hostname": span["host"],
            "rank": span["rank"],
            "pid": span["pid"],
        }
        ids = [
            str(~Field(name).exists() | (Field(name) == value))
            for name, value in known.items()
            if value is not None
        ]
        # A GPU's spans are drawn in the process that it works for, but have a pid of their own.
        for chosen in (self._narrowed(*own, *ids), self._narrowed(*own, *ids[:-1])):
            options = {"limit": _MOST_RECORDS, "no_metadata": True}
            if texts := self._lines(options, chosen):
                derived = self._lines({"limit": _MOST_RECORDS, "fields": ["path", "bytes"]}, chosen)
                return [
                    json.loads(more) | {"text": text}
                    for text, more in zip(texts, derived, strict=False)
                ]
        return []

    def _lines(self, options: Mapping[str, Any], chosen: Filter) -> list[str]:
        text = _commands.report("view", self._source, options, chosen, Format.NDJSON)
        return [line.decode(errors="replace") for line in text.splitlines()]

    def totals(self, window: Window, query: str, by: str) -> bytes:
        columns = ["count", "dur_total", "size_total"]
        options = {"by": [by], "columns": columns, "sort": "dur_total", "limit": MOST_ROWS + 1}
        return _commands.report(
            "aggregate", self._source, options, self._overlapping(window, query)
        )

    def call_paths(self, window: Window, query: str) -> dict[str, Any]:
        """The longest paths of the merged call tree, in its order."""
        chosen = self._overlapping(window, query)
        paths = json.loads(_commands.report("call-tree", self._source, {}, chosen))
        kept = sorted(paths, key=lambda path: -path["total_us"])[:MOST_FRAMES]
        return {
            "paths": sorted(kept, key=lambda path: path["id"]),
            "left_out": len(paths) - len(kept),
        }

    def export(self, window: Window, query: str, path: Path) -> None:
        chosen = self._overlapping(window, query)
        count = _commands.run("count", self._source, chosen, {})[0]["count"]
        if count > MOST_EXPORTED:
            raise TraceValueError(
                f"this range has {count:,} events, and Perfetto opens about {MOST_EXPORTED:,}; "
                "choose a shorter one, or filter it"
            )
        _commands.run("view", self._source, chosen, {}, Output(Format.CHROME, os.fsencode(path)))
