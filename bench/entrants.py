"""The tools in the race, and the command with which each does a task on one set of traces."""

import csv
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from timing import BenchError, Command, run_once, touch_memory
from tools import Tools, sum_calls, workload
from traces import TraceSet
from workloads import THREADS, digest

FILTERS = ("rare", "reads", "one_file")
TASKS = ("index", "count", *FILTERS, "group", "arrow", "call_tree", "split")
ARROW_BYTES = 4 << 30  # about what the largest table takes

# The oldest with a wheel, which still has TraceReader; the newest release; the newest of all.
UPSTREAM_RELEASES = {
    "upstream-old": ["dftracer-utils==0.0.10"],
    "upstream": ["dftracer-utils"],
    "upstream-pre": ["dftracer-utils>=0.0.0.dev0"],
}


def _shell(script: str, *arguments: object) -> str:
    argv = ["sh", "-c", script, "sh", *map(str, arguments)]
    return subprocess.run(argv, capture_output=True, text=True, check=False).stdout.strip()


def _into(output: Path) -> list[str]:
    return ["sh", "-c", 'exec "$@" >"$0"', str(output)]


def _work(python: str | Path, function: str, *arguments: object) -> Command:
    argv = [python, Path(__file__).with_name("race_work.py"), function, *arguments]
    return Command("", [str(word) for word in argv], "", times_itself=True)


@dataclass(frozen=True)
class Course:
    """A set of traces, with the constants of its filters and the right answers."""

    tools: Tools
    data: TraceSet

    @cached_property
    def plan(self) -> dict[str, Any]:
        path = self.data.directory.with_suffix(".plan.json")
        if not path.is_file():
            argv = _work(sys.executable, "survey", self.tools.parquet(self.data)).argv
            path.write_bytes(subprocess.check_output(argv).splitlines()[0])
        plan: dict[str, Any] = json.loads(path.read_text())
        return plan

    @property
    def scratch(self) -> Path:
        return self.tools.sources.cache / "scratch"

    @property
    def output(self) -> Path:
        return self.scratch / "output"

    def index_of(self, tool: str, warm: bool) -> Path:
        return self.data.directory.with_suffix(f".{tool}-index") if warm else self.scratch / "index"

    def query(self, task: str) -> str:
        return {
            "rare": f"dur > {self.plan['slow']}",
            "reads": f'cat == "{self.plan["cat"]}" and name == "{self.plan["read"]}"',
            "one_file": f"fname == {json.dumps(self.plan['path'])}",
        }[task]

    def checked(
        self, task: str, command: Command, index: Path | None = None, links: Path | None = None
    ) -> Command:
        """Each run starts with an empty scratch folder, and that of an index with no index."""

        def prepare() -> None:
            for folder in filter(None, (self.scratch, index if task == "index" else None)):
                shutil.rmtree(folder, ignore_errors=True)
            self.scratch.mkdir()
            if index:
                index.mkdir(exist_ok=True)
            if task == "arrow":
                touch_memory(ARROW_BYTES)
            if links and not links.exists():
                shutil.copytree(self.data.directory, links, copy_function=os.link)

        def records_written(_: str) -> str:
            # dftracer-utils 0.0.10 prints its progress among them.
            return _shell("""grep '^{' "$1" | wc -l""", self.output)

        def events_split(_: str) -> str:
            return _shell("""pigz -dcf "$1"/*.pfw* | grep -c '"ph":"X"'""", self.output)

        digests: dict[str, Callable[[str], str]] = dict.fromkeys(FILTERS, records_written)
        digests |= {"split": events_split, "index": lambda _: ""}  # the warm tasks check an index
        answer = self.plan["answers"].get(task, "")
        return replace(
            command, answer=answer, prepare=prepare, digest=digests.get(task, command.digest)
        )


# Gives None for a task that the tool does not do. `warm` means with its index or Parquet copy.
Entrant = Callable[[Course, str, bool], Command | None]


def _digest_csv(text: str) -> str:
    return digest((r["name"], r["count"], r["dur_total"]) for r in csv.DictReader(text.split("\n")))


def pfwkit(course: Course, task: str, warm: bool) -> Command:
    directory, index = course.data.directory, course.index_of("pfwkit", warm or task == "index")
    if task == "arrow":
        return course.checked(task, workload("", "", "read_arrow", directory, index))
    start = []
    if task in FILTERS:
        words = ["view", "--no-metadata", "-q", course.query(task)]
        start = _into(course.output)  # its -o would wait for the disk, as no peer does
    else:
        words = {
            "group": ["aggregate", "--by=name", "--columns=count,dur_total", "--format=csv"],
            "call_tree": ["call-tree", "--json"],
            "split": ["split", "-o", str(course.output)],
        }.get(task, [task])
    flag = f"--index-dir={index}" if warm or task == "index" else "--no-index"
    argv = [str(course.tools.sources.pfw), *words, f"--threads={THREADS}", flag, str(directory)]
    reduce = {"group": _digest_csv, "call_tree": sum_calls}.get(task, str)
    return course.checked(task, Command("", start + argv, "", reduce), index)


