"""Charts along the job's time. Several runs, by their names, share the axes."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import altair as alt

from pfwkit._drawing import parts, text
from pfwkit._drawing.parts import Drawing, NothingToDraw
from pfwkit._drawing.text import BYTES, RATE, TIME, Row, Unit

Runs: TypeAlias = Mapping[str, Row]

MOST_MARKED_PHASES = 30
MOST_RANK_LABELS = 25
_DIGITS = ",.4~r"
_LUMPED = "An aggregate with no interval falls into one bucket, which overstates it."
_RENUMBERED = "Phases are numbered from the first that the filter keeps."


def _filtered(runs: Runs) -> bool:
    return any(text.has_caveat(run, "filtered") for run in runs.values())


def _lumped(runs: Runs) -> list[str]:
    return [_LUMPED] * any(run["by_time"][0]["busy_time_s"] is None for run in runs.values())


def _buckets(run: Row) -> list[Row]:
    """Under a filter, those up to the last I/O.

    A long span that starts inside a time range outlasts it, and the job was not idle meanwhile.
    """
    rows: list[Row] = run["by_time"]
    keys = ("calls", "bytes_read", "bytes_written", "busy_time_s")
    active = [i for i, row in enumerate(rows) if any(row[key] for key in keys)]
    return rows[: active[-1] + 1] if active and text.has_caveat(run, "filtered") else rows


def _job_axis(runs: Runs) -> tuple[Unit, float]:
    longest = max(
        run["job_time_s"] * len(_buckets(run)) / len(run["by_time"]) for run in runs.values()
    )
    if not longest:
        raise NothingToDraw("the events have no times, or take none")
    if not any(row["calls"] for run in runs.values() for row in run["by_time"]):
        raise NothingToDraw("no I/O call has a time")
    unit = text.unit_for(longest, TIME)
    return unit, longest / unit.size


def _time(runs: Runs, unit: Unit, end: float, labelled: bool = True) -> alt.X:
    origin = "the first selected event" if _filtered(runs) else "the job's start"
    title = parts.measure(f"time since {origin}", unit) if labelled else None
    axis = alt.Axis(labels=labelled, grid=False, tickCount=10)
    return alt.X(
        "start",
        type="quantitative",
        title=title,
        axis=axis,
        scale={"domain": [0, end], "nice": False},
    )


def _phase_marks(run: Row, unit: Unit, named: bool) -> list[alt.Chart]:
    if not 0 < run["phases"] <= MOST_MARKED_PHASES:
        return []
    starts = [row for row in run["by_phase"] if row["start_s"] is not None]
    base = parts.table({"start": r["start_s"] / unit.size, "phase": r["phase"]} for r in starts)
    marks = [
        base.mark_rule(color=parts.GREY, strokeDash=[3, 3], clip=True).encode(x=alt.X("start:Q"))
    ]
    if named:
        label = base.mark_text(align="left", baseline="top", dx=3, y=1, clip=True)
        marks.append(label.encode(x=alt.X("start:Q"), text=alt.Text("phase:N")))
    return marks


def _rates(run: Row, unit: Unit, rate: Unit) -> list[dict[str, Any]]:
    """A row for each bucket. One more, with no end, closes the last step."""
    width = run["bucket_s"]
    rows = [
        {
            "start": row["start_s"] / unit.size,
            "end": (row["start_s"] + width) / unit.size,
            "read": row["bytes_read"] / width / rate.size,
            "write": row["bytes_written"] / width / rate.size,
            "calls": row["calls"] / width,
            "busy": None if row["busy_time_s"] is None else 100 * row["busy_time_s"] / width,
        }
        for row in _buckets(run)
    ]
    rows = [{key: value and float(f"{value:.7g}") for key, value in row.items()} for row in rows]
    return [*rows, rows[-1] | {"start": rows[-1]["end"], "end": None}]


def _directions(run: Row) -> list[str]:
    keys = {"read": "bytes_read", "write": "bytes_written"}
    return [kind for kind, key in keys.items() if any(row[key] for row in run["by_time"])]


def _steps(x: alt.X, y: alt.Y, series: Sequence[str], paint: Any) -> list[alt.Chart]:
    base = alt.Chart().transform_fold(list(series), as_=["series", "value"])
    base = base.encode(x=x, y=y, color=paint)
    return [
        base.mark_area(interpolate="step-after", opacity=0.25, clip=True),
        base.mark_line(interpolate="step-after", strokeWidth=1.2, clip=True),
    ]


def _hover(name: str, titles: Mapping[str, str], unit: Unit) -> alt.Chart:
    """An unseen column over each bucket with I/O, for its tooltip. It also takes the zoom."""
    tooltip = [
        alt.Tooltip("start:Q", title=parts.measure("from", unit), format=",.6~r"),
        alt.Tooltip("end:Q", title=parts.measure("to", unit), format=",.6~r"),
        *(alt.Tooltip(f"{key}:Q", title=title, format=_DIGITS) for key, title in titles.items()),
    ]
    active = "datum.end && (datum.calls || datum.busy || datum.read || datum.write)"
    column: alt.Chart = (
        alt.Chart(name=name).transform_filter(active).mark_rect(opacity=0, clip=True)
    )
    return column.encode(x=alt.X("start:Q"), x2=alt.X2("end"), tooltip=tooltip)


def _zoom_panels(chart: alt.VConcatChart) -> list[alt.TopLevelSelectionParameter]:
    """Altair renames layers as it joins panels, so the names are read back."""
    return parts.zoom(panel.layer[-1].name for panel in chart.vconcat)


def _peak_rate(runs: Runs) -> Unit:
    peaks = (
        max(row["bytes_read"], row["bytes_written"]) / run["bucket_s"]
        for run in runs.values()
        for row in run["by_time"]
    )
    return text.unit_for(max(peaks), RATE)


def _value_axis(title: str, height: int) -> alt.Y:
    """Leaves room at the top for the numbers of phases."""
    scale, axis = alt.Scale(range=[height, 14]), alt.Axis(tickCount=4, minExtent=48)
    return alt.Y("value:Q", title=title, stack=None, scale=scale, axis=axis)


def time_series(run: Row) -> Drawing:
    runs = {"": run}
    (unit, end), rate, directions = _job_axis(runs), _peak_rate(runs), _directions(run)
    titles = {kind: parts.measure(kind, rate) for kind in directions} | {
        "calls": "calls per second"
    }
    grey = alt.ColorValue(parts.GREY)
    panels: list[tuple[str, list[str], Any]] = [(titles["calls"], ["calls"], grey)]
    notes = [f"Means over buckets of {text.amount(run['bucket_s'], TIME)}."]
    if directions:
        panels.insert(0, (parts.measure("bandwidth", rate), directions, parts.color(directions)))
        notes[0] += " A call's bytes are spread over its duration."
    else:
        notes[0] += " No bytes were moved, or none were recorded."
    if run["by_time"][0]["busy_time_s"] is not None:
        titles["busy"] = "busy (%)"
        panels.append((titles["busy"], ["busy"], grey))
        notes[0] += " Busy is the time in which any process does I/O."
    notes += _lumped(runs)
    if _phase_marks(run, unit, False):
        notes.append("Dashed lines are the starts of phases.")
        notes += [_RENUMBERED] * _filtered(runs)
    charts = []
    for i, (title, series, paint) in enumerate(panels):
        x, height = _time(runs, unit, end, i + 1 == len(panels)), 110 if i else 200
        layers = _steps(x, _value_axis(title, height), series, paint)
        layers += [*_phase_marks(run, unit, i == 0), _hover(f"panel{i}", titles, unit)]
        charts.append(alt.LayerChart(layer=layers, width=parts.WIDTH, height=height))
    chart = alt.VConcatChart(data=parts.data(_rates(run, unit, rate)), vconcat=charts, spacing=4)
    chart.params = _zoom_panels(chart)
    return Drawing(chart.resolve_scale(x="shared"), "I/O over time", notes)


def bandwidths(runs: Runs) -> Drawing:
    (unit, end), rate = _job_axis(runs), _peak_rate(runs)
    directions = sorted({kind for run in runs.values() for kind in _directions(run)})
    if not directions or not all(run["job_time_s"] for run in runs.values()):
        raise NothingToDraw("the runs have no bytes, or one has no times")
    height = 160
    x, y = _time(runs, unit, end), _value_axis(parts.measure("bandwidth", rate), height)
    charts = [
        alt.LayerChart(
            data=parts.data(_rates(run, unit, rate)),
            layer=[
                *_steps(x, y, directions, parts.color(directions)),
                *_phase_marks(run, unit, True),
                _hover(name, {kind: parts.measure(kind, rate) for kind in directions}, unit),
            ],
            title=f"{name}: "
            + (
                f"means over {text.amount(run['bucket_s'], TIME)}"
                if _directions(run)
                else "no bytes were moved, or none were recorded"
            ),
            width=parts.WIDTH,
            height=height,
        )
        for name, run in runs.items()
    ]
    chart = alt.VConcatChart(vconcat=charts).resolve_scale(x="shared", y="shared")
    chart.params = _zoom_panels(chart)
    return Drawing(chart, "Bandwidth before and after", _lumped(runs))


def phases(runs: Runs) -> Drawing:
    rows = [row for run in runs.values() for row in run["by_phase"]]
    if not rows:
        raise NothingToDraw("no span counts as a phase; name such spans in the config")
    unit = text.unit_for(max(row["duration_s"] for row in rows), TIME)
    drawn = {name: run for name, run in runs.items() if run["by_phase"]}
    last, height = max(row["phase"] for row in rows), 280 // len(drawn)
    colors = {"whole phase": parts.SILVER, "I/O, less any that compute spans hide": parts.BLUE}
    axis = alt.Axis(tickMinStep=1, tickCount=min(last, 20), format="d", grid=False)
    scale = alt.Scale(domain=[0.5, last + 0.5], nice=False, zero=False)

    def bars(name: str, run: Row) -> alt.Chart:
        pieces = (
            {"phase": row["phase"], "left": row["phase"] - half, "right": row["phase"] + half}
            | {"series": series, "value": row[key] / unit.size}
            | {"duration": text.amount(row["duration_s"], TIME)}
            | {"stake": text.amount(row["stake_s"], TIME), "calls": f"{row['calls']:,}"}
            for series, key, half in zip(colors, ("duration_s", "stake_s"), (0.4, 0.3), strict=True)
            for row in run["by_phase"]
        )
        chart: alt.Chart = (
            parts.table(pieces)
            .mark_rect(clip=True)
            .encode(
                x=alt.X("left:Q", title="phase", axis=axis, scale=scale),
                x2=alt.X2("right"),
                y=_value_axis(parts.measure("time", unit), height),
                y2=alt.Y2Datum(0),
                color=parts.color(colors, colors),
                tooltip=[
                    alt.Tooltip(f"{key}:N") for key in ("phase", "duration", "stake", "calls")
                ],
            )
            .properties(name=name, width=min(200 + 120 * last, parts.WIDTH), height=height)
        )
        return chart.properties(title=name) if len(runs) > 1 else chart

    notes = ["Each time is that of the process with the most."]
    if any(run["phases"] > len(run["by_phase"]) for run in runs.values()):
        notes[0] += f" Only the first {last:,} phases are shown."
    notes += [f"The run {name} has no phases." for name in runs if name not in drawn]
    notes += [_RENUMBERED] * _filtered(runs)
    chart = alt.VConcatChart(vconcat=[bars(name, run) for name, run in drawn.items()])
    chart.params = parts.zoom(drawn)
    title = "Phases" if len(runs) == 1 else "Phases before and after"
    return Drawing(chart.resolve_scale(x="shared", y="shared"), title, notes)


def _row_name(row: Row) -> str:
    first, last = (
        text.pid_name(end, 16) if end["rank"] is None else str(end["rank"])
        for end in (row["first"], row["last"])
    )
    return first if row["first"] == row["last"] else f"{first}–{last}"


def heatmap(run: Row, sort: str) -> Drawing:
    runs = {"": run}
    unit, end = _job_axis(runs)
    rows, width = run["heatmap"]["rows"], run["heatmap"]["bucket_s"]
    key, units, factor = ("bytes", BYTES, 1) if sort == "bytes" else ("busy_us", TIME, 1e-6)
    name = "bytes" if sort == "bytes" else "I/O time"
    cells = [[value * factor / row["processes"] for value in row[key]] for row in rows]
    if not (peak := max(map(max, cells))):
        raise NothingToDraw(f"the calls have no {name}")
    by_row = [sum(values) for values in cells]
    by_column = [sum(values) * factor for values in zip(*(row[key] for row in rows), strict=True)]
    cell, right, upper = (text.unit_for(n, units) for n in (peak, max(by_row), max(by_column)))
    step = width / unit.size

    keys = [parts.row_key(i, _row_name(row)) for i, row in enumerate(rows)]
    skipped = f"parseInt(datum.value) % {-(-len(keys) // MOST_RANK_LABELS)}"
    axis = alt.Axis(labelExpr=f"{skipped} ? '' : {parts.ROW_LABEL}", labelLimit=0, ticks=False)
    height = min(max(24 * len(rows), 60), 400)
    data = [
        {"row": row_key, "name": _row_name(row), "processes": row["processes"]}
        | {"total": total / right.size}
        | {"column": [i for i, value in enumerate(values) if value]}
        | {"value": [float(f"{value / cell.size:.4g}") for value in values if value]}
        for row_key, row, values, total in zip(keys, rows, cells, by_row, strict=True)
    ]
    member = "rank" if all(row["first"]["rank"] is not None for row in rows) else "process"
    who = [alt.Tooltip("name:N", title=member), alt.Tooltip("processes:Q")]
    when = alt.Tooltip("start:Q", title=parts.measure("from", unit), format=",.5~r")
    span = {"start": f"datum.column * {step}", "end": f"(datum.column + 1) * {step}"}
    each = parts.measure(f"{name} per process", cell)
    grid = (
        alt.Chart(
            name="grid", width=parts.WIDTH - 150, height=height, view={"stroke": parts.SILVER}
        )
        .transform_flatten(["column", "value"])
        .transform_calculate(**span)
        .mark_rect(clip=True)
        .encode(
            x=_time(runs, unit, end),
            x2=alt.X2("end"),
            y=alt.Y("row:N", title=member, axis=axis),
            color=alt.Color(
                "value:Q",
                title=each,
                scale=alt.Scale(type="sqrt", scheme="yellowgreenblue", domainMin=0),
                legend=alt.Legend(orient="bottom", gradientLength=320, titleLimit=0, tickCount=5),
            ),
            tooltip=[*who, when, alt.Tooltip("value:Q", title=each, format=_DIGITS)],
        )
    )
    total = parts.measure("all selected" if _filtered(runs) else "whole job", right)
    side = (
        alt.Chart(width=130, height=height)
        .mark_rect(color=parts.GREY)
        .encode(
            x=alt.X("total:Q", title=total, axis=alt.Axis(tickCount=3)),
            x2=alt.X2Datum(0),
            y=alt.Y("row:N", axis=None),
            tooltip=[*who, alt.Tooltip("total:Q", title=total, format=_DIGITS)],
        )
    )
    summed = parts.measure("sum", upper)
    following = alt.Scale(domain=[0, end], domainRaw={"expr": "zoom.start"})
    above = (
        parts.table({"column": i, "total": n / upper.size} for i, n in enumerate(by_column) if n)
        .transform_calculate(**span)
        .mark_rect(color=parts.GREY, clip=True)
        .encode(
            x=alt.X("start:Q", axis=None, scale=following),
            x2=alt.X2("end"),
            y=alt.Y("total:Q", title=summed, axis=alt.Axis(tickCount=3)),
            y2=alt.Y2Datum(0),
            tooltip=[when, alt.Tooltip("total:Q", title=summed, format=_DIGITS)],
        )
        .properties(width=parts.WIDTH - 150, height=70)
    )
    below = alt.HConcatChart(data=parts.data(data), hconcat=[grid, side], spacing=12)
    chart = alt.VConcatChart(vconcat=[above, below.resolve_scale(y="shared")], spacing=10)
    chart.params = parts.zoom(["grid"])
    chart.usermeta = {"embedOptions": {"renderer": "canvas"}}  # too many cells to zoom as SVG
    note = f"Buckets of {text.amount(width, TIME)}; white is none recorded."
    if any(row["processes"] > 1 for row in rows):
        note += " A row with several processes shows their mean."
    if sort != "bytes" and width < 1e-4:
        note += " Each cell is rounded up to a whole µs."
    return Drawing(
        chart, f"{name[0].upper()}{name[1:]} by {member} and time", [note, *_lumped(runs)]
    )
