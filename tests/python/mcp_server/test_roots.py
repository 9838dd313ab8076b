"""Nothing outside the roots is read or written."""

import json
import os

import pytest
from support.index import STORE
from support.package import job, put

pytestmark = pytest.mark.xdist_group("mcp")  # one worker, so the servers start once

OUTSIDE = "outside the server's roots"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def outside(places, folder):
    """A folder with a trace, which the test must leave as it is."""
    path = places.outside / folder.name
    put(path / "secret.pfw", job(5))
    (path / "file.json").write_text("{}")
    before = contents(path)
    yield path
    assert contents(path) == before


def test_every_parameter_that_is_a_path(either, folder, outside):
    trace, file, new = put(folder / "a.pfw", job(5)), outside / "file.json", outside / "new"
    reads = {"files": trace}
    examines = {"trace_path": trace}
    compares = {"baseline": trace, "variant": trace}
    for tool, arguments in [
        *((tool, {"directory": outside}) for tool in ("view", "event_count", "info", "stats")),
        *((tool, {"directory": outside}) for tool in ("validate", "aggregator", "index")),
        *((tool, {"directory": outside}) for tool in ("split", "merge", "call_tree")),
        *((tool, {"trace_path": outside}) for tool in ("analyze", "diagnose", "plot", "report")),
        ("chains", {"directory": outside, "pattern": "a+"}),
        ("sql", {"directory": outside, "statement": "FROM events"}),
        ("sql", reads | {"baseline": outside, "statement": "FROM events"}),
        ("call_tree", {"inputs": outside}),
        ("view", {"files": f"{trace} {outside}/secret.pfw"}),
        ("view", {"files": f"{folder}/../../outside/{outside.name}/secret.pfw"}),
        ("view", {"files": outside / "missing.pfw"}),
        ("view", reads | {"recipe": file}),
        ("view", reads | {"save_recipe": new}),
        ("view", reads | {"output_file": file}),
        ("view", reads | {"index_dir": new}),
        ("aggregator", reads | {"output_file": new}),
        ("call_tree", reads | {"output": new}),
        ("call_tree", reads | {"text_export": new}),
        ("split", reads | {"output_dir": new}),
        ("merge", reads | {"output_file": new}),
        ("comparator", compares | {"baseline": outside}),
        ("comparator", compares | {"variant": [trace, outside]}),
        ("comparator", compares | {"config_path": file}),
        ("analyze", examines | {"config_path": file}),
        ("analyze", examines | {"index_dir": new}),
        ("diagnose", examines | {"baseline": outside}),
        ("diagnose", examines | {"output_dir": new}),
        ("plot", examines | {"output_path": new}),
        ("report", examines | {"output_path": new}),
        ("report", examines | {"baseline": outside}),
        ("session_optimization_iteration", {"run_id": "x", "trace_path": outside}),
    ]:
        assert OUTSIDE in either.error(tool, **arguments), (tool, arguments)


def test_a_chunk_s_name_is_no_path(stdio, folder, outside):
    trace = put(folder / "a.pfw", job(5))
    name = f"../../../outside/{outside.name}/x"
    assert "name" in stdio.error("split", files=trace, output_dir=folder / "out", app_name=name)


@pytest.mark.parametrize(
    ("link", "target"), [("b.pfw", "secret.pfw"), ("deep/B.PFW.GZ", "missing"), ("deep/sub", "")]
)
def test_links_met_in_a_search(stdio, folder, outside, link, target):
    put(folder / "deep" / "a.pfw", job(5))
    (folder / link).symlink_to(outside / target)
    assert f"the link {folder / link} is {OUTSIDE}" in stdio.error("view", directory=folder)
    assert OUTSIDE in stdio.error("view", files=folder / link)
    assert OUTSIDE in stdio.error("analyze", trace_path=folder)


def test_links_within_the_roots_are_followed_and_keep_their_names(stdio, folder, outside):
    blob = put(folder / "blob", job(5))
    (folder / "trace-3-of-8.pfw").symlink_to(blob)
    (folder / "loop").symlink_to(folder)
    (folder / "notes.txt").symlink_to(outside / "file.json")
    (folder / ".hidden").symlink_to(outside)
    for arguments in ({"directory": folder}, {"files": folder / "trace-3-of-8.pfw"}):
        assert stdio.event_count(**arguments, by="rank")["rows"] == [{"rank": 3, "count": 5}]


