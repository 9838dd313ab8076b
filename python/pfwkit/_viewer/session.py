"""The runs that a viewer shows, and their loading."""

import json
import os
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pfwkit import _commands, _source
from pfwkit._source import Filter, IndexMode, Source
from pfwkit._viewer.run import Run
from pfwkit._viewer.work import Stopped, Work
from pfwkit.errors import TraceError

_OF_COMPARISON = ("speedup_headline", "changes", "baseline_warnings")


def check_settings(settings: Mapping[str, Any]) -> None:
    """Raises what a load would for them. The library reads them in a diagnosis of no events."""
    if all(value is None for value in settings.values()):
        return
    with tempfile.NamedTemporaryFile(prefix="pfw-serve-", suffix=".pfw") as empty:
        source = _source.source_of(empty.name, "", None)._replace(index_mode=IndexMode.OFF)
        Work().do(lambda: Run(source, Filter(), settings))


@dataclass
class Load:
    """One reading of the traces. Lanes have other numbers in the next."""

    number: int
    work: Work = field(default_factory=Work)
    runs: list[Run] = field(default_factory=list)
    comparison: dict[str, Any] | None = None
    error: TraceError | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Session:
    """sources has the run, and then any baseline."""

    def __init__(
        self, sources: list[Source], selection: Filter, settings: Mapping[str, Any]
    ) -> None:
        self._sources, self._selection, self._settings = sources, selection, settings
        self.load = Load(0)
        self.reload()

    def reload(self) -> None:
        self.load.work.stop.set()
        self.load = load = Load(self.load.number + 1)
        threading.Thread(target=load.work.do, args=[lambda: self._read(load)], daemon=True).start()

    def _read(self, load: Load) -> None:
        try:
            load.runs = [Run(source, self._selection, self._settings) for source in self._sources]
            if len(self._sources) > 1:
                earlier = self._sources[1].paths, ()
                text = _commands.report(
                    "diagnose", self._sources[0], self._settings, self._selection, runs=earlier
                )
                found = json.loads(text)
                load.comparison = {key: found[key] for key in _OF_COMPARISON}
        except TraceError as error:
            load.error = error
        except Stopped:
            pass
        finally:
            load.ended.set()

    def state(self) -> dict[str, Any]:
        load = self.load
        return {
            "load": load.number,
            "has_ended": load.ended.is_set(),
            "is_ready": bool(load.runs),
            "names": [
                " ".join(os.fsdecode(path) for path in source.paths[:3])
                + " …" * (len(source.paths) > 3)
                for source in self._sources
            ],
            "scan": load.work.scan,
            "share": load.work.share,
            "error": load.error and str(load.error),
            "messages": list(load.work.messages),
            "comparison": load.comparison,
        }

    def close(self) -> None:
        self.load.work.stop.set()
        self.load.ended.wait()
