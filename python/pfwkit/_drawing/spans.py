"""The timeline: each process's time budget along time, and its threads' spans below that."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import altair as alt

from pfwkit._drawing import parts, text
from pfwkit._drawing.parts import Drawing, NothingToDraw
from pfwkit._drawing.text import TIME, Row

_ROW_HEIGHT = 16
# By a span's class or a part of the budget, as in the viewer.
_SERIES = {
    "io": ("I/O", "#3a88c0"),
    "read": ("read", parts.BLUE),
    "write": ("write", "#4b3aa8"),
    "metadata": ("metadata", "#9ad4ee"),
    "unseen_io": ("I/O that the tracer missed", parts.SKY),
    "input_wait": ("waiting for input", parts.ORANGE),
    "rank_wait": ("waiting for other ranks", parts.PURPLE),
    "child_wait": ("waiting for children", parts.GREY),
    "compute": ("compute", parts.GREEN),
    "gpu_copy": ("GPU copies", parts.YELLOW),
    "other": ("other spans", "#d9c9a3"),
    "untraced": ("untraced", "#e4e7eb"),
}


def _strip(process: Row, picture: Row, row: int) -> Iterator[dict[str, Any]]:
    """Equal neighbouring columns make one box."""
    life = {"start_s": process["start_s"], "end_s": process["end_s"]}
    yield life | {"top": row + 0.1, "bottom": row + 0.9, "class": "untraced"}
    width, done = (picture["to_s"] - picture["from_s"]) / picture["buckets"], 0
    for shares, equal in groupby(zip(*process["strip"].values(), strict=True)):
        start, top = picture["from_s"] + done * width, row + 0.9
        done += len(list(equal))
        for key, share in zip(process["strip"], shares, strict=True):
            bottom, top = top, top - 0.8 * share
            if share:
                times = {"start_s": start, "end_s": picture["from_s"] + done * width}
                yield times | {"top": top, "bottom": bottom, "class": key.removesuffix("_s")}


def _lay_out(picture: Row) -> tuple[list[dict[str, Any]], list[dict[str, Any]], int]:
    """The boxes, the titles of rows, and the number of rows."""
    boxes: list[dict[str, Any]] = []
    titles, row = [], 0
    for process in picture["processes"]:
        titles.append({"y": row + 0.5, "title": text.shown(process["title"], 36), "size": 11})
        boxes += _strip(process, picture, row)
        row += 1
        for thread in filter(lambda thread: thread["bars"], process["threads"]):
            titles.append({"y": row + 0.5, "title": text.shown(thread["title"], 36), "size": 9})
            for bar in thread["bars"]:
                margin = 0.25 if bar["count"] > 1 else 0.05
                top = row + bar["depth"]
                boxes.append(bar | {"top": top + margin, "bottom": top + 1 - margin})
            row += 1 + max(bar["depth"] for bar in thread["bars"])
    return boxes, titles, row


def timeline(picture: Row) -> Drawing:
    if not picture["processes"]:
        raise NothingToDraw("no event is in this window")
    first, last = picture["from_s"], picture["to_s"]
    unit = text.unit_for(max(abs(first), abs(last)), TIME)
    least = (last - first) / parts.WIDTH * 0.7  # so that an instant can be seen
    boxes, titles, height = _lay_out(picture)
    rows = [
        {
            "start": max(box["start_s"], first) / unit.size,
            "end": min(max(box["end_s"], box["start_s"] + least), last) / unit.size,
            "top": box["top"],
            "bottom": box["bottom"],
            "y": (box["top"] + box["bottom"]) / 2,
            "series": _SERIES[box["class"]][0],
            "name": text.shown(box.get("name", _SERIES[box["class"]][0])),
            "spans": box.get("count", ""),
            "time": text.amount(box.get("busy_s", box["end_s"] - box["start_s"]), TIME),
        }
        for box in boxes
    ]
    scale = alt.Scale(domain=[first / unit.size, last / unit.size], nice=False, zero=False)
    x = alt.X(
        "start:Q",
        title=parts.measure("time", unit),
        scale=scale,
        axis={"grid": False, "tickCount": 10},
    )
    down = alt.Scale(domain=[height, 0], nice=False)
    room = "(scale('x', datum.end) - scale('x', datum.start))"
    named = [
        row
        for row in rows
        if row["spans"] == 1 and (row["end"] - row["start"]) * unit.size > 40 * least
    ]
    layers = [
        parts.table(rows)
        .mark_rect(clip=True)
        .encode(
            x=x,
            x2=alt.X2("end"),
            y=alt.Y("top:Q", scale=down, axis=None),
            y2=alt.Y2("bottom"),
            color=parts.color((row["series"] for row in rows), dict(_SERIES.values())),
            tooltip=[alt.Tooltip(f"{field}:N") for field in ("name", "spans", "time")],
        ),
        parts.table(named)
        .mark_text(
            align="left",
            dx=3,
            fontSize=10,
            limit={"expr": f"{room} - 6"},
            color={
                "expr": "test(/^(I.O|read|write|compute|waiting for children)$/, datum.series)"
                " ? 'white' : 'black'"
            },
        )
        .encode(x=x, y=alt.Y("y:Q", scale=down, axis=None), text=alt.Text("name:N")),
        parts.table(titles)
        .mark_text(align="right", x=-6, fontSize={"expr": "datum.size"})
        .encode(y=alt.Y("y:Q", scale=down, axis=None), text=alt.Text("title:N")),
    ]
    notes = ["A process's first row is its time budget, without the waits that are only inferred."]
    if any(box.get("count", 1) > 1 for box in boxes):
        notes.append("Thin bars are several short spans, in the colour of the longest.")
    if not picture["has_threads"]:
        notes.append("The threads have too many rows; a smaller --top or a query shows them.")
    if left_out := picture["processes_left_out"]:
        notes.append(
            f"These are the processes most unlike the mean; {left_out:,} more are left out."
        )
    return Drawing(
        alt.LayerChart(layer=layers, width=parts.WIDTH, height=_ROW_HEIGHT * height),
        "Timeline",
        notes,
    )
