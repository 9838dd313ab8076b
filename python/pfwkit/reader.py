"""TraceReader: the lines, records and Arrow batches of trace files or directories."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from operator import attrgetter
from types import TracebackType
from typing import Any, Self

from pfwkit import _native, _source, _views
from pfwkit._native import JsonDictValue
from pfwkit._raw import RawChunks
from pfwkit._source import Cut, Filter, IndexMode, Mode, Paths, Query, Source, StrPath
from pfwkit._views import ViewSpec
from pfwkit.arrow import ArrowBatch, ArrowStream, ArrowTable
from pfwkit.errors import TraceIOError, TraceValueError
from pfwkit.runtime import Runtime

__all__ = ["TraceReader"]


def _items(reader: _native.Reader | None) -> Iterator[Any]:
    return iter(()) if reader is None else reader


def _one_or_many(path: Paths) -> str | list[str]:
    if isinstance(path, str | bytes | os.PathLike) or not isinstance(path, Iterable):
        return _source.path_text("path", path)
    if paths := _source.path_texts("path", path):
        return paths
    raise TraceValueError("the list of paths is empty")


def _plain_size(path: str) -> int | None:
    """The size of a file's text, or None if only an index can tell."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return None if file.read(2) == b"\x1f\x8b" else os.fstat(file.fileno()).st_size
    except OSError:
        return None


