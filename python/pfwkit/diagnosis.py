"""What a job waits for, and what a fix could save. Results are the commands' JSON."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

from pfwkit import _commands, _options, _source
from pfwkit._commands import Format
from pfwkit._source import JobFilters, Paths, Query, StrPath
from pfwkit.errors import TraceValueError
from pfwkit.runtime import Runtime

__all__ = ["analyze", "diagnose"]

_INPUT = ("query", "at", "during", "run", "index_dir", "runtime")


class Keywords(JobFilters, total=False):
    """config is a file of settings, or those as a dict. compute, waits and steps are queries."""

    query: Query
    config: StrPath | Mapping[str, Any] | None
    compute: Query
    waits: Query
    steps: Query
    scope: Literal["application", "temporary", "shared_memory", "system"] | None
    preset: Literal["posix", "dlio"]
    top: int
    sort: str
    buckets: int
    heatmap: bool
    all: bool
    index_dir: StrPath
    runtime: Runtime | None


class TableKeywords(Keywords, total=False):
    table: str
    having: Query
    columns: str | Iterable[str]
    limit: int


def options_of(given: Keywords) -> dict[str, Any]:
    options: dict[str, Any] = {k: v for k, v in given.items() if k not in _INPUT}
    if isinstance(options.get("config"), Mapping):
        settings = json.dumps(dict(options.pop("config")))
        return _options.combined({"settings": settings}, options)
    return options | {"config": options.get("config") or None}


def selection_of(given: Keywords) -> _source.Filter:
    query = _source.query_text(given.get("query"))
    return _source.take_job_filters(_source.Filter(query), dict(given))


def examine(
    paths: Paths,
    keywords: Keywords,
    *,
    with_findings: bool,
    as_json: bool = True,
    view: str | None = None,
    baseline: Paths | None = None,
) -> str:
    """What `pfw analyze` or `pfw diagnose` prints."""
    name = "diagnose" if with_findings else "analyze"
    _source.check_keywords(keywords, frozenset([*_INPUT, *_options.DECLARED[name]]) - {"view"})
    options = options_of(keywords) | ({} if with_findings else {"view": view})
    source = _source.source_of(paths, keywords.get("index_dir", ""), keywords.get("runtime"))
    earlier = () if baseline is None else _source.source_of(baseline, "", None).paths
    if not source.paths or (baseline is not None and not earlier):
        raise TraceValueError("the list of paths is empty")
    selection = selection_of(keywords)
    form = Format.JSON if as_json else Format.TABLE
    return _commands.report(name, source, options, selection, form, runs=(earlier, ())).decode()


@_options.documented("analyze", without=["view"])
def analyze(paths: Paths, **keywords: Unpack[TableKeywords]) -> Any:
    """A dict of a run's totals, its figures for each scope, and tables such as by_file and by_time.

    With table, having, columns or limit it is one table, as a list with a dict for each row.
    """
    return json.loads(examine(paths, keywords, with_findings=False))


@_options.documented("diagnose")
def diagnose(
    paths: Paths, baseline: Paths | None = None, **keywords: Unpack[Keywords]
) -> dict[str, Any]:
    """The bottleneck, time_budget, verdict, findings by their stake, not_evaluated and analysis.

    With a baseline there are also the speedup, changes, baseline_warnings, and its own diagnosis.
    """
    result: dict[str, Any] = json.loads(
        examine(paths, keywords, with_findings=True, baseline=baseline)
    )
    return result
