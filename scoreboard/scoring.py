"""Scores what `pfw diagnose --json` says against the truth."""

import re
from dataclasses import dataclass
from typing import Any

from manifest import Program

Diagnosis = dict[str, Any]

SAVING_TOLERANCE = 0.25


@dataclass(frozen=True)
class Score:
    program: Program
    bottleneck: str
    right_culprit: bool  # also if there is none to name
    all_clear: bool
    high_finding: bool
    predicted_s: float | None
    measured_s: float

    @property
    def right(self) -> bool:
        return self.bottleneck == self.program.bottleneck and self.right_culprit

    @property
    def saving_is_close(self) -> bool:
        if self.predicted_s is None:
            return False
        return abs(self.predicted_s - self.measured_s) <= SAVING_TOLERANCE * self.measured_s


def names_culprit(program: Program, diagnosis: Diagnosis) -> bool:
    """Only the first process of the first finding counts."""
    if program.culprit is None:
        return True
    findings = diagnosis["findings"]
    if not findings or not findings[0]["processes"]:
        return False
    process = findings[0]["processes"][0]
    if "rank" in program.culprit:
        return bool(process.get("rank") == program.culprit["rank"])
    return set(program.culprit["command"]) <= set(re.split(r"[\s;]+", process.get("command") or ""))


def score(program: Program, slow: Diagnosis, fixed: Diagnosis) -> Score:
    # `verdict` answers only whether I/O is the problem, so it clears only a job that waits for I/O.
    clears_io = program.bottleneck == "io" and slow["verdict"] == "not_io_bound"
    return Score(
        program,
        bottleneck=slow["bottleneck"],
        right_culprit=names_culprit(program, slow),
        all_clear=clears_io or slow["bottleneck"] == "computation",
        high_finding=any(finding["severity"] == "high" for finding in slow["findings"]),
        predicted_s=slow["saving_s"],
        measured_s=slow["analysis"]["job_time_s"] - fixed["analysis"]["job_time_s"],
    )


@dataclass(frozen=True)
class Figure:
    title: str
    count: int
    total: int
    at_least_percent: int = 0
    at_most_percent: int = 100

    @property
    def reached(self) -> bool:
        low, high = self.at_least_percent * self.total, self.at_most_percent * self.total
        return low <= 100 * self.count <= high


def figures(scores: list[Score]) -> list[Figure]:
    def figure(title: str, cases: list[bool], **goal: int) -> Figure:
        return Figure(title, sum(cases), len(cases), **goal)

    return [
        figure("Right bottleneck and culprit", [s.right for s in scores], at_least_percent=90),
        figure(
            "False all-clear",
            [s.all_clear for s in scores if s.program.bottleneck != "computation"],
            at_most_percent=0,
        ),
        figure(
            "High finding on a healthy job",
            [s.high_finding for s in scores if s.program.healthy],
            at_most_percent=0,
        ),
        figure("Unknown", [s.bottleneck == "unknown" for s in scores], at_most_percent=10),
        figure(
            "Predicted saving within 25%",
            [s.saving_is_close for s in scores if s.program.twin_removes_cause],
            at_least_percent=80,
        ),
    ]
