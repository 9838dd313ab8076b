import json

import pytest
from support.jobs import MIB, MS, Rank, save

import pfwkit


@pytest.fixture
def run(tmp_path):
    rank = Rank(0)
    rank.call("read", "/tmp/in", 200 * MS, ret=MIB)
    rank.call("write", "out", 1, ret=5)
    rank.span("solve", 800 * MS)
    return save(tmp_path / "run", [rank])


def test_the_functions_give_what_the_commands_print(pfw, run):
    def printed(*args):
        return json.loads(pfw(*args, run, "--no-index", "--json").stdout)

    assert pfwkit.analyze(run, top=1, buckets=7) == printed("analyze", "--top=1", "--buckets=7")
    assert pfwkit.diagnose([run], run) == printed("diagnose", "--baseline", run)


def test_keywords_take_effect(run, tmp_path):
    settings = {"scopes": {"application": ["/tmp/in"]}}
    (tmp_path / "c.json").write_text(json.dumps(settings))
    for given, scope, read in [
        ({}, "temporary", MIB),
        ({"scope": "application"}, "application", 0),
        ({"config": settings}, "application", MIB),
        ({"config": tmp_path / "c.json"}, "application", MIB),
    ]:
        job = pfwkit.diagnose(run, **given)["analysis"]
        assert (job["scope"], job["scopes"][scope]["bytes_read"]) == (scope, read)
    solve = 'name == "solve"'
    for given, part in [
        ({}, "untraced_s"),
        ({"compute": solve}, "compute_s"),
        ({"waits": solve}, "input_wait_s"),
    ]:
        assert pfwkit.diagnose(run, **given)["time_budget"][part] == 0.8
    assert [row["duration_s"] for row in pfwkit.analyze(run, steps=solve)["by_step"]] == [0.8]
    job = pfwkit.analyze(run, query='name == "write"')
    assert (job["bytes_read"], job["bytes_written"]) == (0, 5)


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"presets": "dlio"}, TypeError),
        ({"preset": "dllo"}, ValueError),
        ({"buckets": 10_001}, ValueError),
        ({"config": {"threshold": {}}}, ValueError),
        ({"baseline": []}, ValueError),
        ({"baseline": "missing"}, FileNotFoundError),
    ],
)
def test_bad_arguments_raise(run, keywords, error):
    with pytest.raises(error):
        pfwkit.diagnose(run, **keywords)
