"""The commands that the benchmark times, each with the answer that it must give."""

import csv
import gzip
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from timing import Command, measure, run_once
from traces import SLOW_MICROSECONDS, Sources, TraceSet
from workloads import digest

BUFFER_KIB = (32, 64, 128, 256, 512, 1024, 4096)


def shell(script: str, *arguments: object) -> str:
    argv = ["sh", "-c", script, "sh", *map(str, arguments)]
    return subprocess.run(argv, capture_output=True, text=True, check=False).stdout.strip()


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def find_size(data: TraceSet) -> Command:
    """Lists the files and looks at the size of each: the least that can notice a change."""
    return Command("find -size", ["find", str(data.directory), "-size", "+1G"], "")


def limit_open_files(command: Command, limit: int) -> Command:
    return replace(
        command, argv=["sh", "-c", f'ulimit -n {limit} && exec "$@"', "sh", *command.argv]
    )


def on_first_file(command: Command, data: TraceSet) -> Command:
    """For a command whose answer is the number of events."""
    with gzip.open(data.files[0]) as file:
        events = sum(b'"ph":"X"' in line for line in file)
    argv = [str(data.files[0]) if word == str(data.directory) else word for word in command.argv]
    return Command("one file, indexed", argv, str(events), command.digest)


def workload(label: str, answer: object, function: str, *arguments: object) -> Command:
    """Calls a function of workloads.py in a new interpreter."""
    script = Path(__file__).with_name("workloads.py")
    argv = [sys.executable, str(script), function, *map(str, arguments)]
    return Command(label, argv, str(answer), times_itself=True)


def json_loads(data: TraceSet) -> Command:
    arguments = data.directory, SLOW_MICROSECONDS
    return workload("gzip and json.loads", data.facts.matches, "json_loads", *arguments)


def _count_events(ndjson: str) -> str:
    return str(sum(json.loads(line)["ph"] != "M" for line in ndjson.splitlines()))


def _digest_groups(text: str) -> str:
    columns = "cat", "name", "time_bucket", "count", "dur_total", "size_total"
    return digest([row[name] for name in columns] for row in csv.DictReader(text.splitlines()))


def sum_calls(merged: str) -> str:
    return str(sum(path["calls"] for path in json.loads(merged)))


def events_diagnosed(diagnosis: str) -> str:
    return str(json.loads(diagnosis)["analysis"]["events"])


def _events_scanned(report: str) -> str:
    return report.partition("Events Scanned: ")[2].partition("\n")[0]


