"""Counts, statistics, aggregates and comparisons, with the options of the commands.

Each function also takes the filters query, preset, recipe, time_range, at, during, run,
min_duration and max_duration, all of which must hold, and index_dir and runtime.
"""

import json
from typing import Any

from pfwkit import _commands, _native, _options, _source
from pfwkit._source import Filter, IndexMode, Paths, Source
from pfwkit.arrow import ArrowTable, table_of
from pfwkit.errors import TraceValueError

__all__ = ["aggregate", "compare", "count", "files", "processes", "stats", "validate"]

_COMMON = "query preset recipe time_range min_duration max_duration index_dir runtime"


def _take_common(paths: Paths | None, options: dict[str, Any]) -> tuple[Source, Filter]:
    """Removes from the options those that every function has."""
    given = {keyword: options.pop(keyword, None) for keyword in _COMMON.split()}
    source = _source.source_of(paths or (), given["index_dir"] or "", given["runtime"])
    if paths is not None and not source.paths:
        raise TraceValueError("the list of paths is empty")
    times = (given[keyword] for keyword in ("time_range", "min_duration", "max_duration"))
    time_range, least, most = (None if time is None else str(time) for time in times)
    selection = Filter(
        _source.query_text(given["query"]),
        given["preset"],
        recipe=_source.path_bytes("recipe", given["recipe"] or ""),
        time_range=time_range,
        min_duration=least,
        max_duration=most,
    )
    return source._replace(index_mode=IndexMode.AUTO), _source.take_job_filters(selection, options)


@_options.documented("count")
def count(paths: Paths, **options: Any) -> Any:
    """The number of events; or with `by`, a list with a dict for each group, the largest first."""
    source, selection = _take_common(paths, options)
    figures, (kept,) = _commands.run("count", source, selection, options)
    return figures["count"] if options.get("by") is None else json.loads(kept.text)


@_options.documented("stats", without=["merge", "top_n_pid_tid"])
def stats(paths: Paths, **options: Any) -> Any:
    """Counts, times and percentiles of all the files together, as `pfw stats --json --merge`.

    With table, having, columns or limit it is one table, as a list with a dict for each row.
    """
    source, selection = _take_common(paths, options)
    chosen = _options.combined({"merge": True}, options)
    found = json.loads(_commands.report("stats", source, chosen, selection))
    return found if _options.asks_for_table(options) else found[0]


def _listing(operation: str, paths: Paths, options: dict[str, Any]) -> list[dict[str, Any]]:
    source, selection = _take_common(paths, options)
    rows: list[dict[str, Any]] = json.loads(_commands.report(operation, source, options, selection))
    return rows


@_options.documented("processes")
def processes(paths: Paths, **options: Any) -> list[dict[str, Any]]:
    """A dict for each process, after its parent: its command, role, times and I/O."""
    return _listing("processes", paths, options)


@_options.documented("files")
def files(paths: Paths, **options: Any) -> list[dict[str, Any]]:
    """A dict for each file that the job used, by I/O time, with who wrote and who read it."""
    return _listing("files", paths, options)


@_options.documented("validate")
def validate(paths: Paths, **options: Any) -> list[dict[str, Any]]:
    """A dict for each trace, as the rows of `pfw validate --table files`. It takes no filter."""
    source, selection = _take_common(paths, options)
    if selection != Filter():
        raise TraceValueError("validate checks whole files, so it takes no filter")
    rows: list[dict[str, Any]] = json.loads(
        _commands.report("validate", source, {"table": "files"} | options)
    )
    return rows


@_options.documented("aggregate", without=["event_format", "no_track_process_parents"])
def aggregate(paths: Paths, **options: Any) -> ArrowTable:
    """A row for each key, as `pfw aggregate --format arrow`.

    >>> aggregate("traces/", preset="io", by="fname", sort="dur_total", limit=5).to_pandas()
    """
    source, selection = _take_common(paths, options)
    chosen = _options.encode("aggregate", _commands.with_default_args(options))
    return table_of(_native.run_for_rows(source, selection, chosen, ((), ())))


@_options.documented("compare")
def compare(baseline: Paths = (), variant: Paths = (), **options: Any) -> ArrowTable:
    """A row for each metric of each operation, as `pfw compare --format arrow`.

    Each side is a trace, a directory, or a list of such runs.
    """
    source, selection = _take_common(None, options)
    runs = _commands.runs_of(baseline, variant)
    return table_of(
        _native.run_for_rows(source, selection, _options.encode("compare", options), runs)
    )
