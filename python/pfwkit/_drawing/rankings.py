"""Charts with a row for each file, process, size or call."""

import math
from collections.abc import Sequence

import altair as alt

from pfwkit._drawing import parts, text
from pfwkit._drawing.parts import Drawing, NothingToDraw, Panel
from pfwkit._drawing.text import BYTES, COUNT, TIME, Row


def has_sizes(analysis: Row) -> bool:
    scope = analysis["scopes"][analysis["scope"]]
    return scope["bytes_read"] is not None and scope["bytes_written"] is not None


def order(analysis: Row, sort: str) -> str:
    """What the rows are ranked by."""
    if sort == "time":
        return "I/O time"
    return "bytes" if has_sizes(analysis) else "bytes, which are unknown"


def _bytes(analysis: Row, rows: Sequence[Row]) -> Panel:
    moved = [{"read": row["bytes_read"], "write": row["bytes_written"]} for row in rows]
    name = text.of_bytes(analysis, "bytes")
    return Panel(name, BYTES, moved if has_sizes(analysis) else [{"read": None}] * len(rows))


def _first_of(rows: int, total: int, noun: str, key: str) -> str:
    if rows >= total:
        return f"Sorted by {key}."
    return f"The first {rows:,} of {text.counted(total, noun)}, by {key}."


def top_files(analysis: Row, sort: str) -> Drawing:
    rows = analysis["by_file"]
    times = [
        {"data and sync": max(row["time_s"] - spent, 0), "metadata": spent}
        for row in rows
        for spent in [row["metadata_time_s"]]
    ]
    chart = parts.bar_panels(
        [text.file_name(row["file"]) for row in rows],
        [Panel("summed time", TIME, times), _bytes(analysis, rows)],
        parts.COLORS | {"data and sync": parts.GREY},
    )
    named = sum(row["file"] is not None for row in rows)
    total = analysis["scopes"][analysis["scope"]]["files"]
    return Drawing(chart, "Top files", [_first_of(named, total, "file", order(analysis, sort))])


def top_processes(analysis: Row, sort: str) -> Drawing:
    rows = analysis["by_process"]
    chart = parts.bar_panels(
        [text.process_name(row) for row in rows],
        [
            Panel("I/O time", TIME, [{"any I/O": row["io_time_s"]} for row in rows]),
            _bytes(analysis, rows),
        ],
        parts.COLORS | {"any I/O": parts.GREY},
    )
    note = _first_of(len(rows), analysis["processes"], "process", order(analysis, sort))
    return Drawing(chart, "Top processes", [note])


def breakdown(analysis: Row, sort: str, top: int) -> Drawing:
    rows, layers = analysis["by_process"], analysis["by_layer"][:top]
    lives = Panel("lifetime", TIME, [row["breakdown_s"] for row in rows])
    own = Panel("summed self time", TIME, [{row["kind"]: row["time_s"]} for row in layers])
    charts = [parts.bar_panels([text.process_name(row) for row in rows], [lives])]
    key = f"{text.scope_name(analysis)} {order(analysis, sort)}"
    notes = [
        _first_of(len(rows), analysis["processes"], "process", key)
        + " I/O on all files counts, unless compute hides it, and sync counts as metadata. "
        "“Other” is any other span, or untraced."
    ]
    if not analysis["scopes"]["all"]["calls"]:
        notes.append("No selected event is a POSIX or STDIO call, so any I/O is in “other”.")
    if not any(row["breakdown_s"]["compute"] for row in rows):
        notes.append("No span of these processes counts as compute, so any compute is in “other”.")
    if layers:
        charts.append(parts.bar_panels([row["layer"] for row in layers], [own]))
        notes.append("Below: the layers with the most self time, summed over all processes.")
    chart = alt.VConcatChart(vconcat=charts).resolve_scale(color="independent")
    return Drawing(chart, "Where the time goes", notes)


def sizes(analysis: Row) -> Drawing:
    classes: dict[str, list[Row]] = {}
    for row in sorted(analysis["by_size"], key=lambda r: (r["min_bytes"] is None, r["min_bytes"])):
        classes.setdefault(text.size_class(row), []).append(row)
    if not classes:
        raise NothingToDraw(f"there are no reads or writes of {text.scope_name(analysis)} files")

    def panel(name: str, units: tuple[text.Unit, ...], key: str) -> Panel:
        values = [
            {r["kind"]: None if key == "bytes" and r["min_bytes"] is None else r[key] for r in rows}
            for rows in classes.values()
        ]
        return Panel(name, units, values)

    panels = [panel("calls", COUNT, "calls"), panel("bytes", BYTES, "bytes")]
    panels.append(panel("summed time", TIME, "time_s"))
    note = "Many small calls matter only if they also take time."
    return Drawing(parts.bar_panels(list(classes), panels), "Transfer sizes", [note])


