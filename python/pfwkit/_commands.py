"""Runs the library's operations, keeping as much of each output as the caller asks for."""

import os
from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from pfwkit import _native, _options, _source
from pfwkit._source import Filter, Paths, Source

Runs: TypeAlias = tuple[tuple[bytes, ...], tuple[bytes, ...]]  # the baselines and the variants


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

    @property
    def format(self) -> str:
        """Its name as an option of the call tree."""
        return _options.DECLARED["call-tree"]["format"].choices[self]


class Output(NamedTuple):
    format: Format
    path: bytes = b""
    skip_lines: int = 0
    keep_bytes: int = 2**63 - 1
    force: bool = False


class Kept(NamedTuple):
    """The part of an output that was kept, and the size of all that was not skipped."""

    text: bytes
    total_lines: int  # with those that were skipped
    total_bytes: int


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


def runs_of(baseline: Paths, variant: Paths = ()) -> Runs:
    def encoded(name: str, runs: Paths) -> tuple[bytes, ...]:
        return tuple(os.fsencode(path) for path in _source.path_texts(name, runs) if path)

    return encoded("baseline", baseline), encoded("variant", variant)


def with_default_args(options: Mapping[str, Any]) -> dict[str, Any]:
    """As in `pfw aggregate`, every numeric arg is a metric unless the key is the caller's."""
    if options.get("default_args") is not None:
        return dict(options)
    return {**options, "default_args": options.get("by") is None}


def run(
    name: str,
    source: Source,
    selection: Filter,
    options: Mapping[str, Any] | list[Mapping[str, Any]],
    *outputs: Output,
    runs: Runs = ((), ()),
) -> tuple[dict[str, int], list[Kept]]:
    """The operation's figures, and what was kept of each output; without any, of one in JSON.

    A call tree has options for each of its outputs.
    """
    each = options if isinstance(options, list) else [options]
    encoded = tuple(_options.encode(name, chosen) for chosen in each)
    figures, kept = _native.run_operation(
        source, selection, encoded, outputs or (Output(Format.JSON),), runs
    )
    return figures, [Kept(*output) for output in kept]


def report(
    name: str,
    source: Source,
    options: Mapping[str, Any],
    selection: Filter | None = None,
    format: Format = Format.JSON,
    path: bytes = b"",
    runs: Runs = ((), ()),
) -> bytes:
    """An operation's whole output, unless that goes to a path."""
    _, (kept,) = run(name, source, selection or Filter(), options, Output(format, path), runs=runs)
    return kept.text
