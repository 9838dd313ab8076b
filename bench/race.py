"""Runs each task on pfwkit and on its peers in turn, and prints times, ratios and peak memory."""

import importlib.metadata
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import traces
from entrants import (
    UPSTREAM_RELEASES,
    Course,
    Entrant,
    data_frames,
    install_upstream,
    pfwkit,
    upstream,
)
from timing import BenchError, Command, TimedOut, WrongAnswer, measure, peak_of, run_once
from tools import Tools

SETS = {
    maker.__name__: maker
    for maker in (
        traces.ranks,
        traces.single,
        traces.members,
        traces.small_10k,
        traces.cm1_repeated,
        traces.dlio_repeated,
    )
}
PEERS = (*UPSTREAM_RELEASES, "duckdb", "polars")

ONCE_FROM_SECONDS = 2  # a peer that takes longer is timed only once
LEAST_PATIENCE_SECONDS = 5
MORE_PATIENCE_FOR_INDEX = 10  # since a peer with no index misses all the warm tasks


@dataclass
class Result:
    command: Command
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    stopped: bool = False  # so its time is a lower bound
    fault: str = ""  # why it has no time

    def run(self, limit: float | None = None) -> None:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        argv = ["prlimit", f"--data={memory}", *self.command.argv]
        try:
            seconds, peak = run_once(replace(self.command, argv=argv), limit)
        except TimedOut as error:
            self.stopped, seconds, peak = True, error.seconds, 0
        except WrongAnswer as error:
            self.fault = f"wrong answer: {error.given[:40]!r}, not {self.command.answer!r}"
            return
        except (BenchError, ValueError, KeyError) as error:  # the last two for odd output
            self.fault = f"failed: {str(error).strip().splitlines()[-1][-120:]}"
            return
        self.seconds.append(seconds)
        self.peak_bytes = max(self.peak_bytes, peak)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def set_up(tools: Tools, names: Sequence[str]) -> dict[str, Entrant]:
    entrants = {}
    for name in names:
        try:
            if name in UPSTREAM_RELEASES:
                programs, version = install_upstream(tools.sources.cache, name)
                entrants[name] = upstream(name, programs)
            else:
                version, entrants[name] = importlib.metadata.version(name), data_frames(name)
            print(f"  {name} is version {version}")
        except (BenchError, ImportError) as error:
            print(f"  {name} cannot be run: {str(error).strip().splitlines()[-1]}")
    return entrants


def run_heat(
    ours: Command, theirs: dict[str, Command], repeats: int, patience: float
) -> dict[str, Result]:
    """A peer is stopped once it has taken `patience` times as long as pfwkit."""
    peak = peak_of(ours)  # also fills the page cache
    own, peers = Result(ours), {name: Result(command) for name, command in theirs.items()}
    for turn in range(repeats):
        own.run()
        if own.fault:
            raise BenchError(f"pfwkit: {own.fault}")
        for result in peers.values():
            if not (result.fault or (turn and result.seconds[0] >= ONCE_FROM_SECONDS)):
                result.run(max(patience * own.median, LEAST_PATIENCE_SECONDS))
    own.peak_bytes = peak
    return {"pfwkit": own} | peers


def print_heat(results: dict[str, Result]) -> None:
    for name, result in results.items():
        if result.fault:
            print(f"    {name:<13} {result.fault}")
            continue
        ratio = result.median / results["pfwkit"].median
        rest = f"{result.peak_bytes / 1e6:6.0f} MB peak, {len(result.seconds)} run(s)"
        print(
            f"    {name:<13} {result.median:7.3f} s {ratio:7.1f} x",
            "or more: stopped" if result.stopped else rest,
        )


def print_goals(task: str, warm: bool, results: dict[str, Result], floor: float) -> None:
    ours = results["pfwkit"].median
    leads = {n: r.median / ours for n, r in results.items() if n != "pfwkit" and not r.fault}
    over_upstream = [lead for name, lead in leads.items() if name in UPSTREAM_RELEASES]
    goals = {}
    if not warm:
        print(f"    {ours / floor:.2f} times inflating alone")
    if not warm and leads:
        met = min(leads.values()) >= 3 or ours <= 1.7 * floor
        goals["3 times the fastest peer, or within 1.7 times inflating"] = met
    if warm and task != "count" and over_upstream:
        goals["5 times dftracer-utils"] = min(over_upstream) >= 5
    for goal, met in goals.items():
        print(f"    goal: {goal}: {'met' if met else 'MISSED'}", flush=True)


@dataclass(frozen=True)
class Race:
    tools: Tools
    peers: dict[str, Entrant]
    tasks: Sequence[str]
    repeats: int
    patience: float

    def run(self, name: str) -> None:
        data = traces.load(SETS[name], self.tools.sources)
        course = Course(self.tools, data)
        (inflating,) = measure([self.tools.inflate(data, 2)], self.repeats)
        print(
            f"\nrace on {name}: {len(data.files)} file(s), {data.facts.text_bytes / 1e6:,.0f} MB of"
            f" text; inflating alone takes {inflating.median:.3f} s",
            flush=True,
        )
        builders = {
            peer: entrant
            for peer, entrant in self.peers.items()
            if peer in UPSTREAM_RELEASES or "index" in self.tasks
        }
        built = self._heat(course, "index", False, builders, inflating.median)
        indexed = {
            peer: entrant
            for peer, entrant in self.peers.items()
            if peer not in UPSTREAM_RELEASES or not (built[peer].fault or built[peer].stopped)
        }
        for task in self.tasks:
            if task != "index":
                self._heat(course, task, False, self.peers, inflating.median)
                self._heat(course, task, True, indexed, inflating.median)

    def _heat(
        self, course: Course, task: str, warm: bool, peers: dict[str, Entrant], floor: float
    ) -> dict[str, Result]:
        print(f"  {task}, {'warm' if warm else 'cold'}", flush=True)
        theirs = {name: c for name, peer in peers.items() if (c := peer(course, task, warm))}
        patience = self.patience * (MORE_PATIENCE_FOR_INDEX if task == "index" else 1)
        results = run_heat(pfwkit(course, task, warm), theirs, self.repeats, patience)
        print_heat(results)
        print_goals(task, warm, results, floor)
        return results


def ten_times(tools: Tools, tasks: Sequence[str], repeats: int) -> None:
    """Runs each task on the benchmark set and on a tenth of it."""
    print("\nten_times: the benchmark set against a tenth of it (goal: at most 11 times the time)")
    makers = traces.tenth, traces.ranks
    courses = [Course(tools, traces.load(maker, tools.sources)) for maker in makers]
    heats = [(task, warm) for task in tasks if task != "index" for warm in (False, True)]
    for task, warm in [("index", False), *heats]:
        commands = [pfwkit(course, task, warm) for course in courses]
        less, more = map(peak_of, commands)
        short, long = measure(commands, repeats, warm_up=False)
        ratio = long.median / short.median
        print(
            f"  {task:<9} {'warm' if warm else 'cold'} {ratio:5.1f} times the time:"
            f" {'met' if ratio <= 11 else 'MISSED'}; peak {less / 1e6:.0f} to {more / 1e6:.0f} MB",
            flush=True,
        )
