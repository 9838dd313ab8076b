"""The reading commands, with their output parsed."""

import csv
import io
import re
from dataclasses import dataclass, replace
from pathlib import Path

from support.command import Command
from support.records import loads


def split_lines(text):
    """Splits at LF alone; str.splitlines would also split inside JSON strings."""
    assert text == "" or text.endswith("\n"), "the last line has no newline"
    return text.split("\n")[:-1]


def parse_csv(text):
    return list(csv.reader(io.StringIO(text, newline=""), strict=True))


def warnings(result):
    return [line for line in split_lines(result.stderr) if line.startswith("pfw: warning:")]


def notes(result):
    """The notes, other than those of --explain."""
    found = (line for line in split_lines(result.stderr) if line.startswith("pfw: note:"))
    return [line for line in found if not line.startswith("pfw: note: explain:")]


def untimed_lines(result):
    """The output without the time that `compare` took."""
    took = r'^Completed in .*$|"execution_time_ms": ?[0-9.]+'
    return re.sub(took, "", result.stdout, flags=re.M).split("\n")


@dataclass(frozen=True)
class Reader:
    """Runs commands under one tuning, and never writes beside a trace.

    With an index_dir, each command runs three times: without an index, building one and using
    it. All three must give the same output, warnings and exit code.
    """

    pfw: Command
    index_dir: Path | None = None
    threads: int | None = None
    block_bytes: int | None = None
    kernels: str | None = None

    def tuned(self, **settings):
        return replace(self, **settings)

    def run(self, command, *args, query=None, **options):
        __tracebackhide__ = True
        argv = [command, *args]
        if query is not None:
            argv += ["--query", query]
        if self.threads:
            argv += ["--threads", self.threads]
        options["env"] = {"PFW_BLOCK_BYTES": self.block_bytes, "PFW_KERNELS": self.kernels}

        result = self.pfw(*argv, "--no-index", **options)
        if self.index_dir:
            order = sorted if "--unordered" in args else list
            if command in ("split", "merge", "organize") and not result.returncode:
                argv.append("--force")  # over what the first run wrote
            for stage in ("building", "using"):
                other = self.pfw(*argv, "--index-dir", self.index_dir, **options)
                context = f"{stage} the index: {argv}"
                assert other.returncode == result.returncode, context
                assert order(untimed_lines(other)) == order(untimed_lines(result)), context
                assert warnings(other) == warnings(result), context
        return result

    def count(self, *args, **options):
        (line,) = split_lines(self.run("count", *args, **options).stdout)
        return int(line)

    def groups(self, fields, *args, **options):
        """The rows of `count --by`, as tuples that end in the count."""
        rows = loads(self.run("count", "--by", fields, "--json", *args, **options).stdout)
        return [tuple(row.values()) for row in rows]

    def view(self, *args, **options):
        return split_lines(self.run("view", *args, **options).stdout)

    def events(self, *args, **options):
        return [loads(line) for line in self.view("--no-metadata", *args, **options)]

    def names(self, *args, **options):
        return [event["name"] for event in self.events(*args, **options)]

    def rows(self, fields, *args, **options):
        """The values of comma-separated fields, as a tuple for each event."""
        rows = self.view("--fields", fields, *args, **options)
        return [tuple(loads(row).values()) for row in rows]

    def column(self, field, *args, **options):
        return [value for (value,) in self.rows(field, *args, **options)]

    def total_bytes(self, *args, **options):
        result = self.run("view", "--fields", "bytes", "--format", "csv", *args, **options)
        header, *rows = parse_csv(result.stdout)
        assert header == ["bytes"]
        return sum(int(cell) for row in rows for cell in row if cell)

    def validate_all(self, *paths):
        """The whole report. Checks that its totals and the exit code agree with its files."""
        result = self.run("validate", "--json", *paths, check=False)
        report = loads(result.stdout)
        assert report["events"] == sum(file["events"] for file in report["files"])
        harmed = sum(bool(file["lost"] or file["error"]) for file in report["files"])
        assert harmed <= report["damaged_files"] <= len(report["files"])
        assert result.returncode == (1 if report["damaged_files"] else 0)
        return report

    def validate(self, path):
        """One file's report, with "damaged" added."""
        report = self.validate_all(path)
        (file,) = report["files"]
        return file | {"damaged": report["damaged_files"] == 1}


def tally(report):
    return report["events"], report["repaired"], report["lost"]


def problems(report):
    return [(problem["kind"], problem["line"]) for problem in report["problems"]]


def problem_kinds(report):
    return {problem["kind"] for problem in report["problems"]}
