"""How a job spent its time on I/O, and what a fix could save. Results are the commands' JSON."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

from pfwkit import _native, _source
from pfwkit._source import Paths, Query, StrPath
from pfwkit.errors import TraceValueError
from pfwkit.runtime import Runtime

__all__ = ["analyze", "diagnose"]


class Keywords(TypedDict, total=False):
    """config is a file of settings, or those as a dict. compute is a query."""

    query: Query
    config: StrPath | Mapping[str, Any] | None
    compute: Query
    scope: Literal["application", "temporary", "shared_memory", "system"] | None
    preset: Literal["posix", "dlio"]
    top: int
    sort: Literal["time", "bytes"]
    buckets: int
    heatmap: bool
    index_dir: StrPath
    runtime: Runtime | None


class DiagnosisOptions(NamedTuple):
    """The parts of pfw_diagnosis_options that the package uses."""

    top: int
    buckets: int
    heatmap: bool
    sort: str | None
    preset: str | None
    view: str | None
    config: bytes
    settings: str | None
    compute: str | None
    scope: str | None


def _options(given: Keywords, view: str | None) -> DiagnosisOptions:
    _source.check_keywords(given, Keywords.__optional_keys__)
    config, compute = given.get("config"), given.get("compute")
    is_file = config is not None and not isinstance(config, Mapping)
    return DiagnosisOptions(
        min(_source.positive("top", given.get("top", 20)), 2**32 - 1),
        min(_source.positive("buckets", given.get("buckets", 60)), 2**32 - 1),
        bool(given.get("heatmap")),
        given.get("sort"),
        given.get("preset"),
        view,
        _source.path_bytes("config", config) if is_file else b"",  # type: ignore[arg-type]
        json.dumps(dict(config)) if isinstance(config, Mapping) else None,
        None if compute is None else _source.query_text(compute) or "",
        given.get("scope"),
    )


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
    options = _options(keywords, view)
    source = _source.source_of(paths, keywords.get("index_dir", ""), keywords.get("runtime"))
    earlier = () if baseline is None else _source.source_of(baseline, "", None).paths
    if not source.paths or (baseline is not None and not earlier):
        raise TraceValueError("the list of paths is empty")
    selection = _source.Filter(_source.query_text(keywords.get("query")))
    return _native.examine(source, selection, options, with_findings, earlier, as_json).decode()


def analyze(paths: Paths, **keywords: Unpack[Keywords]) -> dict[str, Any]:
    """A run's totals, its figures for each scope, and tables such as by_file and by_time."""
    result: dict[str, Any] = json.loads(examine(paths, keywords, with_findings=False))
    return result


def diagnose(
    paths: Paths, baseline: Paths | None = None, **keywords: Unpack[Keywords]
) -> dict[str, Any]:
    """The verdict, the findings by their stake, the rules not_evaluated, and the analysis.

    With a baseline there are also the changes, baseline_warnings, and its own diagnosis.
    """
    result: dict[str, Any] = json.loads(
        examine(paths, keywords, with_findings=True, baseline=baseline)
    )
    return result
