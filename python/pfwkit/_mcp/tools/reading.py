"""view, event_count, info, validate and stats."""

import re
from typing import Any, Literal

from pfwkit._commands import Format, InfoOptions, StatsOptions, ViewOptions
from pfwkit._mcp import commands
from pfwkit._mcp.call import Call
from pfwkit._mcp.commands import Output
from pfwkit._mcp.results import Reply
from pfwkit._mcp.roots import Refusal
from pfwkit._mcp.tool import (
    Count,
    Effect,
    Filtered,
    Hint,
    Input,
    Paged,
    Parted,
    Positive,
    Replacing,
    Tool,
    Words,
    about,
    words,
)
from pfwkit._source import Filter, IndexMode, Source

_TOP = 10
_ALL = 2**31 - 1  # without a limit, the text of a report would choose its own
_SHORTEST_LINE = len("{}\n")


class Querying(Filtered, Input):
    no_auto_index: bool = about("Build no index", False)

    def source(self, call: Call, pattern: str = "") -> Source:
        source = super().source(call, pattern)
        return source._replace(index_mode=IndexMode.USE_ONLY) if self.no_auto_index else source


class View(Replacing, Paged, Querying):
    no_metadata: bool = about("False adds records such as FH, which name the hashes", True)
    fields: Words = about('Only these, e.g. "name,dur,bytes,fname"')
    sort: str | None = about('"dur" is largest first, and "ts:asc" smallest')
    limit: Positive | None = about("The most events")
    output_file: str | None = about("Write the events here instead, with no cap")
    output_format: Literal["ndjson", "csv", "chrome", "arrow"] | None = about(
        "Of output_file. Default: by its ending"
    )
    save_recipe: str | None = about("Save the filter in this file")
    stream: Hint = None


def _count_matches(
    source: Source, selection: Filter, view: ViewOptions
) -> tuple[dict[str, int], int]:
    """The figures and the lines of a whole view. Without metadata it costs about a count."""
    options = ViewOptions(no_metadata=False)
    if view.no_metadata or view.fields:
        options = ViewOptions(no_metadata=True, unordered=True, fields="ph")
    nowhere = Output(Format.NDJSON, keep_bytes=0)
    figures, (kept,) = commands.run("view", source, selection, options, nowhere)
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
    fname, hostname, rank, te, bytes and io_kind ("read", "write", "sync" or "metadata").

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
        saved = commands.to_file(call, recipe, Format.JSON)
        # A saved default would overrule no_metadata=false in every later call.
        asked = a.no_metadata and "no_metadata" in a.model_fields_set
        commands.run("save_recipe", source._replace(paths=()), selection, (asked,), saved)
        data["recipe"] = str(recipe)
    if only_saves:
        return Reply(data)

    options = ViewOptions(a.no_metadata, False, a.limit or 0, a.sort or None, words(a.fields))
    if target:
        chosen = Format[a.output_format.upper()] if a.output_format else None
        output = commands.to_file(call, target, Format.NDJSON, chosen)
        figures, _ = commands.run("view", source, selection, options, output)
        _explain(call, a, figures)
        data |= {"output_file": str(target), "written": figures["matched"]}
        return Reply((_count_matches(source, selection, options)[0] if a.limit else figures) | data)

    # The count goes first because it builds the index, which a read with a limit does not.
    figures, lines = _count_matches(source, selection, options)
    _explain(call, a, figures)
    wanted = min(a.limit or figures["matched"], figures["matched"])
    enough = a.offset + call.settings.max_result_bytes // _SHORTEST_LINE + 1
    options = options._replace(limit=min(a.limit or enough, enough))
    _, (kept,) = commands.run("view", source, selection, options, a.window(call, Format.NDJSON))
    page = a.lines(kept, "narrow the query, choose fields, or pass output_file")
    if wanted > options.limit:
        page.total = wanted if lines == figures["matched"] else None if a.limit or a.sort else lines
    return Reply(figures | data, page)


class EventCount(Paged, Querying):
    by: Words = about('Count for each value of these fields, e.g. "name" or "rank,io_kind"', "cat")
    force: Hint = None


