"""A set of traces, with every operation as a method, SQL and data frames."""

import glob
import html
import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from pfwkit import (
    _commands,
    _extras,
    _native,
    _source,
    analysis,
    chains,
    diagnosis,
    plots,
    reshape,
    viewer,
)
from pfwkit._drawing import text
from pfwkit._source import Filter, JobFilters, Paths, Query, StrPath
from pfwkit._tables.catalog import Catalog, Request
from pfwkit._tables.scans import Scan
from pfwkit.arrow import ArrowTable, frame_of, need
from pfwkit.call_tree import CallTree
from pfwkit.errors import TraceNotFoundError, TraceValueError
from pfwkit.reader import TraceReader
from pfwkit.runtime import Runtime

if TYPE_CHECKING:
    import duckdb
    import polars

__all__ = ["Dataset", "open"]

_Result = TypeVar("_Result")


class Filters(JobFilters, total=False):
    query: Query


def _expanded(paths: "Paths | Dataset") -> tuple[str, ...]:
    """Absolute, so that a notebook may change its directory. A name that exists is no pattern."""
    if isinstance(paths, Dataset):
        return paths.paths
    found: list[str] = []
    for path in map(os.path.expanduser, _source.path_texts("a path", paths)):
        matches = [path] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))
        if not matches:
            raise TraceNotFoundError(f"nothing is at {path}; check the path or the pattern")
        found += (os.path.join(os.getcwd(), match) for match in matches)
    return tuple(found)


