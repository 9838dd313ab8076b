"""Statistics and metadata of a trace, as dicts. An index never changes them."""

import json
import os
from typing import Any

from pfwkit import _commands, _source
from pfwkit._source import StrPath
from pfwkit._upstream.base import Utility
from pfwkit.errors import TraceFormatError, TraceIOError, TraceValueError

CHECKPOINT_SIZE = 33554432

# The report of pfw_stats for each query_type.
_REPORTS = {
    "summary": "summary",
    "categories": "categories",
    "names": "names",
    "pid_tids": "pid_tids",
    "time_range": "time_range",
    "duration_stats": "duration",
    "top_n_names": "top-names",
    "top_n_categories": "top-categories",
    "detailed": "detailed",
}


def _report(source: _source.Source, report: str, top: int = 0) -> dict[str, Any]:
    options = {"merge": True, "report": report, "sort": "count", "top_n": top}
    found: dict[str, Any] = json.loads(_commands.report("stats", source, options))[0]
    return found


def _time_range(report: dict[str, Any]) -> dict[str, Any]:
    times = report.get("time_range", {})
    return {
        "min_timestamp_us": times.get("min_timestamp_us", 0),
        "max_timestamp_us": times.get("max_timestamp_us", 0),
        "time_span_seconds": float(times.get("time_span_seconds", 0)),
    }


def _checkpoints(text_bytes: int) -> int:
    return -(-text_bytes // CHECKPOINT_SIZE)


class StatisticsQueryUtility(Utility):
    """Counts, times and durations of a trace."""

    def process(
        self,
        file_path: StrPath,
        query_type: str = "summary",
        top_n: int = 10,
        index_dir: StrPath = "",
    ) -> dict[str, Any]:
        """Keys that a query_type does not fill are 0 or []. results has (name, count) tuples, the
        largest count first; top_n, where 0 is all, shortens those of the top_n_* types.

        "detailed" adds the key detailed, with each name's percentiles and histograms.
        """
        if query_type not in _REPORTS:
            choices = ", ".join(_REPORTS)
            raise TraceValueError(f"unknown query_type {query_type!r}; choose one of {choices}")
        top = _source.not_negative("top_n", top_n) if query_type.startswith("top_n") else 0
        path = _source.path_text("file_path", file_path)
        source = self._source([path], index_dir, builds_index=False)
        report = _report(source, _REPORTS[query_type], top)
        duration = report.get("duration", {})
        return {
            "query_type": query_type,
            "total_events": report["total_events"],
            **_time_range(report),
            "duration_count": duration.get("count", 0),
            "duration_mean_us": float(duration.get("mean_us", 0)),
            "duration_stddev_us": float(duration.get("stddev_us", 0)),
            "duration_min_us": duration.get("min_us", 0),
            "duration_max_us": duration.get("max_us", 0),
            "results": [(row["name"], row["count"]) for row in report.get("results", [])],
            **({"detailed": report["detailed"]} if "detailed" in report else {}),
        }

    __call__ = process


class StatisticsAggregatorUtility(Utility):
    """The totals of a trace."""

    def process(self, file_path: StrPath, index_dir: StrPath = "") -> dict[str, Any]:
        """A file that cannot be read gives success=False and an error_message, not an exception."""
        path = _source.path_text("file_path", file_path)
        report, message = {}, ""
        try:
            report = _report(self._source([path], index_dir, builds_index=False), "summary")
        except (TraceIOError, TraceFormatError) as error:
            message = str(error)
        duration = report.get("duration", {})
        counts = "total_events", "num_categories", "num_unique_names", "num_pid_tids"
        return {
            "file_path": path,
            "success": not message,
            "error_message": message,
            "num_chunks": _checkpoints(report.get("uncompressed_bytes", 0)),
            **{key: report.get(key, 0) for key in counts},
            **_time_range(report),
            "duration_mean_us": float(duration.get("mean_us", 0)),
            "duration_stddev_us": float(duration.get("stddev_us", 0)),
        }

    __call__ = process


class MetadataCollectorUtility(Utility):
    """The sizes and format of a trace file."""

    def process(self, file_path: StrPath, index_dir: StrPath = "") -> dict[str, Any]:
        """Indexes the file too, if it is gzipped. A file that cannot be read gives success=False
        and an error_message, not an exception.
        """
        path = _source.path_text("file_path", file_path)
        source = self._source([path], index_dir, builds_index=path.lower().endswith(".gz"))
        whole: dict[str, Any] = {"details": [{}], "index": {}}
        message = f"{path} is a directory; name one trace" if os.path.isdir(path) else ""
        try:
            if not message:
                whole = json.loads(_commands.report("info", source, {"detailed": True}))
        except (TraceIOError, TraceFormatError) as error:
            message = str(error)
        file, index = whole["details"][0], whole["index"]
        indexed = bool(index.get("fresh") or index.get("built"))
        size_mb, events = file.get("compressed_bytes", 0) / 2**20, file.get("events", 0)
        return {
            "file_path": path,
            "success": not message,
            "error_message": message,
            "format": "GZIP" if file.get("format") == "GZIP" else "UNKNOWN",
            "size_mb": size_mb,
            "compressed_size": file.get("compressed_bytes", 0),
            "uncompressed_size": file.get("uncompressed_bytes", 0),
            "start_line": 1,
            "end_line": file.get("lines", 0),
            "num_lines": file.get("lines", 0),
            "valid_events": events,
            "metadata_records": file.get("metadata", 0),
            "size_per_line": size_mb / events if events else 0.0,
            "has_index": indexed,
            "index_valid": indexed,
            "index_path": index["store"] if indexed else "",
            "checkpoint_size": CHECKPOINT_SIZE,
            "num_checkpoints": _checkpoints(file.get("uncompressed_bytes", 0)),
        }

    __call__ = process