def event_count(call: Call, a: EventCount) -> Reply:
    """Count events, in all and by category or other fields. Metadata records are no events."""
    if a.offset and not words(a.by):
        raise Refusal("offset needs by: a lone count has no rows")
    selection, source = a.selection(call), a.source(call)
    figures, _ = commands.run("count", source, selection, (None,))
    if not words(a.by):
        return Reply(figures)
    window = a.window(call, Format.NDJSON)
    _, (kept,) = commands.run("count", source, selection, (words(a.by),), window)
    return Reply(figures, a.rows(kept, "narrow the query"))


class Info(Parted, Input):
    query_type: Literal["summary", "detailed"] = about("detailed adds each file", "summary")
    force_rebuild: bool = about("Index every file again", False)
    verbose: bool = about("The same as detailed", False)


def describe(source: Source, detailed: bool, rebuild: bool) -> dict[str, Any]:
    _, (kept,) = commands.run("info", source, Filter(), InfoOptions(detailed, rebuild))
    found: dict[str, Any] = kept.document()
    return found


def info(call: Call, a: Info) -> Reply:
    """What is here: files, sizes, events, processes, hosts, the time span and the index."""
    detailed = a.verbose or a.query_type == "detailed"
    return a.reply(describe(a.source(call), detailed, a.force_rebuild))


class Validate(Parted, Input):
    pass


def validate(call: Call, a: Validate) -> Reply:
    """Check each trace for lost lines, truncation, undefined hashes and implausible times.

    Files that lost something come first.
    """
    figures, (kept,) = commands.run("validate", a.source(call), Filter(), ())
    call.incomplete = None  # here a file that cannot be read is a finding
    report = kept.document()
    report["files"].sort(key=lambda f: not (f["error"] or f.get("lost") or f.get("truncated")))
    return a.reply(figures | report)


class Stats(Parted, Querying):
    report: (
        Literal[
            "summary",
            "categories",
            "names",
            "pid_tids",
            "time_range",
            "duration",
            "top-names",
            "top-categories",
            "detailed",
        ]
        | None
    ) = about("Default: summary, or detailed with group_by_dims")
    group_by_dims: Words = about('The groups of detailed, e.g. "fname" or "name rank"')
    sort: Literal["duration", "count", "bytes", "name"] = "duration"
    top_n: Count = about("The most rows in a list; 0 is all", _TOP)
    top_n_pid_tid: Count = about("The same for the threads in the text of summary", _TOP)
    json_output: bool = False


def stats(call: Call, a: Stats) -> Reply:
    """Where the time goes: calls, time, bytes and percentiles by category, function or file.

    It covers all the files together.
    """
    dimensions = a.group_by_dims
    if isinstance(dimensions, str):
        dimensions = re.findall(r'(?:"(?:[^"\\]|\\.)*"|[^\s,])+', dimensions)
    # The library refuses what a report cannot use, so a default goes only where it applies.
    has_list = a.report not in ("time_range", "duration")
    has_threads = (
        not a.json_output and (a.report or ("detailed" if dimensions else "summary")) == "summary"
    )
    top = a.top_n if has_list or a.top_n != _TOP else 0
    top_threads = a.top_n_pid_tid or _ALL if has_threads or a.top_n_pid_tid != _TOP else 0
    sort = None if a.sort == "duration" else a.sort
    options = StatsOptions(
        a.json_output,
        a.report,
        words(dimensions),
        sort,
        top or (_ALL if has_list else 0),
        top_threads,
    )
    output = Output(Format.JSON) if a.json_output else a.window(call, Format.TABLE)
    selection, source = a.selection(call), a.source(call)
    _, (kept,) = commands.run("stats", source, selection, options, output)
    limits = {"top_n": top} if top else {}
    if a.json_output:
        return a.reply(kept.document()[0] | limits)
    return a.reply(limits, a.lines(kept, "lower top_n"))


TOOLS = [
    Tool(view, Effect.MAY_REPLACE),
    Tool(event_count, Effect.READS),
    Tool(info, Effect.READS),
    Tool(validate, Effect.READS),
    Tool(stats, Effect.READS),
]
