"""Writes views of a trace as Arrow IPC files."""

import itertools
import json
import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from pfwkit import _commands, _messages, _native, _source, errors
from pfwkit._commands import Format, Output
from pfwkit._source import Filter, Mode, Source
from pfwkit.errors import (
    TraceError,
    TraceNotFoundError,
    TracePartialError,
    TracePermissionError,
    TraceValueError,
)

ViewSpec: TypeAlias = str | Mapping[str, Any]

_ANY_SIZE = 2**62
_MAGIC = b"ARROW1"
_PRESETS = ("io", "compute", "dlio")
_COMPRESSIONS = {"zstd": 0, "lz4": 1, "none": 2}  # pfw_ipc_compression


@dataclass(frozen=True)
class View:
    """A view whose query has been checked."""

    name: str | None
    selection: Filter
    no_metadata: bool = False


@dataclass(frozen=True)
class Encoding:
    """How files are written."""

    compression: int
    batch_rows: int
    flatten: bool


def parse_view(spec: ViewSpec | None) -> View:
    if spec is None:
        return View("all", Filter())
    if isinstance(spec, str):
        spec = {"name": spec}
    if not isinstance(spec, Mapping):
        raise TypeError(f"a view must be a str or a dict, not {type(spec).__name__}")
    if unknown := set(spec) - {"name", "query", "include_metadata"}:
        raise TraceValueError(
            f"a view has name, query and include_metadata, but no {unknown.pop()!r}"
        )
    name, query = spec.get("name"), spec.get("query")
    with_metadata = spec.get("include_metadata", True)
    if with_metadata not in (True, False):
        raise TypeError(f"include_metadata must be True or False, not {with_metadata!r}")
    selection = Filter(_source.query_text(query))
    _native.check_filter(selection)
    if query is None and name in _PRESETS:
        selection = Filter(preset=name)
    elif query is None and name not in ("all", None):
        raise TraceValueError(
            f"unknown view {name!r}; choose all, {', '.join(_PRESETS)}, or give it a query, "
            f"as in {{'name': {name!r}, 'query': 'dur > 10ms'}}"
        )
    return View(name, selection, not with_metadata)


def parse_encoding(compression: str, batch_size: int, flatten: bool = False) -> Encoding:
    code = _COMPRESSIONS.get(str(compression).lower())
    if code is None:
        raise TraceValueError(f"compression must be zstd, lz4 or none, not {compression!r}")
    return Encoding(code, _source.batch_rows(batch_size), bool(flatten))


@contextmanager
def _as_trace_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise errors._from_os_error(error, str(error)) from None


def _make_folder(path: str) -> None:
    with _as_trace_errors():
        os.makedirs(path or ".", exist_ok=True)


def _open_view(
    source: Source, view: View, span: Filter, how: Encoding, **options: Any
) -> _native.Reader | None:
    return _source.open_reader(
        source,
        view.selection._replace(start_byte=span.start_byte, end_byte=span.end_byte),
        Mode.ARROW,
        batch_rows=how.batch_rows,
        flatten=how.flatten,
        as_view=True,
        no_metadata=view.no_metadata,
        **options,
    )


def _write_file(
    path: str,
    batches: Iterable[_native.Piece],
    reader: _native.Reader,
    readership: bytes,
    how: Encoding,
) -> tuple[int, int]:
    """Returns the rows and the bytes of the batches, which come from the reader."""
    rows = size = 0
    with closing(_native.IpcFile(os.fsencode(path), how.compression, readership)) as file:
        for batch in batches:
            file.add(batch)
            rows += batch.num_rows
            size += batch.nbytes
        file.commit(reader.losses())
    return rows, size


# ---- Previous output ----

PART_NAME = re.compile(r"part-\d{5,}\.arrow")
CHUNK_NAME = re.compile(r"chunk-\d{5,}\.arrow")


def _previous(folder: str, name: re.Pattern[str]) -> list[str]:
    with _as_trace_errors(), suppress(FileNotFoundError):
        names = filter(name.fullmatch, os.listdir(folder or "."))
        return [os.path.join(folder, found) for found in sorted(names)]
    return []


