"""The folder of one optimisation session.

session.json                   its optimization_history has an entry for each iteration
opt<N>/traces/                 a run's raw traces, unless the caller names others
opt<N>/traces_split/           their chunks
opt<N>/analysis/diagnosis.json, opt<N>/comparison.json, opt<N>/summary.json
source/, annotated/, annotation_logs/annotation_status.md
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pfwkit._mcp.call import Call
from pfwkit._mcp.roots import Refusal


def below(folder: Path, parameter: str, name: str) -> Path:
    if not name or Path(name).is_absolute() or ".." in Path(name).parts:
        raise Refusal(f"{parameter} must name a folder under {folder}, unlike {name!r}")
    return folder / name


class Workspace:
    def __init__(self, call: Call, run_id: str, create: bool = False) -> None:
        self._call = call
        path = below(call.settings.workspaces, "run_id", run_id)
        if create:
            call.output_folder(path, check_links=False).mkdir(parents=True, exist_ok=True)
            call.finish()
        self.path = call.roots.readable(path)

    def state(self) -> dict[str, Any]:
        """What other tools keep there is preserved."""
        path = self.path / "session.json"
        state = self._call.read_json(path) if os.path.lexists(path) else {}
        if not isinstance(state, dict):
            raise Refusal(f"{path} must hold a JSON object")
        history = state.setdefault("optimization_history", [])
        if not isinstance(history, list) or not all(isinstance(entry, dict) for entry in history):
            raise Refusal(f"{path}: optimization_history must be a list of objects")
        return state

    def first_folder(self, *candidates: Path) -> Path:
        for folder in candidates:
            if folder.is_dir():
                return folder
        names = ", ".join(str(folder.relative_to(self.path)) for folder in candidates)
        raise Refusal(f"{self.path} has none of the folders {names}")

    @staticmethod
    def trace_folders(run: Path) -> list[Path]:
        return [run / "traces" / "compact", run / "traces_split", run / "traces"]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps two iterations, of any server, from taking one number."""
        path = self._call.lock_file(self.path / ".session.lock")
        with path.open("a") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    self._call.carry_on()
                    time.sleep(0.05)
            yield