def test_outputs_through_links(stdio, folder, outside):
    trace = put(folder / "a.pfw", job(5))
    (folder / "dangling").symlink_to(outside / "new")
    (folder / "out").symlink_to(outside)
    for target in (folder / "dangling", folder / "out" / "new"):
        assert OUTSIDE in stdio.error("view", files=trace, output_file=target)
    assert OUTSIDE in stdio.error("split", files=trace, output_dir=folder / "out" / "new")


@pytest.mark.parametrize("link", [STORE.parent, STORE, STORE / "db"], ids=str)
def test_an_index_folder_that_leads_outside(stdio, folder, outside, link):
    put(folder / "a.pfw", job(5))
    (folder / link).parent.mkdir(parents=True, exist_ok=True)
    (folder / link).symlink_to(outside)
    found = stdio.event_count(directory=folder)
    assert found["count"] == 5 and "temporary" in found["notes"][0]
    assert OUTSIDE in stdio.error("index", directory=folder, index_dir=folder)


def test_an_index_above_the_root_is_left_alone(pfw, tmp_path):
    from pfwkit._mcp.call import Call, Settings
    from pfwkit._mcp.roots import Roots

    run = put(tmp_path / "root" / "run" / "a.pfw", job(5)).parent.resolve()
    call = Call(Settings(Roots([run.parent]), tmp_path, 4000))
    pfw("index", run.parent)
    assert call.index_dir([run], None) in ("", str(run))
    pfw("index", tmp_path)
    assert call.index_dir([run], None) == str(call.settings.scratch())
    assert call.index_dir([run], None, creates=True) == str(run)


def test_the_runs_of_a_config_file(stdio, folder, outside):
    trace, config = put(folder / "a.pfw", job(5)), folder / "config.json"
    nodes = [{"name": "all", "query": "exists(dur)"}]
    for variant, cause in [([str(trace), str(outside)], OUTSIDE), ("-", "path of a run")]:
        config.write_text(json.dumps({"baseline": str(trace), "variant": variant, "nodes": nodes}))
        assert cause in stdio.error("comparator", config_path=config)
    config.write_text(json.dumps({"baseline": str(trace), "variant": str(trace), "nodes": nodes}))
    assert stdio.comparator(config_path=config)["compared"]


def test_the_temporary_directory_takes_only_new_names(stdio, places, folder):
    trace = put(folder / "a.pfw", job(5))
    theirs = put(places.temporary / f"{folder.name}.pfw", job(5))
    assert OUTSIDE in stdio.error("view", files=theirs)
    assert "no new name" in stdio.error("view", files=trace, output_file=theirs)
    assert OUTSIDE in stdio.error("view", files=trace, index_dir=places.temporary)
    stdio.split(files=trace, output_dir=places.temporary / folder.name)
    assert stdio.event_count(directory=places.temporary / folder.name)["count"] == 5


def test_a_pipe_is_refused(stdio, folder):
    os.mkfifo(folder / "pipe")
    trace = put(folder / "a.pfw", job(5))
    assert "regular file" in stdio.error("view", files=folder / "pipe")
    assert "regular file" in stdio.error("view", files=trace, output_file=folder / "pipe")


@pytest.mark.parametrize(
    ("tool", "name"),
    [("view", "notes.txt"), ("view", "b.pfw"), ("aggregator", "thesis.json"), ("merge", "b.pfw")],
)
def test_a_tool_replaces_no_one_else_s_file_unless_told_to(stdio, folder, tool, name):
    put(folder / "run" / "a.pfw", job(5))
    target = put(folder / name, job(2))
    arguments = {"directory": folder / "run", "output_file": target}
    assert "force" in stdio.error(tool, **arguments)
    assert target.read_text() == job(2)
    getattr(stdio, tool)(**arguments, force=True)
    assert target.read_text() != job(2)
    if tool != "merge":  # whose output may have become the only copy
        getattr(stdio, tool)(**arguments)


def test_only_the_index_tool_leaves_an_index(stdio, folder):
    put(folder / "a.pfw", job(5))
    for tool in stdio.event_count, stdio.info, stdio.stats:
        tool(directory=folder)
    assert os.listdir(folder) == ["a.pfw"]
    stdio.index(directory=folder)
    assert (folder / STORE).is_dir()
