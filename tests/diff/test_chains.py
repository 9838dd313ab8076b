"""`pfw chains` against a backtracking model."""

import heapq
import random
from collections import defaultdict

import pytest
from support.reader import notes, split_lines
from support.records import event, lines, loads
from support.spans import backtrack, random_pattern, random_records, spread, steps_of, threads_of


def chains(reader, path, pattern, *args, **options):
    return list(
        map(
            loads,
            split_lines(reader.run("chains", path, "--pattern", pattern, *args, **options).stdout),
        )
    )


def expected_chains(records, pattern, scope, exclusive):
    sequences = defaultdict(list)
    for thread, spans in threads_of(records).items():
        key = thread[: {"thread": 3, "process": 2, "all": 0}[scope]]
        sequences[key].append([(*step, thread) for step in steps_of(spans)])
    for parts in sequences.values():
        steps = list(heapq.merge(*parts, key=lambda step: step[0]))
        for first, last in backtrack(pattern, [step[1] for step in steps], exclusive):
            size = sum(step[2] for step in steps[first : last + 1])
            yield (
                *steps[first][3],
                steps[first][0],
                steps[last][0] - steps[first][0],
                last - first + 1,
                size,
            )


@pytest.mark.parametrize("scope", ["thread", "process", "all"])
@pytest.mark.parametrize("exclusive", [True, False])
def test_random_chains_equal_the_model(reader, write, scope, exclusive):
    rng = random.Random(f"{scope}{exclusive}")
    records = random_records(rng, 120, names=("read", "a"))
    folder, total = spread(rng, records, write), 0
    flags = ["--scope", scope, "--memory-budget", 2000] + ["--no-exclusive-wildcard"] * (
        not exclusive
    )
    for _ in range(12):
        pattern = random_pattern(rng, ["read", "a"])
        found = [tuple(chain.values())[1:] for chain in chains(reader, folder, pattern, *flags)]
        assert sorted(found) == sorted(expected_chains(records, pattern, scope, exclusive)), pattern
        total += len(found)
    assert total > 20


FILES = lines(
    event("open64", 10, 2),
    event("read", 13, 4, ret=100),
    event("step", 17, 1, cat="app"),
    event("close", 20, 1),
    event("open64", 30, 1),
    event("close", 31, 99),
    event("open64", 200, 1),
)


def test_the_life_of_each_file(default_reader, write):
    trace = write(FILES)
    found = chains(
        default_reader, trace, "open64+*close-", "--name", "file", query='cat == "POSIX"'
    )
    common = {"name": "file", "host": None, "pid": 1, "tid": 1}
    assert found == [
        common | {"ts": 10, "dur": 11, "events": 6, "bytes": 100},
        common | {"ts": 30, "dur": 100, "events": 4, "bytes": 0},
    ]
    (summary,) = chains(default_reader, trace, "open64+*close-", "--summary", "--json")
    assert (summary["count"], summary["dur"]["total"], summary["dur"]["max"]) == (2, 111, 100)
    assert [chain["ts"] for chain in summary["slowest"]] == [30, 10]


@pytest.mark.parametrize("piped", [False, True])
def test_chrome_output_has_the_whole_trace_and_the_chains(default_reader, write, piped):
    argv = (
        "chains",
        "-" if piped else write(FILES),
        "-p",
        "open64+*close-",
        "--format=chrome",
        "--chain-pid=77",
    )
    events = loads(default_reader.run(*argv, query='cat == "POSIX"', input=FILES).stdout)[
        "traceEvents"
    ]
    assert events[:7] == list(map(loads, split_lines(FILES)))
    assert [(e["ph"], e["pid"], e.get("ts")) for e in events[7:]] == [
        ("M", 77, None),
        ("M", 77, None),
        ("B", 77, 10),
        ("E", 77, 21),
        ("B", 77, 30),
        ("E", 77, 130),
    ]


def test_any_name_can_be_matched(default_reader, write):
    names = ["aten::add_", "A.b", "my-span", 'é "*+!']
    trace = write(lines(*(event(name, 10 * i) for i, name in enumerate(names))))
    (chain,) = chains(default_reader, trace, 'aten::add_+*A.b-"my-span"+*"é \\"*+!"-')
    assert chain["events"] == 8


@pytest.mark.parametrize(
    ("pattern", "column"),
    [("a+*", 4), ("*a+", 1), ("a+**b-", 4), ("a+b", 4), ("a?", 2), ('a+"b', 3)],
)
def test_a_bad_pattern_shows_its_column(default_reader, write, pattern, column):
    result = default_reader.run("chains", write(FILES), "--pattern", pattern, check=False)
    assert result.returncode == 2
    assert f"bad pattern at column {column}:" in result.stderr


def test_a_name_that_is_nowhere_is_pointed_out(default_reader, write):
    result = default_reader.run("chains", write(FILES), "--pattern", "open+*close-")
    assert result.stdout == ""
    assert 'no selected event is named "open"' in notes(result)[0]
