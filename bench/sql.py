"""Times SQL from the index beside DuckDB on Parquet, and takes its memory on a large set."""

import subprocess

import traces
from timing import Command, measure, peak_of, print_goal
from tools import Tools, workload

_GROUPS = "SELECT name, cat, count(*), sum(dur) FROM events GROUP BY ALL"
_SELECTIVE = "SELECT name, ts, dur, pid FROM events WHERE dur > 500000"


def _ratio(tools: Tools, statement: str, repeats: int) -> float:
    """Our time over DuckDB's."""
    data = traces.load(traces.ranks, tools.sources)
    theirs = "sql_on_parquet", tools.parquet(data), statement
    done = subprocess.run(
        workload("", "", *theirs).argv, capture_output=True, text=True, check=True
    )
    answer = done.stdout.split("\n")[0]
    ours = "sql", *tools.reader_arguments(data, indexed=True), statement
    commands = [workload("pfwkit", answer, *ours), workload("DuckDB", answer, *theirs)]
    first, second = measure(commands, repeats)
    print(f"  {statement}: {first.median:.3f} s, and {second.median:.3f} s on Parquet")
    return first.median / second.median


def run(tools: Tools, repeats: int) -> None:
    print("\nsql: each statement after another on the same tables", flush=True)
    gain = 1 / _ratio(tools, _SELECTIVE, repeats)
    print_goal(f"{gain:.1f} times as fast", "at least 3", gain >= 3)
    ratio = _ratio(tools, _GROUPS, repeats)
    print_goal(f"{ratio:.1f} times as long", "at most 1.5", ratio <= 1.5)

    data = traces.load(traces.hundred_million, tools.sources)
    folder, index = tools.reader_arguments(data, indexed=True)
    pfw = [str(tools.sources.pfw), "count", "-t2", f"--index-dir={index}", str(folder)]
    events = subprocess.run(pfw, capture_output=True, text=True, check=True).stdout.strip()
    argv = [pfw[0], "sql", *pfw[2:-1], "--format=csv", _GROUPS, str(folder)]

    def total(output: str) -> str:
        return str(sum(int(line.split(",")[2]) for line in output.splitlines()[1:]))

    peak = peak_of(Command("pfw sql", argv, events, total))
    print_goal(
        f"grouping {int(events):,} events takes {peak / 1e6:.0f} MB", "under 1 GB", peak < 1e9
    )
