"""Traces and events in the Trace Event Format."""

import itertools
import json
import os
from typing import IO, TYPE_CHECKING, Any

from pfwkit.errors import TraceValueError

if TYPE_CHECKING:
    from pfwkit.chains.trace import Trace, TraceEvent

__all__ = ["to_tef_event_dict", "to_tef_json"]

_UNITS = ("ms", "us", "ns")
_FIRST_SPARE_PID = 10_000_000  # as in the command's Chrome JSON

Record = dict[str, Any]


def _keep_apart(events: "list[TraceEvent]", records: list[Record]) -> list[Record]:
    """Give a new pid to each process whose own is another host's. Returns names for them all."""
    taken = {record.get("pid") for record in records}
    spares = (pid for pid in itertools.count(_FIRST_SPARE_PID) if pid not in taken)
    owners: dict[Any, str] = {}
    pids: dict[tuple[str, Any], Any] = {}
    for event, record in zip(events, records, strict=True):
        if event.host is None or "pid" not in record:
            continue
        host, pid = process = event.host, record["pid"]
        if process not in pids:
            pids[process] = pid if owners.setdefault(pid, host) == host else next(spares)
        record["pid"] = pids[process]
    if len(pids) == len(owners):
        return []
    named = {record.get("pid") for record in records if record["name"] == "process_name"}
    return [
        {
            "name": "process_labels" if new in named else "process_name",
            "pid": new,
            "args": {"labels" if new in named else "name": f"{os.path.basename(host)}, pid {pid}"},
            "ph": "M",
        }
        for (host, pid), new in pids.items()
    ]


def _join_empty_spans(records: list[Record]) -> list[Record]:
    """Perfetto puts an E before a B of the same time, so a span of no length becomes an X."""
    joined = []
    stacks: dict[tuple[Any, Any], list[Record]] = {}
    for record in records:
        stack = stacks.setdefault((record.get("pid"), record.get("tid")), [])
        if record.get("ph") == "B":
            stack.append(record)
        elif record.get("ph") == "E" and stack and (begin := stack.pop())["ts"] == record["ts"]:
            begin.update(ph="X", dur=0, args=begin["args"] | record["args"])
            continue
        joined.append(record)
    return joined


def _check_unit(unit: str) -> None:
    if unit not in _UNITS:
        raise TraceValueError(f"unknown time unit {unit!r}; choose ms, us or ns")


def to_tef_event_dict(trace_event: "TraceEvent", time_unit: str = "ms") -> Record:
    """One event as a record. Its time is microseconds, as viewers expect, for any time_unit."""
    _check_unit(time_unit)
    return trace_event.tef


def to_tef_json(
    *traces_or_events: "Trace | TraceEvent",
    display_time_unit: str = "ms",
    file_like: IO[str] | None = None,
) -> dict[str, Any] | None:
    """Join traces and events. Returns the JSON, or None after writing it to file_like.

    Times are always microseconds; display_time_unit only tells a viewer how to show them.
    """
    from pfwkit.chains.trace import Trace, TraceEvent

    _check_unit(display_time_unit)
    events: list[TraceEvent] = []
    for item in traces_or_events:
        if not isinstance(item, Trace | TraceEvent):
            raise TypeError(f"expected a Trace or an event, not {type(item).__name__}")
        events += [*item.events, *item.metadata_events] if isinstance(item, Trace) else [item]
    records = [event.tef for event in events]
    names = _keep_apart(events, records)
    document = {
        "traceEvents": _join_empty_spans(records) + names,
        "displayTimeUnit": display_time_unit,
    }
    if file_like is None:
        return document
    json.dump(document, file_like, indent=4)
    return None
