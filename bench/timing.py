"""Times commands, and checks what they print."""

import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

START_UP_SECONDS = 2
LEAST_ROUNDS = 3


class BenchError(Exception):
    """A command failed or gave a wrong answer, so its time means nothing."""


class WrongAnswer(BenchError):
    def __init__(self, command: "Command", given: str) -> None:
        super().__init__(f"{shlex.join(command.argv)}: {given[:200]!r}, not {command.answer!r}")
        self.given = given


class TimedOut(BenchError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"stopped after {seconds:.1f} s")
        self.seconds = seconds


@dataclass(frozen=True)
class Command:
    label: str
    argv: Sequence[str]
    answer: str  # all of its standard output, less the final newline
    digest: Callable[[str], str] = str  # cuts the output down to what `answer` is
    prepare: Callable[[], None] = lambda: None  # before each run, and not timed
    times_itself: bool = False  # a further, last line of output is the seconds that count
    output: Path | None = None  # takes its standard output, which `digest` then reads there


@dataclass(frozen=True)
class Timing:
    seconds: Sequence[float]
    peak_bytes: int  # never under this process's own peak, which Linux passes on to a child

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def run_once(command: Command, limit: float | None = None) -> tuple[float, int]:
    """Returns the wall time in seconds and the peak resident memory in bytes."""
    command.prepare()
    # What times itself leaves out its imports, so it gets longer.
    allowed = limit and limit + (START_UP_SECONDS if command.times_itself else 0)
    argv = ["timeout", "--signal=KILL", str(allowed), *command.argv] if limit else command.argv
    sink = command.output.open("w") if command.output else nullcontext(subprocess.PIPE)
    with tempfile.TemporaryFile("w+") as log, sink as stdout:
        start = time.perf_counter()
        with subprocess.Popen(argv, stdout=stdout, stderr=log, text=True) as process:
            output = process.stdout.read() if process.stdout else ""
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
        if limit and allowed and seconds >= allowed:
            raise TimedOut(limit)
        if process.returncode != 0:
            log.seek(0)
            cause = f"exit code {process.returncode}\n{log.read()[-2000:]}"
            raise BenchError(f"{shlex.join(command.argv)}: {cause}")
    output = output.removesuffix("\n")
    if command.times_itself:
        output, _, own_time = output.rpartition("\n")
        seconds = float(own_time)
    answer = command.digest(output)
    if answer != command.answer:
        raise WrongAnswer(command, answer)
    return seconds, usage.ru_maxrss * 1024


def peak_of(command: Command) -> int:
    """Runs a command under GNU time, which is small enough to leave its peak memory as it is."""
    with tempfile.NamedTemporaryFile("r") as report:
        run_once(replace(command, argv=["time", "-f%M", f"-o{report.name}", *command.argv]))
        return int(report.read()) * 1024


def touch_memory(size: int) -> None:
    """A virtual machine hands idle pages back to its host, and their next user pays for it."""
    script = (
        f"import mmap; pages = mmap.mmap(-1, {size}, mmap.MAP_PRIVATE);"
        f"pages.madvise(mmap.MADV_HUGEPAGE); pages[::4096] = bytes({size // 4096})"
    )
    subprocess.run([sys.executable, "-c", script], check=False)


def measure(
    commands: Sequence[Command], repeats: int, warm_up: bool = True, budget: float = math.inf
) -> list[Timing]:
    """Runs the commands in turns, so that a change in the machine's load hits them alike.

    No round beyond LEAST_ROUNDS starts after `budget` seconds.
    """
    for command in commands if warm_up else ():
        run_once(command)  # fills the page cache
    deadline = time.monotonic() + budget
    rounds: list[list[tuple[float, int]]] = []
    while len(rounds) < repeats and (len(rounds) < LEAST_ROUNDS or time.monotonic() < deadline):
        rounds.append([run_once(command) for command in commands])
    return [
        Timing([seconds for seconds, _ in runs], max(peak for _, peak in runs))
        for runs in zip(*rounds, strict=True)
    ]


def print_goal(figure: str, goal: str, met: bool) -> None:
    print(f"  {figure} (goal: {goal}): {'met' if met else 'MISSED'}")