def _is_arrow(path: str) -> bool:
    with _as_trace_errors(), open(path, "rb") as file:
        return file.read(len(_MAGIC)) in (_MAGIC, b"")


def check_previous(source: Source, folder: str, name: re.Pattern[str]) -> None:
    """Refuse to replace files that are no Arrow output, or to replace any by nothing."""
    previous = _previous(folder, name)
    for path in previous:
        if os.path.isfile(path) and not _is_arrow(path):
            raise TraceValueError(f"{path} is no Arrow file, so it is not replaced; move it away")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise TracePermissionError(f"{path} is protected from writing, so it is not replaced")
    if previous and not _source.describe(source):
        raise TraceValueError(
            f"{os.fsdecode(source.paths[0])} has no trace, so the files in {folder} are kept"
        )


def _remove_others(folder: str, name: re.Pattern[str], written: Iterable[str]) -> None:
    """What an earlier, longer write left would be read as part of this one."""
    keep = {os.path.basename(path) for path in written}
    with _as_trace_errors():
        for path in _previous(folder, name):
            if os.path.basename(path) not in keep:
                os.unlink(path)


# ---- Whole views ----


def _view_folders(path: str, views: list[View]) -> list[str]:
    if [view.name for view in views] == ["all"]:
        return [path]
    folders: list[str] = []
    for view in views:
        name = view.name
        if not isinstance(name, str) or not name:
            raise TraceValueError("every view needs a name")
        if name in (".", "..") or "/" in name or "\0" in name:
            raise TraceValueError(f"the view name {name!r} is not a plain folder name")
        folder = os.path.join(path, name)
        if os.path.dirname(os.path.realpath(folder)) != os.path.realpath(path):
            raise TraceValueError(f"{folder} is a link that leads out of {path}")
        if folder in folders:
            raise TraceValueError(f"two views have the name {name!r}")
        folders.append(folder)
    return folders


def _parts(batches: Iterable[_native.Piece], limit: int) -> Iterator[Iterator[_native.Piece]]:
    """Group the batches that have rows into runs of at most limit bytes; 0 is no limit."""
    part = size = 0

    def part_of(batch: _native.Piece) -> int:
        nonlocal part, size
        if limit and size + batch.nbytes > limit:
            part, size = part + 1, 0
        size += batch.nbytes
        return part

    return (run for _, run in itertools.groupby((b for b in batches if b.num_rows), part_of))


def _publish(draft: str, path: str) -> None:
    """Replace a file by one that has no readers which it lacked."""
    with suppress(FileNotFoundError):
        old, new = os.stat(path), os.stat(draft)
        kept = old.st_mode if old.st_gid == new.st_gid else old.st_mode & ~stat.S_IRWXG
        os.chmod(draft, stat.S_IMODE(new.st_mode & kept))
    os.replace(draft, path)


def _write_parts(
    source: Source,
    reader: _native.Reader,
    failures: list[TracePartialError],
    folder: str,
    limit: int,
    how: Encoding,
) -> dict[str, Any]:
    """The parts get their names together, and a partial result replaces no earlier one."""
    readership = readership_in(folder, source)
    names: list[str] = []
    result: dict[str, Any] = {"files": [], "rows": 0, "bytes": 0}
    with _as_trace_errors():
        drafts = tempfile.TemporaryDirectory(prefix=".pfw-drafts-", dir=folder or ".")
    with drafts:
        for part in _parts(_readable(reader, failures), limit):
            names.append(f"part-{len(names):05d}.arrow")
            rows, size = _write_file(
                os.path.join(drafts.name, names[-1]), part, reader, readership, how
            )
            result["rows"] += rows
            result["bytes"] += size
        if failures and _previous(folder, PART_NAME):
            return result
        for name in names:
            result["files"].append(os.path.join(folder, name))
            with _as_trace_errors():
                _publish(os.path.join(drafts.name, name), result["files"][-1])
    _remove_others(folder, PART_NAME, names)
    return result


def _readable(reader: _native.Reader, failures: list[TracePartialError]) -> Iterator[_native.Piece]:
    """The batches of the files that can be read; the failure of the others is kept for later."""
    try:
        yield from reader
    except TracePartialError as error:
        failures.append(error)