def call_name(row: Row) -> str:
    name = text.shown(row["name"], 100)
    return f"{name}, {text.size_class(row)}" if row["kind"] in ("read", "write") else name


QUANTILES = {"min_s": "min", "p50_s": "median", "p90_s": "p90", "p99_s": "p99", "max_s": "max"}


def _time_axis(times: Sequence[float]) -> alt.X:
    """Logarithmic, with a place for zero if that is needed."""
    positive = [time for time in times if time > 0] or [1e-6]
    low = math.floor(math.log10(min(positive)) + 1e-9)
    high = max(math.ceil(math.log10(max(positive))), low + 1)
    ticks = [0.0] * (min(times) == 0) + [float(f"1e{power}") for power in range(low, high + 1)]
    scale = alt.Scale(
        type="symlog", constant=10.0**low / 5, domain=[ticks[0], ticks[-1]], zero=False, nice=False
    )
    labels = f"{[text.amount(tick, TIME) for tick in ticks]}[indexof({ticks}, datum.value)]"
    axis = alt.Axis(values=ticks, labelExpr=labels)
    return alt.X("min_s:Q", title="duration of a call (log scale)", scale=scale, axis=axis)


def latency(analysis: Row, top: int) -> Drawing:
    timed = [row for row in analysis["by_call"] if row["max_s"] is not None]
    rows = [
        {"row": parts.row_key(i, call_name(row)), "call": call_name(row), "series": row["kind"]}
        | {"calls": f"{row['calls']:,}", "total": text.amount(row["time_s"], TIME)}
        | {key: row[key] for key in QUANTILES}
        | {name: text.amount(row[key], TIME) for key, name in QUANTILES.items()}
        for i, row in enumerate(timed[:top])
    ]
    if not rows:
        raise NothingToDraw("no call has a duration of its own")
    x = _time_axis([row[key] for row in timed[:top] for key in QUANTILES])
    tooltip = [alt.Tooltip(f"{name}:N") for name in ("call", "calls", "total", *QUANTILES.values())]
    base = alt.Chart().encode(y=parts.row_axis(), tooltip=tooltip)
    paint = parts.color(row["series"] for row in rows)
    layers = [
        base.mark_rule(color=parts.GREY).encode(x=x, x2=alt.X2("max_s")),
        base.mark_bar(height=11).encode(x=alt.X("p50_s:Q"), x2=alt.X2("p90_s"), color=paint),
        base.mark_tick(thickness=2, size=15, opacity=1).encode(x=alt.X("p50_s:Q"), color=paint),
        base.mark_point(color=parts.INK, size=24, filled=True, opacity=1).encode(
            x=alt.X("p99_s:Q")
        ),
    ]
    chart = alt.LayerChart(data=parts.data(rows), layer=layers)
    notes = [
        "The line runs from the fastest call to the slowest, and the bar from the median to the "
        "90th percentile. The dot is the 99th.",
        "Calls are grouped by name and size, and sorted by summed time"
        + (f"; these are the first {top:,} groups." if len(timed) > top else "."),
    ]
    if untimed := len(analysis["by_call"]) - len(timed):
        notes.append(f"Left out, with no durations of their own: {text.counted(untimed, 'group')}.")
    size = {"width": parts.WIDTH - 180, "height": parts.ROW_HEIGHT * len(rows)}
    return Drawing(chart.properties(**size), "Latency", notes)


def stakes(changes: Sequence[Row]) -> Drawing:
    rows = [(change, side) for change in changes for side in ("before", "after")]
    if not rows:
        raise NothingToDraw("neither run has a finding")

    def stake(change: Row, side: str) -> float | None:
        value: float | None = change["baseline_stake_s" if side == "before" else "stake_s"]
        return value if change["status"] == "unknown" else value or 0

    chart = parts.bar_panels(
        [f"{change['title']}, {side}" for change, side in rows],
        [Panel("stake", TIME, [{side: stake(change, side)} for change, side in rows])],
    )
    return Drawing(chart, "Stakes before and after", ["A rule that does not trip has 0."])
