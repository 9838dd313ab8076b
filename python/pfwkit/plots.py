"""Charts of a run, and the HTML report. Drawing needs the `plot` extra; importing does not."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pfwkit import _commands, _drawing, _options, _outputs, _source, diagnosis
from pfwkit._drawing import KINDS, files
from pfwkit._messages import warn
from pfwkit._source import Paths, StrPath
from pfwkit.diagnosis import Keywords
from pfwkit.errors import TraceValueError

if TYPE_CHECKING:
    from pfwkit._drawing.parts import Chart

__all__ = ["KINDS", "plot", "report"]


def _listed(paths: Paths) -> list[str]:
    texts = _source.path_texts("a path", paths)
    if not texts:
        raise TraceValueError("the list of paths is empty")
    return texts


def _inputs(paths: list[str], keywords: Keywords) -> list[StrPath]:
    config = keywords.get("config")
    return [*paths, config] if isinstance(config, str | os.PathLike) else [*paths]


def _result_of(operation: str, paths: list[str], keywords: Keywords) -> Any:
    source = _source.source_of(paths, keywords.get("index_dir", ""), keywords.get("runtime"))
    selection = diagnosis.selection_of(keywords)
    given = diagnosis.options_of(keywords) if operation == "timeline" else {}
    options = {name: given[name] for name in _options.DECLARED[operation] if name in given}
    return json.loads(_commands.report(operation, source, options, selection))


def _chart(paths: Paths, kind: str, title: str | None, keywords: Keywords) -> "Chart":
    _source.check_keywords(keywords, Keywords.__optional_keys__)
    listed, kind = _listed(paths), _drawing.checked_kind(kind)
    settings = _drawing.chart_settings(kind, keywords)
    _drawing.require_extra()
    from pfwkit._drawing import charts

    for name in _drawing.without_effect(kind, keywords):
        warn(f"{name} has no effect on a {kind} chart")
    if kind == "flame":
        data = _result_of("call-tree", listed, keywords)
    elif kind == "timeline":
        data = _result_of("timeline", listed, settings)
    else:
        data = diagnosis.analyze(listed, **settings)
    drawn, why_empty = charts.draw(kind, data, settings["sort"], settings["top"], title)
    if why_empty:
        warn(why_empty)
    return drawn


def plot(
    paths: Paths,
    kind: str = "time_series",
    output: StrPath | None = None,
    *,
    title: str | None = None,
    **keywords: Unpack[Keywords],
) -> "Chart":
    """Return an Altair chart of one of KINDS, and save it as .png, .svg, .pdf or offline .html.

    The keywords are those of pfwkit.analyze. With nothing to draw, the chart says why, and so
    does a TraceWarning. A keyword that cannot change this kind of chart gives a warning too.
    """
    listed = _listed(paths)
    if output is None:
        return _chart(listed, kind, title, keywords)
    target = files.checked_output(output, files.CHART_ENDINGS, _inputs(listed, keywords))
    drawn = _chart(listed, kind, title, keywords)
    from pfwkit._drawing import render

    _outputs.replace(target, render.chart_file(drawn, target.suffix.lower()), listed)
    return drawn


def report(
    paths: Paths,
    output: StrPath,
    baseline: Paths | None = None,
    *,
    title: str | None = None,
    **keywords: Unpack[Keywords],
) -> Path:
    """Write the diagnosis, charts and tables as one offline HTML file, and return its path.

    With a baseline it leads with the speed-up. The keywords are those of pfwkit.diagnose;
    all=True opens what is folded.
    """
    listed, earlier = _listed(paths), [] if baseline is None else _listed(baseline)
    target = files.checked_output(output, files.PAGE_ENDINGS, _inputs(listed + earlier, keywords))
    settings = _drawing.report_settings(keywords)
    _drawing.require_extra()
    from pfwkit._drawing import report as page

    found = diagnosis.diagnose(listed, earlier or None, **settings)
    selection = diagnosis.selection_of(keywords)
    times = {"at": selection.at, "during": selection.during, "run": selection.run}
    parts = [selection.query, *(f"{name}={value}" for name, value in times.items() if value)]
    query = " ".join(filter(None, parts)) or None
    request = page.Request(listed, earlier, query, settings, title)
    _outputs.replace(target, page.write(found, request), listed + earlier)
    return target
