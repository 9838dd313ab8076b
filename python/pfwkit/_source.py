"""Checks arguments, and puts them into the forms that the extension takes."""

import json
import operator
import os
import stat
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias, TypedDict

from pfwkit import _native
from pfwkit._messages import warn
from pfwkit.errors import QueryError, TraceNotFoundError, TraceValueError, _from_os_error
from pfwkit.query import Expr, quote_path
from pfwkit.runtime import Runtime, get_default_runtime

StrPath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = StrPath | Iterable[StrPath]
Query: TypeAlias = str | Expr | None

_LARGEST = 2**63 - 1

Mapping.register(_native.JsonDictValue)


class IndexMode(IntEnum):
    """pfw_index_mode."""

    AUTO = 0
    USE_ONLY = 1
    OFF = 2
    CREATE = 3


class Mode(IntEnum):
    """pfw_read_mode."""

    RECORDS = 0
    LINES = 1
    BYTES = 2
    ARROW = 3
    EVENTS = 4
    SPANS = 5


class Cut(IntEnum):
    """What a native reader yields: cut_kind in native/reader.c."""

    NONE = 0
    RECORDS = 1
    LINES = 2
    RAW_LINES = 3
    BYTES = 4
    LINE_BYTES = 5


class Source(NamedTuple):
    """A trace set and how to open it."""

    paths: tuple[bytes, ...]
    index_dir: bytes
    threads: int
    index_mode: IndexMode = IndexMode.USE_ONLY
    memory_budget: int = 0
    no_recursion: bool = False
    pattern: bytes = b""
    fingerprint: int = 0  # that the files must have; 0 for any
    names: bytes | None = None  # for pfw_trace_use_names
    with_copies: bool = False


class Columns(NamedTuple):
    """The parts of pfw_read_options that decide the Arrow schema."""

    flatten: bool = False
    normalize: bool = False
    columns: str | None = None


class Filter(NamedTuple):
    """The parts of pfw_filter that the package uses."""

    query: str | None = None
    preset: str | None = None
    first_line: int = 0
    last_line: int = 0
    start_byte: int = 0
    end_byte: int = 0
    recipe: bytes = b""
    time_range: str | None = None
    min_duration: str | None = None
    max_duration: str | None = None
    at: str | None = None
    during: str | None = None
    run: str | None = None


class JobFilters(TypedDict, total=False):
    """at is a time after the job's start, in microseconds or as in "40s", and during is two, as in
    "40s,41s". Both keep what overlaps. run is a number from 1, "latest" or "all"."""

    at: float | str | None
    during: str | tuple[float | str, float | str] | None
    run: int | str | None


def take_job_filters(selection: Filter, keywords: dict[str, Any]) -> Filter:
    """Moves those of JobFilters from the keywords to a filter."""

    def take(keyword: str) -> str | None:
        value = keywords.pop(keyword, None)
        parts = value if isinstance(value, tuple | list) else [value]
        return None if value is None else ",".join(map(str, parts))

    return selection._replace(at=take("at"), during=take("during"), run=take("run"))


def path_text(name: str, path: StrPath) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str or a path, not {type(path).__name__}")
    if "\0" in text:
        raise TraceValueError(f"{name} holds a null character")
    return text


def not_negative(name: str, value: int) -> int:
    if operator.index(value) < 0:
        raise TraceValueError(f"{name} must not be negative, but is {value}")
    return min(operator.index(value), _LARGEST)


def positive(name: str, value: int) -> int:
    if operator.index(value) <= 0:
        raise TraceValueError(f"{name} must be positive, but is {value}")
    return min(operator.index(value), _LARGEST)


def batch_rows(batch_size: int) -> int:
    return min(positive("batch_size", batch_size), 2**31 - 1)


def checked_runtime(runtime: Runtime | None) -> Runtime | None:
    if runtime is not None and not isinstance(runtime, Runtime):
        raise TypeError(f"runtime must be a Runtime or None, not {type(runtime).__name__}")
    return runtime


def make_source(paths: Iterable[str], index_dir: str, runtime: Runtime | None) -> Source:
    threads = (runtime or get_default_runtime()).threads
    return Source(tuple(map(os.fsencode, paths)), os.fsencode(index_dir), min(threads, 2**31 - 1))


