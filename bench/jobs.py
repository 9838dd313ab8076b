"""The comparisons beyond those of table.py. To add a job, write a function and list it in JOBS."""

from collections.abc import Callable
from dataclasses import dataclass

import traces
from timing import Command
from tools import Tools, find_size, json_loads, limit_open_files, on_first_file, workload
from traces import TraceSet

OPEN_FILES = 256
SORT_BUDGET_MIB = 64


@dataclass(frozen=True)
class Comparison:
    """The figure is the first command's median time over the second's."""

    title: str
    data: TraceSet
    first: Command
    second: Command
    at_most: float | None = None
    at_least: float | None = None
    same_text: bool = True  # both commands go through all of data, so each has a speed
    most_repeats: int | None = None  # for a command that takes a minute


@dataclass(frozen=True)
class Footprint:
    """The figure is a size over the yardstick's, or else over that of the set's gzipped files."""

    title: str
    data: TraceSet
    size: int
    at_most: float
    yardstick: int | None = None


@dataclass(frozen=True)
class Overhead:
    """The figure is the most by which a command's peak memory exceeds the baseline's."""

    title: str
    data: TraceSet
    baseline: Command | None
    commands: list[Command]
    under: int  # bytes


Job = Comparison | Footprint | Overhead


def scan_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.ranks, tools.sources)
    commands = [tools.count(data, 2), tools.build_index(data)]
    return Overhead("Counting and indexing", data, None, commands, under=256_000_000)


def one_file(tools: Tools) -> Comparison:
    data = traces.load(traces.single, tools.sources)
    title = "One large file, 1 thread against 2"
    return Comparison(title, data, tools.count(data, 1), tools.count(data, 2), at_least=1.4)


def quoted(tools: Tools) -> Comparison:
    data = traces.load(traces.quoted, tools.sources)
    title = "Quoted numbers, against inflating alone"
    return Comparison(title, data, tools.count(data, 2), tools.inflate(data, 2), at_most=3)


def kineto(tools: Tools) -> Comparison:
    data = traces.load(traces.kineto, tools.sources)
    title = "Kineto, against inflating alone"
    return Comparison(title, data, tools.count(data, 2), tools.inflate(data, 2), at_most=3)


def index_size_real(tools: Tools) -> Footprint:
    data = traces.load(traces.cm1, tools.sources)
    return Footprint("The index of dft-cm1-48", data, tools.index_bytes(data), at_most=0.35)


def indexed_count(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "Count without the index, against with it"
    with_index = tools.indexed(tools.count(data, 2), data)
    return Comparison(title, data, tools.count(data, 2), with_index, at_least=8)


def indexed_view(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "View without the index, against with it"
    with_index = tools.indexed(tools.view(data), data)
    return Comparison(title, data, tools.view(data), with_index, at_least=3)


def small_build(tools: Tools) -> Comparison:
    many = traces.load(traces.small_10k, tools.sources)
    fewer = traces.load(traces.small_1k, tools.sources)
    return Comparison(
        f"Indexing 10,000 small files against 1,000, under ulimit -n {OPEN_FILES}",
        many,
        limit_open_files(tools.build_index(many), OPEN_FILES),
        limit_open_files(tools.build_index(fewer), OPEN_FILES),
        at_most=12,  # linear is 10; the rest allows for noise
        same_text=False,
    )


def small_count(tools: Tools) -> Comparison:
    data = traces.load(traces.small_10k, tools.sources)
    title = "Indexed count of 10,000 small files with no query, against find -size"
    count = tools.indexed(tools.count_all(data), data)
    return Comparison(title, data, count, find_size(data), at_most=3, same_text=False)


def small_query(tools: Tools) -> Comparison:
    data = traces.load(traces.small_10k, tools.sources)
    title = "Indexed count of 10,000 small files with a query, against find -size"
    count = tools.indexed(tools.count(data, 2), data)
    return Comparison(title, data, count, find_size(data), at_most=3, same_text=False)


def python_json(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "Two keys of each event: gzip and json.loads, against iter_json without an index"
    ours = tools.iter_json(data)
    return Comparison(title, data, json_loads(data), ours, at_least=10, most_repeats=1)


def python_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.ranks, tools.sources)
    return Overhead(
        "Streaming every event, above the interpreter",
        data,
        workload("import pfwkit", 0, "stream", data.directory, "", ""),
        tools.streams(data, indexed=False) + tools.streams(data, indexed=True),
        under=256_000_000,
    )


def aggregate_indexed(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "Group by: DuckDB on its Parquet copy, against pfw aggregate from the index"
    ours, theirs = tools.aggregate(data), tools.duckdb_aggregate(data, from_parquet=True)
    return Comparison(title, data, theirs, tools.indexed(ours, data), at_least=1.5)


def aggregate_cold(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "Group by: DuckDB on the .gz files, against pfw aggregate without an index"
    theirs = tools.duckdb_aggregate(data, from_parquet=False)
    return Comparison(title, data, theirs, tools.aggregate(data), at_least=3, most_repeats=3)


def aggregate_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.ranks, tools.sources)
    rows, default_key = tools.aggregate_by_default_key(data)
    title = f"The state of {rows:,} rows at 256 bytes each, above a fold of few rows"
    few = tools.indexed(tools.aggregate(data), data)
    return Overhead(title, data, few, [tools.indexed(default_key, data)], under=256 * rows)


def compress(tools: Tools) -> Comparison:
    data = traces.load(traces.single, tools.sources)
    theirs, ours = tools.compressors(data)
    return Comparison(
        "pigz -6 against pfw compress", data, theirs, ours, at_least=2, most_repeats=3
    )


def compress_size(tools: Tools) -> Footprint:
    data = traces.load(traces.single, tools.sources)
    theirs, ours = tools.compressed_sizes(data)
    return Footprint("The output of pfw compress against that of pigz -6", data, ours, 1.15, theirs)


def reshape_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.ranks, tools.sources)
    return Overhead("Splitting and merging", data, None, tools.reshapers(data), under=256_000_000)


def reshape_small(tools: Tools) -> Overhead:
    data = traces.load(traces.small_10k, tools.sources)
    title = f"Splitting and merging 10,000 small files, under ulimit -n {OPEN_FILES}"
    commands = [limit_open_files(command, OPEN_FILES) for command in tools.reshapers(data)]
    return Overhead(title, data, None, commands, under=256_000_000)


def stats_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.million_paths, tools.sources)
    title = "Statistics that name none of a million paths, above a count, at 16 bytes a path"
    commands = [tools.stats(data), tools.indexed(tools.stats(data), data)]
    return Overhead(title, data, tools.count(data, 2), commands, under=16 * traces.MANY_PATHS)


def sort_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.million_paths, tools.sources)
    title = f"A sorted merge of a million paths above a count, within {SORT_BUDGET_MIB} MiB"
    merge = tools.sorted_merge(data, SORT_BUDGET_MIB)
    return Overhead(title, data, tools.count(data, 2), [merge], under=SORT_BUDGET_MIB << 20)


