"""The programs of the scoreboard, and the truth about each."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
VARIANTS = ("slow", "fixed")


@dataclass(frozen=True)
class Program:
    name: str
    source: str  # in programs/
    cause: str
    ranks: int | None  # under mpirun
    annotated: bool
    needs_torch: bool
    bottleneck: str
    culprit: dict[str, Any] | None  # {"rank": 2}, or {"command": [WORD, ...]}
    healthy: bool
    twin_removes_cause: bool
    held_out: bool  # written after the rules, which were not fitted to it


def load(path: Path = HERE / "manifest.json") -> list[Program]:
    return [Program(**row) for row in json.loads(path.read_text())["programs"]]
