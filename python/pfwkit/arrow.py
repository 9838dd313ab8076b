"""Arrow batches, tables and streams, and Arrow IPC files.

pyarrow, polars, pandas and DuckDB take these objects directly, without a copy, through Arrow's
PyCapsule protocol. As that protocol allows, requested_schema is only a hint: the data keeps its
own schema, and the consumer casts it.
"""

import importlib
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pfwkit import _messages, _native, _source, _views
from pfwkit._source import StrPath
from pfwkit._views import ViewSpec
from pfwkit.errors import TraceError, TraceWarning

__all__ = ["ArrowBatch", "ArrowStream", "ArrowTable", "read_arrow", "write_arrow"]


def need(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"this needs {package}: pip install {package}", name=package) from error


def frame_of(data: Any, options: Mapping[str, Any]) -> Any:
    """pyarrow turns integers with nulls into doubles, which would round the hashes."""
    frame = data.to_pandas(**options)
    pyarrow, pandas = need("pyarrow"), need("pandas")
    nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.uint64(): pandas.UInt64Dtype()}
    for place, (column, kind) in enumerate(zip(data.columns, frame.dtypes, strict=True)):
        if kind == "float64" and column.type in nullable and column.null_count < len(column):
            least, most = need("pyarrow.compute").min_max(column).as_py().values()
            if max(-least, most) > 2**53:
                frame.isetitem(place, column.to_pandas(types_mapper=nullable.get))
    return frame


class ArrowBatch:
    """One record batch. It can be exported any number of times.

    capsule is a batch that pfwkit made, or any object with __arrow_c_array__, which needs pyarrow.
    """

    def __init__(self, capsule: Any) -> None:
        if isinstance(capsule, ArrowBatch):
            capsule = capsule._data
        elif not isinstance(capsule, _native.Piece):
            capsule = need("pyarrow").record_batch(capsule)
        self._data: Any = capsule

    def __arrow_c_schema__(self) -> object:
        """Export the schema."""
        if isinstance(self._data, _native.Piece):
            return self._data.export_schema()
        return self._data.schema.__arrow_c_schema__()

    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[Any, Any]:
        """Export the schema and the data."""
        if isinstance(self._data, _native.Piece):
            return self._data.export_schema(), self._data.export_array()
        schema, array = self._data.__arrow_c_array__(requested_schema)
        return schema, array

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        """Export a stream of this one batch."""
        if isinstance(self._data, _native.Piece):
            return _native.export_stream([self._data])
        return self._data.__arrow_c_stream__(requested_schema)

    @property
    def num_rows(self) -> int:
        """The number of rows."""
        return int(self._data.num_rows)

    @property
    def num_columns(self) -> int:
        """The number of columns."""
        return len(self.column_names)

    @property
    def column_names(self) -> list[str]:
        """The names of the columns, in order."""
        if isinstance(self._data, _native.Piece):
            return self._data.column_names()
        return list(self._data.schema.names)

    def to_pandas(self, **options: Any) -> Any:
        """Convert to a pandas DataFrame, as ArrowTable.to_pandas does."""
        return frame_of(need("pyarrow").record_batch(self), options)

    def to_polars(self) -> Any:
        """Convert to a polars DataFrame. Needs polars."""
        return need("polars").DataFrame(self)

    def __repr__(self) -> str:
        return f"<ArrowBatch of {self.num_rows} rows and {self.num_columns} columns>"