def _method(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """The function, on a dataset's paths."""

    def method(self: "Dataset", /, *args: Any, **keywords: Any) -> _Result:
        return function(self.paths, *args, **(self._settings | keywords))

    method.__name__, method.__doc__ = function.__name__, function.__doc__
    return method


class Dataset:
    """Traces to ask about; see `open`. Each call reads the files as they are then.

    It iterates over its paths, so it can stand wherever paths can, as in baseline=other.
    """

    def __init__(
        self, paths: "Paths | Dataset", *, index_dir: StrPath = "", runtime: Runtime | None = None
    ) -> None:
        self.paths = _expanded(paths)
        folder = _source.path_text("index_dir", index_dir)
        folder = folder and os.path.abspath(folder)
        self._settings: dict[str, Any] = {"index_dir": folder, "runtime": runtime}
        self._source = _source.building(_source.source_of(self.paths, folder, runtime))
        _source.check_rereadable(self._source, "a dataset")
        self._catalog = Catalog()

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.paths, self._settings["index_dir"])

    aggregate = _method(analysis.aggregate)
    analyze = _method(diagnosis.analyze)
    compress = _method(reshape.compress)
    count = _method(analysis.count)
    diagnose = _method(diagnosis.diagnose)
    files = _method(analysis.files)
    find_chains = _method(chains.find_chains)
    merge = _method(reshape.merge)
    organize = _method(reshape.organize)
    plot = _method(plots.plot)
    processes = _method(analysis.processes)
    report = _method(plots.report)
    serve = _method(viewer.serve)
    split = _method(reshape.split)
    stats = _method(analysis.stats)
    summarize_chains = _method(chains.summarize_chains)
    validate = _method(analysis.validate)
    write_chains = _method(chains.write_chains)

    def compare(self, baseline: Paths, **options: Any) -> ArrowTable:
        """This run against an earlier one, as pfwkit.compare(baseline, variant).

        There each path is a run of its own, so a dataset must be one file or one directory.
        """
        for side in (self, baseline):
            if isinstance(side, Dataset) and len(side.paths) > 1:
                raise TraceValueError(
                    "compare takes each path for a run of its own, so open the run's directory; "
                    "or use diagnose(baseline), which takes lists of files"
                )
        return analysis.compare(baseline, self.paths, **(self._settings | options))

    def call_tree(self, query: Query = None, **filters: Unpack[JobFilters]) -> CallTree:
        """The spans of each thread, nested."""
        tree = CallTree(**self._settings)
        tree.load_from_files(self.paths)
        tree.generate(query, **filters)
        return tree

    def reader(self) -> TraceReader:
        """For the records as they were written, metadata too."""
        return TraceReader(list(self.paths), **self._settings)

    def info(self) -> dict[str, Any]:
        """The counts of files, events, processes and runs, as `pfw info --json`."""
        facts: dict[str, Any] = json.loads(_commands.report("info", self._source, {}))
        return facts

    # ---- Tables ----

    @staticmethod
    def _selection(filters: Filters) -> Filter:
        _source.check_keywords(filters, Filters.__optional_keys__)
        selection = Filter(_source.query_text(filters.get("query")))
        selection = _source.take_job_filters(selection, dict(filters))
        _native.check_filter(selection)
        return selection

    @cached_property
    def _connection(self) -> "duckdb.DuckDBPyConnection":
        from pfwkit._tables import database

        return database.connect(self._source.threads)

    def sql(
        self,
        statement: str,
        parameters: object = None,
        *,
        baseline: "Paths | Dataset | None" = None,
        pushdown: bool = True,
        **filters: Unpack[Filters],
    ) -> "duckdb.DuckDBPyRelation | None":
        """A DuckDB relation over the tables events, spans, processes, files and steps.

        Take its rows with fetchall(), df(), pl() or to_arrow_reader(). parameters fill each ? or
        $name. A baseline's tables are baseline_events and so on.
        """
        _extras.require("sql", "SQL needs")
        from pfwkit._tables import database

        if baseline is not None and not isinstance(baseline, Dataset):
            baseline = Dataset(baseline, **self._settings)
        # With a cursor of its own, a relation keeps its tables whatever is asked next.
        session = database.Session(
            self._connection.cursor(),
            self._catalog,
            self._source,
            self._selection(filters),
            None if baseline is None else baseline._source,
            pushdown,
        )
        return session.run_all(statement, parameters)

    def _table(self, table: str, filters: Filters) -> Any:
        return self._catalog.get(Request(table, self._source, self._selection(filters)))

    def to_polars(self, table: str = "events", **filters: Unpack[Filters]) -> "polars.LazyFrame":
        """A table, of which a query reads only the columns and the chunks that it needs."""
        _extras.require("polars", "to_polars needs")
        from pfwkit._tables import frames

        found = self._table(table, filters)
        if isinstance(found, Scan):
            return frames.lazy_frame(found)
        frame: polars.LazyFrame = need("polars").DataFrame(found).lazy()
        return frame

    def to_arrow(
        self,
        table: str = "events",
        columns: Iterable[str] | None = None,
        **filters: Unpack[Filters],
    ) -> Any:
        """A table, or some of its columns, as a pyarrow Table in memory."""
        found = self._table(table, filters)
        known: list[str] = found.schema.names
        names = known if columns is None else [columns] if isinstance(columns, str) else [*columns]
        if not names or not set(names) <= set(known) or len(set(names)) < len(names):
            raise TraceValueError(
                f"columns must name some of those of {table}, each once: {', '.join(known)}"
            )
        if not isinstance(found, Scan):
            return found.select(names)
        return need("pyarrow").concat_tables(found.parts([*map(known.index, names)]))

    def to_pandas(
        self,
        table: str = "events",
        columns: Iterable[str] | None = None,
        **filters: Unpack[Filters],
    ) -> Any:
        """The same as a pandas DataFrame. Integers with nulls are doubles where that is exact."""
        _extras.require("arrow", "to_pandas needs")
        return frame_of(self.to_arrow(table, columns, **filters), {})

    # ---- Showing ----

    def _label(self) -> str:
        others = f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else ""
        return text.shown(self.paths[0]) + others

    def __repr__(self) -> str:
        return f"<Dataset of {self._label()}>"

    def _repr_html_(self) -> str:
        facts = self.info()
        rows = {
            "Traces": f"{facts['files']:,}, {text.amount(facts['compressed_bytes'], text.BYTES)}",
            "Events": f"{facts['events']:,}",
            "Processes": f"{facts['processes']:,} on {text.counted(facts['hosts'], 'host')}",
            "Runs": f"{len(facts['runs']):,}",
            "Time": text.amount(facts["time_span_s"], text.TIME),
        }
        cells = "".join(f"<tr><th>{key}</th><td>{value}</td></tr>" for key, value in rows.items())
        return f"<table><caption>{html.escape(self._label())}</caption>{cells}</table>"


def _reopen(paths: tuple[str, ...], index_dir: str) -> Dataset:
    return Dataset(paths, index_dir=index_dir)


def open(paths: Paths, *, index_dir: StrPath = "", runtime: Runtime | None = None) -> Dataset:
    """A trace, a directory, a pattern such as "runs/*/trace-*.pfw.gz", or a list of those.

    >>> job = pfwkit.open("traces/")
    >>> job.sql("SELECT name, sum(dur) FROM events GROUP BY name").df()
    """
    return Dataset(paths, index_dir=index_dir, runtime=runtime)
