"""What the charts share: colours, zooming, titles and panels of bars."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import altair as alt

from pfwkit._drawing import text
from pfwkit._drawing.text import Row, Unit

Chart: TypeAlias = alt.Chart | alt.LayerChart | alt.VConcatChart | alt.HConcatChart

WIDTH = 860
ROW_HEIGHT = 19
INK, GREY = "#1f2933", "#52606d"
# From the palette of Okabe and Ito, for every kind of colour vision.
BLUE, ORANGE, GREEN, PURPLE, SILVER = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#c4ccd4"
SKY, YELLOW = "#56b4e9", "#f0e442"
COLORS = {
    "read": BLUE,
    "write": ORANGE,
    "metadata": PURPLE,
    "sync": "#d55e00",
    "other_io": GREY,
    "compute": GREEN,
    "other": SILVER,
    "before": SILVER,
    "after": BLUE,
}


class NothingToDraw(Exception):
    """Its message says why."""


class Drawing(NamedTuple):
    """A chart without its heading. The notes say how to read it."""

    chart: Chart
    title: str
    notes: list[str]


def data(rows: Iterable[Row]) -> alt.InlineData:
    """The only way for a trace's text into a chart.

    Altair pastes a chart into a notebook's script element unescaped, so the rows go as JSON text
    with no "<" in it. That also spares Altair a walk through every value.
    """
    return alt.InlineData(values=text.script_json(list(rows)), format={"type": "json"})


def table(rows: Iterable[Row]) -> alt.Chart:
    return alt.Chart(data(rows))


def zoom(views: Iterable[str]) -> list[alt.TopLevelSelectionParameter]:
    """In the views of these names the wheel zooms along x, and dragging pans."""
    select = {"type": "interval", "encodings": ["x"]}
    return [
        alt.TopLevelSelectionParameter(name="zoom", select=select, bind="scales", views=[*views])
    ]


def color(series: Iterable[str], colors: Mapping[str, str] = COLORS) -> alt.Color:
    """By the field `series`, with a legend of just these."""
    names = list(dict.fromkeys(series))
    scale = alt.Scale(domain=names, range=[colors[name] for name in names])
    return alt.Color("series:N", scale=scale, title=None)


def row_key(index: int, label: str) -> str:
    """Keeps rows in order, and apart even if their shortened labels are equal."""
    return f"{index:04} {text.shown(label, 52)}"


ROW_LABEL = "slice(datum.value, 5)"


def row_axis(labelled: bool = True) -> alt.Y:
    axis = alt.Axis(labelExpr=ROW_LABEL, labels=labelled, labelLimit=0, ticks=False)
    return alt.Y("row:N", title=None, axis=axis)


def measure(name: str, unit: Unit) -> str:
    return f"{name} ({unit.name})" if unit.name else name


class Panel(NamedTuple):
    """A stacked bar for each row. parts has their values by series; None is unknown."""

    name: str
    units: tuple[Unit, ...]
    parts: Sequence[Mapping[str, float | None]]


def _bars(
    labels: Sequence[str], panel: Panel, first: bool, paint: alt.Color, width: int
) -> alt.LayerChart:
    totals = [
        None if None in parts.values() else sum(value or 0 for value in parts.values())
        for parts in panel.parts
    ]
    most = max(total or 0 for total in totals)
    unit = text.unit_for(most, panel.units)
    pieces, ends = [], []
    for index, (label, parts, total) in enumerate(zip(labels, panel.parts, totals, strict=True)):
        row, name, start = row_key(index, label), text.shown(label, 100), 0.0
        ends.append(
            {"row": row, "name": name, "end": (total or 0) / unit.size}
            | {"label": text.amount(total, panel.units)}
        )
        for series, value in parts.items():
            if value and total is not None:
                pieces.append(
                    {"row": row, "name": name, "series": series}
                    | {"start": start / unit.size, "end": (start + value) / unit.size}
                    | {"label": text.amount(value, panel.units)}
                )
                start += value
    scale = alt.Scale(domain=[0, (most / unit.size or 1) * 1.3], nice=False)
    axis = alt.Axis(
        tickCount=3, grid=False, tickMinStep=1 if unit.name in ("", "B") else alt.Undefined
    )
    x = alt.X("end:Q", title=measure(panel.name, unit), scale=scale, axis=axis)
    who, figure = alt.Tooltip("name:N"), alt.Tooltip("label:N", title=panel.name)
    tooltip = [who, alt.Tooltip("series:N", title="kind"), figure]
    y = row_axis(first)
    return alt.LayerChart(
        layer=[
            table(pieces)
            .mark_bar()
            .encode(x=x, x2=alt.X2("start"), y=y, color=paint, tooltip=tooltip),
            table(ends)
            .mark_text(align="left", dx=4)
            .encode(x=x, y=y, text=alt.Text("label:N"), tooltip=[who, figure]),
        ],
        width=width,
        height=ROW_HEIGHT * len(labels),
    )


def bar_panels(
    labels: Sequence[str], panels: Sequence[Panel], colors: Mapping[str, str] = COLORS
) -> alt.HConcatChart:
    """Panels side by side, with a row for each label."""
    used = (series for panel in panels for parts in panel.parts for series in parts)
    paint, width = color(used, colors), (WIDTH - 200) // len(panels)
    return alt.HConcatChart(
        hconcat=[_bars(labels, panel, i == 0, paint, width) for i, panel in enumerate(panels)],
        spacing=16,
    )


def message(words: str) -> Chart:
    lines = textwrap.wrap(words, 100)
    mark: alt.Chart = table([{}]).mark_text(
        text=lines, fontSize=14, x=0, y=8, align="left", baseline="top"
    )
    return mark.properties(width=WIDTH, height=20 * len(lines) + 16)


def styled(chart: Chart) -> Chart:
    """For the outermost chart only."""
    words: dict[str, Any] = {"labelFontSize": 11, "labelColor": INK, "titleFontSize": 12}
    words |= {"titleColor": INK, "titleFontWeight": "normal"}
    return chart.properties(
        padding=12,
        config={
            "font": "Liberation Sans, Arial, Helvetica, sans-serif",
            "view": {"stroke": None},
            "mark": {"aria": False},
            "axis": words | {"gridColor": "#e4e7eb", "labelPadding": 4},
            "legend": words
            | {
                "orient": "top",
                "offset": 8,
                "symbolType": "square",
                "symbolOpacity": 1,
                "labelLimit": 0,
            },
            "text": {"color": INK, "fontSize": 11},
            "title": {"anchor": "start", "color": INK, "fontSize": 12, "subtitleColor": GREY},
        },
    )


def headed(drawing: Drawing, caveats: Iterable[str]) -> Chart:
    paragraphs = [" ".join(drawing.notes), *caveats]
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 150)]
    title: Any = (
        {"expr": text.script_json(drawing.title)} if "<" in drawing.title else drawing.title
    )
    heading = alt.TitleParams(
        title, subtitle=lines, fontSize=16, subtitleFontSize=12, subtitlePadding=6, offset=14
    )
    return styled(drawing.chart.properties(title=heading))
