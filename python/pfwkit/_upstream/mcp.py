"""Parameters that calls written for dftracer's own MCP server may pass, and that change nothing.

They are kept out of the schemas, which every conversation pays for.
"""

from typing import Any

_IGNORED = {
    "view": "stream",
    "event_count": "force",
    "comparator": "no_color",
    "aggregator": "compression_level chunk_size_mb read_batch_size_mb",
    "call_tree": "verbose",
    "analyze": "cluster_memory_limit cluster_processes cluster_cores cluster_memory debug verbose "
    "analyzer_checkpoint analyzer_checkpoint_dir analyzer_time_approximate",
    "plot": "max_files",
    "split": "verbose",
    "merge": "verbose",
    "index": "dimensions expected_entries false_positive_rate read_batch_size_mb manifest "
    "rebuild_summaries",
    "session_optimization_iteration": "max_search_attempts papers_per_query",
}


def ignored_by(tool: str, *, has_index: bool) -> list[str]:
    return _IGNORED.get(tool, "").split() + (["checkpoint_size"] if has_index else [])


def without_ignored(given: dict[str, Any], ignored: list[str]) -> dict[str, Any]:
    """A list or an object is no value of any of them, so it stays and is refused."""
    return {k: v for k, v in given.items() if k not in ignored or isinstance(v, list | dict)}