def data_frames(function: str) -> Entrant:
    """DuckDB or polars. They are given the hash of the file, and the types of the fields."""

    def command(course: Course, task: str, warm: bool) -> Command | None:
        directory = course.data.directory
        if task == "index" and function == "duckdb":
            return course.checked(task, workload("", "", "make_parquet", directory, course.output))
        if task in ("index", "call_tree", "split"):
            return None
        source = course.tools.parquet(course.data) if warm else directory
        arguments = task, source, course.output, json.dumps(course.plan)
        return course.checked(task, _work(sys.executable, function, *arguments))

    return command


def install_upstream(cache: Path, name: str) -> tuple[Path, str]:
    """Returns the programs' folder in its own environment, and its version."""
    programs = cache / "peers" / name / "bin"
    pip = [sys.executable, "-m", "pip", "--python", str(programs / "python")]
    if not (programs / "dftracer_view").exists():
        venv = [sys.executable, "-m", "venv", "--without-pip", str(programs.parent)]
        run_once(Command("", venv, ""))
        packages = [*UPSTREAM_RELEASES[name], "pyarrow"]
        run_once(Command("", [*pip, "install", "--quiet", "--only-binary=:all:", *packages], ""))
    found = list(programs.parent.glob("lib/*/site-packages/dftracer_utils-*.dist-info"))
    if not found:
        raise BenchError(f"{programs.parent} has no dftracer-utils")
    return programs, found[0].stem.partition("-")[2]


def _rows(ndjson: str) -> Iterable[dict[str, Any]]:
    return map(json.loads, ndjson.splitlines())


def _digest_view(text: str) -> str:
    return digest((row["name"], row["count"], row["sum_dur"]) for row in _rows(text))


def _digest_stats(text: str) -> str:
    """It reports on each file by itself."""
    counts, times = Counter[str](), Counter[str]()
    for file in json.loads(text[text.index("[") :]):
        for name, group in file["detailed"].get("grouped_duration", {}).items():
            counts[name] += group["count"]
            times[name] += group["sum"]
    return digest((name, counts[name], times[name]) for name in counts)


def _sum_frames(text: str) -> str:
    return str(sum(row["count"] for row in _rows(text) if row["parent"] >= 0))


def upstream(name: str, programs: Path) -> Entrant:
    """A cold run starts with no index, and builds what it needs.

    It reads links to the traces, beside its index, since it may write copies next to its input.
    """
    is_old = (programs / "dftracer_call_tree").exists()

    def filter_words(course: Course, task: str) -> list[str]:
        fhash = course.plan["hash"]
        by_hash = f"args.fhash == {fhash if fhash.isdigit() else json.dumps(fhash)}"
        by_name = f"fhash -> files.path == {json.dumps(course.plan['path'])}"
        query = course.query(task) if task != "one_file" else by_hash if is_old else by_name
        flags = ["--no-metadata", "--stream"] if is_old else []
        return ["view", "--query", query, *flags]

    def command(course: Course, task: str, warm: bool) -> Command | None:
        index = course.index_of(name, warm or task == "index")
        directory = index / "traces"
        # The newer ones are left their own choice: in a new place, they read only one file.
        store = str(index / ".dftindex") if is_old else ""
        # It writes into the home and the working directory.
        start = ["env", f"--chdir={course.scratch}", f"HOME={course.scratch}"]
        start.append(f"DFTRACER_UTILS_THREADS={THREADS}")
        flags = [f"--executor-threads={THREADS}", "-d", str(directory)]
        flags += [f"--index-dir={store}"] if store else []
        reduce: Callable[[str], str] = str
        if task == "arrow":
            work = _work(programs / "python", "upstream_arrow", directory, store)
            return course.checked(task, replace(work, argv=[*start, *work.argv]), index, directory)
        if task in FILTERS:
            words = filter_words(course, task)
            start += _into(course.output)  # its -o would compress
        elif task == "group" and is_old:
            words, reduce = (
                ["stats", "--json", "--report=detailed", "--group-by=name"],
                _digest_stats,
            )
        elif task == "group":
            words, reduce = ["view", "--group-by=name", "--agg=count,sum:dur"], _digest_view
        elif task == "call_tree" and is_old:
            if warm:
                return None
            # It prints no count of its nodes, so this answer goes unchecked.
            argv = [*start, str(programs / "dftracer_call_tree"), "--no-save", flags[0]]
            unchecked = course.checked(
                task, Command("", [*argv, str(directory)], ""), index, directory
            )
            return replace(unchecked, answer="", digest=lambda _: "")
        elif task == "call_tree":
            words, reduce = ["view", "--flamegraph"], _sum_frames
        elif task == "split":
            words = ["split", "-o", str(course.output)]
        else:
            words = ["event_count" if task == "count" else task]
        argv = [*start, str(programs / f"dftracer_{words[0]}"), *flags, *words[1:]]
        return course.checked(task, Command("", argv, "", reduce), index, directory)

    return command
