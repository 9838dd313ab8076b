"""Traces and events in the Trace Event Format."""

import json
from typing import IO, TYPE_CHECKING, Any

from pfwkit.errors import TraceValueError

if TYPE_CHECKING:
    from pfwkit.chains.trace import Trace, TraceEvent

__all__ = ["to_tef_json"]

_FACTORS = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def to_tef_json(
    *traces_or_events: "Trace | TraceEvent",
    display_time_unit: str = "ms",
    file_like: IO[str] | None = None,
) -> dict[str, Any] | None:
    """Join traces and events. Returns the JSON, or None after writing it to file_like."""
    from pfwkit.chains.trace import Trace, TraceEvent

    if display_time_unit not in _FACTORS:
        raise TraceValueError(f"unknown time unit {display_time_unit!r}; choose ms, us or ns")
    events: list[TraceEvent] = []
    for item in traces_or_events:
        if not isinstance(item, Trace | TraceEvent):
            raise TypeError(f"expected a Trace or an event, not {type(item).__name__}")
        events += [*item.events, *item.metadata_events] if isinstance(item, Trace) else [item]
    document = {
        "traceEvents": [event._to_tef(_FACTORS[display_time_unit]) for event in events],
        "displayTimeUnit": display_time_unit,
    }
    if file_like is None:
        return document
    json.dump(document, file_like, indent=4)
    return None
