"""The table of speed goals: each job against its yardstick, and against an earlier commit.

That commit, "before", runs every job too, so that a job which became slower is reported.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

import baseline
import traces
from baseline import Baseline, MissingCommit
from entrants import Course, data_frames, pfwkit
from race import SETS
from timing import BenchError, Command, Timing, measure, run_once
from tools import Tools, size_of
from traces import MissingCorpus

COLUMNS = ("ranks", "cm1_repeated", "dlio_repeated")
CELL_SECONDS = 8  # after which a cell makes do with the fewest rounds


class Yardstick(Enum):
    INFLATE = "times inflating alone"
    GZIP_SIZE = "of the `.gz`"
    DUCKDB = "over DuckDB on Parquet"
    BEFORE = "over before"
    ONE_THREAD = "2 threads over 1"

    @property
    def less_is_better(self) -> bool:
        return self in (Yardstick.INFLATE, Yardstick.GZIP_SIZE)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    yardstick: Yardstick
    goals: Mapping[str, float | None]  # by set; it runs on these sets only
    task: str  # of entrants.pfwkit
    warm: bool = True


def _goals(generated: float | None, real: float | None) -> dict[str, float | None]:
    return dict(zip(COLUMNS, (generated, real, real), strict=True))


def _cold(name: str, title: str, yardstick: Yardstick, generated: float, real: float) -> Row:
    return Row(name, title, yardstick, _goals(generated, real), name, warm=False)


def _over_duckdb(task: str, title: str, generated: float, real: float) -> Row:
    return Row(task, f"Warm {title}", Yardstick.DUCKDB, _goals(generated, real), task)


def _over_before(task: str, title: str, generated: float | None, real: float | None) -> Row:
    return Row(task, f"Warm {title}", Yardstick.BEFORE, _goals(generated, real), task)


def _small(task: str, title: str, goal: float | None) -> Row:
    title = f"10,000 small files: warm {title}"
    return Row(f"small_{task}", title, Yardstick.BEFORE, {"small_10k": goal}, task)


ROWS = (
    _cold("count", "Cold count", Yardstick.INFLATE, 1.35, 1.55),
    Row("filter", "Cold rare filter", Yardstick.INFLATE, _goals(1.35, 1.55), "rare", warm=False),
    _cold("index", "Index build", Yardstick.INFLATE, 2.8, 3.2),
    Row("index_size", "Index size", Yardstick.GZIP_SIZE, _goals(0.35, 0.35), "index"),
    _over_duckdb("rare", "rare filter", 10, 6),
    _over_duckdb("group", "count and time by name", 8, 4),
    _over_duckdb("files", "grouping by file", 2, 2),
    _over_duckdb("seconds", "grouping by rank and second", 2, 2),
    _over_duckdb("reads", "POSIX reads to NDJSON", 10, 6),
    _over_duckdb("arrow", "load into Arrow", 4, 4),
    _over_duckdb("narrow", "load into Arrow, narrow types", 6, 4),
    _over_before("stats", "`stats`", 5, 3),
    _over_before("info", "`info`", 5, 3),
    _over_before("diagnose", "`diagnose`", None, None),
    _over_before("call_tree", "`call-tree`", None, None),
    _cold("split", "Cold split", Yardstick.BEFORE, 1.7, 1.7),
    Row("members", "One file of many members", Yardstick.ONE_THREAD, {"members": 1.7}, "", False),
    _small("rare", "rare filter", 3),
    _small("group", "count and time by name", 6),
    _small("arrow", "load into Arrow", 8),
    _small("stats", "`stats`", None),
    _small("info", "`info`", None),
)


@dataclass(frozen=True)
class Cell:
    text: str
    details: str = ""  # the other times, for the log
    slowdown: str = ""  # set if the job was quicker before


def _format_time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _judge(row: Row, ratio: float, goal: float | None) -> str:
    is_share = row.yardstick is Yardstick.GZIP_SIZE
    figure = f"{ratio:.1%}" if is_share else f"{ratio:.2f}×"
    if goal is None:
        return figure
    sign, met = ("≤", ratio <= goal) if row.yardstick.less_is_better else ("≥", ratio >= goal)
    bound = f"{goal:.0%}" if is_share else f"{goal:g}"
    return f"{figure} ({sign} {bound}: {'met' if met else '**MISSED**'})"


def _describe_slowdown(ours: Timing, before: Timing | None) -> str:
    if before is None or ours.median <= before.median:
        return ""
    overlap = ", but the runs overlap" if min(ours.seconds) <= max(before.seconds) else ""
    return f"{ours.median / before.median:.2f} times as long{overlap}"


@dataclass
class Column:
    """Measures rows on one set."""

    course: Course
    before: Baseline | None
    repeats: int
    indexed: bool = False  # in this run: an index that is left over may be another build's

    def measure(self, row: Row) -> Cell:
        goal = row.goals[self.course.data.directory.name]
        if row.warm and not self.indexed:
            for command in self._builds("index", warm=False).values():
                run_once(command)
            self.indexed = True
        if row.yardstick is Yardstick.GZIP_SIZE:
            return self._measure_size(row, goal)

        commands = self._commands(row)
        # The median discards a first run that had to fill the page cache.
        runs = measure(list(commands.values()), self.repeats, warm_up=False, budget=CELL_SECONDS)
        self.indexed |= row.task == "index"
        timings = dict(zip(commands, runs, strict=True))
        ours, before = timings.pop("ours"), timings.get("before")
        yardstick = timings.get("yardstick", before)
        if yardstick is None:
            return Cell(_format_time(ours.median))
        lead = yardstick.median / ours.median
        verdict = _judge(row, 1 / lead if row.yardstick.less_is_better else lead, goal)
        others = ", ".join(f"{who} {_format_time(t.median)}" for who, t in timings.items())
        return Cell(
            f"{_format_time(ours.median)}, {verdict}",
            f"{others}; {len(ours.seconds)} run(s)",
            _describe_slowdown(ours, before),
        )

    def _measure_size(self, row: Row, goal: float | None) -> Cell:
        gzip_bytes = sum(path.stat().st_size for path in self.course.data.files)
        size = size_of(self.course.index_of("pfwkit", warm=True))
        old_size = size_of(self.course.index_of("before", warm=True))
        return Cell(
            f"{size / 1e6:.1f} MB, {_judge(row, size / gzip_bytes, goal)}",
            f"before {old_size / gzip_bytes:.1%}" if self.before else "",
        )

    @cached_property
    def _inflate(self) -> Command:
        return self.course.tools.inflate(self.course.data, 2)

    def _builds(self, task: str, warm: bool) -> dict[str, Command]:
        commands = {"ours": pfwkit(self.course, task, warm)}
        if self.before:
            commands["before"] = pfwkit(self.course, _with_wide_types(task), warm, self.before)
        return commands

    def _commands(self, row: Row) -> dict[str, Command]:
        tools, data = self.course.tools, self.course.data
        if row.yardstick is Yardstick.ONE_THREAD:
            commands = {"ours": tools.count(data, 2), "yardstick": tools.count(data, 1)}
            if self.before:
                old_tools = replace(tools, sources=replace(tools.sources, pfw=self.before.pfw))
                commands["before"] = old_tools.count(data, 2)
            return commands
        commands = self._builds(row.task, row.warm)
        if row.yardstick is Yardstick.INFLATE:
            commands["yardstick"] = self._inflate
        elif row.yardstick is Yardstick.DUCKDB:
            duckdb = data_frames("duckdb")(self.course, _with_wide_types(row.task), True)
            assert duckdb
            commands["yardstick"] = duckdb
        return commands


def _with_wide_types(task: str) -> str:
    """Neither DuckDB nor the baseline has an option for narrow types."""
    return "arrow" if task == "narrow" else task


@dataclass
class Table:
    rows: Sequence[Row]
    cells: dict[tuple[str, str], Cell] = field(default_factory=dict)  # by row and set
    failures: int = 0

    def fill(self, name: str, tools: Tools, before: Baseline | None, repeats: int) -> None:
        rows = [row for row in self.rows if name in row.goals]
        if not rows:
            return
        try:
            data = traces.load(SETS[name], tools.sources)
        except MissingCorpus as reason:
            print(f"\n{name}: skipped, since {reason}")
            return
        size = f"{len(data.files):,} file(s), {data.facts.text_bytes / 1e6:,.0f} MB of text"
        print(f"\n{name}: {size}", flush=True)
        column = Column(Course(tools, data), before, repeats)
        for row in rows:
            try:
                cell = column.measure(row)
            except BenchError as error:
                cell = Cell("**FAILED**", str(error))
                self.failures += 1
            self.cells[row.name, name] = cell
            print(f"  {row.name:<12} {cell.text.replace('*', ''):<40} {cell.details}", flush=True)

    def print_slowdowns(self) -> None:
        slower = [
            f"{row} on {name} ({cell.slowdown})"
            for (row, name), cell in self.cells.items()
            if cell.slowdown
        ]
        print(f"Slower than before: {'; '.join(slower) or 'no job'}.")

    def print_markdown(self) -> None:
        """A row with a set of its own uses the first column, which is for generated traces."""
        print("\n| Job | Ratio | Benchmark set | `cm1_repeated` | `dlio_repeated` |")
        print("|---|---|---|---|---|")
        for row in self.rows:
            cells = [self.cells.get((row.name, name)) for name in row.goals]
            if any(cells):
                texts = [cell.text if cell else "" for cell in cells]
                texts += [""] * (len(COLUMNS) - len(texts))
                print(f"| {' | '.join([row.title, row.yardstick.value, *texts])} |")


def run(tools: Tools, row_names: Sequence[str], set_names: Sequence[str], repeats: int) -> None:
    """A cell that fails does not stop the others; the error is raised after the table."""
    start = time.monotonic()
    table = Table([row for row in ROWS if row.name in row_names])
    if not any(name in row.goals for row in table.rows for name in set_names):
        raise BenchError("none of these rows runs on these sets")
    try:
        before = baseline.load(tools.sources.cache)
    except MissingCommit as reason:
        before = None
        print(f'"Before" is skipped, since {reason}')
    for name in set_names:
        table.fill(name, tools, before, repeats)
    print(f"\nThe table took {(time.monotonic() - start) / 60:.1f} minutes.")
    if before:
        table.print_slowdowns()
    else:
        print(f'Without commit {baseline.COMMIT}, the rows "over before" have only our time.')
    table.print_markdown()
    if table.failures:
        raise BenchError(f"{table.failures} cell(s) failed")
