"""The tools of the optimisation loop, which work on a workspace folder."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

import pfwkit
from pfwkit._mcp import coverage, proposals
from pfwkit._mcp.call import Call
from pfwkit._mcp.results import Reply
from pfwkit._mcp.roots import Refusal, real
from pfwkit._mcp.tool import Arguments, Effect, Parted, Positive, Replacing, Tool, about
from pfwkit._mcp.tools.analysis import compare_runs
from pfwkit._mcp.tools.diagnosis import bottlenecks, conclusion, reading
from pfwkit._mcp.tools.reading import describe
from pfwkit._mcp.tools.writing import other_traces
from pfwkit._mcp.workspace import Workspace, below

_COMPARED = 'cat == "POSIX" OR cat == "STDIO" OR cat == "C_APP"'
_THRESHOLD_PERCENT = 5.0
_DIAGNOSIS = Path("analysis", "diagnosis.json")


class Session(Arguments):
    run_id: str = Field(description="A folder in the server's workspaces")


class AnalyzeTraces(Parted, Session):
    run_name: str = about("baseline, opt0, opt1, ...", "baseline")
    query_type: Literal["summary", "detailed"] = "summary"
    subpath: str = about("A folder within the run's traces", "")
    index_dir: str | None = None
    extra_flags: SkipJsonSchema[str] = ""


def session_analyze_traces(call: Call, a: AnalyzeTraces) -> Reply:
    """info on a workspace's run: <run_name>/traces/compact, traces_split or traces."""
    flags = set(a.extra_flags.split())
    if others := flags - {"-v", "--verbose", "-f", "--force-rebuild"}:
        raise Refusal(f"extra_flags takes only --verbose and --force-rebuild, not {min(others)}")
    workspace = Workspace(call, a.run_id)
    folders = workspace.trace_folders(below(workspace.path, "run_name", a.run_name))
    if a.run_name == "baseline":
        folders.append(workspace.path / "traces_split")
    folder = workspace.first_folder(*folders)
    traces = call.traces([below(folder, "subpath", a.subpath) if a.subpath else folder])
    summary = workspace.path / a.run_name / "summary.json"
    if folder.name == "traces_split" and summary.is_file():
        _recall(call, call.read_json(summary), a.run_name)
    found = describe(
        call.source(traces, a.index_dir),
        detailed=a.query_type == "detailed" or not flags.isdisjoint({"-v", "--verbose"}),
        force_rebuild=not flags.isdisjoint({"-f", "--force-rebuild"}),
    )
    head = {"status": "error" if call.incomplete else "ok", "message": "Analysis complete"}
    return a.reply(head | {"run_name": a.run_name, "directory": str(traces[0]), "info": found})


class Iteration(Replacing, Session):
    trace_path: str | None = about("The finished run's traces. Default: opt<N>/traces")
    optimization_applied: str = about("What was changed for this run", "")
    app_name: str = about("The start of the chunks' names", "app")
    command: SkipJsonSchema[str | None] = None


def _split_run(call: Call, workspace: Workspace, run: Path, a: Iteration) -> Path:
    raw = a.trace_path or workspace.first_folder(run / "traces" / "compact", run / "traces")
    traces = call.traces([raw])
    folder = call.output_folder(run / "traces_split")
    if real(folder).is_relative_to(real(traces[0])):
        raise Refusal(f"{traces[0]} holds {folder}; name a folder with only this run's traces")
    for earlier in other_traces(folder.glob("*"), ()):
        call.check_replaceable(earlier)
    options = reading(call, traces)
    written = pfwkit.split(
        traces,
        folder,
        a.app_name,
        force=True,
        index_dir=options["index_dir"],
        runtime=options["runtime"],
    )
    if call.incomplete:
        raise Refusal(f"{call.incomplete}; no iteration was recorded")
    if others := other_traces(folder.rglob("*"), written["files"]):
        raise Refusal(f"{others[0]} is not of this run, and would count as such; remove it")
    return call.traces([folder])[0]


