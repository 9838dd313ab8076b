"""No command replaces or removes a trace unless it is told to."""

import os

import pytest
from support.index import snapshot
from support.jobs import MS, Rank
from support.package import put, text_of
from support.reader import warnings
from support.records import event, lines

WRITERS = [
    "view",
    "aggregate",
    "call-tree",
    "count --by name",
    "stats",
    "analyze",
    "diagnose",
    "validate",
]


def named(pfw, name):
    return type(pfw)(pfw.path.with_name(name))


def running(number):
    rank = Rank(number)
    rank.call("read", "/data", MS, times=5, ret=1)
    return rank


@pytest.fixture
def ranks(folder):
    return [put(folder / "run" / f"{n}.pfw.gz", running(n).finish()) for n in range(3)]


@pytest.mark.parametrize("command", WRITERS)
def test_a_forgotten_output_name_costs_no_rank(pfw, ranks, command):
    before = snapshot(ranks[0].parent)
    result = pfw(*command.split(), "-o", *ranks, check=False)
    assert result.returncode and "--force" in result.stderr and str(ranks[0]) in result.stderr
    assert snapshot(ranks[0].parent) == before


@pytest.mark.parametrize("name", ["chrome.json", "no-ending", "empty.pfw"])
def test_a_trace_is_known_by_its_content_or_its_name(pfw, ranks, folder, name):
    text = "" if "empty" in name else '{"traceEvents":[' + event("a") + "]}"
    trace = put(folder / name, text)
    assert pfw("view", ranks[1], "-o", trace, check=False).returncode
    assert trace.read_text() == text


@pytest.mark.parametrize("command", WRITERS[:3])
@pytest.mark.parametrize("name", ["out.pfw", "out.pfw.gz", "out.json"])
def test_a_rerun_replaces_its_own_output(pfw, ranks, folder, command, name):
    first, second = (folder / "first" / name), folder / name
    pfw(command, ranks[0], "-o", second)
    put(first, text_of(second))  # as after cp or tar, which keep nothing but the content
    for output in [second, first] if ".pfw" in name else [second]:
        before = text_of(output)
        pfw(command, ranks[1], "-o", output)
        assert text_of(output) != before


def test_force_replaces_a_trace_but_never_an_input(pfw, ranks):
    pfw("view", "-q", 'name == "read"', "--force", "-o", *ranks)
    assert pfw("count", ranks[0]).stdout == "10\n"
    before = ranks[1].read_bytes()
    assert pfw("view", ranks[1], "--force", "-o", ranks[1], check=False).returncode
    assert ranks[1].read_bytes() == before


def test_a_default_output_name_that_a_trace_has(pfw, folder):
    new = put(folder / "new" / "app.pfw.gz", running(1).finish())
    old = put(folder / "old" / "app.pfw", running(2).finish())
    before = old.read_bytes()
    assert named(pfw, "dftracer_call_tree")(new, cwd=old.parent, check=False).returncode
    assert old.read_bytes() == before


def test_a_partial_result_does_not_replace_a_whole_one(pfw, ranks, folder):
    output = folder / "out.csv"
    pfw("view", folder / "run", "-o", output)
    whole = output.read_bytes()
    ranks[0].unlink()
    ranks[0].symlink_to("gone")
    assert pfw("view", folder / "run", "-o", output, check=False).returncode == 1
    assert output.read_bytes() == whole


@pytest.mark.parametrize("call", ["pfw compress --remove", "dftracer_pgzip -d"])
def test_an_unfinished_trace_outlives_its_compression(pfw, folder, call):
    program, *flags = call.split()
    idle = running(0)
    trace = put(folder / "idle.pfw", "[\n" + lines(*idle.records))
    ended = put(folder / "ended.pfw", running(1).finish())
    closed = put(folder / "closed.pfw", "[\n" + lines(event("a")) + "]\n")
    (warning,) = warnings(named(pfw, program)(*flags, folder))
    assert "idle.pfw" in warning and "end event" in warning
    assert (trace.exists(), ended.exists(), closed.exists()) == (True, False, False)

    idle.call("read", "/data", MS, times=5, ret=1)
    trace.write_text("[\n" + idle.finish())
    assert pfw("count", folder).stdout == f"{12 + 7 + 1}\n"
    assert warnings(named(pfw, program)(*flags, folder)) == []
    assert not trace.exists() and pfw("count", folder).stdout == "20\n"


def test_a_trace_that_looks_finished_but_is_open(pfw, folder):
    trace = put(folder / "a.pfw", running(0).finish())
    with trace.open("a"):
        (warning,) = warnings(pfw("compress", "--remove", trace))
    assert "open for writing" in warning and trace.exists()


def test_force_removes_the_trace_of_a_killed_job(pfw, folder):
    text = lines(*running(0).records)[:-20]
    pfw("compress", "--remove", "--force", put(folder / "a.pfw", text))
    assert os.listdir(folder) == ["a.pfw.gz"] and text_of(folder / "a.pfw.gz") == text.encode()