class _SchemaCapsule:
    """Presents a bare capsule to pyarrow."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_schema__(self) -> object:
        return self._capsule


class ArrowTable:
    """Record batches with one schema. Nothing consumes them, so they can be used again and again.

    batches is a list, or an iterator that is read on first use. schema_capsule gives the columns
    of a table without batches: a capsule, or an object with __arrow_c_schema__. It needs pyarrow.
    """

    def __init__(self, batches: Iterable[Any], schema_capsule: Any | None = None) -> None:
        self._unread = iter(batches)
        self._lock = threading.Lock()
        self._failure: BaseException | None = None
        self._batches: list[ArrowBatch] = []
        self._no_rows: ArrowBatch | None = None  # carries the schema of an empty table
        if schema_capsule is not None:
            if not hasattr(schema_capsule, "__arrow_c_schema__"):
                schema_capsule = _SchemaCapsule(schema_capsule)
            pyarrow = need("pyarrow")
            schema = pyarrow.schema(schema_capsule)
            self._no_rows = ArrowBatch(pyarrow.RecordBatch.from_pylist([], schema))

    def _load(self) -> list[ArrowBatch]:
        with self._lock:
            if self._failure is not None:
                raise TraceError("the table's batches could not all be read") from self._failure
            try:
                for batch in map(ArrowBatch, self._unread):
                    if batch.num_rows:
                        self._batches.append(batch)
                    else:
                        self._no_rows = batch
            except BaseException as error:
                self._failure = error
                raise
        return self._batches

    def _with_schema(self) -> list[ArrowBatch]:
        return self._load() or ([self._no_rows] if self._no_rows else [])

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        """Export a new stream of all the batches."""
        batches = self._with_schema()
        pieces = [batch._data for batch in batches]
        if all(isinstance(piece, _native.Piece) for piece in pieces):
            return _native.export_stream(pieces)
        pyarrow = need("pyarrow")
        table = pyarrow.Table.from_batches([pyarrow.record_batch(batch) for batch in batches])
        return table.__arrow_c_stream__(requested_schema)

    @property
    def num_batches(self) -> int:
        """The number of batches. Each has at least one row."""
        return len(self._load())

    @property
    def num_rows(self) -> int:
        """The number of rows in all batches."""
        return sum(batch.num_rows for batch in self._load())

    @property
    def num_columns(self) -> int:
        """The number of columns."""
        return len(self.column_names)

    @property
    def column_names(self) -> list[str]:
        """The names of the columns, in order."""
        batches = self._with_schema()
        return batches[0].column_names if batches else []

    @property
    def empty(self) -> bool:
        """Whether there are no batches."""
        return not self._load()

    def batch(self, i: int) -> ArrowBatch:
        """The batch at index i."""
        return self._load()[i]

    def batches(self) -> Iterator[ArrowBatch]:
        """Iterate over the batches."""
        return iter(self._load())

    def to_pandas(self, **options: Any) -> Any:
        """Convert to one pandas DataFrame. Needs pyarrow and pandas.

        Integers with nulls become doubles if that is exact, else Int64 or UInt64. options go to
        pyarrow's to_pandas, as in types_mapper=pandas.ArrowDtype.
        """
        return frame_of(need("pyarrow").table(self), options)

    def to_polars(self) -> Any:
        """Convert to one polars DataFrame. Needs polars."""
        polars = need("polars")
        return polars.DataFrame(self if self.column_names else None)

    def __repr__(self) -> str:
        return f"<ArrowTable of {len(self._batches)} batches read so far>"


class ArrowStream:
    """Batches that are read while a consumer takes them; see TraceReader.iter_arrow_stream."""

    def __init__(self, reader: _native.Reader | None) -> None:
        self._reader = reader

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        """Export the stream. A second export raises a RuntimeError.

        One that was released after giving only its schema does not count, since DuckDB does that.
        """
        if self._reader is None:
            return _native.export_stream([])
        return self._reader.export_stream()

    def close(self) -> None:
        """Stop reading. A consumer that asks for more gets an error."""
        if self._reader is not None:
            self._reader.close()


def write_arrow(
    file_path: StrPath,
    output_dir: StrPath,
    view: ViewSpec | None = None,
    index_dir: StrPath = "",
    checkpoint_size: int = 33554432,
    compression: str = "zstd",
    batch_size: int = 10000,
    chunks: Iterable[Mapping[str, Any]] | None = None,
    parallel: bool = True,
    flatten_objects: bool = False,
) -> dict[str, Any]:
    """Write a view of a trace as one Arrow IPC file for each chunk that may match.

    chunks defaults to what TraceReader.get_view_chunks plans. Without parallel, one thread does
    the work. A chunk that fails raises an error, after the others are written. flatten_objects
    gives each arg a column, as in TraceReader.iter_arrow.

    Returns files (those with rows), total_chunks, skipped_chunks, total_rows and
    total_events_matched.
    """
    paths = [_source.path_text("file_path", file_path)]
    source = _source.make_source(paths, _source.path_text("index_dir", index_dir), None)
    if not parallel:
        source = source._replace(threads=1)
    folder = _source.path_text("output_dir", output_dir)
    checkpoint_size = _source.positive("checkpoint_size", checkpoint_size)
    parsed = _views.parse_view(view)
    how = _views.parse_encoding(compression, batch_size, flatten_objects)
    skipped = 0
    whole = chunks is None
    if chunks is None:
        plan = _views.plan_chunks(source, parsed, checkpoint_size)
        _views.warn_if_nothing_matches(source, parsed)
        chunks, skipped = plan["chunks"], plan["skipped_checkpoints"]

    _views.check_previous(source, folder, _views.CHUNK_NAME)
    written = _views.write_chunks(source, chunks, folder, parsed, how, checkpoint_size)
    results = written["results"]
    for result in results:
        if "error" in result:
            raise TraceError(f"cannot write {result['output_file']}: {result['error']}")
    if whole:
        _views.remove_other_chunks(folder, (result["output_file"] for result in results))
    return {
        "files": [result["output_file"] for result in results if result["rows_written"]],
        "total_chunks": len(results),
        "skipped_chunks": skipped,
        "total_rows": written["total_rows"],
        "total_events_matched": written["total_events_matched"],
    }


def read_arrow(files: Iterable[StrPath] | StrPath, parallel: bool = True) -> Any:
    """Read Arrow IPC files into one pyarrow.Table, side by side if parallel is true.

    Files with no rows are skipped, and missing ones with a TraceWarning. If none remains, the
    table is empty, with the columns of the first file if there is one.
    """
    pyarrow, ipc = need("pyarrow"), need("pyarrow.ipc")
    paths = _source.path_texts("a file", files)

    if missing := [path for path in paths if not os.path.exists(path)]:
        others = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        warnings.warn(f"skipped {missing[0]!r}{others}: no such file", TraceWarning, stacklevel=2)

    def read(path: str) -> Any:
        if not os.path.exists(path) or not os.path.getsize(path):
            return None
        with pyarrow.OSFile(path) as file:
            return ipc.open_file(file, options=ipc.IpcReadOptions(use_threads=parallel)).read_all()

    with ThreadPoolExecutor(None if parallel else 1) as pool:
        found = list(pool.map(read, paths))
    for path, table in zip(paths, found, strict=True):
        if table is not None:
            losses = (table.schema.metadata or {}).get(b"pfwkit_losses", b"")
            _messages.warn_of_losses(path, losses.decode(errors="replace"))
    present = [table for table in found if table is not None]
    tables = [table for table in present if table.num_rows] or present[:1] or [pyarrow.table({})]
    return pyarrow.concat_tables(tables, promote_options="default")


def batches_of(table: _native.Table, most_rows: int) -> Iterator[ArrowBatch]:
    while (piece := table.next_batch(most_rows)) is not None:
        yield ArrowBatch(piece)


def table_of(table: _native.Table) -> ArrowTable:
    return ArrowTable(list(batches_of(table, 1 << 16)))
