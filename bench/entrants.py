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
from itertools import islice
from pathlib import Path
from typing import Any

from baseline import Baseline
from timing import BenchError, Command, run_once, touch_memory
from tools import Tools, events_diagnosed, shell, sum_calls, workload
from traces import TraceSet
from workloads import THREADS, digest

FILTERS = ("rare", "reads", "one_file")
TASKS = ("index", "count", *FILTERS, "group", "arrow", "call_tree", "split")
GROUPINGS = {"files": ["--by=fname"], "seconds": ["--by=rank,time_bucket", "--time-interval=1s"]}
ARROW_LOADS = {"arrow": "read_arrow", "narrow": "read_narrow_arrow"}
ARROW_BYTES = 4 << 30  # about what the largest table takes

# The oldest with a wheel, which still has TraceReader; the newest release; the newest of all.
UPSTREAM_RELEASES = {
    "upstream-old": ["dftracer-utils==0.0.10"],
    "upstream": ["dftracer-utils"],
    "upstream-pre": ["dftracer-utils>=0.0.0.dev0"],
}


def _digest_csv(lines: Iterable[str]) -> str:
    return digest(islice(csv.reader(lines), 1, None))


def _work(python: str | Path, function: str, *arguments: object) -> Command:
    argv = [python, Path(__file__).with_name("race_work.py"), function, *arguments]
    return Command("", [str(word) for word in argv], "", times_itself=True)


@dataclass(frozen=True)
class Course:
    """A set of traces, with the constants of its filters and the right answers."""

    tools: Tools
    data: TraceSet

    @cached_property
    def plan_file(self) -> Path:
        path = self.data.directory.with_suffix(".survey.json")
        if not path.is_file():
            parquet = self.tools.parquet(self.data)
            argv = _work(sys.executable, "survey", parquet, self.data.directory).argv
            path.write_bytes(subprocess.check_output(argv).splitlines()[0])
        return path

    @cached_property
    def plan(self) -> dict[str, Any]:
        plan: dict[str, Any] = json.loads(self.plan_file.read_text())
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
            if task in ARROW_LOADS:
                touch_memory(ARROW_BYTES)
            if links and not links.exists():
                shutil.copytree(self.data.directory, links, copy_function=os.link)

        def records_written(_: str) -> str:
            # dftracer-utils 0.0.10 prints its progress among them.
            return shell("""grep '^{' "$1" | wc -l""", self.output)

        def events_split(_: str) -> str:
            return shell("""pigz -dcf "$1"/*.pfw* | grep -c '"ph":"X"'""", self.output)

        def groups_written(_: str) -> str:
            with self.output.open(newline="") as file:
                return _digest_csv(file)

        digests: dict[str, Callable[[str], str]] = dict.fromkeys(FILTERS, records_written)
        digests |= dict.fromkeys(GROUPINGS, groups_written)
        digests |= {"split": events_split, "index": lambda _: ""}  # the warm tasks check an index
        answer = self.plan["answers"].get(task, "")
        return replace(
            command, answer=answer, prepare=prepare, digest=digests.get(task, command.digest)
        )


# Gives None for a task that the tool does not do. `warm` means with its index or Parquet copy.
Entrant = Callable[[Course, str, bool], Command | None]


def _digest_categories(text: str) -> str:
    (report,) = json.loads(text)
    return digest((row["name"], row["count"], row["total_us"]) for row in report["results"])


def _digest_info(text: str) -> str:
    return "{events} {processes} {start_us} {end_us}".format_map(json.loads(text))


_PFW_DIGESTS: dict[str, Callable[[str], str]] = {
    "group": lambda text: _digest_csv(text.split("\n")),
    "stats": _digest_categories,
    "info": _digest_info,
    "diagnose": events_diagnosed,
    "call_tree": sum_calls,
}


def _pfw_words(course: Course, task: str) -> list[str]:
    if task in FILTERS:
        return ["view", "--no-metadata", "-q", course.query(task)]
    if task == "group" or task in GROUPINGS:
        key = GROUPINGS.get(task, ["--by=name"])
        return ["aggregate", *key, "--columns=count,dur_total", "--format=csv"]
    return {
        "stats": ["stats", "--json", "--merge"],
        "info": ["info", "--json"],
        "diagnose": ["diagnose", "--json"],
        "call_tree": ["call-tree", "--json"],
        "split": ["split", "-o", str(course.output)],
    }.get(task, [task])


def pfwkit(course: Course, task: str, warm: bool, baseline: Baseline | None = None) -> Command:
    """Our command, or else that of the baseline, which has an index of its own."""
    directory, indexed = course.data.directory, warm or task == "index"
    index = course.index_of("before" if baseline else "pfwkit", indexed)
    if task in ARROW_LOADS:
        load = workload("", "", ARROW_LOADS[task], directory, index)
        start = ["env", f"PYTHONPATH={baseline.python_path}"] if baseline else []
        return course.checked(task, replace(load, argv=[*start, *load.argv]))
    pfw = baseline.pfw if baseline else course.tools.sources.pfw
    flags = f"--threads={THREADS}", f"--index-dir={index}" if indexed else "--no-index"
    argv = [str(pfw), *_pfw_words(course, task), *flags, str(directory)]
    if task == "diagnose" and not baseline:
        argv.append("--run=all")  # each copy in a repeated set is a run; the baseline reads all
    # Its -o would wait for the disk, as no peer does.
    output = course.output if task in FILTERS or task in GROUPINGS else None
    command = Command("", argv, "", _PFW_DIGESTS.get(task, str), output=output)
    return course.checked(task, command, index)


def data_frames(function: str) -> Entrant:
    """DuckDB or polars. They are given the hash of the file, and the types of the fields."""

    def command(course: Course, task: str, warm: bool) -> Command | None:
        directory = course.data.directory
        if task == "index" and function == "duckdb":
            return course.checked(task, workload("", "", "make_parquet", directory, course.output))
        if task in ("index", "call_tree", "split"):
            return None
        source = course.tools.parquet(course.data) if warm else directory
        arguments = task, source, course.output, course.plan_file
        work = course.checked(task, _work(sys.executable, function, *arguments))
        if task == "files":  # it may take colliding hashes for one file, which is less work
            return replace(work, answer=course.plan["answers"]["files_by_hash"])
        return work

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
        output = course.output if task in FILTERS else None  # its -o would compress
        return course.checked(task, Command("", argv, "", reduce, output=output), index, directory)

    return command