class TraceReader:
    """Reads a trace file, or the .pfw and .pfw.gz files under a directory, or a list of those.

    Results come in the order of files and lines, and include metadata records. A reader holds
    nothing open: every call is a read of its own, so threads and processes can share one.

    Args:
        path: The file or directory, or several. A missing one fails when it is read.
        index_dir: Where .dftindex is; by default, at the root of the traces.
        checkpoint_size: The least text in a chunk that get_view_chunks plans.
        auto_build_index: Build what .dftindex lacks while reading, and create it if need be.
            An index that exists is always used.
        runtime: Gives the number of threads; by default, get_default_runtime().

    The reading methods share these arguments. Ranges apply to each file, before the query, and
    are clamped to it; 0 is no bound.

        start_line, end_line: Lines from 1, both inclusive. They override a range of bytes.
        start_byte, end_byte: Bytes of uncompressed text from 0, the end exclusive. A line
            belongs to the range that holds its first byte.
        query: A query string or an Expr.
        buffer_size: The size of raw chunks. Elsewhere it is a tuning hint, with no effect.
        memory_budget: The bytes that may wait for an iterator; 0 is 64 MiB.

    A missing path or a bad query fails at the call. Damage gives a TraceWarning. If a file cannot
    be read at all, the others still are, and then TracePartialError is raised.
    """

    def __init__(
        self,
        path: Paths,
        index_dir: StrPath = "",
        checkpoint_size: int = 33554432,
        auto_build_index: bool = False,
        runtime: Runtime | None = None,
    ) -> None:
        self._path = _one_or_many(path)
        self._index_dir = _source.path_text("index_dir", index_dir)
        self._checkpoint_size = _source.positive("checkpoint_size", checkpoint_size)
        self._auto_build_index = bool(auto_build_index)
        self._runtime = _source.checked_runtime(runtime)

    def __repr__(self) -> str:
        arguments = [repr(self._path)]
        if self._index_dir:
            arguments.append(f"index_dir={self._index_dir!r}")
        if self._checkpoint_size != 33554432:
            arguments.append(f"checkpoint_size={self._checkpoint_size}")
        if self._auto_build_index:
            arguments.append("auto_build_index=True")
        if self._runtime is not None:
            arguments.append(f"runtime={self._runtime!r}")
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __getstate__(self) -> dict[str, Any]:
        """Of a runtime, a copy keeps only the number of threads."""
        return {**vars(self), "_runtime": self._runtime.threads if self._runtime else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        threads = state["_runtime"]
        vars(self).update(state, _runtime=Runtime(threads) if threads else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc_val: BaseException | None,
        exc_tb: TracebackType | None,
    ) -> None:
        """Closes nothing: the reader and its iterators stay usable."""

    def _trace(self, memory_budget: int = 0) -> Source:
        paths = [self._path] if isinstance(self._path, str) else self._path
        return _source.make_source(paths, self._index_dir, self._runtime)._replace(
            index_mode=IndexMode.CREATE if self._auto_build_index else IndexMode.USE_ONLY,
            memory_budget=_source.not_negative("memory_budget", memory_budget),
        )

    # ---- Metadata ----

    @property
    def path(self) -> str | list[str]:
        """The file or directory, or the list of them, as given."""
        return self._path[:]

    @property
    def index_dir(self) -> str:
        """The index directory, as given."""
        return self._index_dir

    @property
    def has_index(self) -> bool:
        """Whether the index has a fresh entry for every file, now."""
        try:
            files = _source.describe(self._trace())
        except TraceIOError:
            return False
        return bool(files) and all(file["fresh"] for file in files)

    @property
    def num_lines(self) -> int:
        """The lines in all files. Without an index, they are read and counted."""
        return self.get_num_lines() or sum(
            piece.count_lines()
            for piece in _items(_source.open_reader(self._trace(), Filter(), Mode.LINES))
        )

    def _files(self) -> list[dict[str, Any]]:
        files = _source.describe(self._trace())
        if self._auto_build_index and not all(file["fresh"] for file in files):
            # An index that cannot be written is no error here, as in any other read.
            with suppress(TraceIOError):
                _source.build_index(self._trace())
            files = _source.describe(self._trace())
        return files

    def get_num_lines(self) -> int:
        """The lines in all files, from the index; 0 if a file is not in it."""
        files = self._files()
        return sum(file["lines"] for file in files) if all(file["fresh"] for file in files) else 0

    def get_max_bytes(self) -> int:
        """The size of the uncompressed text; 0 if a compressed file is not in the index.

        For several files it is that of the largest file, since ranges apply to each file.
        """
        sizes = [f["bytes"] if f["fresh"] else _plain_size(f["path"]) for f in self._files()]
        return 0 if None in sizes else max(filter(None, sizes), default=0)

    # ---- Text ----

    def _text(
        self, selection: Filter, mode: Mode, cut: Cut, buffer_size: int, memory_budget: int
    ) -> Iterator[Any]:
        limit = _source.positive("buffer_size", buffer_size)
        mode = Mode.RECORDS if selection.query else mode
        source = self._trace(memory_budget)
        return _items(_source.open_reader(source, selection, mode, cut=cut, limit=limit))

    def iter_lines(
        self,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
        memory_budget: int = 0,
    ) -> Iterator[memoryview]:
        """Iterate over lines, without their newlines.

        Without a query these are the file's own lines, brackets included. With one, each is a
        whole matching record. A view stays valid while it is held, and keeps the text around it
        in memory; bytes(view) is a copy.
        """
        selection = _source.make_filter(query, start_line, end_line, start_byte, end_byte)
        return self._text(selection, Mode.LINES, Cut.LINES, buffer_size, memory_budget)

    def read_lines(
        self,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
    ) -> list[memoryview]:
        """A list of what iter_lines yields."""
        return list(self.iter_lines(start_line, end_line, start_byte, end_byte, buffer_size, query))

    def iter_raw(
        self,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        line_aligned: bool = True,
        multi_line: bool = True,
        buffer_size: int = 4194304,
        query: Query = None,
        memory_budget: int = 0,
    ) -> Iterator[memoryview]:
        """Iterate over chunks of text, newlines included, that are filled up to buffer_size bytes.

        With line_aligned, a chunk has whole lines, even if one is longer than that. Without it,
        chunks end anywhere and a range of bytes is exact. Without multi_line, a chunk ends at its
        first newline. With a query, the text is that of the matching records, one on each line.
        """
        selection = _source.make_filter(query, start_line, end_line, start_byte, end_byte)
        mode = Mode.LINES if line_aligned else Mode.BYTES
        if not multi_line:
            cut = Cut.RAW_LINES if line_aligned else Cut.LINE_BYTES
            return self._text(selection, mode, cut, buffer_size, memory_budget)
        size = _source.positive("buffer_size", buffer_size)
        pieces = self._text(selection, mode, Cut.BYTES, sys.maxsize, memory_budget)
        return RawChunks(pieces, size, line_aligned)

    def read_raw(
        self,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        line_aligned: bool = True,
        multi_line: bool = True,
        buffer_size: int = 4194304,
        query: Query = None,
    ) -> list[memoryview]:
        """A list of what iter_raw yields."""
        ranges = start_line, end_line, start_byte, end_byte
        return list(self.iter_raw(*ranges, line_aligned, multi_line, buffer_size, query))

    # ---- Records ----

    def iter_json(
        self,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
        batch_size: int = 1024,
        memory_budget: int = 0,
    ) -> Iterator[JsonDictValue]:
        """Iterate over records, which decode only the values that are asked for.

        batch_size is a tuning hint, with no effect.
        """
        _source.positive("batch_size", batch_size)
        selection = _source.make_filter(query, start_line, end_line, start_byte, end_byte)
        return self._text(selection, Mode.RECORDS, Cut.RECORDS, buffer_size, memory_budget)

    def read_json(
        self,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
        batch_size: int = 1024,
    ) -> list[JsonDictValue]:
        """A list of what iter_json yields."""
        ranges = start_line, end_line, start_byte, end_byte
        return list(self.iter_json(*ranges, buffer_size, query, batch_size))

    def iter_lines_json(
        self,
        batch_size: int = 10000,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
    ) -> Iterator[dict[str, Any]]:
        """Iterate over the rows of iter_arrow(flatten_objects=True), as dicts.

        Every dict has every column, such as "args.ret", with None where the record lacks it.
        """
        selection = _source.make_filter(query, start_line, end_line, start_byte, end_byte)
        batches = _items(self._arrow(selection, batch_size, buffer_size, True, False, None, False))
        return itertools.chain.from_iterable(map(_native.Piece.to_rows, batches))

    def read_lines_json(
        self,
        batch_size: int = 10000,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
    ) -> list[dict[str, Any]]:
        """A list of what iter_lines_json yields."""
        ranges = start_line, end_line, start_byte, end_byte
        return list(self.iter_lines_json(batch_size, *ranges, buffer_size, query))

    # ---- Arrow ----

    def _arrow(
        self,
        selection: Filter,
        batch_size: int,
        buffer_size: int,
        flatten: bool,
        normalize: bool,
        columns: Iterable[str] | None,
        compact: bool,
        memory_budget: int = 0,
    ) -> _native.Reader | None:
        _source.positive("buffer_size", buffer_size)
        return _source.open_reader(
            self._trace(memory_budget),
            selection,
            Mode.ARROW,
            batch_rows=_source.batch_rows(batch_size),
            flatten=flatten,
            normalize=normalize,
            columns=_source.column_list(columns),
            compact=compact,
        )

    def iter_arrow(
        self,
        batch_size: int = 10000,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
        flatten_objects: bool = False,
        normalize: bool = False,
        memory_budget: int = 0,
        columns: Iterable[str] | None = None,
        compact: bool = False,
    ) -> Iterator[ArrowBatch]:
        """Iterate over Arrow batches. They have one schema, whatever the query and the range.

        Args:
            batch_size: The most rows in a batch.
            flatten_objects: Give each key of a top-level object a column, such as args.ret.
                Other objects and arrays are JSON text.
            normalize: Give the fixed columns of dftracer-utils; with flatten_objects, the args
                columns follow them.
            columns: Give only these fields, which may be derived ones such as fname.
            compact: Give text as dictionaries, and integers other than times in 32 bits where all
                of a column's fit.
        """
        selection = _source.make_filter(query, start_line, end_line, start_byte, end_byte)
        reader = self._arrow(
            selection,
            batch_size,
            buffer_size,
            flatten_objects,
            normalize,
            columns,
            compact,
            memory_budget,
        )
        return map(ArrowBatch, filter(attrgetter("num_rows"), _items(reader)))

    def iter_arrow_stream(
        self,
        batch_size: int = 10000,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
        flatten_objects: bool = False,
        normalize: bool = False,
        memory_budget: int = 0,
        columns: Iterable[str] | None = None,
        compact: bool = False,
    ) -> ArrowStream:
        """The batches of iter_arrow as a stream, which pyarrow, polars or DuckDB can read once.

        No Python code runs between batches, so Ctrl-C waits until the consumer returns. A failure
        while reading is raised by the consumer, as an exception of its own.
        """
        selection = _source.make_filter(query, start_line, end_line, start_byte, end_byte)
        reader = self._arrow(
            selection,
            batch_size,
            buffer_size,
            flatten_objects,
            normalize,
            columns,
            compact,
            memory_budget,
        )
        return ArrowStream(reader)

    def read_arrow(
        self,
        batch_size: int = 10000,
        start_line: int = 0,
        end_line: int = 0,
        start_byte: int = 0,
        end_byte: int = 0,
        buffer_size: int = 4194304,
        query: Query = None,
        flatten_objects: bool = False,
        normalize: bool = False,
        columns: Iterable[str] | None = None,
        compact: bool = False,
    ) -> ArrowTable:
        """Read the batches of iter_arrow into a table, which has columns even without rows."""
        selection = _source.make_filter(query, start_line, end_line, start_byte, end_byte)
        reader = self._arrow(
            selection, batch_size, buffer_size, flatten_objects, normalize, columns, compact
        )
        table = ArrowTable(_items(reader))
        table._load()
        return table

    # ---- Arrow IPC files ----

    def write_arrow(
        self,
        path: StrPath,
        views: Iterable[ViewSpec] | None = None,
        chunk_size_mb: int = 32,
        compression: str = "zstd",
        batch_size: int = 10000,
        flatten_objects: bool = False,
    ) -> dict[str, Any]:
        """Write views as Arrow IPC files, and build what the index lacks.

        Args:
            path: Gets NAME/part-00000.arrow and so on for each view. With no views, or only
                "all", the parts lie directly in it. They replace all parts of an earlier write.
            views: Each is "all", a preset ("io", "compute" or "dlio"), or a dict of name, query
                and include_metadata. Any other name needs a query. A query applies to events; the
                metadata that they need comes with them unless include_metadata is false.
            chunk_size_mb: Start a new part before one exceeds this, uncompressed; 0 for never.
            compression: "zstd", "lz4" or "none".
            batch_size: The most rows in a batch.
            flatten_objects: Give each arg a column, as iter_arrow does.

        Returns:
            partitions (files, rows and bytes, by name), total_rows, total_bytes, chunks_scanned
            and chunks_skipped.
        """
        specs = [views] if isinstance(views, str | Mapping) else list(views or ())
        return _views.write_views(
            self._trace(),
            _source.path_text("path", path),
            [_views.parse_view(spec) for spec in specs or ["all"]],
            _source.not_negative("chunk_size_mb", chunk_size_mb) << 20,
            _views.parse_encoding(compression, batch_size, flatten_objects),
        )

    def get_view_chunks(self, view: ViewSpec | None = None) -> dict[str, Any]:
        """Plan the chunks in which a view may match, and build what the index lacks.

        Returns chunks (each with checkpoint_idx, start_byte and end_byte), total_checkpoints,
        skipped_checkpoints and file_may_match. In a directory or a list, checkpoints are numbered
        through all files, and each chunk also has the path of its file.
        """
        parsed = _views.parse_view(view)
        plan = _views.plan_chunks(self._trace(), parsed, self._checkpoint_size)
        _views.warn_if_nothing_matches(self._trace(), parsed)
        return plan

    def write_view_chunk(
        self,
        output_file: StrPath,
        checkpoint_idx: int,
        start_byte: int,
        end_byte: int,
        view: ViewSpec | None = None,
        compression: str = "zstd",
        batch_size: int = 10000,
        flatten_objects: bool = False,
    ) -> dict[str, Any]:
        """Write one chunk of get_view_chunks as an Arrow IPC file.

        The bytes select the records; checkpoint_idx selects the file among several. Returns
        output_file, events_matched (with metadata), events_scanned, rows_written and
        bytes_written (uncompressed).
        """
        path = _source.path_text("output_file", output_file)
        number = _source.not_negative("checkpoint_idx", checkpoint_idx)
        span = _source.make_filter(None, 0, 0, start_byte, end_byte)
        parsed = _views.parse_view(view)
        how = _views.parse_encoding(compression, batch_size, flatten_objects)
        _views.refuse_input(self._trace(), path)
        chunk = {"checkpoint_idx": number, "start_byte": start_byte, "end_byte": end_byte}
        (file,) = _views.chunk_options(self._trace(), [chunk], self._checkpoint_size)
        return _views.write_chunk(self._trace(), path, span, parsed, how, **file)

    def write_view_chunks(
        self,
        chunks: Iterable[Mapping[str, Any]],
        output_dir: StrPath,
        view: ViewSpec | None = None,
        compression: str = "zstd",
        batch_size: int = 10000,
        flatten_objects: bool = False,
    ) -> dict[str, Any]:
        """Write chunks side by side, each to output_dir/chunk-NNNNN.arrow.

        Returns results (output_file, rows_written and events_matched for each chunk, and error
        for one that failed), total_rows and total_events_matched.
        """
        return _views.write_chunks(
            self._trace(),
            chunks,
            _source.path_text("output_dir", output_dir),
            _views.parse_view(view),
            _views.parse_encoding(compression, batch_size, flatten_objects),
            self._checkpoint_size,
        )
