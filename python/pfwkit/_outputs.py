"""Writes files under the library's rules: whole or not at all, and as private as their traces."""

import os
from collections.abc import Iterable
from mmap import mmap
from pathlib import Path

from pfwkit import _native
from pfwkit._source import Source, StrPath
from pfwkit.errors import TraceError, _from_os_error


def cannot_write(path: Path, error: OSError) -> TraceError:
    return _from_os_error(error, f"cannot write {path}: {error.strerror}")


def replace(path: Path, data: bytes | mmap, traces: Iterable[StrPath]) -> None:
    target = os.fsencode(path)
    source = Source(tuple(map(os.fsencode, traces)), b"", 0)
    _native.write_file(target, data, _native.readership(source, target))


def is_foreign(path: StrPath) -> bool:
    """Whether a file is there that pfwkit did not write."""
    return os.path.isfile(path) and not _native.wrote_file(os.fsencode(path))
