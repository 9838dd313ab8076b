"""The programs of the scoreboard, and the truth about each."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
VARIANTS = ("slow", "fixed")


@dataclass(frozen=True)
class Program:
    """A row of manifest.json, which leaves out the fields that have their default."""

    source: str  # in programs/
    cause: str
    bottleneck: str
    culprit: dict[str, Any] | None = None  # {"rank": 2}, or {"command": [WORD, ...]}
    ranks: int | None = None  # under mpirun
    annotated: bool = False
    needs_torch: bool = False
    healthy: bool = False
    twin_removes_cause: bool = True  # for a healthy job, `load` makes the default False
    held_out: bool = False  # written after the rules, which were not fitted to it

    @property
    def name(self) -> str:
        return Path(self.source).stem


def load(path: Path = HERE / "manifest.json") -> list[Program]:
    rows = json.loads(path.read_text())["programs"]
    return [Program(**{"twin_removes_cause": not row.get("healthy"), **row}) for row in rows]
