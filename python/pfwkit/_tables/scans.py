"""The tables of events and of spans, which are read while an engine takes their rows."""

import string
from array import array
from collections.abc import Iterator, Sequence
from contextvars import copy_context
from typing import Any

from pfwkit import _messages, _native
from pfwkit._source import Filter, Mode, Source
from pfwkit.arrow import ArrowBatch, ArrowTable, need
from pfwkit.errors import QueryError, TracePartialError
from pfwkit.query import Expr

_BATCH_ROWS = 1 << 16
_MOST_PIECES = 256
_SPARSE_ROWS = 1000  # batches with fewer are joined
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def column_names(fields: Sequence[str]) -> list[str]:
    """An arg goes by its key where that is free. SQL ignores case, so no two differ only in it."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for field in sorted(fields, key=lambda field: field.startswith("args.")):
        name = field.removeprefix("args.")
        if not name or name.translate(_LOWER_CASE) in taken:
            name = field
        while not name or name.translate(_LOWER_CASE) in taken:
            name += "_"
        taken.add(name.translate(_LOWER_CASE))
        names[field] = name
    return [names[field] for field in fields]


class Scan:
    """One table of a trace set. Its columns are found once, and its rows at each read.

    With dictionaries, text comes as codes, which DuckDB groups by faster.
    """

    def __init__(self, source: Source, selection: Filter, mode: Mode, dictionaries: bool) -> None:
        self._source, self._selection, self._mode = source, selection, mode
        self._is_compact = dictionaries and mode is Mode.EVENTS
        # Engines read on threads of their own, and messages are for whoever asked.
        self._context = copy_context()
        self._like = next(self._reader(selection, only_schema=True))
        recorded = need("pyarrow").schema(ArrowBatch(self._like))
        self.fields: list[str] = recorded.names
        self.schema = need("pyarrow").schema(
            map(lambda field, name: field.with_name(name), recorded, column_names(self.fields))
        )

    @property
    def can_prune(self) -> bool:
        """Leaving spans out would change the parents and ids of the others."""
        return self._mode is Mode.EVENTS

    def _reader(self, selection: Filter, **options: Any) -> _native.Reader:
        return _native.Reader(
            self._source,
            selection,
            self._mode,
            batch_rows=_BATCH_ROWS,
            compact=self._is_compact,
            **options,
        )

    def _narrowed(self, condition: Expr | None) -> Filter:
        if condition is None:
            return self._selection
        if self._selection.query:
            condition = Expr(self._selection.query) & condition
        try:
            _native.check_filter(Filter(str(condition)))
        except QueryError:  # beyond the limits of a query, so the engine does it all
            return self._selection
        return self._selection._replace(query=str(condition))

    def _pieces(self, places: Sequence[int], condition: Expr | None) -> Iterator[_native.Piece]:
        chosen = array("I", places).tobytes()
        reader = self._reader(self._narrowed(condition), like=self._like, places=chosen)
        try:
            yield from reader
        except TracePartialError as error:
            if not (observer := _messages.current_observer()):
                raise
            observer.partial(str(error).encode(errors="replace"))
        finally:
            reader.close()

    @staticmethod
    def _gathered(pieces: Iterator[_native.Piece]) -> Iterator[list[_native.Piece]]:
        """Handing rows over costs much the same for few as for many."""
        held: list[_native.Piece] = []
        rows = 0
        for piece in pieces:
            held.append(piece)
            rows += piece.num_rows
            if rows >= _BATCH_ROWS or len(held) == _MOST_PIECES:
                yield held
                held, rows = [], 0
        if held:
            yield held

    def parts(self, places: Sequence[int], condition: Expr | None = None) -> Iterator[Any]:
        """pyarrow Tables of those columns, with at least the rows that meet the condition."""
        names = [self.schema.names[place] for place in places]
        context = self._context.copy()
        context.run(_messages.explaining_queries.set, condition is None)
        groups = self._gathered(self._pieces(places, condition))
        while pieces := context.run(next, groups, None):
            table = need("pyarrow").RecordBatchReader.from_stream(ArrowTable(pieces)).read_all()
            is_sparse = table.num_rows < _SPARSE_ROWS * len(pieces)
            yield (table.combine_chunks() if is_sparse else table).rename_columns(names)