def check_keywords(given: Iterable[str], known: frozenset[str]) -> None:
    if unknown := set(given) - known:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def path_bytes(name: str, path: StrPath) -> bytes:
    return os.fsencode(path_text(name, path))


def path_texts(name: str, paths: Paths) -> list[str]:
    """From one path or many."""
    listed = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    return [path_text(name, path) for path in listed]


def source_of(paths: Paths, index_dir: StrPath, runtime: Runtime | None) -> Source:
    """From a caller's unchecked arguments."""
    texts = path_texts("a path", paths)
    return make_source(texts, path_text("index_dir", index_dir), checked_runtime(runtime))


def check_rereadable(source: Source, reader: str) -> None:
    """Refuses pipes and standard input, for a reader that takes several passes."""
    if not source.paths:
        raise TraceValueError("the list of paths is empty")
    for path in map(os.fsdecode, source.paths):
        try:
            mode = 0 if path == "-" else os.stat(path).st_mode
        except OSError as error:
            raise _from_os_error(error, f"cannot read {path}: {error.strerror}") from None
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise TraceValueError(
                f"{reader} reads its traces many times, so {path} must be a file or a directory"
            )


def query_text(query: Query) -> str | None:
    """None for a query that is absent or blank."""
    if query is None:
        return None
    if not isinstance(query, str | Expr):
        raise TypeError(f"query must be a str, an Expr or None, not {type(query).__name__}")
    text = str(query)
    if "\0" in text:
        raise QueryError("the query holds a null character; write it as \\u0000")
    return text if text.strip() else None


def make_filter(
    query: Query, start_line: int, end_line: int, start_byte: int, end_byte: int
) -> Filter:
    lines = not_negative("start_line", start_line), not_negative("end_line", end_line)
    span = not_negative("start_byte", start_byte), not_negative("end_byte", end_byte)
    if any(lines):
        span = 0, 0
    return Filter(query_text(query), None, *lines, *span)


def column_list(columns: Iterable[str] | None) -> str | None:
    if columns is None:
        return None
    names = [columns] if isinstance(columns, str) else list(columns)
    if not all(isinstance(name, str) for name in names):
        raise TypeError("columns must be a list of field names")
    if not names:
        raise TraceValueError("columns must name at least one field")
    return ",".join(map(quote_path, names))


def _is_one_directory(source: Source) -> bool:
    """Only then does "no traces found" mean that the whole set is empty."""
    return len(source.paths) == 1 and os.path.isdir(source.paths[0])


def open_reader(
    source: Source, selection: Filter, mode: Mode, **options: Any
) -> _native.Reader | None:
    """Start a read. None stands for a directory that holds no trace."""
    try:
        return _native.Reader(source, selection, mode, **options)
    except TraceNotFoundError as error:
        if not _is_one_directory(source):
            raise
        cause = str(error)
    _native.check_filter(selection)
    warn(cause)
    return None


def describe(
    source: Source,
    selection: Filter | None = None,
    no_metadata: bool = False,
    checkpoint_size: int = 0,
) -> list[dict[str, Any]]:
    """What the index knows of each file, as pfw_index_describe lists it."""
    try:
        text = _native.describe_index(source, selection or Filter(), no_metadata, checkpoint_size)
    except TraceNotFoundError:
        if not _is_one_directory(source):
            raise
        return []
    files: list[dict[str, Any]] = json.loads(os.fsdecode(text))["files"]
    return files


def asks_for_index(source: Source) -> bool:
    """Otherwise an index is only a by-product, which goes to the cache if there is room."""
    return source.index_mode is IndexMode.CREATE or bool(source.index_dir)


def building(source: Source) -> Source:
    """The same traces, for a read that builds what the index lacks."""
    return source._replace(
        index_mode=IndexMode.CREATE if asks_for_index(source) else IndexMode.AUTO
    )


def build_index(source: Source, force: bool = False) -> None:
    """Into .dftindex."""
    try:
        _native.build_index(source._replace(index_mode=IndexMode.CREATE), force)
    except TraceNotFoundError:
        if describe(source):
            raise
