"""Event chains: sequences of events that match a pattern such as "open+*close-".

find_chains and its kin run on trace files of any size. Trace and TraceAnalyzer are trazer's
classes, for events in memory.
"""

from pfwkit.chains import export
from pfwkit.chains._files import find_chains, summarize_chains, write_chains
from pfwkit.chains.analyzer import TraceAnalyzer
from pfwkit.chains.trace import (
    EventChain,
    Trace,
    TraceEvent,
    TraceEventCounter,
    TraceEventDurationBegin,
    TraceEventDurationEnd,
    TraceEventFlowEnd,
    TraceEventFlowStart,
    TraceEventInstant,
    TraceEventMetadata,
)

__all__ = [
    "EventChain",
    "Trace",
    "TraceAnalyzer",
    "TraceEvent",
    "TraceEventCounter",
    "TraceEventDurationBegin",
    "TraceEventDurationEnd",
    "TraceEventFlowEnd",
    "TraceEventFlowStart",
    "TraceEventInstant",
    "TraceEventMetadata",
    "export",
    "find_chains",
    "summarize_chains",
    "write_chains",
]
