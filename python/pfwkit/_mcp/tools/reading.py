"""view, event_count, info, validate and stats."""

import os
import re
from typing import Any, Literal

from pfwkit import _native
from pfwkit._commands import Format, Output, run
from pfwkit._mcp import commands
from pfwkit._mcp.call import Call
from pfwkit._mcp.results import Reply
from pfwkit._mcp.roots import Refusal
from pfwkit._mcp.tool import (
    Count,
    Effect,
    Filtered,
    Input,
    Paged,
    Parted,
    Replacing,
    Tool,
    Words,
    about,
    with_options,
)
from pfwkit._options import asks_for_table
from pfwkit._source import Filter, IndexMode, Source

_TOP = 10
_ALL = 2**31 - 1  # without a limit, the text of a report would choose its own
_SHORTEST_LINE = len("{}\n")


class Querying(Filtered, Input):
    no_auto_index: bool = about("Build no index", False)

    def source(self, call: Call, pattern: str = "") -> Source:
        source = super().source(call, pattern)
        return source._replace(index_mode=IndexMode.USE_ONLY) if self.no_auto_index else source


@with_options("view", without=["unordered", "stream"])
class View(Replacing, Paged, Querying):
    no_metadata: bool = about("False adds records such as FH, which name the hashes", True)
    output_file: str | None = about("Write the events here instead, with no cap")
    output_format: Literal["ndjson", "csv", "chrome", "arrow"] | None = about(
        "Of output_file. Default: by its ending"
    )
    save_recipe: str | None = about("Save the filter in this file")


def _count_matches(
    source: Source, selection: Filter, view: dict[str, Any]
) -> tuple[dict[str, int], int]:
    """The figures and the lines of a whole view. Without metadata it costs about a count."""
    is_bare = view["no_metadata"] or "fields" in view
    options = {"no_metadata": True, "unordered": True, "fields": "ph"} if is_bare else {}
    nowhere = Output(Format.NDJSON, keep_bytes=0)
    figures, (kept,) = run("view", source, selection, options, nowhere)
    return figures, kept.total_lines


def _explain(call: Call, a: View, figures: dict[str, int]) -> None:
    """Adds to the library's notes, which name only the mistakes that it can recognise."""
    if figures["matched"]:
        return
    if not any(note.startswith("nothing matched") for note in call.notes):
        call.message(
            "nothing matched: no event passes all the filters. scanned leaves out the chunks that "
            "the index ruled out; event_count with by lists a field's values",
            is_note=True,
        )
    elif a.no_metadata and any("metadata records" in note for note in call.notes):
        call.message("here metadata records also need no_metadata=false", is_note=True)


def _check_recipe(call: Call, a: View) -> None:
    """The library leaves metadata out if either the recipe or the call says so."""
    if a.recipe and not a.no_metadata and call.read_json(a.recipe).get("include_metadata") is False:
        call.message(f"no_metadata=false has no effect: {a.recipe} sets include_metadata to false")


def view(call: Call, a: View) -> Reply:
    """Read the events that match, as NDJSON, with the counts matched and scanned.

    Query: FIELD == != < <= > >= VALUE; FIELD in ["a", "b"]; FIELD like "*.h5"; exists(FIELD);
    joined by and, or, not and parentheses. Strings are quoted and case-sensitive. Numbers take
    units: 10ms, 2s, 4KiB.

    Fields: name, cat, pid, tid, ph, ts and dur (µs); any arg, as args.ret or ret; and the derived
    fname, path, dir, mount, scope, hostname, rank, command, ppid, process_name, thread_name, run,
    te, t and t_end (µs from the job's start), bytes, io_kind ("read", "write", "sync", "metadata"
    or "other"), layer and activity.

    Example: cat == "POSIX" and (name == "write" or name == "pwrite") and dur > 1ms

    All filters must hold. If nothing matches, notes say why. For totals use event_count, stats or
    aggregator instead.
    """
    if a.output_format not in (None, "ndjson") and not a.output_file:
        raise Refusal(f"output_format {a.output_format} needs output_file")
    if a.offset and a.output_file:
        raise Refusal("offset does not apply to output_file, which takes every event")
    selection = a.selection(call)
    _check_recipe(call, a)
    only_saves = a.save_recipe and not a.paths() and not a.output_file
    source = call.source([]) if only_saves else a.source(call)
    target = call.output(a.output_file) if a.output_file else None
    data: dict[str, Any] = {}
    if a.save_recipe:
        recipe = call.output(a.save_recipe, may_be_trace=False)
        # A saved default would overrule no_metadata=false in every later call.
        asked = a.no_metadata and "no_metadata" in a.model_fields_set
        _native.save_recipe(selection, asked, os.fsencode(recipe))
        data["recipe"] = str(recipe)
    if only_saves:
        return Reply(data)

    options = a.options(call)
    limit = options.get("limit")
    if target:
        chosen = Format[a.output_format.upper()] if a.output_format else None
        output = commands.to_file(call, target, Format.NDJSON, chosen)
        figures, _ = run("view", source, selection, options, output)
        _explain(call, a, figures)
        data |= {"output_file": str(target), "written": figures["matched"]}
        return Reply((_count_matches(source, selection, options)[0] if limit else figures) | data)

    # The count goes first because it builds the index, which a read with a limit does not.
    figures, lines = _count_matches(source, selection, options)
    _explain(call, a, figures)
    wanted = min(limit or figures["matched"], figures["matched"])
    enough = a.offset + call.settings.max_result_bytes // _SHORTEST_LINE + 1
    options["limit"] = min(limit or enough, enough)
    _, (kept,) = run("view", source, selection, options, a.window(call, Format.NDJSON))
    page = a.lines(kept, "narrow the query, choose fields, or pass output_file")
    if wanted > options["limit"]:
        is_unknown = limit or "sort" in options
        page.total = wanted if lines == figures["matched"] else None if is_unknown else lines
    return Reply(figures | data, page)


