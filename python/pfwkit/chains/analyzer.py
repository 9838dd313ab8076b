"""Matching patterns in a Trace."""

import heapq
from collections.abc import Iterator
from typing import IO, Any

from pfwkit import _native
from pfwkit.chains import export
from pfwkit.chains._files import Scope
from pfwkit.chains.trace import EventChain, Trace, TraceEvent
from pfwkit.errors import TraceValueError

__all__ = ["TraceAnalyzer"]

_DEPTHS = {"all": 0, "process": 1, "thread": 2}  # how many of pid and tid a sequence shares


def _sequences(events: list[TraceEvent], scope: Scope) -> Iterator[list[int]]:
    """The places of each sequence's events. One with no tid or pid is in all that it can be."""
    if scope not in _DEPTHS:
        raise TraceValueError(f"unknown scope {scope!r}; choose thread, process or all")
    depth = _DEPTHS[scope]
    groups: dict[tuple[Any, ...], list[int]] = {(): []}
    for place, event in enumerate(events):
        key: tuple[Any, ...] = ()
        if depth and hasattr(event, "pid"):
            key = ((event.host, event.pid),)
            key += (event.tid,) if depth == 2 and hasattr(event, "tid") else ()
        groups.setdefault(key, []).append(place)
    outer = {key[:size] for key in groups for size in range(len(key))}
    for key in groups:
        if key not in outer:
            yield list(heapq.merge(*(groups.get(key[:size], ()) for size in range(len(key) + 1))))


class TraceAnalyzer:
    """Finds event chains in a trace, also among the events that are added to it later."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.event_chains: list[EventChain] = []  # sorted by ts
        self._by_ends: dict[tuple[int, int], EventChain] = {}

    def match(
        self,
        event_pattern: str,
        event_chain_name: str,
        exclusive_wildcard: bool = True,
        scope: Scope = "thread",
    ) -> list[EventChain]:
        """The chains that match, which are added to event_chains too.

        A term is a name and + (begin), - (end) or ! (any other event); * is as few events as will
        do. With exclusive_wildcard, a * passes neither a begin that the terms before it leave
        open, nor an end that the terms after it need. A bad pattern raises ValueError.

        A chain with the same first and last event as an earlier one is that one, renamed.
        """
        events = self.trace.events
        terms = [f"{event.sign}{event.name}".encode(errors="surrogatepass") for event in events]
        found: dict[tuple[int, int], list[int]] = {}
        for places in _sequences(events, scope):
            own = tuple(terms[place] for place in places)
            for first, last in _native.match_events(event_pattern, not exclusive_wildcard, own):
                found.setdefault((places[first], places[last]), places[first : last + 1])
        chains = [
            self._chain(event_chain_name, [events[p] for p in found[ends]])
            for ends in sorted(found)
        ]
        self.event_chains.sort(key=lambda chain: getattr(chain, "ts", 0))
        return chains

    def _chain(self, name: str, events: list[TraceEvent]) -> EventChain:
        ends = id(events[0]), id(events[-1])  # the chain keeps both alive
        if ends not in self._by_ends:
            self._by_ends[ends] = EventChain(name)
            self._by_ends[ends].add_events(events)
            self.event_chains.append(self._by_ends[ends])
        self._by_ends[ends].name = name
        return self._by_ends[ends]

    def to_tef_json(
        self, event_chain_pid: int, file_like: IO[str] | None = None
    ) -> dict[str, Any] | None:
        """The trace, and a begin and an end for each chain under event_chain_pid.

        Returns the JSON, or None after writing it to file_like. The trace is not changed.
        """
        pairs = [event for chain in self.event_chains for event in chain.as_event_pair()]
        for event in pairs:
            event.pid = event_chain_pid
        return export.to_tef_json(self.trace, *pairs, file_like=file_like)
