"""Hands a scan to DuckDB, which says which columns and rows it needs."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_
from typing import Any

import pyarrow
from duckdb._sources import ArrowScanSource, nodes
from duckdb._sources.to_arrow import to_arrow

from pfwkit._tables.pruning import Pruner, all_of, any_of
from pfwkit._tables.scans import Scan
from pfwkit.query import Expr


def _operands(node: nodes.Node, operator: str) -> Iterator[nodes.Node]:
    """Those of a chain of one operator, which may be too long for recursion."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, nodes.Binary) and node.op == operator:
            pending += [node.right, node.left]
        else:
            yield node


def _columns_in(node: nodes.Node) -> Iterator[str]:
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, nodes.Col):
            yield node.parts[0]
        pending += node._children()


def _condition(node: nodes.Node, pruner: Pruner) -> Expr | None:
    match node:
        case nodes.Binary(op="AND" | "OR"):
            join = all_of if node.op == "AND" else any_of
            return join(_condition(part, pruner) for part in _operands(node, node.op))
        case nodes.Binary(op, nodes.Col((column,)), nodes.Lit(value)):
            return pruner.compare(column, op, value)
        case nodes.Postfix("IS NOT NULL", nodes.Col((column,))):
            return pruner.exists(column)
        case nodes.In(nodes.Col((column,)), values):
            return pruner.among(column, [getattr(value, "value", None) for value in values])
    return None


class DuckSource(ArrowScanSource):
    """DuckDB trusts a source with the conditions that it accepts. So after pruning they are
    checked on each row, in DuckDB's own translation to Arrow."""

    schema_is_stable = True

    def __init__(self, scan: Scan, pushdown: bool, failures: list[Exception]) -> None:
        """DuckDB passes on only the text of an error, so the error itself goes to failures."""
        super().__init__(scan)
        self._scan, self._failures = scan, failures
        self._pruner = Pruner(scan) if pushdown else None

    def __arrow_c_schema__(self) -> object:
        return self._scan.schema.__arrow_c_schema__()

    def rows(self) -> int:
        """For the planner only. It would assume one row, and hold the trace in a join's table."""
        return 10**9

    def accepts(self, predicate: nodes.Node) -> bool:
        try:
            to_arrow(predicate, self._scan.schema)
            return self._pruner is not None and _condition(predicate, self._pruner) is not None
        except (nodes.Untranslatable, RecursionError):
            return False

    def _checked(self, places: list[int], filters: Sequence[nodes.Node]) -> Iterator[Any]:
        schema, pruner = self._scan.schema, self._pruner
        if not filters or not pruner:
            yield from self._scan.parts(places)
            return
        tested = [schema.get_field_index(name) for node in filters for name in _columns_in(node)]
        condition = all_of(_condition(node, pruner) for node in filters)
        check = reduce(and_, (to_arrow(node, schema) for node in filters))
        read = list(dict.fromkeys(places + tested))
        for table in self._scan.parts(read, condition):
            yield table.filter(check).select(range(len(places)))

    def _batches(self, places: list[int], filters: Sequence[nodes.Node]) -> Iterator[Any]:
        try:
            for table in self._checked(places, filters):
                yield from table.to_batches()
        except Exception as error:
            self._failures.append(error)
            raise

    def stream(
        self, columns: Sequence[int] | None, filters: Sequence[nodes.Node]
    ) -> tuple[object, bool]:
        schema = self._scan.schema
        places = list(columns or range(len(schema)))
        reader = pyarrow.RecordBatchReader.from_batches(
            pyarrow.schema(map(schema.field, places)), self._batches(places, filters)
        )
        return reader.__arrow_c_stream__(), bool(columns)
