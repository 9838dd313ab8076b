"""What is behind pfwkit.plots. This module, files and commands work without the `plot` extra."""

from collections.abc import Mapping
from typing import Any

from pfwkit import _extras, _source
from pfwkit.diagnosis import Keywords
from pfwkit.errors import TraceValueError

# What each kind shows, and the settings that can change it.
_CALLS = {"config", "scope"}
_SPANS = {"compute", "waits", "steps"}
_KINDS = {
    "time_series": ("bandwidth, calls and busy time over time", {"buckets", *_CALLS}),
    "heatmap": ("busy time or bytes by rank and time", {"buckets", "sort", *_CALLS}),
    "top_files": ("the files with the most I/O", {"top", "sort", *_CALLS}),
    "top_processes": ("the processes with the most I/O", {"top", "sort", *_CALLS}),
    "breakdown": ("time by process and by layer", {"top", "sort", "preset", *_SPANS, *_CALLS}),
    "sizes": ("calls, bytes and time by transfer size", _CALLS),
    "latency": ("percentiles of each call and size", {"top", *_CALLS}),
    "flame": ("a flame graph of the merged call tree", set()),
    "timeline": (
        "the spans of each thread, in a window of time",
        {"top", "buckets", "config", *_SPANS},
    ),
    "phases": ("each epoch's length and its wait for I/O", {*_SPANS, *_CALLS}),
    "budget": ("what the job's time goes to", {*_SPANS, *_CALLS}),
    "rank_budget": ("the time budget of each rank or stage", {*_SPANS, *_CALLS}),
    "step_budget": ("the time budget of each step", {*_SPANS, *_CALLS}),
}
KINDS = tuple(_KINDS)
PURPOSES = {kind: purpose for kind, (purpose, _) in _KINDS.items()}
_SETTINGS = {"heatmap", "all"}.union(*(settings for _, settings in _KINDS.values()))

_DEFAULTS: Keywords = {"top": 20, "sort": "time"}
MOST_ROWS = 100
MOST_HEAT_COLUMNS = 200
CHART_BUCKETS = 200
TIMELINE_BUCKETS = 400
REPORT_BUCKETS = 2000  # enough to zoom into, and the most that keeps it under 5 MB


def require_extra() -> None:
    _extras.require("plot", "plots and reports need")


def checked_kind(kind: str) -> str:
    name = kind.replace("-", "_") if isinstance(kind, str) else kind
    if name not in KINDS:
        raise TraceValueError(f"unknown kind of chart {kind!r}; choose one of {', '.join(KINDS)}")
    return name


def _is_set(value: object) -> bool:
    return value is not None and value is not False


def without_effect(kind: str, given: Mapping[str, Any]) -> list[str]:
    return sorted(name for name in _SETTINGS - _KINDS[kind][1] if _is_set(given.get(name)))


def _limit(given: Mapping[str, Any], name: str, most: int, of_what: str) -> None:
    if name in given and _source.positive(name, given[name]) > most:
        raise TraceValueError(f"{name} may be at most {most} in {of_what}, but is {given[name]}")


def chart_settings(kind: str, given: Keywords) -> Keywords:
    """The keywords for the analysis behind a chart."""
    if "top" in _KINDS[kind][1]:
        _limit(given, "top", MOST_ROWS, "a chart")
    if kind == "heatmap":
        _limit(given, "buckets", MOST_HEAT_COLUMNS, "a heat map")
    if kind == "timeline":
        _limit(given, "buckets", REPORT_BUCKETS, "a timeline")
        given = {"buckets": TIMELINE_BUCKETS, **given}
    by_rank = kind in ("heatmap", "rank_budget", "step_budget")
    return {**_DEFAULTS, "buckets": CHART_BUCKETS, **given, "heatmap": by_rank}


def report_settings(given: Keywords) -> Keywords:
    """The keywords for the diagnosis behind a report."""
    _limit(given, "top", MOST_ROWS, "a report")
    _limit(given, "buckets", REPORT_BUCKETS, "a report")
    return {**_DEFAULTS, "buckets": REPORT_BUCKETS, "heatmap": True, **given}
