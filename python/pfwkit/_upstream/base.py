"""What the utilities share."""

import math
from collections.abc import Iterable

from pfwkit import _source
from pfwkit._source import StrPath
from pfwkit.errors import TraceValueError
from pfwkit.runtime import Runtime


class Utility:
    def __init__(self, runtime: Runtime | None = None) -> None:
        self._runtime = _source.checked_runtime(runtime)

    def _source(
        self, paths: Iterable[str], index_dir: StrPath, builds_index: bool, threads: int = 0
    ) -> _source.Source:
        home = _source.path_text("index_dir", index_dir)
        source = _source.make_source(paths, home, self._runtime)
        return source._replace(
            index_mode=_source.IndexMode.AUTO if builds_index else _source.IndexMode.USE_ONLY,
            threads=min(_source.not_negative("the thread count", threads), 2**31 - 1)
            or source.threads,
        )


def interval_text(time_interval_ms: float | None) -> str | None:
    if time_interval_ms is None:
        return None
    if not (math.isfinite(time_interval_ms) and time_interval_ms > 0):
        raise TraceValueError(f"time_interval_ms must be positive, but is {time_interval_ms}")
    return repr(float(time_interval_ms))


def field_list(fields: Iterable[str] | str | None) -> str | None:
    """One string is a list with commas already."""
    if fields is None or isinstance(fields, str):
        return fields or None
    return _source.column_list(list(fields) or None)
