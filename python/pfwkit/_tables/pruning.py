"""Turns an engine's conditions into queries that keep at least the same rows.

The engine checks each row again, so a query may keep too much, and None keeps all. Nothing is
negated: where a field is missing, `not` is true here and unknown in SQL.
"""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import reduce

from pfwkit._tables.scans import Scan
from pfwkit.arrow import need
from pfwkit.query import Expr, Field

_ONE_KEY = re.compile(r"(args\.)?[^.\\]+")
# A column of mixed types holds numbers, booleans and nested values as text, and a query does not.
_MAY_BE_NO_STRING = re.compile(r"[-+.0-9eE]+|true|false|[\[{].*", re.DOTALL)
_SECONDS = ("t", "t_end")


def all_of(conditions: Iterable[Expr | None]) -> Expr | None:
    known = [condition for condition in conditions if condition is not None]
    return reduce(Expr.__and__, known) if known else None


def any_of(conditions: Iterable[Expr | None]) -> Expr | None:
    listed = list(conditions)
    known = [condition for condition in listed if condition is not None]
    return reduce(Expr.__or__, known) if known and len(known) == len(listed) else None


class Pruner:
    """Makes queries on the columns of one table, which it knows by the engine's names."""

    def __init__(self, scan: Scan) -> None:
        types = need("pyarrow").types
        self._has_aggregates = not {"dur_sum", "args.dur_sum"}.isdisjoint(scan.fields)
        # In a query, a recorded t wins over the derived one.
        hidden = {field.partition(".")[2] for field in scan.fields}.intersection(_SECONDS)
        self._columns: dict[str, tuple[Field, type]] = {}
        for field, column in zip(scan.fields, scan.schema, strict=True):
            if scan.can_prune and _ONE_KEY.fullmatch(field) and field not in hidden:
                kinds = {int: types.is_integer, float: types.is_floating, bool: types.is_boolean}
                kind = next((kind for kind, test in kinds.items() if test(column.type)), str)
                self._columns[column.name] = Field(field), kind

    def _with_aggregates(self, field: Field, condition: Expr | None) -> Expr | None:
        """A query judges an aggregate record by its calls, and SQL by its own dur."""
        if self._has_aggregates and field.name.removeprefix("args.") == "dur":
            return any_of([condition, Field("dur_sum").exists()])
        return condition

    def exists(self, column: str) -> Expr | None:
        return self._columns[column][0].exists() if column in self._columns else None

    def among(self, column: str, values: list[object]) -> Expr | None:
        if column not in self._columns or not values:
            return None
        field, kind = self._columns[column]
        if kind is float:
            return any_of(self.compare(column, "=", value) for value in values)
        exact = [v for v in values if isinstance(v, int | str) and type(v) is kind]
        if len(exact) < len(values) or any(
            isinstance(value, str) and _MAY_BE_NO_STRING.fullmatch(value) for value in exact
        ):
            return None
        return self._with_aggregates(field, field.is_in(exact))

    def compare(self, column: str, operator: str, value: object) -> Expr | None:
        """operator is =, <, <=, > or >=; any other keeps all."""
        if column not in self._columns or operator not in ("=", "<", "<=", ">", ">="):
            return None
        field, kind = self._columns[column]
        if operator == "=" and kind is not float:
            return self.among(column, [value])
        if kind is int and type(value) is int:
            exact = {"<": field < value, "<=": field <= value, ">": field > value}
            return self._with_aggregates(field, exact.get(operator, field >= value))
        if kind is not float or not isinstance(value, int | float) or not abs(value) < 1e300:
            return None
        # A double is rounded, and a query is exact.
        scale, margin = 10**6 if field.name in _SECONDS else 1, 4 * math.ulp(value)
        least, most = (Decimal(repr(value + side)) * scale for side in (-margin, margin))
        bounds = all_of(
            [
                None if "<" in operator else field >= least,
                None if ">" in operator else field <= most,
            ]
        )
        return self._with_aggregates(field, bounds)