def write_views(
    source: Source, path: str, views: list[View], limit: int, how: Encoding
) -> dict[str, Any]:
    source = _source.building(source)
    partitions = {}
    failures: list[TracePartialError] = []
    chunks = {"chunks_scanned": 0, "chunks_skipped": 0}
    folders = _view_folders(path, views)
    for folder in folders:
        check_previous(source, folder, PART_NAME)
    for view, folder in zip(views, folders, strict=True):
        reader = _open_view(source, view, Filter(), how)
        if reader is None:
            _make_folder(folder)
            partitions[view.name] = {"files": [], "rows": 0, "bytes": 0}
            continue
        with closing(reader):
            _make_folder(folder)
            partitions[view.name] = _write_parts(source, reader, failures, folder, limit, how)
        for key in chunks:
            chunks[key] += reader.summary()[key]
    if failures:
        raise failures[0]
    return {
        "partitions": partitions,
        "total_rows": sum(part["rows"] for part in partitions.values()),
        "total_bytes": sum(part["bytes"] for part in partitions.values()),
        **chunks,
    }


# ---- Chunks ----


def _is_one_file(source: Source) -> bool:
    return len(source.paths) == 1 and not os.path.isdir(source.paths[0])


def _index_for_chunks(source: Source) -> dict[str, int]:
    """Build what the index lacks. Returns the bytes of text of any file that was read for that."""
    if _source.asks_for_index(source):
        _source.build_index(source)
    elif not all(file["fresh"] for file in _source.describe(source)):
        info = _commands.report("info", _source.building(source), {"detailed": True})
        details = json.loads(os.fsdecode(info))["details"]
        return {file["path"]: file["uncompressed_bytes"] for file in details}
    return {}


def _checkpoints(source: Source, view: View, checkpoint_size: int) -> list[dict[str, Any]]:
    """The checkpoints of all files in one list, each with the path of its file.

    A file for which the cache has no room is one checkpoint.
    """
    sizes = _index_for_chunks(source)
    checkpoints: list[dict[str, Any]] = []
    for file in _source.describe(source, view.selection, view.no_metadata, checkpoint_size):
        whole = {"start_byte": 0, "end_byte": sizes.get(file["path"], _ANY_SIZE), "may_match": True}
        parts = file.get("checkpoints", [whole] if whole["end_byte"] else [])
        checkpoints += ({**part, "path": file["path"]} for part in parts)
    return checkpoints


def plan_chunks(source: Source, view: View, checkpoint_size: int) -> dict[str, Any]:
    checkpoints = _checkpoints(source, view, checkpoint_size)
    keys = ["start_byte", "end_byte", *([] if _is_one_file(source) else ["path"])]
    chunks = [
        {"checkpoint_idx": number, **{key: c[key] for key in keys}}
        for number, c in enumerate(checkpoints)
        if c["may_match"]
    ]
    return {
        "chunks": chunks,
        "total_checkpoints": len(checkpoints),
        "skipped_checkpoints": len(checkpoints) - len(chunks),
        "file_may_match": bool(chunks),
    }


def warn_if_nothing_matches(source: Source, view: View) -> None:
    """No single chunk can tell, so this reads the whole set up to its first match."""
    if view.selection.query is None:
        return
    options, kept_nowhere = {"no_metadata": True, "limit": 1}, Output(Format.NDJSON, keep_bytes=0)
    # Planning and writing report a file that is damaged or missing.
    with _messages.only_no_match_warnings(), suppress(TracePartialError, TraceNotFoundError):
        _commands.run("view", source, view.selection, options, kept_nowhere)


def chunk_options(
    source: Source, chunks: list[Mapping[str, Any]], checkpoint_size: int
) -> list[dict[str, Any]]:
    """For each chunk of several files, the reader's option that picks its file."""
    if _is_one_file(source):
        return [{} for _ in chunks]
    named = all("path" in chunk for chunk in chunks)
    checkpoints = [] if named else _checkpoints(source, parse_view(None), checkpoint_size)

    def path_of(chunk: Mapping[str, Any]) -> Any:
        if "path" in chunk:
            return chunk["path"]
        number = chunk["checkpoint_idx"]
        for planned in checkpoints[number : number + 1]:
            if (
                planned["start_byte"]
                <= chunk["start_byte"]
                < chunk["end_byte"]
                <= planned["end_byte"]
            ):
                return planned["path"]
        raise TraceValueError(
            f"checkpoint {number} does not hold those bytes; ask get_view_chunks again"
        )

    return [{"only_path": os.fsencode(path_of(chunk))} for chunk in chunks]