def tree_statistics(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "A call tree's statistics from the index, against a count without it"
    ours = tools.indexed(tools.tree_statistics(data), data)
    return Comparison(title, data, ours, tools.count(data, 2), at_most=2)


def tree_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.ranks, tools.sources)
    assert data.facts.events
    return Overhead(
        f"A tree of {data.facts.events:,} nodes without args, at 80 bytes each",
        data,
        workload("import pfwkit", 0, "stream", data.directory, "", ""),
        [tools.whole_tree(data)],
        under=80 * data.facts.events,
    )


def merged_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.ranks, tools.sources)
    assert data.facts.events
    one, every = tools.merged_trees(data)
    title = "The merged tree of all files above that of one, at 80 bytes a node of one more file"
    return Overhead(title, data, one, [every], under=80 * data.facts.events // len(data.files))


def chains_example(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "The life of each file from the index, against a count without it"
    ours = tools.indexed(tools.file_lives(data), data)
    return Comparison(title, data, ours, tools.count(data, 2), at_most=2)


def chains_linear(tools: Tools) -> Comparison:
    many = traces.load(traces.cycle_3m, tools.sources)
    fewer = traces.load(traces.cycle_300k, tools.sources)
    return Comparison(
        "A pattern with six wildcards that never completes, at ten times the events",
        many,
        tools.endless_chain(many),
        tools.endless_chain(fewer),
        at_most=11,
        same_text=False,
    )


def diagnose(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "A diagnosis from the index, against a count without it"
    ours = tools.indexed(tools.diagnose(data), data)
    return Comparison(title, data, ours, tools.count(data, 2), at_most=3)


def diagnose_memory(tools: Tools) -> Overhead:
    data = traces.load(traces.ranks, tools.sources)
    every = tools.indexed(tools.diagnose(data), data)
    title = "The diagnosis of all files above that of one, within the memory budget"
    return Overhead(title, data, on_first_file(every, data), [every], under=256 << 20)


def mpi(tools: Tools) -> Comparison:
    data = traces.load(traces.ranks, tools.sources)
    title = "Group by without an index: 2 ranks of 1 thread, against 1 process of 2"
    alone = tools.aggregate(data)
    return Comparison(title, data, tools.on_two_ranks(alone), alone, at_most=1.25)


def start_up(tools: Tools) -> Comparison:
    data = traces.load(traces.tiny, tools.sources)
    title = "An indexed count of a small trace, against /bin/true"
    ours, nothing = tools.indexed(tools.count(data, 2), data), Command("true", ["/bin/true"], "")
    return Comparison(title, data, ours, nothing, at_most=15, same_text=False)


JOBS: dict[str, Callable[[Tools], Job]] = {
    job.__name__: job
    for job in (
        scan_memory,
        one_file,
        quoted,
        kineto,
        index_size_real,
        indexed_count,
        indexed_view,
        small_build,
        small_count,
        small_query,
        python_json,
        python_memory,
        aggregate_indexed,
        aggregate_cold,
        aggregate_memory,
        compress,
        compress_size,
        reshape_memory,
        reshape_small,
        stats_memory,
        sort_memory,
        tree_statistics,
        tree_memory,
        merged_memory,
        chains_example,
        chains_linear,
        diagnose,
        diagnose_memory,
        mpi,
        start_up,
    )
}
