"""The report: one page from a diagnosis. Every list and text in it has a bound."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pfwkit import _native
from pfwkit._drawing import budgets, charts, parts, rankings, render, tables, text, timelines
from pfwkit._drawing.parts import Drawing, NothingToDraw
from pfwkit._drawing.text import Row
from pfwkit.diagnosis import Keywords

LONGEST_QUERY = 4000
MOST_NAMED_PATHS = 3
_KINDS = {
    "time_series": "I/O over time",
    "heatmap": "By rank and time",
    "phases": "Phases",
    "breakdown": "Where the time goes",
    "top_processes": "Top processes",
    "top_files": "Top files",
    "sizes": "Transfer sizes",
    "latency": "Latency",
}


class Request(NamedTuple):
    """What the user asked for. selection has the filters, as they were given."""

    paths: list[str]
    baseline: list[str]
    selection: str | None
    settings: Keywords
    title: str | None


class Figure(NamedTuple):
    title: str
    notes: list[str]
    spec: dict[str, Any] | None


def _figure(title: str, draw: Callable[[], Drawing]) -> Figure:
    try:
        drawing = draw()
    except NothingToDraw as cause:
        return Figure(title, [f"Nothing to plot: {cause}."], None)
    chart = parts.styled(drawing.chart).properties(description=drawing.title)
    return Figure(drawing.title, drawing.notes, render.spec_of(chart))


def _budgets(found: Row, top: int) -> list[Figure]:
    """The job's, and those of the others that say more than it."""
    run, stages = found["analysis"], found["critical_path"]
    runs = {"job": run}
    if "baseline" in found:
        runs = {"before": found["baseline"]["analysis"], "after": run}
    drawings = [
        (True, partial(budgets.of_job, runs)),
        (stages, partial(budgets.critical_path, stages, top)),
        (len(run["by_rank"]) > 1, partial(budgets.by_rank, run)),
        (run["by_step"], partial(budgets.by_step, run)),
    ]
    return [_figure("Time budget", draw) for applies, draw in drawings if applies]


def _comparisons(found: Row) -> list[Figure]:
    runs = {"before": found["baseline"]["analysis"], "after": found["analysis"]}
    figures = [
        _figure("Stakes", partial(rankings.stakes, found["changes"])),
        _figure("Bandwidth", partial(timelines.bandwidths, runs)),
    ]
    if any(run["phases"] for run in runs.values()):
        figures.append(_figure("Phases", partial(timelines.phases, runs)))
    return figures


def _names(paths: list[str]) -> str:
    more = len(paths) - MOST_NAMED_PATHS
    named = ", ".join(map(text.shown, paths[:MOST_NAMED_PATHS]))
    return f"{named} and {more:,} more" if more > 0 else named


def write(found: Row, request: Request) -> bytes:
    run, sort, top = found["analysis"], request.settings["sort"], request.settings["top"]
    compares = "baseline" in found
    return render.page(
        "report.html",
        title=text.shown(request.title or "I/O report"),
        version=_native.version,
        source=_names(request.paths),
        baseline=_names(request.baseline),
        selection=request.selection,
        found=found,
        run=run,
        scope=text.scope_name(run),
        unfolded=request.settings.get("all"),
        budgets=_budgets(found, top),
        changes={change["rule"]: change for change in found.get("changes", ())},
        figures=tables.figures(run),
        charts=[
            _figure(title, partial(charts.of_analysis, kind, run, sort, top))
            for kind, title in _KINDS.items()
            if kind != "heatmap" or "heatmap" in run
        ],
        tables=tables.of_run(run, sort, top),
        change_charts=_comparisons(found) if compares else [],
        changed_findings=tables.changed_findings(found.get("changes", ()), minor=False),
        change_tables=tables.of_changes(found) if compares else [],
        text=text,
        longest_query=LONGEST_QUERY,
    )