def _empty_batch(source: Source, how: Encoding) -> _native.Piece | None:
    """A batch with the schema of the whole set, so that each chunk need not find it again."""
    reader = _open_view(source, parse_view(None), Filter(start_byte=_ANY_SIZE), how)
    if reader is None:
        return None
    with closing(reader):
        return next(_readable(reader, []), None)


def refuse_input(source: Source, path: str) -> None:
    may_be_trace = os.path.isfile(path) and not (os.path.getsize(path) and _is_arrow(path))
    if may_be_trace and any(
        os.path.samefile(path, file["path"]) for file in _source.describe(source)
    ):
        raise TraceValueError(f"{path} is one of the traces; choose another output")


def chunk_path(folder: str, number: int) -> str:
    return os.path.join(folder, f"chunk-{number:05d}.arrow")


def readership_in(folder: str, source: Source) -> bytes:
    """Who may read what is written from the traces to a folder that exists."""
    return _native.readership(source, os.fsencode(os.path.join(folder, "any")))


def write_chunk(
    source: Source,
    path: str,
    span: Filter,
    view: View,
    how: Encoding,
    readership: bytes | None = None,
    **options: Any,
) -> dict[str, Any]:
    # With the set's schema and its own file known, a chunk need not look into every other.
    source = source._replace(with_copies="like" in options and "only_path" in options)
    reader = _open_view(source, view, span, how, **options)
    if reader is None:
        raise TraceValueError("the chunk's trace is gone; ask get_view_chunks again")
    with closing(reader):
        _make_folder(os.path.dirname(path))
        readership = readership or readership_in(os.path.dirname(path), source)
        rows, size = _write_file(path, reader, reader, readership, how)
    return {
        "output_file": path,
        "events_matched": rows,
        "events_scanned": reader.summary()["events_scanned"],
        "rows_written": rows,
        "bytes_written": size,
    }


def write_chunks(
    source: Source,
    chunks: Iterable[Mapping[str, Any]],
    folder: str,
    view: View,
    how: Encoding,
    checkpoint_size: int,
) -> dict[str, Any]:
    chunks = list(chunks)
    numbers = [_source.not_negative("checkpoint_idx", c["checkpoint_idx"]) for c in chunks]
    spans = [_source.make_filter(None, 0, 0, c["start_byte"], c["end_byte"]) for c in chunks]
    if len(set(numbers)) < len(numbers):
        raise TraceValueError("two chunks have the same checkpoint_idx, and so the same file")
    if _source.asks_for_index(source):
        _source.build_index(source)
    files = chunk_options(source, chunks, checkpoint_size)
    like = _empty_batch(source, how) if len(chunks) > 1 else None
    shared: dict[str, Any] = {} if like is None else {"like": like}
    workers = max(1, min(source.threads, len(chunks)))
    source = source._replace(threads=source.threads // workers)
    _make_folder(folder)
    if chunks:
        shared["readership"] = readership_in(folder, source)

    def write(file: dict[str, Any], number: int, span: Filter) -> dict[str, Any]:
        path = chunk_path(folder, number)
        try:
            refuse_input(source, path)
            rows = write_chunk(source, path, span, view, how, **file, **shared)["rows_written"]
        except TraceError as error:
            return {
                "output_file": path,
                "rows_written": 0,
                "events_matched": 0,
                "error": str(error),
            }
        return {"output_file": path, "rows_written": rows, "events_matched": rows}

    # Not the runtime's pool: a task that waited there for other tasks could wait for ever.
    with ThreadPoolExecutor(workers) as pool:
        results = list(pool.map(write, files, numbers, spans))
    return {
        "results": results,
        "total_rows": sum(result["rows_written"] for result in results),
        "total_events_matched": sum(result["events_matched"] for result in results),
    }


def remove_other_chunks(folder: str, written: Iterable[str]) -> None:
    _remove_others(folder, CHUNK_NAME, written)
