"""The library's reports, with the options that native/commands.c reads."""

import json
import os
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from pfwkit import _native
from pfwkit._mcp.call import LARGEST_DOCUMENT
from pfwkit._mcp.roots import Refusal
from pfwkit._source import Filter, Source

_EXACT_TO_NANOSECONDS = 2**43  # microseconds, in a double


class Format(IntEnum):
    """pfw_format."""

    NDJSON = 1
    TABLE = 2
    CSV = 3
    CHROME = 4
    JSON = 5
    ARROW = 6
    TRACE = 7


class Layout(IntEnum):
    """pfw_tree_layout."""

    MERGED = 0
    STATISTICS = 1
    FOLDED = 2
    TEXT = 3
    CHROME = 4
    BINARY = 5
    ARROW = 6


class Output(NamedTuple):
    format: Format
    path: bytes = b""
    skip_lines: int = 0
    keep_bytes: int = LARGEST_DOCUMENT


class Kept(NamedTuple):
    """The part of an output that was kept, and the size of all that was not skipped."""

    text: bytes
    total_lines: int  # with those that were skipped
    total_bytes: int

    def lines(self) -> list[str]:
        """Only whole ones."""
        return self.text.decode(errors="replace").split("\n")[:-1]

    def document(self) -> Any:
        if self.total_bytes > len(self.text):
            raise Refusal(
                f"the report has {self.total_bytes} bytes, and the limit is {LARGEST_DOCUMENT}; "
                "ask for fewer rows or groups"
            )
        return parse(self.text.decode(errors="replace"))


class ViewOptions(NamedTuple):
    no_metadata: bool
    unordered: bool = False
    limit: int = 0
    sort: str | None = None
    fields: str | None = None


class StatsOptions(NamedTuple):
    merge: bool
    report: str | None
    group_by: str | None
    sort: str | None
    top: int
    top_threads: int


class AggregateOptions(NamedTuple):
    rebuild: bool
    by: str | None
    group_keys: str | None
    interval: str | None
    metrics: str | None
    percentiles: str | None
    relative_accuracy: float
    having: str | None
    boundaries: str | None
    event_format: str | None
    all_args: bool
    no_parents: bool


class CompareOptions(NamedTuple):
    rebuild: bool
    baselines: tuple[bytes, ...]
    variants: tuple[bytes, ...]
    config: bytes = b""
    group_by: str | None = None
    metrics: str | None = None
    interval: str | None = None
    threshold: float | None = None


class ChainsOptions(NamedTuple):
    pattern: str
    name: str
    scope: int
    no_exclusive_wildcard: bool
    summary: bool


def _number(text: str) -> float | str:
    """A time that a double would round stays text."""
    value = float(text)
    is_kept = abs(value) < _EXACT_TO_NANOSECONDS or Decimal(repr(value)) == Decimal(text)
    return value if is_kept else text


def parse(text: str) -> Any:
    return json.loads(text, parse_float=_number)


def ending_of(path: Path) -> str:
    """In lower case, and before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def to_file(path: Path, default: Format, chosen: Format | None = None) -> Output:
    """Unless a format is chosen, the name's ending decides, as it does for the commands."""
    named = {
        ".csv": Format.CSV,
        ".ndjson": Format.NDJSON,
        ".jsonl": Format.NDJSON,
        ".arrow": Format.ARROW,
        ".arrows": Format.ARROW,
    }
    return Output(chosen or named.get(ending_of(path), default), os.fsencode(path))


def run(
    name: str, source: Source, selection: Filter, options: tuple[object, ...], *outputs: Output
) -> tuple[dict[str, int], list[Kept]]:
    """The command's figures, and what was kept of each output; without any, of one in JSON."""
    figures, kept = _native.run_command(
        name, source, selection, options, outputs or (Output(Format.JSON),)
    )
    return figures, [Kept(*each) for each in kept]
