"""Charts of the time budget: of the job, of each rank, of each step, and the critical path."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import altair as alt

from pfwkit._drawing import parts, text
from pfwkit._drawing.parts import Chart, Drawing, NothingToDraw, Panel
from pfwkit._drawing.text import TIME, Row

MOST_NAMED_RANKS = 12
MOST_COLUMNS = 200

# Waits for other processes are stacked last, so that a late rank stands out.
_PARTS = {
    "io_s": ("blocking I/O", parts.BLUE),
    "unseen_io_s": ("I/O that the tracer missed", parts.SKY),
    "input_wait_s": ("waiting for input", parts.ORANGE),
    "compute_s": ("compute", parts.GREEN),
    "gpu_copy_s": ("GPU copies", parts.YELLOW),
    "untraced_s": ("untraced", parts.SILVER),
    "rank_wait_s": ("waiting for other ranks", parts.PURPLE),
    "child_wait_s": ("waiting for children", parts.GREY),
}
_COLORS = dict(_PARTS.values())
_SPANS = {"compute": "compute", "waits": "waits for input", "steps": "steps"}


def _mean(rows: Sequence[Row]) -> dict[str, float]:
    """The parts that take time, by their names."""
    means = {name: fmean(row[key] for row in rows) for key, (name, _) in _PARTS.items()}
    return {name: time for name, time in means.items() if time}


def _check(rows: Sequence[Row]) -> None:
    if not rows or not _mean(rows):
        raise NothingToDraw("the events have no times, or take none")


def _bars(labels: Sequence[str], rows: Sequence[Row]) -> Chart:
    _check(rows)
    return parts.bar_panels(labels, [Panel("time", TIME, [_mean([row]) for row in rows])], _COLORS)


def _columns(
    rows: Sequence[Row], noun: str, numbers: Sequence[int], weight: Callable[[Row], float], top: str
) -> tuple[Chart, list[str]]:
    """A column for each row, or for the mean of several with a dot for the largest weight."""
    _check(rows)
    size = -(-len(rows) // MOST_COLUMNS)
    groups = [range(i, min(i + size, len(rows))) for i in range(0, len(rows), size)]
    means = [_mean([rows[i] for i in group]) for group in groups]
    unit = text.unit_for(max(sum(mean.values()) for mean in means), TIME)
    margin = 0.45 if len(rows) <= 60 else 0.5
    pieces, dots = [], []
    for group, mean in zip(groups, means, strict=True):
        first, last, start = numbers[group[0]], numbers[group[-1]], 0.0
        place = {"left": first - margin, "right": last + margin}
        for series, time in mean.items():
            pieces.append(
                {"name": f"{first}" if first == last else f"{first}–{last}", "series": series}
                | {"start": start / unit.size, "end": (start + time) / unit.size}
                | {"label": text.amount(time, TIME), **place}
            )
            start += time
        time, number = max((weight(rows[i]), numbers[i]) for i in group)
        dots.append({"left": number, "end": time / unit.size, "label": text.amount(time, TIME)})

    scale = alt.Scale(domain=[numbers[0] - 0.5, numbers[-1] + 0.5], nice=False, zero=False)
    axis = alt.Axis(tickMinStep=1, tickCount=min(len(rows), 20), format="d", grid=False)
    x = alt.X("left:Q", title=noun, scale=scale, axis=axis)
    height = 150
    heights = alt.Scale(range=[height, 4])  # room for the highest dot
    y = alt.Y("end:Q", title=parts.measure("time", unit), scale=heights, axis=alt.Axis(tickCount=4))
    figure = alt.Tooltip("label:N", title="time")
    layers = [
        parts.table(pieces)
        .mark_rect(clip=True)
        .encode(
            x=x,
            x2=alt.X2("right"),
            y=y,
            y2=alt.Y2("start"),
            color=parts.color(_mean(rows), _COLORS),
            tooltip=[
                alt.Tooltip("name:N", title=noun),
                alt.Tooltip("series:N", title="kind"),
                figure,
            ],
        )
        .properties(name="columns")
    ]
    notes = []
    if size > 1:
        points = parts.table(dots).mark_circle(color=parts.INK, size=20, opacity=1, clip=True)
        layers.append(points.encode(x=x, y=y, tooltip=[alt.Tooltip("left:Q", title=noun), figure]))
        notes.append(f"A column is the mean of {size:,}, and its dot is {top}.")
    chart = alt.LayerChart(
        layer=layers, width=min(200 + 60 * len(rows), parts.WIDTH), height=height
    )
    chart.params = parts.zoom([chart.layer[0].name])
    return chart, notes


def _first_of(shown: int, total: int, noun: str) -> list[str]:
    note = (
        f"Only the first {shown:,} of {total:,} are shown; “pfw analyze --table by_{noun}” has all."
    )
    return [note] * (shown < total)


def _stage_name(row: Row) -> str:
    if row["rank"] is None and row["command"]:
        return f"{text.pid_name(row, 24)}: {text.short_command(row['command'])}"
    return text.process_name(row)


def of_job(runs: Mapping[str, Row]) -> Drawing:
    """A bar for each run, by its name. The notes are of the last."""
    chart = _bars(list(runs), [run["time_budget"] for run in runs.values()])
    run = list(runs.values())[-1]
    budget = run["time_budget"]
    basis = "The main thread"
    if budget["basis"] == "critical_path":
        basis = "Along the critical path"
    elif run["ranks"] > 1:
        basis = f"The mean of {run['ranks']:,} ranks"
    shares = (
        f"{name} {text.amount(time, TIME)} ({text.percent(time / budget['total_s'])})"
        for name, time in sorted(_mean([budget]).items(), key=lambda part: -part[1])
    )
    notes = [f"{basis}: {', '.join(shares) or 'no time'}."]
    chosen = [
        f"“{text.shown(name, 60)}” are {role}"
        for key, role in _SPANS.items()
        if (name := budget["spans"][key])
    ]
    notes.append(
        f"Spans like {', '.join(chosen)}; --compute, --waits and --steps choose others."
        if chosen
        else "No span marks compute, waits or steps; --compute, --waits and --steps name some."
    )
    return Drawing(chart, "Time budget", notes)


def by_rank(run: Row) -> Drawing:
    rows, notes = run["by_rank"], ["The life of each main thread."]
    ranks = [row["rank"] for row in rows]
    if len(rows) <= MOST_NAMED_RANKS:
        chart = _bars([_stage_name(row) for row in rows], rows)
    else:
        is_ranked = None not in ranks and len(set(ranks)) == len(ranks)
        chart, more = _columns(
            rows,
            "rank" if is_ranked else "process (row of the table by_rank)",
            ranks if is_ranked else range(1, len(rows) + 1),
            lambda row: row["life_s"] - row["rank_wait_s"] - row["child_wait_s"],
            "the slowest of them, without its waits for other processes",
        )
        notes += more
    title = "Time budget by " + ("process" if None in ranks else "rank")
    members = len(set(ranks) - {None}) + ranks.count(None)
    return Drawing(chart, title, notes + _first_of(members, run["ranks"], "rank"))


def by_step(run: Row) -> Drawing:
    rows = run["by_step"]
    if not rows:
        raise NothingToDraw("no span counts as a step; name such spans with --steps")
    numbers = [row["step"] for row in rows]
    chart, notes = _columns(
        rows, "step", numbers, lambda row: row["duration_s"], "the longest of them"
    )
    notes = ["Each step is the mean over its ranks."] * (run["ranks"] > 1) + notes
    return Drawing(chart, "Time budget by step", notes + _first_of(len(rows), run["steps"], "step"))


def critical_path(stages: Sequence[Row], top: int) -> Drawing:
    longest = sorted(range(len(stages)), key=lambda i: stages[i]["start_s"] - stages[i]["end_s"])
    shown = [stages[i] for i in sorted(longest[:top])]
    unit = text.unit_for(max(stage["end_s"] for stage in shown), TIME)
    base = parts.table(
        {"row": parts.row_key(i, _stage_name(stage)), "name": text.process_name(stage)}
        | {"command": text.shown(stage["command"] or text.UNKNOWN)}
        | {"start": stage["start_s"] / unit.size, "end": stage["end_s"] / unit.size}
        | {"time": text.amount(stage["end_s"] - stage["start_s"], TIME)}
        for i, stage in enumerate(shown)
    ).encode(
        x=alt.X("end:Q", title=parts.measure("time since the job's start", unit)),
        y=parts.row_axis(),
        tooltip=[alt.Tooltip(f"{key}:N") for key in ("name", "command", "time")],
    )
    layers = [
        base.mark_bar(color=parts.GREY).encode(x2=alt.X2("start")),
        base.mark_text(align="left", dx=4).encode(text=alt.Text("time:N")),
    ]
    chart = alt.LayerChart(
        layer=layers, width=parts.WIDTH - 200, height=parts.ROW_HEIGHT * len(shown)
    )
    notes = ["Only shortening these stages shortens the job."]
    notes += [f"These are the {top:,} longest of {len(stages):,}."] * (len(stages) > top)
    return Drawing(chart, "Critical path", notes)
