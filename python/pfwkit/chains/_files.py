"""Chains straight from trace files, with no Python object for an event. Times are microseconds."""

import json
from typing import Any, Literal, TypeAlias, Unpack

from pfwkit import _options, _source
from pfwkit._commands import Format, report
from pfwkit._source import Paths, Query, StrPath
from pfwkit.errors import TraceValueError
from pfwkit.runtime import Runtime

Scope: TypeAlias = Literal["thread", "process", "all"]


class Keywords(_source.JobFilters, total=False):
    query: Query
    scope: Scope
    exclusive_wildcard: bool
    index_dir: StrPath
    runtime: Runtime | None


def _run(
    paths: Paths,
    pattern: str,
    name: str,
    given: Keywords,
    summary: bool = False,
    path: bytes = b"",
    pid: int = 0,
) -> bytes:
    options: dict[str, Any] = dict(given)
    source = _source.source_of(paths, options.pop("index_dir", ""), options.pop("runtime", None))
    selection = _source.Filter(_source.query_text(options.pop("query", None)))
    selection = _source.take_job_filters(selection, options)
    own = {"pattern": pattern, "name": name, "summary": summary, "chain_pid": pid}
    own["no_exclusive_wildcard"] = not options.pop("exclusive_wildcard", True)
    options = _options.combined(own, options)
    format = Format.CHROME if path else Format.JSON
    return report("chains", source, options, selection, format, path)


def find_chains(
    paths: Paths, pattern: str, name: str = "chain", **keywords: Unpack[Keywords]
) -> list[dict[str, Any]]:
    """The name, host, pid, tid, ts, dur, events and bytes of each chain."""
    chains: list[dict[str, Any]] = json.loads(_run(paths, pattern, name, keywords))
    return chains


def summarize_chains(
    paths: Paths, pattern: str, name: str = "chain", **keywords: Unpack[Keywords]
) -> dict[str, Any]:
    """The count of the chains, figures of their dur, and the slowest."""
    summary: dict[str, Any] = json.loads(_run(paths, pattern, name, keywords, summary=True))
    return summary


def write_chains(
    paths: Paths,
    pattern: str,
    output: StrPath,
    name: str = "chain",
    chain_pid: int = 9999999,
    **keywords: Unpack[Keywords],
) -> None:
    """Write the whole trace, and its chains under chain_pid, as Chrome JSON."""
    path = _source.path_bytes("output", output)
    if not path:
        raise TraceValueError("output is empty")
    _run(paths, pattern, name, keywords, path=path, pid=chain_pid)
