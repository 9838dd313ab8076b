"""Events in memory. Their times are milliseconds."""

import json
from collections.abc import Iterable
from typing import IO, Any, ClassVar, Self, TypeAlias

from pfwkit import _native, _source
from pfwkit._source import Query, StrPath
from pfwkit.chains import export
from pfwkit.runtime import Runtime

__all__ = [
    "EventChain",
    "Trace",
    "TraceEvent",
    "TraceEventCounter",
    "TraceEventDurationBegin",
    "TraceEventDurationEnd",
    "TraceEventFlowEnd",
    "TraceEventFlowStart",
    "TraceEventInstant",
    "TraceEventMetadata",
]

Id: TypeAlias = int | str | None


class TraceEvent:
    """The base of the events. Of ts, pid and tid, it has those that are not None."""

    ts: float
    pid: Id
    tid: Id
    host: str | None = None  # of an event from a file
    sign: ClassVar[str] = "!"  # by which a pattern names it
    _phase: ClassVar[str | None] = None
    _short_name: ClassVar[str] = "?"

    def __init__(
        self, event_name: str, ts: float | None = None, pid: Id = None, tid: Id = None, **args: Any
    ) -> None:
        self._set(event_name, ts, pid, tid, args)

    def _set(self, name: str, ts: float | None, pid: Id, tid: Id, args: dict[str, Any]) -> None:
        self.name = name
        for key, value in ("ts", ts), ("pid", pid), ("tid", tid):
            if value is not None:
                setattr(self, key, value)
        self.args = args

    def _extra_keys(self) -> dict[str, Any]:
        return {}

    @property
    def tef(self) -> dict[str, Any]:
        """The event in the Trace Event Format, whose times are microseconds."""
        found = {
            key: getattr(self, key) for key in ("name", "ts", "pid", "tid") if hasattr(self, key)
        }
        if "ts" in found:
            found["ts"] *= 1e3
        phase = {"ph": self._phase} if self._phase else {}
        return found | {"args": dict(self.args)} | self._extra_keys() | phase

    def __repr__(self) -> str:
        time = f"[{self.ts} ms]: " if hasattr(self, "ts") else ""
        return f"{time}{self.name} ({self._short_name})"


class _Duration(TraceEvent):
    def __init__(self, event_name: str, ts: float, pid: Id = 0, tid: Id = 0, **args: Any) -> None:
        self._set(event_name, ts, pid, tid, args)


class TraceEventDurationBegin(_Duration):
    """The begin of a span: NAME+ in a pattern."""

    sign = "+"
    _phase = _short_name = "B"


class TraceEventDurationEnd(_Duration):
    """The end of a span: NAME- in a pattern."""

    sign = "-"
    _phase = _short_name = "E"


class TraceEventInstant(TraceEvent):
    """A moment. Without a pid or a tid, it belongs to every process or thread."""

    _phase, _short_name = "i", "I"

    @property
    def tef(self) -> dict[str, Any]:
        """The event in the Trace Event Format, whose times are microseconds."""
        return super().tef | {"s": "g"}


class TraceEventCounter(TraceEvent):
    """The value of a counter from ts on."""

    _phase = _short_name = "C"

    def __init__(self, name: str, ts: float, value: float, pid: Id = 0, tid: Id = 0) -> None:
        self._set(name, ts, pid, tid, {name: value})


class TraceEventMetadata(TraceEvent):
    """A fact such as process_name, with no time."""

    _phase = _short_name = "M"

    def __init__(self, metadata_name: str, *, pid: Id = None, tid: Id = None, **args: Any) -> None:
        self._set(metadata_name, None, pid, tid, args)


class _Flow(TraceEvent):
    def __init__(self, name: str, ts: float, pid: Id, tid: Id, id_: int, **args: Any) -> None:
        self._set(name, ts, pid, tid, args)
        self.id = id_

    def _extra_keys(self) -> dict[str, Any]:
        return {"id": self.id}


class TraceEventFlowStart(_Flow):
    """The tail of an arrow."""

    _phase = _short_name = "s"


class TraceEventFlowEnd(_Flow):
    """The head of an arrow."""

    _phase = _short_name = "f"


_BY_SIGN: dict[str, type[_Duration] | type[TraceEventInstant]] = {
    "+": TraceEventDurationBegin,
    "-": TraceEventDurationEnd,
    "!": TraceEventInstant,
}


