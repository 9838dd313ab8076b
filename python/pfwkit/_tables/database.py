"""DuckDB, with the tables that a statement names."""

import atexit
import functools
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import duckdb

from pfwkit._source import Filter, Source
from pfwkit._tables.catalog import BASELINE, TABLES, Catalog, Request
from pfwkit._tables.duck import DuckSource
from pfwkit._tables.scans import Scan
from pfwkit.errors import QueryError, TraceError, TraceMemoryError, TraceValueError

_REPORTS = (["Count"], ["Success"])  # the columns that CREATE, SET and the like answer with
_SHOW_TABLES = re.compile(r"\s*show\s+tables[\s;]*", re.IGNORECASE)
_MISSING_TABLE = re.compile(r'Catalog Error: Table with name "?(\w+)"? does not exist')
_OWN_TABLES = """
    SELECT table_catalog, lower(table_name), table_type
    FROM information_schema.tables
    WHERE table_catalog IN ('memory', 'temp') AND table_schema = 'main'
"""
# These can undo a clash of names.
_REPAIRS = (duckdb.StatementType.DROP, duckdb.StatementType.ALTER, duckdb.StatementType.TRANSACTION)


@functools.cache
def _scratch(_pid: int) -> str:
    """DuckDB would spill into the working directory, where others may read it. A forked child
    has a folder of its own, so that its exit leaves the parent's."""
    folder = tempfile.mkdtemp(prefix="pfw-sql-")
    atexit.register(remove_scratch)
    return folder


def remove_scratch() -> None:
    shutil.rmtree(_scratch(os.getpid()), ignore_errors=True)


def connect(threads: int, settings: Mapping[str, Any] | None = None) -> duckdb.DuckDBPyConnection:
    usual: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        **({"threads": threads} if threads else {}),
    }
    if "temp_directory" not in (settings or {}):
        usual["temp_directory"] = os.path.join(_scratch(os.getpid()), uuid.uuid4().hex)
    connection = duckdb.connect(config=usual | dict(settings or {}))
    return connection.execute("SET enable_progress_bar = false")  # it goes to standard output


def _without_ending(statement: str) -> str:
    """Cuts off the last semicolon and the comments after it, which cannot stand in a subquery."""
    data = statement.encode()
    for start, kind in reversed(duckdb.tokenize(statement)):
        if kind != duckdb.token_type.comment and not data.startswith(b";", start):
            break
        data = data[:start]
    return data.decode()


class Session:
    """Statements on one run, and perhaps a baseline. A table is made when it is first named, since
    some take a pass over the traces."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        catalog: Catalog,
        source: Source,
        selection: Filter,
        baseline: Source | None = None,
        pushdown: bool = True,
    ) -> None:
        self._connection, self._catalog, self._pushdown = connection, catalog, pushdown
        self._failures: list[Exception] = []
        self._provided: set[str] = set()
        self.tables = {
            prefix + table: Request(table, run, selection, dictionaries=True)
            for prefix, run in (("", source), (BASELINE, baseline))
            for table in TABLES
            if run
        }

    def statements(self, text: str) -> list[str]:
        if "\0" in text:
            raise QueryError("the statement holds a null character")
        with self.plain_errors():
            found = self._connection.extract_statements(text)
        if not found:
            raise TraceValueError("the statement is empty")
        return [_without_ending(statement.query) for statement in found]

    def is_select(self, statement: str) -> bool:
        (found, *others) = self._connection.extract_statements(statement)
        return found.type == duckdb.StatementType.SELECT and not others

    def _provide(self, name: str) -> None:
        table = self._catalog.get(self.tables[name])
        self._provided.add(name)
        if isinstance(table, Scan):
            source = DuckSource(table, self._pushdown, self._failures)
            self._connection._register_arrow_source(name, source)
        else:
            self._connection.register(name, table)

    def _check_names(self, statement: str) -> None:
        """A user's table would hide one of the trace, or be hidden by it."""
        if self._connection.extract_statements(statement)[0].type in _REPAIRS:
            return
        for catalog, name, kind in self._connection.sql(_OWN_TABLES).fetchall():
            may_be_ours = (catalog, kind) == ("temp", "VIEW")
            if name in self.tables and not (may_be_ours and name in self._provided):
                raise QueryError(
                    f"{name} is a table of the trace, so yours needs another name; "
                    f"rename {catalog}.main.{name} with ALTER, or DROP it"
                )

    def run(self, statement: str, parameters: object = None) -> duckdb.DuckDBPyRelation | None:
        """The rows of one statement, to be made on demand; None if it has none."""
        provided = set()
        if _SHOW_TABLES.fullmatch(statement):  # DuckDB knows only those that were named so far
            names = f"SELECT unnest({list(self.tables)}) AS name"
            statement = f"{names} UNION SELECT name FROM (SHOW TABLES) ORDER BY name"
        with self.plain_errors():
            self._check_names(statement)
            while True:
                try:
                    relation = self._connection.sql(statement, params=parameters)
                    is_report = relation is None or relation.columns in _REPORTS
                    return None if is_report and not self.is_select(statement) else relation
                except duckdb.CatalogException as error:
                    missing = _MISSING_TABLE.match(str(error))
                    if not missing or (name := missing[1].lower()) in provided:
                        raise
                    if name not in self.tables:
                        raise QueryError(self.no_table(missing[1])) from None
                    provided.add(name)
                self._provide(name)

    def no_table(self, name: str) -> str:
        if name.lower().removeprefix(BASELINE) in TABLES:
            return f"there is no table {name}, since no baseline was given"
        return f"there is no table {name}; there are {', '.join(self.tables)}"

    def run_unseen(self, statement: str) -> None:
        """A query runs only when its rows are taken, and may be there to fail."""
        if (relation := self.run(statement)) is not None:
            with self.plain_errors():
                for _ in relation.to_arrow_reader():
                    pass

    def run_all(self, text: str, parameters: object = None) -> duckdb.DuckDBPyRelation | None:
        """Statements that are separated by semicolons. Gives the rows of the last."""
        *earlier, last = self.statements(text)
        for statement in earlier:
            self.run_unseen(statement)
        return self.run(last, parameters)

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Turns DuckDB's errors into ours, and gives those of a scan back their own form."""
        self._failures.clear()
        try:
            yield
        except (duckdb.Error, OSError) as error:  # Arrow's streams raise the second
            if self._failures:
                raise self._failures[0] from None
            if isinstance(error, duckdb.OutOfMemoryException):
                raise TraceMemoryError(str(error).partition("\n")[0]) from None
            if isinstance(error, duckdb.IOException):
                raise TraceError(str(error)) from None
            if isinstance(error, OSError) and (error.errno or isinstance(error, TraceError)):
                raise
            raise QueryError(str(error).strip()) from None
