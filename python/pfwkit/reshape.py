"""Writing traces anew. Nothing is replaced without force, and no file appears until it is whole.

The functions that write take these keywords, and return a Written:

    force      replace earlier output
    verify     True reads the output back first; "only" checks an earlier output instead
    level      of gzip, from 0 to 12
    index_dir  where the inputs' index is; none is built, and compress and reconstruct use none
    runtime    gives the number of threads
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, Unpack

from pfwkit import _native, _source
from pfwkit._source import Paths, Query, StrPath
from pfwkit.errors import TraceValueError
from pfwkit.runtime import Runtime

__all__ = ["Written", "compress", "merge", "organize", "read", "reconstruct", "split"]

Groups: TypeAlias = Mapping[str, Query] | Iterable[Mapping[str, Any]]


class Written(TypedDict):
    """What a call wrote: the paths, and the bytes on disk."""

    files: list[str]
    files_read: int
    events: int
    bytes_written: int
    verified: bool


class Keywords(TypedDict, total=False):
    force: bool
    verify: bool | Literal["only"]
    level: int | None
    index_dir: StrPath
    runtime: Runtime | None


class Writing(NamedTuple):
    """pfw_write_options."""

    force: bool
    verify: int
    level: int
    plain: bool


def _begin(paths: Paths, given: Keywords, plain: bool = False) -> tuple[_source.Source, Writing]:
    _source.check_keywords(given, Keywords.__optional_keys__)
    verify, level = given.get("verify", False), given.get("level")
    if verify not in (False, True, "only"):
        raise TraceValueError(f'verify must be True, False or "only", not {verify!r}')
    if level is not None and not 0 <= level <= 12:
        raise TraceValueError(f"level must be from 0 to 12, not {level}")
    source = _source.source_of(paths, given.get("index_dir", ""), given.get("runtime"))
    return source, Writing(
        bool(given.get("force")),
        2 if verify == "only" else bool(verify),
        0 if level is None else level or -1,
        plain,
    )


def _written(summary: dict[str, Any]) -> Written:
    return Written(
        files=[os.fsdecode(path) for path in summary["files"].split(b"\0")[:-1]],
        files_read=summary["files_read"],
        events=summary["events"],
        bytes_written=summary["bytes_written"],
        verified=summary["verified"],
    )


def _bytes_of(name: str, mebibytes: float) -> int:
    if not mebibytes > 0:
        raise TraceValueError(f"{name} must be positive, but is {mebibytes}")
    return max(int(min(mebibytes * 2**20, 2**62)), 1)


def group_texts(groups: Groups) -> tuple[bytes, ...]:
    """The names and then the queries, from {name: query} or [{"name": ..., "query": ...}]."""
    if isinstance(groups, Mapping):
        pairs = list(groups.items())
    else:
        pairs = [(group["name"], group.get("query")) for group in groups]
    names = [_source.path_bytes("a group's name", name) for name, _ in pairs]
    return (*names, *((_source.query_text(query) or "").encode() for _, query in pairs))


def split(
    paths: Paths,
    output_dir: StrPath = "split",
    app_name: str = "app",
    chunk_size_mb: float = 4,
    compress: bool = True,
    **keywords: Unpack[Keywords],
) -> Written:
    """Cut traces into chunks that can each be read alone. The size is of the input on disk."""
    return _written(
        _native.split(
            *_begin(paths, keywords, plain=not compress),
            _source.path_bytes("output_dir", output_dir),
            _source.path_bytes("app_name", app_name),
            _bytes_of("chunk_size_mb", chunk_size_mb),
        )
    )


def merge(
    paths: Paths,
    output_file: StrPath = "combined.pfw",
    sort: bool = False,
    format: Literal["pfw", "chrome"] = "pfw",
    gzip_only: bool = False,
    **keywords: Unpack[Keywords],
) -> Written:
    """Join traces into one file, which is gzipped if its name ends in .gz."""
    if format not in ("pfw", "chrome"):
        raise TraceValueError(f"unknown format {format!r}; choose pfw or chrome")
    path = _source.path_bytes("output_file", output_file)
    options = format == "chrome", bool(sort), bool(gzip_only)
    return _written(_native.merge(*_begin(paths, keywords), path, *options))


def compress(
    paths: Paths, remove: bool = False, chunk_size: int = 4194304, **keywords: Unpack[Keywords]
) -> Written:
    """Write X.gz beside each plain trace X. remove deletes X once its copy is verified."""
    size = _source.positive("chunk_size", chunk_size)
    return _written(_native.compress(*_begin(paths, keywords), bool(remove), size))


def organize(
    paths: Paths,
    output_dir: StrPath,
    groups: Groups,
    chunk_size_mb: float = 256,
    compress: bool = True,
    **keywords: Unpack[Keywords],
) -> Written:
    """Sort events into a folder for each group: the first whose query matches, else "remainder"."""
    source, writing = _begin(paths, keywords, plain=not compress)
    folder = _source.path_bytes("output_dir", output_dir)
    size = _bytes_of("chunk_size_mb", chunk_size_mb)
    return _written(_native.organize(source, group_texts(groups), 0, writing, folder, size))


def reconstruct(
    directory: StrPath,
    output_dir: StrPath = "",
    original_names: bool = False,
    compress: bool = True,
    **keywords: Unpack[Keywords],
) -> Written:
    """Make the exact text of the traces that were organized into a directory."""
    source, writing = _begin(directory, keywords, plain=not compress)
    return _written(
        _native.reconstruct(
            source._replace(paths=()),
            writing,
            source.paths[0],
            _source.path_bytes("output_dir", output_dir),
            bool(original_names),
        )
    )


def read(
    path: StrPath,
    mode: Literal["bytes", "line_bytes", "lines"] = "bytes",
    start: int | None = None,
    end: int | None = None,
    index_dir: StrPath = "",
    runtime: Runtime | None = None,
) -> bytes:
    """A trace's own text: bytes [start, end), the lines that begin there, or lines start to end."""
    if mode not in ("bytes", "line_bytes", "lines"):
        raise TraceValueError(f"unknown mode {mode!r}; choose bytes, line_bytes or lines")
    bounds = (2, 1) if end == 0 else (start or 0, end or 0)  # to the library, 0 is no bound
    lines, span = (bounds, (0, 0)) if mode == "lines" else ((0, 0), bounds)
    reader = _native.Reader(
        _source.source_of(path, index_dir, runtime),
        _source.make_filter(None, *lines, *span),
        _source.Mode.BYTES if mode == "bytes" else _source.Mode.LINES,
    )
    return b"".join(reader)
