"""Runs the library's reports, keeping no more of each than a reply can use."""

import json
import os
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from pfwkit import _native
from pfwkit._commands import Format, ending_of
from pfwkit._mcp.call import LARGEST_DOCUMENT, Call
from pfwkit._mcp.roots import Refusal
from pfwkit._source import Filter, Source

_EXACT_TO_NANOSECONDS = 2**43  # microseconds, in a double


class Output(NamedTuple):
    format: Format
    path: bytes = b""
    skip_lines: int = 0
    keep_bytes: int = LARGEST_DOCUMENT
    force: bool = False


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


def _number(text: str) -> float | str:
    """A time that a double would round stays text."""
    value = float(text)
    is_kept = abs(value) < _EXACT_TO_NANOSECONDS or Decimal(repr(value)) == Decimal(text)
    return value if is_kept else text


def parse(text: str) -> Any:
    return json.loads(text, parse_float=_number)


def to_file(call: Call, path: Path, default: Format, chosen: Format | None = None) -> Output:
    """Unless a format is chosen, the name's ending decides, as it does for the commands."""
    named = {
        ".csv": Format.CSV,
        ".ndjson": Format.NDJSON,
        ".jsonl": Format.NDJSON,
        ".arrow": Format.ARROW,
        ".arrows": Format.ARROW,
    }
    return Output(
        chosen or named.get(ending_of(path), default), os.fsencode(path), force=call.force
    )


def run(
    name: str, source: Source, selection: Filter, options: tuple[object, ...], *outputs: Output
) -> tuple[dict[str, int], list[Kept]]:
    """The command's figures, and what was kept of each output; without any, of one in JSON."""
    figures, kept = _native.run_command(
        name, source, selection, options, outputs or (Output(Format.JSON),)
    )
    return figures, [Kept(*each) for each in kept]
