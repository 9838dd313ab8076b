"""Read, query and convert DFTracer traces.

>>> import pfwkit
>>> job = pfwkit.open("traces/")
>>> print(job.diagnose()["headline"])
>>> job.sql("SELECT name, count(*) FROM events WHERE dur > 10000 GROUP BY name").fetchall()
"""

from pfwkit import _native
from pfwkit._native import JsonDictValue
from pfwkit.analysis import aggregate, compare, count, files, processes, stats, validate
from pfwkit.arrow import ArrowBatch, ArrowStream, ArrowTable, read_arrow, write_arrow
from pfwkit.call_tree import CallTree
from pfwkit.dataset import Dataset
from pfwkit.dataset import open as open  # not in __all__, where * would hide Python's own
from pfwkit.diagnosis import analyze, diagnose
from pfwkit.errors import (
    QueryError,
    TraceError,
    TraceExistsError,
    TraceFormatError,
    TraceIOError,
    TraceMemoryError,
    TraceNotFoundError,
    TracePartialError,
    TracePermissionError,
    TraceValueError,
    TraceWarning,
)
from pfwkit.indexer import CheckpointIndexer, Indexer, IndexerCheckpoint, IndexStatus
from pfwkit.plots import plot, report
from pfwkit.query import Expr, Field
from pfwkit.reader import TraceReader
from pfwkit.reshape import compress, merge, organize, read, reconstruct, split
from pfwkit.runtime import Runtime, TaskHandle, get_default_runtime, set_default_runtime
from pfwkit.viewer import Viewer, serve

__version__ = _native.version

__all__ = [
    "ArrowBatch",
    "ArrowStream",
    "ArrowTable",
    "CallTree",
    "CheckpointIndexer",
    "Dataset",
    "Expr",
    "Field",
    "IndexStatus",
    "Indexer",
    "IndexerCheckpoint",
    "JsonDictValue",
    "QueryError",
    "Runtime",
    "TaskHandle",
    "TraceError",
    "TraceExistsError",
    "TraceFormatError",
    "TraceIOError",
    "TraceMemoryError",
    "TraceNotFoundError",
    "TracePartialError",
    "TracePermissionError",
    "TraceReader",
    "TraceValueError",
    "TraceWarning",
    "Viewer",
    "aggregate",
    "analyze",
    "compare",
    "compress",
    "count",
    "diagnose",
    "files",
    "get_default_runtime",
    "merge",
    "organize",
    "plot",
    "processes",
    "read",
    "read_arrow",
    "reconstruct",
    "report",
    "serve",
    "set_default_runtime",
    "split",
    "stats",
    "validate",
    "write_arrow",
]
