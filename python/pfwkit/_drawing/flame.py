"""The flame graph of a call tree that is merged by path."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import altair as alt

from pfwkit._drawing import parts, text
from pfwkit._drawing.parts import Drawing, NothingToDraw
from pfwkit._drawing.text import BYTES, TIME, Row

MOST_FRAMES = 3000
MOST_LEVELS = 60
_COLORS = ["#9ecae9", "#ffbf79", "#a5dba0", "#ffb3ae", "#d6b5e0", "#f2dc82", "#a8d5cf", "#d8b5a5"]


def _lay_out(paths: Sequence[Row]) -> tuple[list[tuple[Row, float, float]], bool]:
    """Each path with its start and width in µs, and whether any had to shrink.

    Spans that overlap are siblings, so together they can be longer than their parent.
    """
    inside: Counter[int] = Counter()
    for path in paths:
        inside[path["parent_id"]] += path["total_us"]
    cursor, factor, frames = {0: 0.0}, {0: 1.0}, []
    for path in paths:
        parent, own = path["parent_id"], path["id"]
        start, width = cursor[parent], path["total_us"] * factor[parent]
        cursor[parent], cursor[own] = start + width, start
        overflows = inside[own] > path["total_us"] * (1 + 1e-9)
        factor[own] = width / inside[own] if overflows else factor[parent]
        frames.append((path, start, width))
    return frames, min(factor.values()) < 1


def flame(paths: Sequence[Row]) -> Drawing:
    whole = sum(path["total_us"] for path in paths if path["level"] == 0)
    if not whole:
        raise NothingToDraw("no event that was selected has a duration")
    frames, shrunk = _lay_out(paths)
    # A parent is at least as wide as its child and comes first, so it is kept first.
    visible = (frame for frame in frames if frame[2] and frame[0]["level"] < MOST_LEVELS)
    kept = sorted(visible, key=lambda frame: -frame[2])[:MOST_FRAMES]
    unit = text.unit_for(whole / 1e6, TIME)

    def category(path: Row) -> str:
        return text.shown(path["category"], 24) or "(none)"

    widest = list(dict.fromkeys(category(path) for path, _, _ in kept))[: len(_COLORS)]
    series = {name: parts.row_key(i, name) for i, name in enumerate(widest)}
    others = parts.row_key(len(widest), "(other categories)")
    rows: list[dict[str, Any]] = [
        {
            "name": text.shown(path["name"]),
            "category": category(path),
            "series": series.get(category(path), others),
            "level": path["level"],
            "start": start / 1e6 / unit.size,
            "end": (start + width) / 1e6 / unit.size,
            "total": text.amount(path["total_us"] / 1e6, TIME),
            "share": text.percent(path["total_us"] / whole),
            "self": text.amount(path["self_us"] / 1e6, TIME),
            "calls": f"{path['calls']:,}",
            "bytes": "none" if path["bytes"] is None else text.amount(path["bytes"], BYTES),
        }
        for path, start, width in kept
    ]
    scale = alt.Scale(domain=[0, whole / 1e6 / unit.size], nice=False)
    title = parts.measure("time, summed over threads", unit)
    fields = ("name", "category", "total", "share", "self", "calls", "bytes")
    base = alt.Chart().encode(
        y=alt.Y("level:O", sort="descending", title="depth", axis={"ticks": False}),
        tooltip=[alt.Tooltip(f"{field}:N") for field in fields],
    )
    # A label starts where the visible part of its frame does, and is cut to fit.
    left = "max(scale('x', datum.start), 0)"
    room = f"(min(scale('x', datum.end), width) - {left})"
    boxes = base.mark_rect(stroke="white", strokeWidth=0.5, clip=True).encode(
        x=alt.X("start:Q", title=title, scale=scale, axis={"grid": False, "tickCount": 10}),
        x2=alt.X2("end"),
        color=alt.Color(
            "series:N",
            title=None,
            scale={"range": [*_COLORS, parts.SILVER]},
            legend={"labelExpr": parts.ROW_LABEL},
        ),
    )
    labels = base.mark_text(
        align="left",
        clip=True,
        x={"expr": f"{left} + 3"},
        limit={"expr": f"max({room} - 6, 1)"},
        text={"expr": f"{room} > 28 ? datum.name : ''"},
    )
    levels = 1 + max(row["level"] for row in rows)
    chart = alt.LayerChart(
        data=parts.data(rows),
        layer=[boxes.properties(name="frames"), labels],
        width=parts.WIDTH,
        height=22 * levels,
    )
    chart.params = parts.zoom(["frames"])
    notes = ["Calls with the same path are merged, and sit on their caller, the longest first."]
    if left_out := sum(width > 0 for _, _, width in frames) - len(kept):
        notes.append(
            f"{left_out:,} of {len(paths):,} paths are left out: the graph has the "
            f"{MOST_FRAMES:,} widest of the first {MOST_LEVELS} levels."
        )
    if shrunk:
        notes.append("Some calls overlap, and are drawn narrower to fit on their caller.")
    return Drawing(chart, "Flame graph", notes)
