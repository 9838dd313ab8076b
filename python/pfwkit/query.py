"""Builds query text from Python values.

>>> str((Field("cat") == "POSIX") & (Field("dur") > 1000))
'(cat == "POSIX" and dur > 1000)'
"""

import math
import numbers
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NoReturn, TypeAlias

__all__ = ["Expr", "Field", "Value"]

Value: TypeAlias = str | int | float | bool | Decimal
"""What a field can be compared with. NumPy's scalars work too."""

_KEYWORDS = frozenset({"and", "exists", "false", "in", "like", "not", "null", "or", "true"})
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SPECIAL = r'["\\\x00-\x1f\x7f\ud800-\udfff]'
_SPECIAL_IN_STRING = re.compile(_SPECIAL)
_SPECIAL_IN_PATTERN = re.compile(r"\\[*?\\]|" + _SPECIAL)
_SHORT_ESCAPES = {'"': r"\"", "\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}


def _escape(match: re.Match[str]) -> str:
    text = match[0]
    if len(text) == 2:  # a pattern's own escape, which the language spells the same way
        return text
    return _SHORT_ESCAPES.get(text) or f"\\u{ord(text):04x}"


def _quote(text: str, special: re.Pattern[str] = _SPECIAL_IN_STRING) -> str:
    return '"' + special.sub(_escape, text) + '"'


def _literal(value: object) -> str:
    if isinstance(value, str):
        return _quote(value)
    if type(value).__name__ in ("bool", "bool_"):  # NumPy's is neither a bool nor a number
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, Decimal | numbers.Real):
        if not (value.is_finite() if isinstance(value, Decimal) else math.isfinite(value)):
            raise ValueError(f"a query cannot hold {value}: numbers must be finite")
        return str(value) if isinstance(value, Decimal) else repr(float(value))
    if value is None:
        raise TypeError("a query cannot compare with None; use field.exists() or ~field.exists()")
    raise TypeError(f"expected a string, a number or a bool, not {type(value).__name__}")


def quote_path(name: str) -> str:
    """Spells a dotted field name for a query or for a comma-separated list of fields.

    The name is taken literally: quotes, commas and spaces in it are part of a key.

    >>> quote_path("args.External id")
    'args."External id"'
    """
    if not isinstance(name, str):
        raise TypeError(f"a field's name must be a string, not {type(name).__name__}")
    return ".".join(
        key if _PLAIN_KEY.fullmatch(key) and key.lower() not in _KEYWORDS else _quote(key)
        for key in name.split(".")
    )


class Expr:
    """A condition. Combine with `&`, `|` and `~`; `str()` gives the query text."""

    __slots__ = ("_joiner", "_text")

    def __init__(self, text: str) -> None:
        """Wraps query text, so that it can be combined. Raises QueryError unless it is whole."""
        from pfwkit import _native, _source  # _source imports this module

        if not isinstance(text, str):
            raise TypeError(f"expected query text, not {type(text).__name__}")
        # Alone, since "a == 1) or (b == 2" would pass once it is in parentheses.
        _native.check_filter(_source.Filter(_source.query_text(text) or "()"))
        self._text = f"({text})"
        self._joiner = ""

    @staticmethod
    def _of(text: str, joiner: str = "") -> "Expr":
        expr = Expr.__new__(Expr)
        expr._text, expr._joiner = text, joiner
        return expr

    def _join(self, joiner: str, other: "Expr") -> "Expr":
        # A series shares one pair of parentheses, or a long one would pass the limit on nesting.
        sides = (e._text[1:-1] if e._joiner == joiner else e._text for e in (self, other))
        return Expr._of(f"({joiner.join(sides)})", joiner)

    def __and__(self, other: "Expr") -> "Expr":
        return self._join(" and ", other) if isinstance(other, Expr) else NotImplemented

    def __or__(self, other: "Expr") -> "Expr":
        return self._join(" or ", other) if isinstance(other, Expr) else NotImplemented

    def __invert__(self) -> "Expr":
        return Expr._of(f"not ({self._text})")

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a condition has no truth value: write (a) & (b), (a) | (b) and ~(a) for 'and', 'or' "
            "and 'not', field.is_in([...]) for 'in', and (f > 1) & (f < 9) for 1 < f < 9"
        )

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Expr({self._text!r})"


class Field:
    """A field, by its dotted name: `Field("dur")`, `Field("args.External id")`.

    Comparing it with a value gives an `Expr`. Where a record lacks the field, every condition
    is false, also `!=`, `not_in` and `not_like`.
    """

    __slots__ = ("_name", "_path")

    def __init__(self, name: str) -> None:
        self._path = quote_path(name)
        self._name = name

    @property
    def name(self) -> str:
        """The name, as it was given."""
        return self._name

    def _test(self, operator: str, operand: str) -> Expr:
        return Expr._of(f"{self._path} {operator} {operand}")

    def _order(self, operator: str, value: Value) -> Expr:
        literal = _literal(value)
        if literal in ("true", "false"):
            raise TypeError(f"booleans have no order; use == or != instead of {operator}")
        return self._test(operator, literal)

    def _among(self, operator: str, values: Iterable[Value]) -> Expr:
        if isinstance(values, str | bytes):
            raise TypeError(f"expected a list of values, such as [{values!r}]")
        return self._test(operator, f"[{', '.join(map(_literal, values))}]")

    def _match(self, operator: str, pattern: str) -> Expr:
        if not isinstance(pattern, str):
            raise TypeError(f"a pattern must be a string, not {type(pattern).__name__}")
        return self._test(operator, _quote(pattern, _SPECIAL_IN_PATTERN))

    def __eq__(self, value: Value) -> Expr:  # type: ignore[override]
        return self._test("==", _literal(value))

    def __ne__(self, value: Value) -> Expr:  # type: ignore[override]
        return self._test("!=", _literal(value))

    def __lt__(self, value: Value) -> Expr:
        return self._order("<", value)

    def __le__(self, value: Value) -> Expr:
        return self._order("<=", value)

    def __gt__(self, value: Value) -> Expr:
        return self._order(">", value)

    def __ge__(self, value: Value) -> Expr:
        return self._order(">=", value)

    def is_in(self, values: Iterable[Value]) -> Expr:
        """The field equals one of the values."""
        return self._among("in", values)

    def not_in(self, values: Iterable[Value]) -> Expr:
        """The field is there, and equals none of the values."""
        return self._among("not in", values)

    def like(self, pattern: str) -> Expr:
        """The whole string matches: `*` is any run of characters, and `?` is one.

        A backslash makes the `*`, `?` or backslash after it an ordinary character.
        """
        return self._match("like", pattern)

    def not_like(self, pattern: str) -> Expr:
        """The field is there, and does not match; see `like`."""
        return self._match("not like", pattern)

    def exists(self) -> Expr:
        """The field is there, and is not null."""
        return Expr._of(f"exists({self._path})")

    def __bool__(self) -> NoReturn:
        raise TypeError("a field has no truth value: compare it, or use field.exists()")

    def __repr__(self) -> str:
        return f"Field({self._name!r})"