class Trace:
    """Events, in the order in which they were added."""

    def __init__(self) -> None:
        self.events: list[TraceEvent] = []
        self.process_names: dict[Id, str] = {}
        self.thread_names: dict[tuple[Id, Id], str] = {}
        self.flow_ids: dict[str, int] = {}

    @classmethod
    def from_file(
        cls,
        path: StrPath | Iterable[StrPath],
        query: Query = None,
        index_dir: StrPath = "",
        runtime: Runtime | None = None,
    ) -> Self:
        """The selected events of trace files, in the order of time and nesting.

        A span becomes a begin, which has its args, and an end. Any other event becomes an instant.
        """
        trace = cls()
        source = _source.source_of(path, index_dir, runtime)
        for line in _native.chain_events(
            source, _source.Filter(_source.query_text(query))
        ).splitlines():
            found = json.loads(line)
            ids = (0 if found[key] is None else found[key] for key in ("pid", "tid"))
            event = _BY_SIGN[found["sign"]](found["name"], found["ts"] / 1000, *ids)
            event.host, event.args = found["host"], found["args"]
            trace.events.append(event)
        return trace

    def add_event(self, event: TraceEvent) -> None:
        """Append one event."""
        self.events.append(event)

    def add_events(self, events: Iterable[TraceEvent]) -> None:
        """Append several."""
        self.events.extend(events)

    def set_process_name(self, pid: Id, name: str) -> None:
        """Name a process in exports."""
        self.process_names[pid] = name

    def set_thread_name(self, pid: Id, tid: Id, name: str) -> None:
        """Name a thread in exports."""
        self.thread_names[pid, tid] = name

    @property
    def metadata_events(self) -> list[TraceEventMetadata]:
        """The names of the processes, and then of the threads."""
        processes, threads = self.process_names.items(), self.thread_names.items()
        return [
            *(TraceEventMetadata("process_name", pid=pid, name=name) for pid, name in processes),
            *(
                TraceEventMetadata("thread_name", pid=pid, tid=tid, name=name)
                for (pid, tid), name in threads
            ),
        ]

    def add_flow(self, name: str, src: TraceEvent, dest: TraceEvent) -> None:
        """Add an arrow. Its head lies just before dest, so that viewers bind it to that span."""
        flow_id = self.flow_ids.setdefault(name, len(self.flow_ids))
        tail = TraceEventFlowStart(name, src.ts, src.pid, src.tid, flow_id)
        head = TraceEventFlowEnd(name, dest.ts - 1e-9, dest.pid, dest.tid, flow_id)
        tail.host, head.host = src.host, dest.host
        self.add_events([tail, head])

    def to_tef_json(self, file_like: IO[str] | None = None) -> dict[str, Any] | None:
        """Return the trace in the Trace Event Format, or write it to file_like."""
        return export.to_tef_json(self, file_like=file_like)

    def __repr__(self) -> str:
        return "\n".join(map(str, self.events))


class EventChain(Trace):
    """A match's events, from first to last. While empty, its properties raise AttributeError."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def _event(self, index: int) -> TraceEvent:
        if not self.events:
            raise AttributeError(f"the event chain {self.name!r} is empty")
        return self.events[index]

    @property
    def ts(self) -> float:
        """The time of the first event."""
        return self._event(0).ts

    @property
    def dur(self) -> float:
        """From the first event to the last."""
        return self._event(-1).ts - self.ts

    @property
    def begin_event(self) -> TraceEvent:
        """The first event."""
        return self._event(0)

    @property
    def end_event(self) -> TraceEvent:
        """The last event."""
        return self._event(-1)

    def as_event_pair(self) -> tuple[TraceEventDurationBegin, TraceEventDurationEnd]:
        """The chain as one span: a new begin and a new end, with its name."""
        begin = TraceEventDurationBegin(self.name, self.begin_event.ts)
        return begin, TraceEventDurationEnd(self.name, self.end_event.ts)

    def __repr__(self) -> str:
        times = [getattr(event, "ts", "?") for event in self.events[:1] + self.events[-1:]]
        span = f"[{times[0]} - {times[1]} ms]: " if times else ""
        return f"{span}{self.name} ({len(self.events)} events)"
