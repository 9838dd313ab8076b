"""Finds a table by its name, and keeps it for as long as the traces stay the same."""

from typing import Any, NamedTuple

from pfwkit import _commands, _native
from pfwkit._source import Filter, Mode, Source
from pfwkit._tables.scans import Scan
from pfwkit.arrow import need
from pfwkit.errors import TraceValueError

_SCANNED = {"events": Mode.EVENTS, "spans": Mode.SPANS}
_COMPUTED = {
    "processes": ("processes", {}),
    "files": ("files", {}),
    "steps": ("analyze", {"table": "by_step"}),
}
TABLES = (*_SCANNED, *_COMPUTED)
BASELINE = "baseline_"  # before the names of a second run's tables


class Request(NamedTuple):
    table: str
    source: Source
    selection: Filter
    dictionaries: bool = False


def _find(request: Request) -> Any:
    table, source, selection, dictionaries = request
    if table in _SCANNED:
        return Scan(source, selection, _SCANNED[table], dictionaries)
    operation, options = _COMPUTED[table]
    selection = selection._replace(run=selection.run or "all")  # as the events are
    rows = _commands.report(operation, source, options, selection, _commands.Format.ARROW)
    return need("pyarrow.ipc").open_file(rows).read_all()


class Catalog:
    def __init__(self) -> None:
        self._known: dict[tuple[str, Source, bool], tuple[tuple[int, Filter], Any]] = {}

    def get(self, request: Request) -> Any:
        """A Scan, or a pyarrow Table."""
        if request.table not in TABLES:
            raise TraceValueError(
                f"there is no table {request.table!r}; there are {', '.join(TABLES)}"
            )
        key = request.table, request.source, request.dictionaries
        state = _native.fingerprint(request.source), request.selection
        known = self._known.get(key)
        if known is None or known[0] != state:
            known = self._known[key] = state, _find(request)
        return known[1]
