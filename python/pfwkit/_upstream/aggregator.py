"""Events summed up by key and time bucket."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from pfwkit import _native, _options, _source
from pfwkit._messages import warn
from pfwkit._source import Query, StrPath
from pfwkit._upstream.base import Utility, field_list, interval_text
from pfwkit.arrow import ArrowBatch, ArrowTable, batches_of
from pfwkit.errors import TraceNotFoundError
from pfwkit.query import Expr, Field

_PERCENTILES = (0.25, 0.5, 0.75, 0.9, 0.95, 0.99)


def make_options(
    *,
    time_interval_ms: float | None = None,
    group_keys: Iterable[str] | None = None,
    custom_metric_fields: Iterable[str] | None = None,
    compute_percentiles: bool = False,
    percentiles: Iterable[float] | None = None,
    query: Query = None,
    boundary_events: Iterable[str] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The library's options, from those and the names that dftracer-utils gives some."""
    if percentiles is None:
        percentiles = _PERCENTILES if compute_percentiles else ()
    translated = {
        "time_interval": interval_text(time_interval_ms),
        "group_keys": field_list(group_keys),
        "metric_fields": field_list(custom_metric_fields),
        "percentiles": list(map(float, percentiles)) or None,
        "having": _source.query_text(query),
        "boundary_events": boundary_events or None,
    }
    return _options.combined(translated, options)


def make_selection(
    where: Query, categories: Iterable[str] | None, names: Iterable[str] | None
) -> _source.Filter:
    text = _source.query_text(where)
    parts = [Expr(text)] if text else []
    for field, given in (("cat", categories), ("name", names)):
        if given is not None:
            parts.append(Field(field).is_in([given] if isinstance(given, str) else list(given)))
    return _source.Filter(" and ".join(f"({part})" for part in parts) or None)


class AggregatorUtility(Utility):
    """Aggregates the traces of a directory, or one trace, into Arrow rows sorted by key.

    >>> AggregatorUtility().process("traces/", by=["rank"]).to_pandas()
    """

    def iter_arrow(
        self,
        directory: StrPath,
        time_interval_ms: float | None = None,
        group_keys: Iterable[str] | None = None,
        categories: Iterable[str] | None = None,
        names: Iterable[str] | None = None,
        index_dir: StrPath = "",
        checkpoint_size: int = 33554432,
        force_rebuild: bool = False,
        chunk_size_mb: int = 64,
        batch_size_mb: int = 4,
        event_batch_size: int = 10000,
        custom_metric_fields: Iterable[str] | None = None,
        compute_percentiles: bool = False,
        *,
        where: Query = None,
        parallelism: int = 0,
        buffer_size: int = 8,
        **options: Any,
    ) -> Iterator[ArrowBatch]:
        """Aggregate now, and make each batch of at most event_batch_size rows when it is asked for.

        time_interval_ms defaults to 5000. by replaces the default key, and group_keys adds to it.
        categories, names and where select events, and an empty list selects none; query selects
        rows by their columns. compute_percentiles adds p25, p50, p75, p90, p95 and p99 of each
        metric, and percentiles adds others instead. A boundary event is "EVENT:FIELD:LABEL".
        parallelism is the number of threads. The options of pfwkit.aggregate, such as sort and
        limit, work here too.

        checkpoint_size, chunk_size_mb, batch_size_mb and buffer_size are hints with no effect.
        An empty result is one batch of no rows.
        """
        _source.positive("checkpoint_size", checkpoint_size)
        _source.positive("chunk_size_mb", chunk_size_mb)
        _source.positive("batch_size_mb", batch_size_mb)
        _source.positive("buffer_size", buffer_size)
        most_rows = min(_source.positive("event_batch_size", event_batch_size), 2**31 - 1)
        selection = _source.take_job_filters(make_selection(where, categories, names), options)
        chosen = make_options(
            force_rebuild=force_rebuild,
            time_interval_ms=time_interval_ms,
            group_keys=group_keys,
            custom_metric_fields=custom_metric_fields,
            compute_percentiles=compute_percentiles,
            **options,
        )
        request = selection, _options.encode("aggregate", chosen)
        path = _source.path_text("directory", directory)
        source = self._source([path], index_dir, builds_index=True, threads=parallelism)
        try:
            table = _native.run_for_rows(source, *request, ((), ()))
        except TraceNotFoundError as error:
            if not os.path.isdir(path):
                raise
            warn(str(error))
            table = _native.run_for_rows(source._replace(paths=()), *request, ((), ()))
        return batches_of(table, most_rows)

    def process(
        self,
        directory: StrPath,
        time_interval_ms: float | None = None,
        group_keys: Iterable[str] | None = None,
        categories: Iterable[str] | None = None,
        names: Iterable[str] | None = None,
        index_dir: StrPath = "",
        checkpoint_size: int = 33554432,
        force_rebuild: bool = False,
        chunk_size_mb: int = 64,
        batch_size_mb: int = 4,
        event_batch_size: int = 10000,
        custom_metric_fields: Iterable[str] | None = None,
        compute_percentiles: bool = False,
        **keywords: Any,
    ) -> ArrowTable:
        """All the batches of iter_arrow, which describes the arguments."""
        batches = self.iter_arrow(
            directory,
            time_interval_ms,
            group_keys,
            categories,
            names,
            index_dir,
            checkpoint_size,
            force_rebuild,
            chunk_size_mb,
            batch_size_mb,
            event_batch_size,
            custom_metric_fields,
            compute_percentiles,
            **keywords,
        )
        return ArrowTable(list(batches))

    __call__ = process
