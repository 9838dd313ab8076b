"""Hands a scan to polars, which says which columns and rows it needs."""

import io
import json
from collections.abc import Iterator
from typing import Any

import polars
from polars.io.plugins import register_io_source

from pfwkit._tables.pruning import Pruner, all_of, any_of
from pfwkit._tables.scans import Scan
from pfwkit.query import Expr

_OPERATORS = {"Eq": "=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_MIRRORED = str.maketrans("<>", "><")
_BETWEEN = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}


def _constant(tree: Any) -> Any:
    """polars evaluates it, so that its many spellings need not be known here."""
    return polars.select(polars.Expr.deserialize(io.StringIO(json.dumps(tree)), format="json"))


def _compare(pruner: Pruner, column: str, operator: str, literal: Any) -> Expr | None:
    if "Literal" not in literal or (value := _constant(literal)).shape != (1, 1):
        return None
    return pruner.compare(column, operator, value.item())


def _condition(tree: Any, pruner: Pruner) -> Expr | None:
    """tree is an expression as polars serializes it. What is not known here keeps all rows."""
    match tree:
        case {"BinaryExpr": {"left": left, "op": "And" | "LogicalAnd", "right": right}}:
            return all_of(_condition(side, pruner) for side in (left, right))
        case {"BinaryExpr": {"left": left, "op": "Or" | "LogicalOr", "right": right}}:
            return any_of(_condition(side, pruner) for side in (left, right))
        case {"BinaryExpr": {"left": {"Column": column}, "op": op, "right": value}}:
            return _compare(pruner, column, _OPERATORS.get(op, ""), value)
        case {"BinaryExpr": {"left": value, "op": op, "right": {"Column": column}}}:
            return _compare(pruner, column, _OPERATORS.get(op, "").translate(_MIRRORED), value)
        case {"Function": {"input": [{"Column": column}, *rest], "function": {"Boolean": test}}}:
            return _test(pruner, column, test, rest)
    return None


def _test(pruner: Pruner, column: str, test: Any, operands: list[Any]) -> Expr | None:
    match test, operands:
        case "IsNotNull", []:
            return pruner.exists(column)
        case {"IsBetween": {"closed": closed}}, [least, most] if closed in _BETWEEN:
            above, below = _BETWEEN[closed]
            return all_of(
                [_compare(pruner, column, above, least), _compare(pruner, column, below, most)]
            )
        case {"IsIn": _}, [{"Literal": _} as values]:
            lists = _constant(values).to_series().to_list()
            if len(lists) == 1 and isinstance(lists[0], list):
                return pruner.among(column, lists[0])
    return None


def condition_of(predicate: polars.Expr, pruner: Pruner) -> Expr | None:
    try:
        return _condition(json.loads(predicate.meta.serialize(format="json")), pruner)
    except (polars.exceptions.PolarsError, RecursionError):  # as with a function of the user's
        return None


def lazy_frame(scan: Scan) -> polars.LazyFrame:
    pruner = Pruner(scan)

    def read(
        columns: list[str] | None,
        predicate: polars.Expr | None,
        rows: int | None,
        _hint: int | None,
    ) -> Iterator[polars.DataFrame]:
        wanted = scan.schema.names if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        places = [scan.schema.get_field_index(name) for name in dict.fromkeys(wanted + tested)]
        # The limit on rows comes before the predicate, so it must see them all.
        condition = None
        if predicate is not None and rows is None:
            condition = condition_of(predicate, pruner)
        for part in scan.parts(places or [0], condition):
            frame = polars.DataFrame(part)
            if rows is not None:
                frame = frame.head(rows)
                rows -= frame.height
            frame = frame if predicate is None else frame.filter(predicate)
            yield frame[:, : len(wanted)] if wanted else frame
            if rows == 0:
                return

    return register_io_source(read, schema=polars.DataFrame(scan.schema.empty_table()).schema)
