"""The outputs of the library's operations, of which no more is kept than a reply can use."""

import json
import os
from decimal import Decimal
from pathlib import Path
from typing import Any

from pfwkit._commands import Format, Kept, Output, ending_of
from pfwkit._mcp.call import LARGEST_DOCUMENT, Call
from pfwkit._mcp.roots import Refusal

_EXACT_TO_NANOSECONDS = 2**43  # microseconds, in a double

AS_JSON = Output(Format.JSON, keep_bytes=LARGEST_DOCUMENT)


def lines(kept: Kept) -> list[str]:
    """Only whole ones."""
    return kept.text.decode(errors="replace").split("\n")[:-1]


def document(kept: Kept) -> Any:
    if kept.total_bytes > len(kept.text):
        raise Refusal(
            f"the report has {kept.total_bytes} bytes, and the limit is {LARGEST_DOCUMENT}; "
            "ask for fewer rows or groups"
        )
    return parse(kept.text.decode(errors="replace"))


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
