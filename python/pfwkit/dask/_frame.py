"""A trace set as a lazy Dask DataFrame."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import pandas
import pyarrow
from distributed import Client, warn

from pfwkit import _messages, _native, _source
from pfwkit._source import Columns, Filter, JobFilters, Mode, Paths, Query, Source, StrPath
from pfwkit.arrow import ArrowBatch
from pfwkit.dask import _partitions
from pfwkit.dask._job import EachWarningOnce, Job, listed
from pfwkit.dask._partitions import Span
from pfwkit.dask._plugin import for_task
from pfwkit.errors import TraceValueError, TraceWarning

if TYPE_CHECKING:
    from dask.dataframe import DataFrame

_PARTITION_SIZE = 256 << 20


def _to_pandas(like: _native.Piece, pieces: Iterable[_native.Piece]) -> Any:
    """Arrow's own types, since NumPy's would depend on whether a partition has nulls."""
    batches = [pyarrow.record_batch(ArrowBatch(piece)) for piece in (like, *pieces)]
    return pyarrow.Table.from_batches(batches).to_pandas(types_mapper=pandas.ArrowDtype)


def _problem(warning: str) -> str:
    """Without the files that it names first, which differ between a partition and the set."""
    return warning.rpartition(": ")[2]


@dataclass(frozen=True)
class _PartitionReader:
    source: Source
    selection: Filter
    choice: Columns
    schema: bytes
    known_problems: tuple[str, ...]

    # Dask pushes a selection of columns into a function that has a parameter of this name.
    def __call__(self, spans: tuple[Span, ...], columns: list[str] | None) -> Any:
        like = _native.inference_batch(self.schema)
        names = like.column_names()
        if columns is not None and columns != names:
            places = {name: place for place, name in enumerate(names)}
            like = _native.inference_batch(self.schema, tuple(places[name] for name in columns))
        with _messages.holding_warnings() as held:
            pieces = [piece for span in spans for piece in self._read(span, like)]
        for text in dict.fromkeys(held):
            if _problem(text) not in self.known_problems:
                warn(text, TraceWarning)
        return _to_pandas(like, pieces)

    def _read(self, span: Span, like: _native.Piece) -> list[_native.Piece]:
        reader = _native.Reader(
            for_task(self.source),
            self.selection._replace(start_byte=span.start_byte, end_byte=span.end_byte),
            Mode.ARROW,
            batch_rows=2**31 - 1,
            flatten=self.choice.flatten,
            normalize=self.choice.normalize,
            columns=self.choice.columns,
            only_path=span.path,
            more_files=span.more_files,
            like=like,
        )
        with closing(reader):
            return list(reader)


def read_traces(
    path: Paths,
    query: Query = None,
    columns: Iterable[str] | None = None,
    *,
    flatten_objects: bool = False,
    normalize: bool = False,
    index_dir: StrPath = "",
    npartitions: int | None = None,
    partition_size: int | None = None,
    client: Client | None = None,
    **filters: Unpack[JobFilters],
) -> "DataFrame":
    """The rows of TraceReader.read_arrow, in its order, as a lazy DataFrame with Arrow dtypes.

    The call has the workers infer the schema of the set, and gives the warnings about its
    files. It uses an index, but builds none. The frame can be computed while no file changes.

    Args:
        path: A file or a directory, or a list of those.
        query, columns, flatten_objects, normalize: As for TraceReader.iter_arrow.
        index_dir: Where .dftindex is; by default, at the root of the traces.
        npartitions: The most partitions. Only a file that is in the index is cut.
        partition_size: Instead, the bytes of uncompressed text for each; by default 256 MiB.
        client: Infers the schema.
        at, during, run: As for pfwkit.count. With these each task reads the whole set once.
    """
    from dask.dataframe import from_map  # slow to import, and only the caller needs it

    if npartitions is not None and partition_size is not None:
        raise TraceValueError("choose either npartitions or partition_size")
    count = None if npartitions is None else _source.positive("npartitions", npartitions)
    size = _PARTITION_SIZE if partition_size is None else partition_size
    size = _source.positive("partition_size", size)
    _source.check_keywords(filters, JobFilters.__optional_keys__)
    selection = _source.take_job_filters(Filter(_source.query_text(query)), dict(filters))
    _native.check_filter(selection)
    choice = Columns(bool(flatten_objects), bool(normalize), _source.column_list(columns))

    with EachWarningOnce() as given:
        job = Job(listed(path), index_dir, client, may_be_empty=False)
        schema = job.infer_schema(selection, choice)
    problems = tuple(dict.fromkeys(map(_problem, given)))
    frame: DataFrame = from_map(
        _PartitionReader(job.with_names(), selection, choice, schema, problems),
        _partitions.plan(job.files, count, size),
        meta=_to_pandas(_native.inference_batch(schema), ()),
        label="read-traces",
        enforce_metadata=False,
    )
    return frame
