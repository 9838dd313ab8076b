"""comparator, aggregator, call_tree and chains."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from pfwkit._commands import Format, Layout, Output, layout_of, run, runs_of, with_default_args
from pfwkit._mcp import commands
from pfwkit._mcp.call import Call
from pfwkit._mcp.results import Reply
from pfwkit._mcp.roots import Refusal
from pfwkit._mcp.tool import (
    Effect,
    Filtered,
    Indexed,
    Input,
    Paged,
    Parted,
    Replacing,
    Tool,
    Words,
    about,
    path_list,
    with_options,
)
from pfwkit._options import asks_for_table
from pfwkit._source import Filter

_USUAL_ACCURACY = 0.01  # the library refuses any that is named without percentiles

Milliseconds = Annotated[float, Field(gt=0)]


def _runs(given: Words) -> list[str]:
    return [given] if isinstance(given, str) and given else list(given or ())


@with_options(
    "compare",
    {
        "group_by": "group_by_dims",
        "threshold": "threshold_pct",
        "time_interval": "time_interval_ms",
        "config": "config_path",
        "force_rebuild": "force",
    },
    without=["baseline_index_dir", "variant_index_dir"],
)
class Comparator(Parted, Filtered, Indexed):
    baseline: Words = about("A run's folder or file, or a list of repeated runs")
    variant: Words = None
    output_format: Literal["table", "json"] = "table"
    time_interval_ms: Milliseconds | None = about("Buckets for deviations. Default: 5000")
    recursive: bool = True


def _configured_runs(call: Call, config: Path) -> list[str]:
    """The library opens these itself, and so they are checked like any other path."""
    content = call.read_json(config)
    runs = []
    for side in ("baseline", "variant"):
        named = content.get(side) if isinstance(content, dict) else None
        runs += [run for run in (named if isinstance(named, list) else [named]) if run is not None]
    if not all(isinstance(run, str) and run != "-" for run in runs):
        raise Refusal(f"{config}: each baseline and variant must be the path of a run")
    return runs


def comparator(call: Call, a: Comparator) -> Reply:
    """What changed between two runs, by category and function, worst regression first.

    Without a filter it compares POSIX and STDIO calls. Effect sizes (Cohen's d): ~ negligible,
    * small, ** medium, *** large. One run a side proves little; pass lists of repeated runs.
    """
    options = a.options(call)
    config = options.get("config")
    if not config and not (a.baseline and a.variant):
        raise Refusal("name both baseline and variant, or config_path")
    selection = a.selection(call)
    baselines = call.traces(_runs(a.baseline), a.recursive)
    variants = call.traces(_runs(a.variant), a.recursive)
    others = call.traces(_configured_runs(call, config), a.recursive) if config else []
    source = call.source(baselines + variants + others, a.index_dir, a.executor_threads)
    source = source._replace(paths=(), no_recursion=not a.recursive)
    runs = runs_of(baselines, variants)
    if asks_for_table(options):
        return a.table_reply(call, "compare", source, selection, options, runs)
    as_json = a.output_format == "json"
    figures, (kept,) = run(
        "compare",
        source,
        selection,
        options,
        commands.AS_JSON if as_json else a.window(call, Format.TABLE),
        runs=runs,
    )
    data = {"compared": bool(figures["compared"]), "regressions": figures["regressions"]}
    data["incomplete_runs"] = figures["incomplete_runs"]
    if as_json:
        return a.reply(data | commands.document(kept))
    return a.reply(data, a.lines(kept, "raise threshold_pct, or choose metrics"))


@with_options("aggregate", {"time_interval": "time_interval_ms", "force_rebuild": "force"})
class Aggregator(Replacing, Paged, Filtered, Input):
    by: Words = about('The whole key, e.g. "rank", "fname" or "name,time_bucket"')
    output_file: str | None = about("Default without by: aggregated_output.json")
    time_interval_ms: Milliseconds | None = about("Of time_bucket. Default: 5000")
    compute_percentiles: bool = about("0.25, 0.5, 0.75 and 0.9", False)
    relative_accuracy: Annotated[float, Field(gt=0, lt=1)] = _USUAL_ACCURACY
    format_type: Literal["json", "arrow", "csv", "ndjson"] | None = about(
        "Of the file; json is trace events. Default: by its ending"
    )
    event_format: Literal["counter", "regular", "async"] = "counter"
    compress: bool = False
    force: bool = about("Rebuild the index, and replace a file that pfw did not write", False)


def gzipped(name: str, compress: bool) -> str:
    return f"{name.removesuffix('.gz')}.gz" if compress else name


def aggregator(call: Call, a: Aggregator) -> Reply:
    """Group events and sum them up: count, duration, and bytes read and written.

    With `by` the rows come back, sorted by key or by `sort`. by="rank" with preset="io" shows who
    wrote how many bytes, and so finds a single writer. Without `by` it writes a file of counters
    for each call, thread, file and time bucket.
    """
    options = with_default_args(a.options(call))
    if a.compute_percentiles:
        options.setdefault("percentiles", "0.25,0.5,0.75,0.9")
    for keyword, usual in ("relative_accuracy", _USUAL_ACCURACY), ("event_format", "counter"):
        if options[keyword] == usual:
            del options[keyword]
    selection, source = a.selection(call), a.source(call)
    if "by" in options and not a.output_file:
        if a.compress or a.format_type:
            raise Refusal("with by, compress and format_type need output_file")
        window = a.window(call, Format.NDJSON)
        figures, (kept,) = run("aggregate", source, selection, options, window)
        return Reply(figures, a.rows(kept, "use having, or pass output_file"))

    if a.offset:
        raise Refusal("offset does not apply to a file, which takes every row")
    formats = {"json": Format.TRACE, "arrow": Format.ARROW, "csv": Format.CSV}
    chosen = formats.get(a.format_type, Format.NDJSON) if a.format_type else None
    name = a.output_file or f"aggregated_output.{a.format_type or 'json'}"
    target = call.output(gzipped(name, a.compress))
    output = commands.to_file(call, target, Format.TRACE, chosen)
    if a.compress and output.format is Format.ARROW:
        raise Refusal("Arrow files are compressed anyway; leave out compress")
    figures, _ = run("aggregate", source, selection, options, output)
    return Reply({"message": f"Aggregated traces → {target}", "output_file": str(target)} | figures)


@with_options("call-tree", without=["format"])
class CallTree(Replacing, Paged, Filtered, Input):
    inputs: Words = about("The same as files; may name folders")
    pattern: str | None = about("Only the traces whose names match this glob")
    analyze: bool = about("Add the tree's statistics", False)
    stats_only: bool = False
    output: str | None = about(
        "Also save every node: .calltree, .arrow, .folded, .txt, or else Chrome JSON"
    )
    text_export: str | None = about("Also save every node as indented text")
    save_json: SkipJsonSchema[bool] = False
    no_save: SkipJsonSchema[bool] = False
    fix_c_app_names: SkipJsonSchema[Literal[False]] = False

    def paths(self) -> list[str]:
        return super().paths() + path_list(self.inputs)


def call_tree(call: Call, a: CallTree) -> Reply:
    """Which calls lie inside which: each call path's total and self time, calls and bytes."""
    options = a.options(call)
    max_depth = options.get("max_depth", 0)
    saved = a.output or ("call_tree.json" if a.save_json else None)
    if a.no_save and saved:
        raise Refusal("no_save conflicts with output and save_json")
    if a.stats_only and (a.offset or (max_depth and not a.text_export)):
        raise Refusal("offset and max_depth apply to the tree, which stats_only leaves out")
    selection, source = a.selection(call), a.source(call, a.pattern or "")
    if asks_for_table(options) or "sort" in options:
        if saved or a.text_export or a.analyze or a.stats_only:
            raise Refusal("a table comes alone; ask for files and statistics in another call")
        return a.table_reply(call, "call-tree", source, selection, options)
    wanted: dict[str, tuple[Layout, int, Output]] = {}
    data: dict[str, Any] = {}
    if not a.stats_only:
        wanted["merged"] = (Layout.MERGED, max_depth, a.window(call, Format.TABLE))
    if a.stats_only or a.analyze:
        wanted["statistics"] = (Layout.STATISTICS, 0, commands.AS_JSON)
    if saved:
        path = call.output(saved)
        wanted["output"] = (
            layout_of(path),
            0,
            commands.to_file(call, path, Format.TABLE, Format.TABLE),
        )
        data["output"] = str(path)
    if a.text_export:
        path = call.output(a.text_export, may_be_trace=False)
        wanted["text"] = (
            Layout.TEXT,
            max_depth,
            commands.to_file(call, path, Format.TABLE, Format.TABLE),
        )
        data["text_export"] = str(path)

    each: list[Mapping[str, Any]] = [
        options | {"format": layout.format, "max_depth": depth}
        for layout, depth, _ in wanted.values()
    ]
    outputs = (output for _, _, output in wanted.values())
    _, results = run("call-tree", source, selection, each, *outputs)
    kept = dict(zip(wanted, results, strict=True))
    if "statistics" in kept:
        data["statistics"] = commands.document(kept["statistics"])
    if a.stats_only:
        return Reply(data, rest="`pfw call-tree --stats-only` prints every level.")
    return Reply(data, a.lines(kept["merged"], "lower max_depth, or set min_duration"))


@with_options("chains", without=["no_exclusive_wildcard", "chain_pid"])
class Chains(Paged, Filtered, Input):
    pattern: str
    summary: bool = about("False lists every chain", True)
    exclusive_wildcard: bool = about("A * passes no further open+ or close-", True)


def chains(call: Call, a: Chains) -> Reply:
    """Find and time sequences of events: their count, percentiles and the ten slowest.

    In a pattern, name+ is a span's begin, name- its end, name! an instant, and * any events
    between. "open64+*close-" times each file from open to close.
    """
    if a.offset and a.summary:
        raise Refusal("offset needs summary=false")
    options = a.options(call) | {"no_exclusive_wildcard": not a.exclusive_wildcard}
    selection, source = a.selection(call), a.source(call)
    output = commands.AS_JSON if a.summary else a.window(call, Format.NDJSON)
    figures, (kept,) = run("chains", source, selection, options, output)
    if a.summary:
        return Reply(commands.document(kept), rest="summary=false lists every chain.")
    return Reply(figures, a.rows(kept, "narrow the query"))


def compare_runs(call: Call, baseline: Path, variant: Path, query: str, threshold: float) -> Any:
    """The comparator's JSON for two folders that the caller has checked."""
    source = call.source([baseline, variant])._replace(paths=())
    options, runs = {"threshold": threshold}, runs_of(baseline, variant)
    _, (kept,) = run("compare", source, Filter(query), options, commands.AS_JSON, runs=runs)
    return commands.document(kept)


TOOLS = [
    Tool(comparator, Effect.READS),
    Tool(aggregator, Effect.MAY_REPLACE),
    Tool(call_tree, Effect.MAY_REPLACE),
    Tool(chains, Effect.READS),
]
