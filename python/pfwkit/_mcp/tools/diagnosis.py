"""analyze and diagnose."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

import pfwkit
from pfwkit._mcp.call import Call
from pfwkit._mcp.results import Page, Reply
from pfwkit._mcp.roots import Refusal
from pfwkit._mcp.tool import (
    Effect,
    Indexed,
    JobFiltered,
    Parted,
    Replacing,
    Threads,
    Tool,
    Words,
    about,
    with_options,
)
from pfwkit._options import asks_for_table
from pfwkit.diagnosis import Keywords, examine

_VIEWS = {"file_name": "by_file", "proc_name": "by_process", "time_range": "by_time"}


def listed(given: Words) -> list[str]:
    return [given] if isinstance(given, str) else given or []


_RENAMED = {
    "preset": "analyzer_preset",
    "config": "config_path",
    "top": "top_n",
    "buckets": "n_buckets",
}


@with_options("diagnose", _RENAMED, without=["settings", "sort", "heatmap"])
class Examining(JobFiltered, Indexed):
    """Only the keywords that were given are passed on, since a chart warns of useless ones."""

    trace_path: Words = about("A run's folder, or its files")
    query: str | None = about("Only these events; as for view")

    def traces(self, call: Call) -> list[Path]:
        if not self.trace_path:
            raise Refusal("trace_path is required: name a run's folder, or its files")
        return call.traces(listed(self.trace_path))

    def keywords(self, call: Call, traces: Sequence[Path]) -> Keywords:
        chosen: Any = self.options(call) | ({"query": self.query} if self.query else {})
        keywords: Keywords = chosen | self.job_filters()
        return keywords | reading(call, traces, self.index_dir, self.executor_threads)


def reading(
    call: Call, traces: Sequence[Path], index_dir: str | None = None, threads: int | None = None
) -> Keywords:
    threads = threads or call.settings.threads
    runtime = pfwkit.Runtime(threads) if threads else None
    return {"index_dir": call.index_dir(traces, index_dir), "runtime": runtime}


@with_options("analyze", _RENAMED, without=["settings", "view", "heatmap"])
class Analyze(Parted, Examining):
    view_types: (
        list[
            Literal[
                "file_name",
                "proc_name",
                "time_range",
                "pattern",
                "host",
                "layer",
                "phase",
                "step",
                "rank",
                "size",
                "call",
            ]
        ]
        | None
    ) = about("The tables to give. Default: the first three")
    sort: str = about("time or bytes; in a table also a column", "time")
    output_format: Literal["json", "console"] = about("console is a summary as text", "json")
    analyzer: SkipJsonSchema[Literal["dftracer"]] = "dftracer"
    cluster_type: SkipJsonSchema[Literal["local"]] = "local"
    cluster_n_workers: Threads = None


def analyze(call: Call, a: Analyze) -> Reply:
    """A run in figures: time budget, bytes, bandwidth, and tables such as by file or step."""
    a.executor_threads = a.executor_threads or a.cluster_n_workers
    traces = a.traces(call)
    keywords = a.keywords(call, traces)
    if asks_for_table(keywords):
        rows = pfwkit.analyze(traces, **keywords)
        return a.reply({}, Page("rows", rows[a.offset :], a.offset, len(rows), "set limit"))
    if a.output_format == "console":
        views = {"file_name": "file", "proc_name": "process", "time_range": "time"}
        views |= {"step": "step", "rank": "rank"}
        if others := set(a.view_types or ()) - views.keys():
            raise Refusal(f"the view {min(others)} needs output_format json")
        lines = "\n".join(
            examine(traces, keywords, with_findings=False, as_json=False, view=view)
            for view in (None, *(views[name] for name in a.view_types or ()))
        ).splitlines()
        return a.reply({}, Page("text", lines[a.offset :], a.offset, len(lines), "lower top_n"))

    found = pfwkit.analyze(traces, **keywords)
    names = _VIEWS if a.view_types is None else a.view_types
    tables = {_VIEWS.get(name, f"by_{name}") for name in names}
    return a.reply({k: v for k, v in found.items() if k in tables or not k.startswith("by_")})


def conclusion(diagnosis: dict[str, Any]) -> dict[str, Any]:
    """What the job waits for, and whether I/O is the problem. Other diagnosers may not say."""
    keys = ("bottleneck", "headline", "saving_s", "verdict", "summary")
    return {key: diagnosis[key] for key in keys if key in diagnosis}


def bottlenecks(diagnosis: dict[str, Any]) -> list[dict[str, Any]]:
    """The findings that are more than notes."""
    return [
        {
            "metric": finding["rule"],
            "severity": finding["severity"],
            "description": finding["summary"],
            "stake_s": finding["stake_s"],
            "advice": finding["advice"],
        }
        for finding in diagnosis["findings"]
        if finding["severity"] != "note"
    ]


def _with_one_command(finding: dict[str, Any]) -> dict[str, Any]:
    """Only the culprit keeps its command line: ten for each finding would fill the size cap."""

    def bare(processes: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{k: v for k, v in process.items() if k != "command"} for process in processes]

    processes, evidence = finding["processes"], dict(finding["evidence"])
    if "top_processes" in evidence:
        evidence["top_processes"] = bare(evidence["top_processes"])
    return finding | {"processes": processes[:1] + bare(processes[1:]), "evidence": evidence}


def _brief(diagnosis: dict[str, Any]) -> dict[str, Any]:
    """Without the analysis' tables and its copy of the budget, which would crowd out findings."""
    severities = [finding["severity"] for finding in diagnosis["findings"]]
    figures = diagnosis["analysis"].items()
    return diagnosis | {
        "findings": [_with_one_command(finding) for finding in diagnosis["findings"]],
        "severity_counts": {name: severities.count(name) for name in ("high", "medium", "note")},
        "bottlenecks": bottlenecks(diagnosis),
        "analysis": {
            k: v for k, v in figures if not k.startswith(("scopes", "time_budget", "by_"))
        },
    }