def _recall(call: Call, record: Any, origin: str) -> None:
    """Repeats a record's warnings, which name the raw traces."""
    warnings = record.get("warnings") if isinstance(record, dict) else None
    for warning in warnings if isinstance(warnings, list) else ():
        call.message(f"{origin}: {warning}")


def session_optimization_iteration(call: Call, a: Iteration) -> Reply:
    """Record a finished run as the next iteration, opt<N>, from opt0 on. It runs no command.

    It splits the traces into opt<N>/traces_split, diagnoses them, compares them with opt<N-1>, and
    writes opt<N>/comparison.json.
    """
    if a.command:
        raise Refusal(
            "this server runs no command: run the job yourself, then call again without command, "
            "and with the job's traces as trace_path"
        )
    if a.trace_path:
        call.traces([a.trace_path])  # so that a bad path leaves no new workspace behind
    workspace = Workspace(call, a.run_id, create=bool(a.trace_path))
    with workspace.locked():
        state = workspace.state()
        number = len(state["optimization_history"])
        run, last = workspace.path / f"opt{number}", workspace.path / f"opt{number - 1}"
        earlier = []
        if number:
            found = workspace.first_folder(last / "traces_split", *workspace.trace_folders(last))
            earlier = call.traces([found])
        traces = _split_run(call, workspace, run, a)
        own_warnings = list(call.warnings)  # the baseline's are to come
        diagnosis = pfwkit.diagnose(traces, earlier or None, **reading(call, [traces, *earlier]))
        entry: dict[str, Any] = {
            "iteration": number,
            "optimization_applied": a.optimization_applied,
            "traces_split": str(traces),
            "events": diagnosis["analysis"]["events"],
            "job_time_s": diagnosis["analysis"]["job_time_s"],
            **conclusion(diagnosis),
            "bottlenecks": bottlenecks(diagnosis),
        }
        data = {"status": "ok", "message": f"Recorded opt{number}", **entry}
        if earlier:
            result = compare_runs(call, earlier[0], traces, _COMPARED, _THRESHOLD_PERCENT)
            entry["comparison"] = {
                "baseline_iter": number - 1,
                "variant_iter": number,
                "baseline_dir": str(earlier[0]),
                "variant_dir": str(traces),
                "result": result,
            }
            data |= {
                "baseline_job_time_s": diagnosis["baseline"]["analysis"]["job_time_s"],
                "speedup": diagnosis["speedup"],
                "speedup_headline": diagnosis["speedup_headline"],
                "changes": diagnosis["changes"],
                "baseline_warnings": diagnosis["baseline_warnings"],
                "regressions": result["regressions"],
                "comparison_file": str(run / "comparison.json"),
            }
        if call.incomplete:
            raise Refusal(f"{call.incomplete}; no iteration was recorded")
        call.carry_on()

        entry["warnings"] = own_warnings
        kept = {key: entry[key] for key in ("bottlenecks", "warnings")}
        call.write_json(run / _DIAGNOSIS, diagnosis | kept)
        if earlier:
            _recall(call, state["optimization_history"][-1], last.name)
            entry["comparison"]["warnings"] = list(call.warnings)
            call.write_json(run / "comparison.json", entry["comparison"])
        call.write_json(run / "summary.json", entry)
        state["optimization_history"].append(entry)
        call.write_json(workspace.path / "session.json", state)  # last: this records it
    return Reply(data, rest=f"The whole is in {run / _DIAGNOSIS}.")


class Proposals(Parted, Session):
    iteration: int = about("Negative counts from the last", -1)
    run_name: str | None = about("Use <run_name>/analysis/diagnosis.json instead")
    bottlenecks_json: str | list[Any] | dict[str, Any] | None = about(
        'Use these instead: [{"metric": ..., "severity": ...}], or the result of diagnose'
    )
    levels: Annotated[str, Field(pattern="^[123]+$")] = about(
        "1 application, 2 libraries, 3 storage", "123"
    )
    max_proposals_per_level: Positive = about("For each bottleneck", 3)
    metric: SkipJsonSchema[Literal["time"]] = "time"


