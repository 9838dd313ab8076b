"""Prints how pfw's speed compares with its yardsticks, as ratios from one run.

Exits with 1 on a wrong answer. A missed goal is only printed: it may be the machine's doing.
"""

import argparse
import os
import platform
import re
import sys
from functools import partial
from pathlib import Path

import race
import sql
import table
import viewer
from entrants import TASKS
from jobs import JOBS, Comparison, Footprint, Overhead
from timing import BenchError, Command, Timing, measure, peak_of, print_goal
from tools import Tools
from traces import MissingCorpus, Sources

ROOT = Path(__file__).resolve().parent.parent
NAMES = ("table", *JOBS, "ten_times", "race", "viewer", "sql")


def parse_arguments() -> argparse.Namespace:
    corpus = os.environ.get("PFW_CORPUS") or ROOT.parent / "shared" / "corpus"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(NAMES)} (table)")
    parser.add_argument("--pfw", type=Path, default=ROOT / "build/bin/pfw")
    parser.add_argument("--inflate", type=Path, default=ROOT / "build/bench-inflate")
    parser.add_argument("--data", type=Path, default=ROOT / "build/bench-data", help="the cache")
    parser.add_argument("--corpus", type=Path, default=corpus, help="a folder of real traces")
    parser.add_argument(
        "--repeats", type=int, default=7, help="timed runs of each command; fewer if slow (7)"
    )
    parser.add_argument(
        "--sets", nargs="+", choices=race.SETS, default=list(race.SETS), help="of table and race"
    )
    rows = [row.name for row in table.ROWS]
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows, help="of the table (all)")
    peers = parser.add_argument_group("the race against peers")
    for flag, choices in (("--tasks", TASKS), ("--peers", race.PEERS)):
        peers.add_argument(flag, nargs="*", choices=choices, default=list(choices))
    peers.add_argument(
        "--patience", type=float, default=50, help="stop a peer at this many times our time (50)"
    )
    arguments = parser.parse_args()
    for name in arguments.jobs:
        if name not in NAMES:
            parser.error(f"no job is named {name!r}; there are {', '.join(NAMES)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.patience <= 5:
        parser.error("--patience must be above 5, or a stopped peer would decide no goal")
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpus = len(os.sched_getaffinity(0))
    return (
        f"{model[1] if model else platform.machine()}, {cpus} CPUs, load {os.getloadavg()[0]:.1f}"
    )


def print_timing(command: Command, timing: Timing, text_bytes: int | None) -> None:
    speed = f"{text_bytes / timing.median / 1e9:6.2f} GB/s" if text_bytes else ""
    print(
        f"  {command.label:<32} {timing.median:6.3f} s"
        f" ({min(timing.seconds):.3f} to {max(timing.seconds):.3f})"
        f" {speed:11} {timing.peak_bytes / 1e6:5.0f} MB peak"
    )


def run_job(name: str, tools: Tools, repeats: int) -> None:
    job = JOBS[name](tools)
    facts = job.data.facts
    print(f"\n{name}: {job.title}")
    print(
        f"  {len(job.data.files)} file(s), {facts.text_bytes / 1e6:,.0f} MB of text;"
        f" {facts.matches:,} events match {facts.query}",
        flush=True,
    )
    if isinstance(job, Footprint):
        report_size(job)
    elif isinstance(job, Overhead):
        report_memory(job)
    else:
        report_times(job, repeats)


def report_size(job: Footprint) -> None:
    gzip_bytes = job.yardstick or sum(path.stat().st_size for path in job.data.files)
    print(f"  {job.size / 1e6:.2f} MB for {gzip_bytes / 1e6:.2f} MB of .gz")
    share = job.size / gzip_bytes
    print_goal(f"share {share:.1%}", f"at most {job.at_most:.0%}", share <= job.at_most)


def report_memory(job: Overhead) -> None:
    peaks = [] if job.baseline else [0]
    for command in filter(None, (job.baseline, *job.commands)):
        peaks.append(peak_of(command))
        print(f"  {command.label:<32} {peaks[-1] / 1e6:5.0f} MB peak", flush=True)
    above = max(peaks) - peaks[0]
    print_goal(f"{above / 1e6:.0f} MB above", f"under {job.under / 1e6:.0f} MB", above < job.under)


def report_times(job: Comparison, repeats: int) -> None:
    if job.most_repeats and repeats > job.most_repeats:
        repeats = job.most_repeats
        print(f"  only {repeats} timed run(s)", flush=True)
    text_bytes = job.data.facts.text_bytes if job.same_text else None
    first, second = measure([job.first, job.second], repeats)
    print_timing(job.first, first, text_bytes)
    print_timing(job.second, second, text_bytes)

    ratio = first.median / second.median
    figure = f"ratio {ratio:.2f}"
    if job.at_most is not None:
        print_goal(figure, f"at most {job.at_most}", ratio <= job.at_most)
    elif job.at_least is not None:
        print_goal(figure, f"at least {job.at_least}", ratio >= job.at_least)
    else:
        print(f"  {figure}")


def main() -> int:
    arguments = parse_arguments()
    sources = Sources(arguments.pfw.absolute(), arguments.corpus, arguments.data.absolute())
    tools = Tools(sources, arguments.inflate.absolute())
    print(f"{describe_machine()}; medians of up to {arguments.repeats} interleaved runs")
    print(f"Traces are made once, in {arguments.data}", flush=True)
    names, status = arguments.jobs or ["table"], 0
    steps = {
        name: partial(run_job, name, tools, arguments.repeats) for name in names if name in JOBS
    }
    if "ten_times" in names:
        steps["ten_times"] = partial(race.ten_times, tools, arguments.tasks, arguments.repeats)
    if "viewer" in names:
        steps["viewer"] = partial(viewer.run, tools)
    if "sql" in names:
        steps["sql"] = partial(sql.run, tools, arguments.repeats)
    if "race" in names:
        peers = race.set_up(tools, arguments.peers)
        contest = race.Race(tools, peers, arguments.tasks, arguments.repeats, arguments.patience)
        steps |= {f"race on {name}": partial(contest.run, name) for name in arguments.sets}
    if "table" in names:  # last, so that the output ends with it
        steps["table"] = partial(
            table.run, tools, arguments.rows, arguments.sets, arguments.repeats
        )
    for name, step in steps.items():
        try:
            step()
        except MissingCorpus as reason:
            print(f"\n{name}: skipped, since {reason}")
        except BenchError as error:
            print(f"\n{name}: FAILED: {error}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
