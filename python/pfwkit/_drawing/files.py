"""Checks an output's name before any work is done, and writes it atomically."""

import contextlib
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from pfwkit import _source
from pfwkit._source import StrPath
from pfwkit.errors import TraceError, TraceValueError, _from_status

PAGE_ENDINGS = (".html",)
CHART_ENDINGS = (".png", ".svg", ".pdf", *PAGE_ENDINGS)

_PFW_EIO = 3


def _cannot_write(path: Path, error: OSError) -> TraceError:
    message = f"cannot write {path}: {error.strerror}"
    return _from_status(_PFW_EIO, error.errno or 0, os.fsencode(message))


def checked_output(output: StrPath, endings: tuple[str, ...], inputs: Iterable[StrPath]) -> Path:
    path = Path(_source.path_text("output", output))
    if path.suffix.lower() not in endings:
        raise TraceValueError(f"the name of the output {path} must end in {' or '.join(endings)}")
    try:
        os.stat(f"{path.parent}/")
        if not path.exists():
            return path
    except OSError as error:
        raise _cannot_write(path, error) from None
    if not path.is_file():
        raise TraceValueError(f"the output {path} is not a regular file; write to another")
    if any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise TraceValueError(f"{path} is both an input and the output; write to another file")
    return path


def replace(path: Path, data: bytes) -> None:
    temporary = path.with_name(f".pfw-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