class Diagnose(Replacing, Parted, Examining):
    baseline: Words = about(
        "An earlier run, for the speedup, and which findings are better or worse"
    )
    output_dir: str | None = about("Also write the whole result to diagnosis.json here")
    timeout: Annotated[float, Field(gt=0)] | None = about("Seconds")
    checkpoint_dir: SkipJsonSchema[str | None] = None
    output_format: SkipJsonSchema[Literal["json"]] = "json"


def diagnose(call: Call, a: Diagnose) -> Reply:
    """Why is this job slow? Read headline first: it names the bottleneck and the fix.

    bottleneck is io, input_pipeline, imbalance, computation or unknown; time_budget splits the
    job's time. Findings, ranked by the seconds at stake, have processes (culprit first), advice
    and a query for view. Stakes are ceilings and overlap, so never add them. not_evaluated lists
    the rules that the trace cannot answer.
    """
    if a.checkpoint_dir and a.trace_path:
        raise Refusal("checkpoint_dir is another name for trace_path; pass one of them")
    a.trace_path = a.trace_path or a.checkpoint_dir
    call.deadline = time.monotonic() + a.timeout if a.timeout else None
    traces, earlier = a.traces(call), call.traces(listed(a.baseline or None))
    keywords = a.keywords(call, traces + earlier)
    target = call.output(Path(a.output_dir, "diagnosis.json")) if a.output_dir else None
    found = pfwkit.diagnose(traces, earlier or None, **keywords)
    data = _brief(found)
    if "baseline" in data:
        data["baseline"] = conclusion(found["baseline"])
    if target and not call.incomplete:
        kept = {"bottlenecks": data["bottlenecks"], "warnings": list(call.warnings)}
        call.write_json(target, found | kept)
        data["output_file"] = str(target)
    return a.reply(data)


TOOLS = [Tool(analyze, Effect.READS), Tool(diagnose, Effect.MAY_REPLACE)]