def _bottlenecks_in(document: Any, origin: str) -> list[dict[str, Any]]:
    """From a list, or from an object with `findings` or `bottlenecks`."""
    if isinstance(document, dict):
        document = document.get("findings", document.get("bottlenecks"))
    if not isinstance(document, list):
        raise Refusal(f"{origin} has no list of bottlenecks")
    found = []
    for item in document:
        metric = item.get("metric", item.get("rule")) if isinstance(item, dict) else None
        if not isinstance(metric, str):
            raise Refusal(f"{origin}: each bottleneck must be an object with a metric's name")
        severity = str(item.get("severity")).lower()
        if severity not in proposals.SEVERITIES:
            choices = ", ".join(proposals.SEVERITIES)
            raise Refusal(f"{origin}: the severity of {metric} must be one of {choices}")
        found.append(item | {"metric": metric, "severity": severity})
    return found


def _chosen_diagnosis(call: Call, a: Proposals) -> tuple[Any, str, int | None]:
    """The diagnosis, where it is from, and its iteration if it has one."""
    if bool(a.run_name) + (a.bottlenecks_json not in (None, "")) + (a.iteration != -1) > 1:
        raise Refusal("pass only one of iteration, run_name and bottlenecks_json")
    if a.bottlenecks_json not in (None, ""):
        given = a.bottlenecks_json
        try:
            return json.loads(given) if isinstance(given, str) else given, "bottlenecks_json", None
        except (ValueError, RecursionError) as error:
            raise Refusal(f"bottlenecks_json is not valid JSON: {error}") from None

    workspace = Workspace(call, a.run_id)
    if a.run_name:
        path = below(workspace.path, "run_name", a.run_name) / _DIAGNOSIS
        return call.read_json(path), str(path), None
    history = workspace.state()["optimization_history"]
    if history or a.iteration != -1:
        if not -len(history) <= a.iteration < len(history):
            raise Refusal(f"there is no iteration {a.iteration}: {len(history)} are recorded")
        number = a.iteration % len(history)
        return history[number], f"iteration {number}", number

    usual = [workspace.path / run / _DIAGNOSIS for run in ("baseline", "opt1", "")]
    paths = [path for path in usual if os.path.lexists(path)][:1]
    paths = paths or sorted(workspace.path.glob(f"*/{_DIAGNOSIS}"))
    if len(paths) > 1:
        runs = ", ".join(path.parts[-3] for path in paths)
        raise Refusal(f"several runs have a diagnosis; choose one as run_name: {runs}")
    if not paths:
        raise Refusal(
            "No optimization iterations found. Call session_optimization_iteration, pass "
            f"bottlenecks_json, or have diagnose write {usual[0]}"
        )
    return call.read_json(paths[0]), str(paths[0]), None


def session_generate_optimization_proposals(call: Call, a: Proposals) -> Reply:
    """Changes to try for each bottleneck that is medium or worse. They are rules of thumb.

    It goes by the last iteration, else by a run's analysis/diagnosis.json.
    """
    diagnosis, origin, iteration = _chosen_diagnosis(call, a)
    found = _bottlenecks_in(diagnosis, origin)
    _recall(call, diagnosis, origin)
    data = {"status": "ok", "source": origin, "iteration": iteration}
    if isinstance(diagnosis, dict):
        data |= conclusion(diagnosis)
    if not found:
        call.message(f"{origin} names no bottleneck, which does not prove that there is none", True)
    levels = set(map(int, a.levels))
    return a.reply(data | proposals.propose(found, levels, a.max_proposals_per_level))


class AnnotationReport(Parted, Session):
    pass


def session_annotation_report(call: Call, a: AnnotationReport) -> Reply:
    """Which C, C++ and Python functions have DFTracer annotations.

    It covers the files that differ between the workspace's source/ and annotated/.
    """
    found = coverage.report(call, Workspace(call, a.run_id).path)
    return a.reply({"status": "ok", "run_id": a.run_id} | found)


TOOLS = [
    Tool(session_analyze_traces, Effect.READS),
    Tool(session_optimization_iteration, Effect.MAY_REPLACE),
    Tool(session_generate_optimization_proposals, Effect.READS),
    Tool(session_annotation_report, Effect.READS),
]
