"""Checks an output's name before any work is done."""

import os
from collections.abc import Iterable
from pathlib import Path

from pfwkit import _source
from pfwkit._outputs import cannot_write
from pfwkit._source import StrPath
from pfwkit.errors import TraceValueError

PAGE_ENDINGS = (".html",)
CHART_ENDINGS = (".png", ".svg", ".pdf", *PAGE_ENDINGS)


def checked_output(
    output: StrPath, endings: tuple[str, ...] | None, inputs: Iterable[StrPath]
) -> Path:
    path = Path(_source.path_text("output", output))
    if endings and path.suffix.lower() not in endings:
        raise TraceValueError(f"the name of the output {path} must end in {' or '.join(endings)}")
    try:
        os.stat(f"{path.parent}/")
        if not path.exists():
            return path
    except OSError as error:
        raise cannot_write(path, error) from None
    if not path.is_file():
        raise TraceValueError(f"the output {path} is not a regular file; write to another")
    if any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise TraceValueError(f"{path} is both an input and the output; write to another file")
    return path
