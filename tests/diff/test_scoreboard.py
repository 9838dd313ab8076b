"""Stored recordings of the scoreboard's programs, against the causes that were planted in them.

`make scoreboard SCOREBOARD_ARGS="--export tests/fixtures/scoreboard"` makes them again.
"""

import json
from pathlib import Path

import pytest
from pytest import approx

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT / "tests/fixtures/scoreboard"
PROGRAMS = {
    Path(program["source"]).stem: program
    for program in json.loads((ROOT / "scoreboard/manifest.json").read_text())["programs"]
}
# No span shows the first one's work on an accelerator, and the second's twin lacks a CPU.
SAVES_LESS = {"detector", "clicks"}


@pytest.mark.parametrize("name", sorted(path.name for path in RECORDINGS.iterdir()))
def test_the_planted_cause_is_found(pfw, name):
    slow, fixed = (
        json.loads(pfw("diagnose", RECORDINGS / name / variant, "--json", "--no-index").stdout)
        for variant in ("slow", "fixed")
    )
    program = PROGRAMS[name]
    assert slow["bottleneck"] == program["bottleneck"]
    if program.get("healthy"):
        assert "high" not in [finding["severity"] for finding in slow["findings"]]
        return
    if culprit := program.get("culprit"):
        blamed = slow["findings"][0]["processes"][0]
        assert blamed["rank"] == culprit.get("rank")
        assert set(culprit.get("command", [])) <= set(blamed["command"].split())
    saved = slow["analysis"]["job_time_s"] - fixed["analysis"]["job_time_s"]
    if name in SAVES_LESS:
        assert slow["saving_s"] > saved > 0
    else:
        assert slow["saving_s"] == approx(saved, rel=0.25)
