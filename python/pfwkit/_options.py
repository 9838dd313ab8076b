"""The options that the library declares for its operations, as Python keywords."""

import inspect
import math
import operator
import textwrap
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from pfwkit import _native, _source
from pfwkit.errors import TraceValueError

_Function = TypeVar("_Function", bound=Callable[..., Any])

# An operation's name, and for each option that is set its place, its keyword and its value.
Encoded: TypeAlias = tuple[str, tuple[tuple[int, str, bytes], ...]]


class Type(IntEnum):
    """pfw_option_type."""

    SWITCH = 1
    TEXT = 2
    QUERY = 3
    FIELDS = 4
    WORDS = 5
    CHOICE = 6
    NUMBER = 7
    SIZE = 8
    REAL = 9
    REAL_OR_NULL = 10


class Target(IntEnum):
    """pfw_option_target."""

    NOTHING = 0
    FILE = 1
    DIRECTORY = 2


class Option(NamedTuple):
    """pfw_option."""

    flag: str
    type: Type
    placeholder: str | None
    help: str
    choices: list[str]
    fallback: str | None
    least: int
    most: int  # 0 is no bound
    names: Target
    is_written: bool
    may_be_empty: bool

    @property
    def is_list(self) -> bool:
        return self.type in (Type.FIELDS, Type.WORDS)

    @property
    def is_real(self) -> bool:
        return self.type in (Type.REAL, Type.REAL_OR_NULL)

    @property
    def annotation(self) -> Any:
        if self.choices:
            return Literal[*self.choices]
        if self.names:
            return _source.StrPath
        if self.is_list:
            return str | Iterable[str]
        simple = {Type.SWITCH: bool, Type.QUERY: _source.Query, Type.NUMBER: int}
        return float if self.is_real else simple.get(self.type, str)

    def text(self, keyword: str, value: Any) -> str:
        """The value as a command line would have it. The library checks the rest."""
        if self.type == Type.QUERY:
            return _source.query_text(value) or ""
        if self.type == Type.NUMBER:
            return str(operator.index(value))
        if self.is_real:
            return repr(math.fsum([value]))  # a float, or else a TypeError
        if self.is_list and not isinstance(value, str):
            items = list(value)
            value = _source.column_list(items) if self.type == Type.FIELDS else _joined(items)
        if not self.names and isinstance(value, int | float) and not isinstance(value, bool):
            return str(value)
        return _source.path_text(keyword, value)


def _joined(items: Iterable[object]) -> str:
    return ",".join(map(str, items))


DECLARED = {
    operation: {row[0].replace("-", "_"): Option(*row) for row in rows}
    for operation, rows in _native.declared_options().items()
}


def encode(operation: str, given: Mapping[str, Any]) -> Encoded:
    """None stands for the default."""
    declared = DECLARED[operation]
    _source.check_keywords(given, frozenset(declared))
    values = []
    for place, (keyword, option) in enumerate(declared.items()):
        value = given.get(keyword)
        if option.type == Type.SWITCH:
            text = "" if value else None
        else:
            text = option.fallback if value is None else option.text(keyword, value)
        if text is not None:
            values.append((place, keyword, _source.path_bytes(keyword, text)))
    return operation, tuple(values)


def combined(own: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a function's own arguments stand for, and those that it passes on."""
    chosen = {keyword: value for keyword, value in own.items() if value is not None}
    if twice := [keyword for keyword in more if keyword in chosen and chosen[keyword] is not False]:
        raise TraceValueError(f"{twice[0]} is also given under another name; pass one of them")
    return chosen | dict(more)


def documented(operation: str, *, without: Iterable[str] = ()) -> Callable[[_Function], _Function]:
    """Adds the options that a function takes as **options to its signature and docstring."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Options:"]
        for keyword, option in DECLARED[operation].items():
            if keyword in signature.parameters or keyword in without:
                continue
            kind, annotation = inspect.Parameter.KEYWORD_ONLY, option.annotation | None
            own.append(inspect.Parameter(keyword, kind, default=None, annotation=annotation))
            lines += textwrap.wrap(f"    {keyword}: {option.help}", 96, subsequent_indent=" " * 8)
        function.__dict__["__signature__"] = signature.replace(parameters=own)
        function.__doc__ = "\n".join(lines)
        return function

    return decorate


def asks_for_table(options: Mapping[str, Any]) -> bool:
    return any(options.get(key) is not None for key in ("table", "having", "columns", "limit"))
