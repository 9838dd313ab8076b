"""What the benchmark compares. To add a job, write a function and list it in JOBS."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import traces
from timing import Command, measure
from traces import Sources, TraceSet

BUFFER_KIB = (32, 64, 128, 256, 512, 1024, 4096)


@dataclass(frozen=True)
class Comparison:
    """The figure is the first command's median time over the second's."""

    title: str
    data: TraceSet
    first: Command
    second: Command
    at_most: float | None = None
    at_least: float | None = None
    first_peak_under: int | None = None  # bytes


@dataclass(frozen=True)
class Tools:
    sources: Sources
    inflater: Path

    def count(self, data: TraceSet, threads: int) -> Command:
        argv = [str(self.sources.pfw), "count", "--no-index", f"--threads={threads}"]
        argv += ["--query", data.facts.query, *map(str, data.files)]
        return Command(f"pfw count, {threads} thread(s)", argv, str(data.facts.matches))

    def inflate(self, data: TraceSet, threads: int) -> Command:
        """ISA-L alone, at the buffer size that is fastest for this set."""
        candidates = [
            Command(
                f"ISA-L, {threads} thread(s), {kib} KiB",
                [str(self.inflater), str(threads), str(kib * 1024), *map(str, data.files)],
                str(data.facts.text_bytes),
            )
            for kib in BUFFER_KIB
        ]
        best = [min(timing.seconds) for timing in measure(candidates, repeats=2)]
        return candidates[best.index(min(best))]


def cold_count(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    return Comparison(
        "Count without an index, against inflating alone",
        data,
        tools.count(data, 2),
        tools.inflate(data, 2),
        at_most=2.2,
        first_peak_under=256_000_000,
    )


def one_file(tools: Tools) -> Comparison:
    data = traces.load(traces.single, tools.sources)
    title = "One large file, 1 thread against 2"
    return Comparison(title, data, tools.count(data, 1), tools.count(data, 2), at_least=1.4)


def quoted(tools: Tools) -> Comparison:
    data = traces.load(traces.quoted, tools.sources)
    title = "Quoted numbers, against inflating alone"
    return Comparison(title, data, tools.count(data, 2), tools.inflate(data, 2), at_most=3)


def kineto(tools: Tools) -> Comparison:
    data = traces.load(traces.kineto, tools.sources)
    title = "Kineto, against inflating alone"
    return Comparison(title, data, tools.count(data, 2), tools.inflate(data, 2), at_most=3)


JOBS: dict[str, Callable[[Tools], Comparison]] = {
    job.__name__: job for job in (cold_count, one_file, quoted, kineto)
}