@with_options("count")
class EventCount(Paged, Querying):
    by: Words = about('Count for each value of these fields, e.g. "name" or "rank,io_kind"', "cat")


def event_count(call: Call, a: EventCount) -> Reply:
    """Count events, in all and by category or other fields. Metadata records are no events."""
    options = a.options(call)
    if a.offset and "by" not in options:
        raise Refusal("offset needs by: a lone count has no rows")
    selection, source = a.selection(call), a.source(call)
    figures, _ = run("count", source, selection, {} if "by" in options else options)
    if "by" not in options:
        return Reply(figures)
    window = a.window(call, Format.NDJSON)
    _, (kept,) = run("count", source, selection, options, window)
    return Reply(figures, a.rows(kept, "narrow the query"))


@with_options("info", {"detailed": "verbose"})
class Info(Parted, Input):
    query_type: Literal["summary", "detailed"] = about("detailed adds each file", "summary")
    verbose: bool = about("The same as detailed", False)


def describe(source: Source, **options: Any) -> dict[str, Any]:
    _, (kept,) = run("info", source, Filter(), options, commands.AS_JSON)
    found: dict[str, Any] = commands.document(kept)
    return found


def info(call: Call, a: Info) -> Reply:
    """What is here: files, sizes, events, processes, hosts, the time span, runs and the index."""
    detailed = a.verbose or a.query_type == "detailed"
    return a.reply(describe(a.source(call), **a.options(call) | {"detailed": detailed}))


@with_options("validate")
class Validate(Parted, Input):
    pass


def validate(call: Call, a: Validate) -> Reply:
    """Check each trace for lost lines, truncation, undefined hashes and implausible times.

    Files that lost something come first.
    """
    if options := a.options(call):
        reply = a.table_reply(call, "validate", a.source(call), Filter(), options)
        call.incomplete = None
        return reply
    figures, (kept,) = run("validate", a.source(call), Filter(), {}, commands.AS_JSON)
    call.incomplete = None  # here a file that cannot be read is a finding
    report = commands.document(kept)
    report["files"].sort(key=lambda f: not (f["error"] or f.get("lost") or f.get("truncated")))
    return a.reply(figures | report)


@with_options("stats", {"group_by": "group_by_dims"}, without=["merge"])
class Stats(Parted, Querying):
    group_by_dims: Words = about('The groups of detailed, e.g. "fname" or "name rank"')
    sort: str = about("duration, count, bytes or name; in a table also a column", "duration")
    top_n: Count = about("The most rows in a list; 0 is all", _TOP)
    top_n_pid_tid: Count = about("The same for the threads in the text of summary", _TOP)
    json_output: bool = False


def stats(call: Call, a: Stats) -> Reply:
    """Where the time goes: calls, time, bytes and percentiles by category, function or file.

    It covers all the files together.
    """
    options = a.options(call)
    if isinstance(a.group_by_dims, str):
        dimensions = re.findall(r'(?:"(?:[^"\\]|\\.)*"|[^\s,])+', a.group_by_dims)
        options["group_by"] = ",".join(dimensions) or None
    if asks_for_table(options):
        options = {key: value for key, value in options.items() if not key.startswith("top_n")}
        return a.table_reply(call, "stats", a.source(call), a.selection(call), options)
    # The library refuses what a report cannot use, so a default goes only where it applies.
    report = options.get("report", "detailed" if options.get("group_by") else "summary")
    has_list = report not in ("time_range", "duration")
    top = a.top_n if has_list or a.top_n != _TOP else 0
    options |= {"merge": a.json_output, "top_n": top or (_ALL if has_list else 0)}
    if a.sort == "duration":
        del options["sort"]
    if a.top_n_pid_tid == _TOP and (a.json_output or report != "summary"):
        del options["top_n_pid_tid"]
    output = commands.AS_JSON if a.json_output else a.window(call, Format.TABLE)
    selection, source = a.selection(call), a.source(call)
    _, (kept,) = run("stats", source, selection, options, output)
    limits = {"top_n": top} if top else {}
    if a.json_output:
        return a.reply(commands.document(kept)[0] | limits)
    return a.reply(limits, a.lines(kept, "lower top_n"))


@with_options("processes")
class Processes(Paged, Filtered, Input):
    pass


def processes(call: Call, a: Processes) -> Reply:
    """What ran: each process after its parent, with its command, role, times and I/O."""
    return a.table_reply(call, "processes", a.source(call), a.selection(call), a.options(call))


@with_options("files")
class Files(Paged, Filtered, Input):
    pass


def files(call: Call, a: Files) -> Reply:
    """The files that the job used, by I/O time, with who wrote and who read each."""
    return a.table_reply(call, "files", a.source(call), a.selection(call), a.options(call))


TOOLS = [
    Tool(view, Effect.MAY_REPLACE),
    Tool(event_count, Effect.READS),
    Tool(info, Effect.READS),
    Tool(validate, Effect.READS),
    Tool(stats, Effect.READS),
    Tool(processes, Effect.READS),
    Tool(files, Effect.READS),
]
