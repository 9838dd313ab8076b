"""From the library's JSON to a chart of each kind."""

from collections.abc import Callable
from typing import Any

from pfwkit._drawing import budgets, flame, parts, rankings, spans, text, timelines
from pfwkit._drawing.parts import Chart, Drawing, NothingToDraw
from pfwkit._drawing.text import Row

# These are not only about the calls on the files that are judged.
_OF_ALL_TIME = ("breakdown", "budget", "rank_budget", "step_budget")


def of_analysis(kind: str, analysis: Row, sort: str, top: int) -> Drawing:
    """Raises NothingToDraw."""
    if not analysis["events"] or not analysis["by_process"]:
        raise NothingToDraw("no event was selected")
    needs_io = kind not in (*_OF_ALL_TIME, "phases")
    if needs_io and not analysis["scopes"][analysis["scope"]]["calls"]:
        raise NothingToDraw(
            f"no selected event is a POSIX or STDIO call on {text.scope_name(analysis)} files"
        )
    makers: dict[str, Callable[[], Drawing]] = {
        "time_series": lambda: timelines.time_series(analysis),
        "heatmap": lambda: timelines.heatmap(analysis, sort),
        "phases": lambda: timelines.phases({"run": analysis}),
        "top_files": lambda: rankings.top_files(analysis, sort),
        "top_processes": lambda: rankings.top_processes(analysis, sort),
        "breakdown": lambda: rankings.breakdown(analysis, sort, top),
        "sizes": lambda: rankings.sizes(analysis),
        "latency": lambda: rankings.latency(analysis, top),
        "budget": lambda: budgets.of_job({"job": analysis}),
        "rank_budget": lambda: budgets.by_rank(analysis),
        "step_budget": lambda: budgets.by_step(analysis),
    }
    return makers[kind]()


def _job(kind: str, analysis: Row) -> str:
    processes = text.counted(analysis["processes"], "process")
    scope = "" if kind in _OF_ALL_TIME else f" I/O on {text.scope_name(analysis)} files."
    return f"{processes}, {text.amount(analysis['job_time_s'], text.TIME)}.{scope}"


def draw(kind: str, data: Any, sort: str, top: int, title: str | None) -> tuple[Chart, str | None]:
    """A chart with its heading and the trace's caveats, and the reason if it is empty.

    data is the merged call tree for a flame graph, a picture for a timeline, and else an analysis.
    """
    why_empty = None
    try:
        if kind == "flame":
            drawing = flame.flame(data)
        elif kind == "timeline":
            drawing = spans.timeline(data)
        else:
            drawing = of_analysis(kind, data, sort, top)
            drawing.notes.insert(0, _job(kind, data))
    except NothingToDraw as cause:
        why_empty = f"nothing to plot: {cause}"
        name = kind.replace("_", " ").capitalize()
        drawing = Drawing(parts.message(f"Nothing to plot: {cause}."), name, [])
    if title:
        drawing = drawing._replace(title=text.shown(title))
    health = [] if kind == "flame" else data["health"]
    messages = health if kind == "timeline" else [row["message"] for row in health]
    return parts.headed(drawing, (f"Note: {message}" for message in messages)), why_empty
