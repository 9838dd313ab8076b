"""Aggregating with many workers."""

from collections.abc import Iterable
from typing import Any

import pyarrow
import pyarrow.compute
from distributed import Client

from pfwkit import _messages, _native, _options, _source
from pfwkit._source import Paths, Query, StrPath
from pfwkit._upstream import aggregator
from pfwkit.arrow import table_of
from pfwkit.dask._job import EachWarningOnce, Job, directory_and_files
from pfwkit.errors import TraceValueError

_BATCH_TYPES = {"events": 0, "profiles": 1, "system": 2}


def _with_batch_type(by: Iterable[str] | None) -> str | None:
    """An empty key stays empty, to be refused."""
    by = by if by is None or isinstance(by, str) else _source.column_list(by)
    if not by or "batch_type" in map(str.strip, by.split(",")):
        return by
    return by + ",batch_type"


def _rows_of(table: Any, data_type: str) -> Any:
    return table.filter(pyarrow.compute.field("batch_type") == _BATCH_TYPES[data_type])


def _warn_of_rows_left_out(table: Any, data_type: str) -> None:
    advice = 'data_type="all" keeps them'
    timed = pyarrow.compute.field("dur_max").is_valid()
    aggregates = _rows_of(table, "profiles").filter(timed)
    if data_type == "events" and aggregates.num_rows:
        calls = pyarrow.compute.sum(aggregates["count"]).as_py()
        _messages.warn(f'data_type="events" leaves out {calls} aggregated calls; {advice}')
    elif table.num_rows and not _rows_of(table, data_type).num_rows:
        _messages.warn(f'data_type="{data_type}" leaves out all {table.num_rows} rows; {advice}')


def distributed_aggregate(
    directory: StrPath = "",
    files: Paths | None = None,
    client: Client | None = None,
    time_interval_ms: float | None = None,
    time_granularity: float = 1.0,
    time_resolution: float = 1e6,
    index_dir: StrPath = "",
    data_type: str = "all",
    *,
    npartitions: int | None = None,
    by: Iterable[str] | None = None,
    categories: Iterable[str] | None = None,
    names: Iterable[str] | None = None,
    where: Query = None,
    **keywords: Any,
) -> Any:
    """The rows of AggregatorUtility, as a pyarrow.Table. It uses an index, but builds none.

    Args:
        directory, files: The traces. The directory is searched recursively.
        time_granularity, time_resolution: Refused unless they are the defaults: they scale
            DFAnalyzer's columns, which this table does not have.
        data_type: "all", or "events", "profiles" (counters and aggregates) or "system" for the
            rows of one batch_type, which is then part of any key.
        npartitions: The most tasks that read; by default, two for each thread of the cluster.

    AggregatorUtility.iter_arrow describes the other arguments.
    """
    if data_type != "all" and data_type not in _BATCH_TYPES:
        raise TraceValueError(f"data_type must be events, profiles, system or all: {data_type!r}")
    if (time_granularity, time_resolution) != (1.0, 1e6):
        raise TraceValueError(
            "time_granularity and time_resolution cannot be changed: times are microseconds, "
            "and time_interval_ms sets the buckets"
        )
    selection = _source.take_job_filters(
        aggregator.make_selection(where, categories, names), keywords
    )
    key = by if data_type == "all" else _with_batch_type(by)
    if data_type != "all" and keywords.get("limit") is not None:
        raise TraceValueError('a limit needs data_type="all"; to narrow the rows, use having')
    chosen = aggregator.make_options(time_interval_ms=time_interval_ms, by=key, **keywords)
    options = _options.encode("aggregate", chosen)

    with EachWarningOnce():
        paths = directory_and_files(directory, files)
        job = Job(paths, index_dir, client, parts=npartitions)
        # The table of no events, which also finds a bad option before any task starts.
        rows = _native.run_for_rows(job.source._replace(paths=()), selection, options, ((), ()))
        if job.files:
            merged = job.map_parts(
                _native.aggregate_part, selection, options, merge=_native.aggregate_merge
            )
            rows = _native.aggregate_finish(job.with_names(), tuple(merged), selection, options)
    table = pyarrow.table(table_of(rows))
    if data_type == "all":
        return table
    _warn_of_rows_left_out(table, data_type)
    return _rows_of(table, data_type)


def distributed_aggregate_all(
    directory: StrPath = "",
    files: Paths | None = None,
    client: Client | None = None,
    time_interval_ms: float | None = None,
    time_granularity: float = 1.0,
    time_resolution: float = 1e6,
    index_dir: StrPath = "",
    *,
    by: Iterable[str] | None = None,
    **keywords: Any,
) -> dict[str, Any]:
    """The tables of distributed_aggregate for "events", "profiles" and "system", in one read."""
    times = time_interval_ms, time_granularity, time_resolution
    table = distributed_aggregate(
        directory, files, client, *times, index_dir, "all", by=_with_batch_type(by), **keywords
    )
    return {data_type: _rows_of(table, data_type) for data_type in _BATCH_TYPES}
