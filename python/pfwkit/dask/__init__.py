"""Reading, indexing and aggregating a trace set on a Dask cluster.

The caller and all workers must see the traces, the index and any output under the same paths.
A `client` of None stands for Dask's current one, or else for its local scheduler.
"""

try:
    import distributed as _distributed  # noqa: F401
    import pandas as _pandas  # noqa: F401
    import pyarrow as _pyarrow  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"pfwkit.dask needs {error.name}: pip install 'pfwkit[dask]'", name=error.name
    ) from error

from pfwkit.dask._aggregate import distributed_aggregate, distributed_aggregate_all
from pfwkit.dask._frame import read_traces
from pfwkit.dask._index import distributed_index
from pfwkit.dask._plugin import DFTracerUtilsDaskWorkerPlugin
from pfwkit.dask._write import distributed_write_arrow

__all__ = [
    "DFTracerUtilsDaskWorkerPlugin",
    "distributed_aggregate",
    "distributed_aggregate_all",
    "distributed_index",
    "distributed_write_arrow",
    "read_traces",
]
