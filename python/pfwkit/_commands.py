"""The library's reports, with the options that native/commands.c reads."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from pfwkit import _native
from pfwkit._source import Filter, Source

_EVERYTHING = 2**63 - 1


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


class ViewOptions(NamedTuple):
    no_metadata: bool
    unordered: bool = False
    limit: int = 0
    sort: str | None = None
    fields: str | None = None


class InfoOptions(NamedTuple):
    detailed: bool
    rebuild: bool = False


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
    event_format: str | None = None
    all_args: bool = False
    no_parents: bool = False


class CompareOptions(NamedTuple):
    rebuild: bool
    baselines: tuple[bytes, ...]
    variants: tuple[bytes, ...]
    config: bytes = b""
    group_by: str | None = None
    metrics: str | None = None
    interval: str | None = None
    threshold: float | None = None
    baseline_index_dir: bytes = b""
    variant_index_dir: bytes = b""


class ChainsOptions(NamedTuple):
    pattern: str
    name: str
    scope: int
    no_exclusive_wildcard: bool
    summary: bool
    chain_pid: int = 0


def ending_of(path: Path) -> str:
    """In lower case, and before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def layout_of(path: Path) -> Layout:
    """How a call tree is saved under a name, as in `pfw call-tree`."""
    named = {
        ".folded": Layout.FOLDED,
        ".txt": Layout.TEXT,
        ".calltree": Layout.BINARY,
        ".arrow": Layout.ARROW,
        ".arrows": Layout.ARROW,
    }
    return named.get(ending_of(path), Layout.CHROME)


def report(
    name: str,
    source: Source,
    options: tuple[object, ...],
    selection: Filter | None = None,
    format: Format = Format.JSON,
    path: bytes = b"",
) -> bytes:
    """A command's whole output, unless that goes to a path."""
    outputs = ((format, path, 0, _EVERYTHING),)
    _, ((text, _, _),) = _native.run_command(name, source, selection or Filter(), options, outputs)
    return text
