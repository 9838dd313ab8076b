"""The report's tables."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from pfwkit._drawing import rankings, text
from pfwkit._drawing.text import BYTES, RATE, TIME, Row, Unit


class Column(NamedTuple):
    """Without a way to show it, the value is a name. Only numbers sort by value."""

    title: str
    value: str | Callable[[Row], Any]
    show: Callable[[Any], str] | None = None


class Cell(NamedTuple):
    text: str
    number: float | None


class Table(NamedTuple):
    title: str
    note: str
    columns: Sequence[Column]
    rows: list[list[Cell]]


def _cell(column: Column, row: Row) -> Cell:
    value = row[column.value] if isinstance(column.value, str) else column.value(row)
    return Cell(column.show(value), value) if column.show else Cell(text.shown(value), None)


def _table(title: str, columns: Sequence[Column], rows: Iterable[Row], note: str = "") -> Table:
    return Table(title, note, columns, [[_cell(column, row) for column in columns] for row in rows])


def _in(units: tuple[Unit, ...]) -> Callable[[Any], str]:
    return lambda value: text.amount(value, units)


_time, _bytes, _rate, _count = _in(TIME), _in(BYTES), _in(RATE), "{:,}".format


def _or_dash(show: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: "–" if value is None else show(value)


def _slowest(key: str) -> Callable[[Row], Any]:
    return lambda scope: scope[key] and scope[key]["max"]


def _files(scope: Row) -> int | None:
    return None if scope["calls"] and not scope["files"] else int(scope["files"])


def _count_or_unknown(count: int | None) -> str:
    return text.UNKNOWN if count is None else _count(count)


def figures(run: Row) -> list[tuple[str, str]]:
    """The first five are of the whole job, and the others of the files that are judged."""
    scope = run["scopes"][run["scope"]]

    def moved(key: str) -> str:
        too_low = scope[key] is not None and text.has_caveat(run, "unknown_sizes")
        return "at least " * too_low + _bytes(scope[key])

    return [
        ("Job time", _time(run["job_time_s"])),
        *(
            (key.capitalize(), _count(run[key]))
            for key in ("ranks", "processes", "hosts", "events")
        ),
        ("Files", _count_or_unknown(_files(scope))),
        ("I/O calls", _count(scope["calls"])),
        ("Read", moved("bytes_read")),
        ("Written", moved("bytes_written")),
        ("Busy time", _time(scope["busy_time_s"])),
        ("Bandwidth while busy", _rate(scope["bandwidth_bytes_per_s"])),
        ("Most I/O time of a process", _time(_slowest("process_time_s")(scope))),
        ("Most unoverlapped I/O", _time(_slowest("unoverlapped_time_s")(scope))),
    ]


def _unknown(_: object) -> str:
    return text.UNKNOWN


def _moved(run: Row, known: bool) -> list[Column]:
    titles = {"bytes_read": "Read", "bytes_written": "Written"}
    show = _bytes if known else _unknown
    return [Column(text.of_bytes(run, title), key, show) for key, title in titles.items()]


def _scopes(run: Row) -> Table:
    columns = [
        Column("Scope", lambda row: row["name"].replace("_", " ")),
        Column("Files", _files, _count_or_unknown),
        Column("Calls", "calls", _count),
        Column(
            "Failed", "failed_calls", _unknown if text.has_caveat(run, "no_arguments") else _count
        ),
        *_moved(run, known=True),
        Column("Summed time", "summed_time_s", _time),
        Column("Busy time", "busy_time_s", _time),
    ]
    rows = ({"name": name, **scope} for name, scope in run["scopes"].items() if scope["calls"])
    return _table(
        "Scopes", columns, rows, "A failure counts only if the call's result is recorded."
    )


def of_run(run: Row, sort: str, top: int) -> list[Table]:
    calls, summed = Column("Calls", "calls", _count), Column("Summed time", "time_s", _time)
    moved, ranked = _moved(run, rankings.has_sizes(run)), rankings.order(run, sort)
    usage = [Column("Processes", "processes", _count), calls, Column("Opens", "opens", _count)]
    usage += [*moved, summed, Column("Metadata time", "metadata_time_s", _time)]
    life = [Column("Start", "start_s", _time), Column("End", "end_s", _time)]
    pattern = [Column("Pattern", lambda row: text.file_name(row["pattern"]))]
    pattern += [Column("Files", "files", _count), *usage]
    file = [Column("File", lambda row: text.file_name(row["file"])), *usage]
    process = [Column("Process", text.process_name), *life, calls, *moved]
    process += [Column("I/O time", "io_time_s", _time)]
    process += [Column("Unoverlapped", "unoverlapped_time_s", _time)]
    call = [Column("Call", rankings.call_name), calls, summed]
    call += [Column(name, key, _time) for key, name in rankings.QUANTILES.items()]
    phase = [Column("Phase", "phase", _count), *life, Column("Duration", "duration_s", _time)]
    phase += [Column("Unhidden I/O", "stake_s", _time), calls]
    host = [Column("Host", lambda row: text.shown(row["host"] or text.UNKNOWN, 64))]
    host += [Column("Processes", "processes", _count), *life]

    def first(title: str, columns: list[Column], key: str, order: str) -> Table:
        note = f"The first {top:,}, by {order}." if len(run[key]) >= top else ""
        return _table(title, columns, run[key][:top], note)

    def listed(title: str, columns: list[Column], key: str, total: int) -> Table:
        note = f"The first {len(run[key]):,} of {total:,}." if total > len(run[key]) else ""
        return _table(title, columns, run[key], note)

    tables = [
        _scopes(run),
        first("File patterns", pattern, "by_pattern", ranked),
        first("Files", file, "by_file", ranked),
        first("Processes", process, "by_process", ranked),
        first("Calls", call, "by_call", "time"),
        listed("Phases", phase, "by_phase", run["phases"]),
        listed("Hosts", host, "by_host", run["hosts"]),
    ]
    return [table for table in tables if table.rows]


def _patterns(before: Row, after: Row) -> Table:
    was, now = ({row["pattern"]: row for row in run["by_pattern"]} for run in (before, after))

    def column(title: str, side: dict[Any, Row], key: str, show: Callable[[Any], str]) -> Column:
        return Column(title, lambda row: side.get(row["pattern"], {}).get(key), _or_dash(show))

    columns = [Column("Pattern", lambda row: text.file_name(row["pattern"]))]
    for name, key, show in (
        ("Files", "files", _count),
        ("Calls", "calls", _count),
        ("Time", "time_s", _time),
    ):
        columns += [
            column(f"{name} before", was, key, show),
            column(f"{name} after", now, key, show),
        ]
    note = "A dash means that the pattern is not among that run's top ones."
    return _table("File patterns before and after", columns, (now | was).values(), note)


def _is_minor(change: Row) -> bool:
    return {change["baseline_severity"], change["severity"]} <= {None, "note"}


def changed_findings(changes: Iterable[Row], *, minor: bool) -> Table:
    """Those that are at most a note in both runs, or the others."""
    stake = _or_dash(_time)
    columns = [Column("Finding", "title"), Column("Change", text.change_name)]
    columns += [Column("Severity before", lambda row: row["baseline_severity"] or "–")]
    columns += [Column("Severity after", lambda row: row["severity"] or "–")]
    columns += [Column("Stake before", "baseline_stake_s", stake)]
    columns += [Column("Stake after", "stake_s", stake)]
    title = f"{'Minor notes' if minor else 'Findings'} before and after"
    return _table(title, columns, (change for change in changes if _is_minor(change) == minor))


def of_changes(found: Row) -> list[Table]:
    before, after = found["baseline"]["analysis"], found["analysis"]
    sides = (
        {"name": name, "before": was, "after": now}
        for (name, was), (_, now) in zip(figures(before), figures(after), strict=True)
    )
    totals = [Column("Figure", "name"), Column("Before", "before"), Column("After", "after")]
    tables = [
        _table("Figures before and after", totals, sides),
        _patterns(before, after),
        changed_findings(found["changes"], minor=True),
    ]
    return [table for table in tables if table.rows]
