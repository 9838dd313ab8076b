"""No key of a config, a recipe or the diagnosis settings takes null or a value of another type."""

import json

import pytest
from support.records import event, lines

NO_TEXT = [None, True, {"a": 1}, ["a"]]
NO_LIST = [None, True, {"a": 1}, [None], [["a"]]]
NO_NUMBER = [*NO_TEXT, "", "five"]
NO_OBJECT = [None, True, 5, "a", [5]]
COMPARED = {
    "group_by": [*NO_LIST, 5],
    "metrics": [*NO_LIST, 5, []],
    "percentiles": [*NO_LIST, "a"],
    "threshold_pct": NO_NUMBER,
    "sort_by": [*NO_TEXT, 5],
}
NODE = {"name": NO_TEXT, "query": [*NO_TEXT, 5, "\0"], "children": NO_OBJECT}
OBJECTS = {
    "config": (
        "compare --config",
        lambda members: members,
        {
            "version": NO_NUMBER,
            "baseline": NO_LIST,
            "variant": NO_LIST,
            "defaults": NO_OBJECT,
            "nodes": NO_OBJECT,
        },
    ),
    "defaults": (
        "compare --config",
        lambda members: {"defaults": members},
        COMPARED | {"time_interval_ms": NO_NUMBER},
    ),
    "node": (
        "compare --config",
        lambda members: {"nodes": [{"name": "a"} | members]},
        COMPARED | NODE,
    ),
    "recipe": (
        "count --recipe",
        lambda members: {"name": "a"} | members,
        {key: [*NO_TEXT, 5] for key in ("name", "description", "query", "time_range")}
        | {"version": NO_NUMBER, "include_metadata": [None, 0, "false", []]},
    ),
    "settings": (
        "diagnose --config",
        lambda members: members,
        {key: [*NO_TEXT, 5] for key in ("compute", "phases")}
        | {"version": NO_NUMBER, "scopes": NO_OBJECT, "thresholds": NO_OBJECT},
    ),
    "scopes": (
        "diagnose --config",
        lambda members: {"scopes": members},
        {"application": [*NO_LIST, "a", [5]]},
    ),
    "thresholds": (
        "diagnose --config",
        lambda members: {"thresholds": members},
        {"small_bytes": NO_NUMBER, "high_share": NO_NUMBER},
    ),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_null_and_wrong_types_are_errors(pfw, write, name):
    command, whole, wrong = OBJECTS[name]
    traces = [write(lines(event("read")))] * (2 if "compare" in command else 1)

    def run(members):
        path = write(json.dumps(whole(members)), "given.json")
        return pfw(*command.split(), path, *traces, "--no-index", check=False)

    assert run({}).returncode == 0
    for key, values in wrong.items():
        for value in values:
            result = run({key: value})
            assert (result.returncode, result.stdout) == (2, ""), (key, value)
            assert "given.json" in result.stderr, (key, value)
            assert value is not None or key in result.stderr, key
