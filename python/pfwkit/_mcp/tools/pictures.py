"""plot and report, which need the `plot` extra."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pfwkit import plots
from pfwkit._mcp.call import Call
from pfwkit._mcp.results import Reply
from pfwkit._mcp.roots import Refusal, real
from pfwkit._mcp.tool import Effect, Replacing, Tool, Words, about
from pfwkit._mcp.tools.diagnosis import Examining, listed
from pfwkit.diagnosis import Keywords

_LARGEST_IMAGE = 750_000  # bytes, which base64 makes a megabyte
_KINDS = {"top_procs": "top_processes", "io_breakdown": "breakdown"}
_ENDINGS = (".png", ".svg", ".html", ".pdf")

_easel = threading.Lock()  # Altair's settings are global


@contextmanager
def _drawing_alone(call: Call) -> Iterator[None]:
    while not _easel.acquire(timeout=0.05):
        call.carry_on()
    try:
        yield
    finally:
        _easel.release()


class Drawing(Replacing, Examining):
    output_path: str | None = about("Default: a new temporary file")
    title: str | None = None
    sort: Literal["time", "bytes"] | None = about("What to rank or shade by. Default: time")

    def settings(self, keywords: Keywords) -> Keywords:
        return keywords | Keywords(sort=self.sort) if self.sort else keywords


class Plot(Drawing):
    plot_type: Literal[
        "time_series",
        "heatmap",
        "top_files",
        "top_procs",
        "io_breakdown",
        "sizes",
        "latency",
        "flame",
        "phases",
        "budget",
        "timeline",
        "rank_budget",
        "step_budget",
        "top_processes",
        "breakdown",
    ] = "time_series"
    filter_expr: str | None = about("The same as query")
    output_format: Literal["png", "svg", "html", "pdf"] | None = about(
        "Default: by output_path, or png"
    )


def plot(call: Call, a: Plot) -> Reply:
    """Draw a chart of a run. It returns the picture, and the path of the saved file."""
    if a.query and a.filter_expr:
        raise Refusal("filter_expr is another name for query; pass one of them")
    a.query = a.query or a.filter_expr
    kind = _KINDS.get(a.plot_type, a.plot_type)
    traces = a.traces(call)
    keywords = a.settings(a.keywords(call, traces))
    if keywords.get("preset") == "posix":
        del keywords["preset"]  # the default, which is no cause for a warning

    name = a.output_path or ""
    named = next((ending for ending in _ENDINGS if name.lower().endswith(ending)), None)
    ending = f".{a.output_format}" if a.output_format else named or ".png"
    if named and named != ending:
        raise Refusal(f"output_path ends in {named}, but output_format is {a.output_format}")
    target = (
        call.output(name if named else name + ending) if name else call.temporary_output(ending)
    )
    with _drawing_alone(call):
        chart = plots.plot(traces, kind, real(target), title=a.title or None, **keywords)
        from pfwkit._drawing import render  # only now, when the extra is known to be there

        image = target.read_bytes() if ending == ".png" else render.chart_file(chart, ".png")
    data = {"message": f"Plot saved: {target}", "path": str(target), "format": ending[1:]}
    if len(image) > _LARGEST_IMAGE:
        call.message(f"the picture has {len(image)} bytes, too many to send; open the file")
        return Reply(data)
    return Reply(data, image=(image, "image/png"))


class Report(Drawing):
    baseline: Words = about("An earlier run, for before and after")


def report(call: Call, a: Report) -> Reply:
    """Write a run's diagnosis, charts and tables as one offline HTML file, for a person."""
    traces, earlier = a.traces(call), call.traces(listed(a.baseline or None))
    keywords = a.settings(a.keywords(call, traces + earlier))
    target = call.output(a.output_path) if a.output_path else call.temporary_output(".html")
    with _drawing_alone(call):
        plots.report(traces, real(target), earlier or None, title=a.title or None, **keywords)
    size = target.stat().st_size
    return Reply({"message": f"Report saved: {target}", "path": str(target), "bytes": size})


TOOLS = [Tool(plot, Effect.MAY_REPLACE), Tool(report, Effect.MAY_REPLACE)]