@dataclass(frozen=True)
class Tools:
    sources: Sources
    inflater: Path

    def _read(self, command: str, data: TraceSet, threads: int) -> list[str]:
        # A directory search would miss the copies of real traces, which end in just ".gz".
        paths = [data.directory] if data.files[0].match("*.pfw.gz") else data.files
        return [str(self.sources.pfw), command, f"--threads={threads}", *map(str, paths)]

    def _index_dir(self, data: TraceSet) -> Path:
        return self.sources.cache / f"{data.directory.name}.index"

    def count(self, data: TraceSet, threads: int) -> Command:
        argv = [*self._read("count", data, threads), "--no-index", "--query", data.facts.query]
        return Command(f"pfw count, {threads} thread(s)", argv, str(data.facts.matches))

    def on_two_ranks(self, command: Command) -> Command:
        """The same command of pfw-mpi, with one thread a rank. Starting MPI counts too."""
        launcher = Path(__file__).resolve().parent.parent / "scripts" / "mpirun-here.sh"
        words = ["--threads=1" if word == "--threads=2" else word for word in command.argv[1:]]
        argv = [str(launcher), "-n", "2", str(self.sources.pfw.with_name("pfw-mpi")), *words]
        return replace(command, label="pfw-mpi, 2 ranks of 1 thread", argv=argv)

    def count_all(self, data: TraceSet) -> Command:
        argv = [*self._read("count", data, 2), "--no-index"]
        return Command("pfw count, 2 thread(s)", argv, str(data.facts.events))

    def view(self, data: TraceSet) -> Command:
        argv = [*self._read("view", data, 2), "--no-index", "--query", data.facts.query]
        return Command("pfw view, 2 thread(s)", argv, str(data.facts.matches), _count_events)

    def build_index(self, data: TraceSet) -> Command:
        """Each run starts with no store."""
        return Command(
            f"pfw index, {len(data.files):,} files",
            [*self._read("index", data, 2), "--json", f"--index-dir={self._index_dir(data)}"],
            str(len(data.files)),
            digest=lambda output: str(json.loads(output)["files_indexed"]),
            prepare=lambda: shutil.rmtree(self._index_dir(data), ignore_errors=True),
        )

    def index_bytes(self, data: TraceSet) -> int:
        """Builds the index, and adds up all the files of its store."""
        run_once(self.build_index(data))
        return size_of(self._index_dir(data))

    def indexed(self, command: Command, data: TraceSet) -> Command:
        """Builds the index, and returns the command with that in place of --no-index."""
        run_once(self.build_index(data))
        flag = f"--index-dir={self._index_dir(data)}"
        argv = [flag if word == "--no-index" else word for word in command.argv]
        return replace(command, label=f"{command.label}, indexed", argv=argv)

    def reader_arguments(self, data: TraceSet, indexed: bool) -> tuple[Path, Path]:
        """The path and index_dir of a TraceReader. Builds the index if it is wanted."""
        if not indexed:
            return data.directory, self.sources.cache / "no.index"
        run_once(self.build_index(data))
        return data.directory, self._index_dir(data)

    def iter_json(self, data: TraceSet) -> Command:
        arguments = *self.reader_arguments(data, indexed=False), SLOW_MICROSECONDS
        return workload("iter_json", data.facts.matches, "iter_json", *arguments)

    def streams(self, data: TraceSet, indexed: bool) -> list[Command]:
        arguments, suffix = self.reader_arguments(data, indexed), ", indexed" if indexed else ""
        return [
            workload(method + suffix, data.facts.events, "stream", *arguments, method)
            for method in ("iter_lines", "iter_json", "iter_arrow")
        ]

    def parquet(self, data: TraceSet) -> Path:
        """DuckDB's own copy of a generated set, which is made once."""
        path = self.sources.cache / f"{data.directory.name}.parquet"
        if not path.is_file():
            run_once(workload("DuckDB, copying", 0, "make_parquet", data.directory, path))
        return path

    def _duckdb_answer(self, data: TraceSet, function: str, *arguments: object) -> str:
        """What DuckDB finds in the Parquet copy, to check other tools by."""
        argv = workload("", "", function, self.parquet(data), *arguments).argv
        return subprocess.run(argv, capture_output=True, text=True, check=True).stdout.split("\n")[
            0
        ]

    def aggregate(self, data: TraceSet) -> Command:
        flags = "--no-index", "--by=cat,name,time_bucket", "--format=csv"
        argv = [*self._read("aggregate", data, 2), *flags]
        answer = self._duckdb_answer(data, "duckdb_aggregate")
        return Command("pfw aggregate, 2 thread(s)", argv, answer, _digest_groups)

    def duckdb_aggregate(self, data: TraceSet, from_parquet: bool) -> Command:
        answer = self._duckdb_answer(data, "duckdb_aggregate")
        if from_parquet:
            return workload("DuckDB, Parquet", answer, "duckdb_aggregate", self.parquet(data))
        # It loses a record after each "[", but that is metadata here.
        return workload("DuckDB, .gz", answer, "duckdb_aggregate_text", data.directory)

    def aggregate_by_default_key(self, data: TraceSet) -> tuple[int, Command]:
        """The number of rows, and a command that folds them all but prints none."""
        flags = "--no-index", "--no-default-args", "--having=count < 0", "--json"
        argv = [*self._read("aggregate", data, 2), *flags]
        rows = int(self._duckdb_answer(data, "duckdb_default_keys"))
        return rows, Command("pfw aggregate, default key", argv, "[]")

    def tree_statistics(self, data: TraceSet) -> Command:
        return Command(
            "pfw call-tree, stats",
            [*self._read("call-tree", data, 2), "--no-index", "--stats-only", "--json"],
            self._duckdb_answer(data, "duckdb_levels"),
            lambda output: str(json.loads(output)["nodes_per_level"]),
        )

    def whole_tree(self, data: TraceSet) -> Command:
        arguments = self.reader_arguments(data, indexed=True)
        return workload("CallTree, indexed", data.facts.events, "whole_tree", *arguments)

    def merged_trees(self, data: TraceSet) -> tuple[Command, Command]:
        """From the index: of the set's first file, and of all."""
        argv = [*self._read("call-tree", data, 2), "--no-index", "--json"]
        every = self.indexed(Command("all files", argv, str(data.facts.events), sum_calls), data)
        return on_first_file(every, data), every

    def diagnose(self, data: TraceSet) -> Command:
        return Command(
            "pfw diagnose",
            [*self._read("diagnose", data, 2), "--no-index", "--json"],
            str(data.facts.events),
            events_diagnosed,
        )

    def stats(self, data: TraceSet) -> Command:
        argv = [*self._read("stats", data, 2), "--no-index"]
        return Command("pfw stats", argv, str(data.facts.events), _events_scanned)

    def file_lives(self, data: TraceSet) -> Command:
        """wc counts the rows, which would otherwise raise this process's peak memory."""
        flags = "--no-index", '--query=cat == "POSIX"', "--pattern=open64+*close-"
        argv = ["sh", "-c", '"$@" | wc -l', "sh", *self._read("chains", data, 2), *flags]
        return Command("pfw chains", argv, self._duckdb_answer(data, "duckdb_file_lives"))

    def endless_chain(self, data: TraceSet) -> Command:
        """In a cycle set every term matches again and again, except the last."""
        flags = "--no-index", "--no-exclusive-wildcard", "--pattern=a+*b+*c+*d+*e+*f+*z+"
        argv = [*self._read("chains", data, 2), *flags]
        return Command(f"pfw chains, {data.facts.events:,} events", argv, "")

    def _plain(self, data: TraceSet) -> Path:
        """The text of a set's first file, which is made once."""
        path = self.sources.cache / f"{data.directory.name}.pfw"
        if not path.is_file():
            with gzip.open(data.files[0]) as text, path.with_suffix(".part").open("wb") as copy:
                shutil.copyfileobj(text, copy)
            path.with_suffix(".part").rename(path)
        return path

    def compressors(self, data: TraceSet) -> tuple[Command, Command]:
        """pigz and pfw, which write the same file."""
        path = str(self._plain(data))
        return (
            Command("pigz -6, 2 threads", ["pigz", "-6", "-p", "2", "-k", "-f", path], ""),
            Command(
                "pfw compress, 2 threads", [str(self.sources.pfw), "compress", "-ft2", path], ""
            ),
        )

    def compressed_sizes(self, data: TraceSet) -> list[int]:
        sizes = []
        for command in self.compressors(data):
            run_once(command)
            sizes.append(Path(f"{self._plain(data)}.gz").stat().st_size)
        return sizes

    def reshapers(self, data: TraceSet) -> list[Command]:
        """Each verifies its output, and so fails if that is wrong."""
        out = self.sources.cache / "reshaped"
        calls = {
            "split": ["-o", str(out)],
            "merge": ["-o", str(out / "all.pfw.gz")],
            "merge --sort": ["-o", str(out / "all.pfw.gz"), "--sort"],
        }
        return [
            Command(
                f"pfw {label} --verify",
                [*self._read(label.split()[0], data, 2), "--no-index", "--verify", *flags],
                "",
                prepare=lambda: shutil.rmtree(out, ignore_errors=True),
            )
            for label, flags in calls.items()
        ]

    def sorted_merge(self, data: TraceSet, budget_mib: int) -> Command:
        """The answer is the number of events written, and of those that are out of order."""
        out = self.sources.cache / "reshaped"
        merged = out / "all.pfw.gz"
        flags = "--no-index", "--sort", f"--memory-budget={budget_mib}MiB", "-o", str(merged)
        check = (
            """pigz -dc "$1" | awk -F '"ts":' 'NF > 1 {"""
            " events++; late += $2 + 0 < last; last = $2 + 0 } END { print events, late }'"
        )
        return Command(
            "pfw merge --sort",
            [*self._read("merge", data, 2), *flags],
            f"{data.facts.events} 0",
            digest=lambda _: shell(check, merged),
            prepare=lambda: shutil.rmtree(out, ignore_errors=True),
        )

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
