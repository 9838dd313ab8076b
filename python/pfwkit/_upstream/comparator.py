"""What changed between runs."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from pfwkit import _commands, _native, _options, _source
from pfwkit._commands import Format, report
from pfwkit._source import Query, StrPath
from pfwkit._upstream.base import Utility, field_list, interval_text
from pfwkit.arrow import ArrowTable, table_of
from pfwkit.errors import TraceValueError

Runs: TypeAlias = StrPath | Iterable[StrPath]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


_Request: TypeAlias = tuple[_source.Source, _source.Filter, dict[str, Any], _commands.Runs]


def _request(
    self: Utility,
    /,
    baseline: Runs = "",
    variant: Runs = "",
    query: Query = "",
    group_by: Iterable[str] | str = "",
    format: str = "table",
    time_interval_ms: float | None = None,
    threshold: float | None = None,
    executor_threads: int = 0,
    index_dir: StrPath = "",
    force_rebuild: bool = False,
    config: StrPath = "",
    *,
    baseline_index_dir: StrPath = "",
    variant_index_dir: StrPath = "",
    **options: Any,
) -> _Request:
    if format not in ("table", "json"):
        raise TraceValueError(f"unknown format {format!r}; choose table or json")
    translated = {
        "force_rebuild": force_rebuild,
        "config": config or None,
        "group_by": field_list(group_by),
        "time_interval": interval_text(time_interval_ms),
        "threshold": threshold,
        "baseline_index_dir": baseline_index_dir or None,
        "variant_index_dir": variant_index_dir or None,
    }
    source = self._source([], index_dir, builds_index=True, threads=executor_threads)
    selection, runs = (
        _source.Filter(_source.query_text(query)),
        _commands.runs_of(baseline, variant),
    )
    return source, selection, _options.combined(translated, options), runs


def _method(
    prepare: Callable[Concatenate[Utility, _Arguments], _Request],
    answer: Callable[[_Request], _Result],
) -> Callable[Concatenate[Utility, _Arguments], _Result]:
    """A method with the arguments of prepare, and the name and docstring of answer."""

    def method(self: Utility, /, *args: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        return answer(prepare(self, *args, **keywords))

    result = answer.__annotations__["return"]
    method.__dict__["__signature__"] = inspect.signature(prepare).replace(return_annotation=result)
    method.__annotations__ = prepare.__annotations__ | {"return": result}
    method.__name__ = method.__qualname__ = answer.__name__.lstrip("_")
    method.__doc__ = answer.__doc__
    return method


def _compare(request: _Request) -> ArrowTable:
    """A row for each metric of each operation and summary, unless it is 0 on both sides."""
    source, selection, options, runs = request
    return table_of(
        _native.run_for_rows(source, selection, _options.encode("compare", options), runs)
    )


def _compare_json(request: _Request) -> str:
    """The whole tree, as JSON."""
    source, selection, options, runs = request
    return report("compare", source, options, selection, runs=runs).decode().rstrip("\n")


def _compare_table(request: _Request) -> str:
    """The tree as a table for people."""
    source, selection, options, runs = request
    return report("compare", source, options, selection, Format.TABLE, runs=runs).decode()


class ComparatorUtility(Utility):
    """Compares a baseline with a variant. Each is a trace, a directory, or a list of such runs.

    The three methods take the same arguments. query defaults to POSIX and STDIO events, and
    group_by to "cat,name". time_interval_ms and threshold, which is in percent, default to a
    config file's values, or else to 5000 and 0. The runs in a config file replace baseline and
    variant. format is a hint with no effect: the method decides. The options of pfwkit.compare
    work here too.
    """

    compare = _method(_request, _compare)
    compare_json = _method(_request, _compare_json)
    compare_table = _method(_request, _compare_table)
    __call__ = compare
