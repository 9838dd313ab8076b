"""Each documented limit, and one step past it."""

import json

import pytest
from support.reader import problems, tally, warnings
from support.records import event, gz, lines

A, Z = event("a", 1), event("z", 9)
MIB = 1 << 20
LAYOUTS = {
    "lines": lambda *records: lines(*records),
    "one-line": lambda *records: '{"traceEvents":[' + ",".join(records) + "]}",
}


def record_of_size(size):
    template = event("big", v="@", last=1)
    return template.replace("@", "x" * (size - len(template) + 1))


def record_of_depth(depth, opening="[", closing="]"):
    """The record is level 1, and its args level 2."""
    return event("deep", v="@").replace('"@"', opening * (depth - 2) + "1" + closing * (depth - 2))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_record_of_64_mib_is_read(default_reader, write, layout):
    big = record_of_size(64 * MIB)
    path = write(gz(LAYOUTS[layout](A, big, Z)))
    output = default_reader.view(path, "--strict", query='last == 1 or name == "z"')
    intact = output == [big, Z]  # keeps pytest from printing the difference
    assert intact, list(map(len, output))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_longer_record_is_lost_alone(default_reader, write, layout):
    path = write(gz(LAYOUTS[layout](A, record_of_size(64 * MIB + 1), Z)))
    report = default_reader.validate(path)
    assert tally(report) == (2, 0, 1)
    assert problems(report) == [("too_long", 2 if layout == "lines" else 1)]
    assert "64 MiB" in report["problems"][0]["message"]


def test_a_line_may_be_longer_than_any_record(default_reader, write):
    members = [gz('{"traceEvents":['), *[gz(record_of_size(MIB) + ",")] * 70, gz(Z + "]}")]
    assert default_reader.count(write(b"".join(members)), "--strict") == 71


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("brackets", [("[", "]"), ('{"k":', "}")], ids=["arrays", "objects"])
def test_nesting_of_256_is_read(reader, write, layout, brackets):
    deep = record_of_depth(256, *brackets)
    assert reader.view(write(LAYOUTS[layout](A, deep, Z)), "--strict") == [A, deep, Z]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("brackets", [("[", "]"), ('{"k":', "}")], ids=["arrays", "objects"])
@pytest.mark.parametrize("depth", [257, 50_000])
def test_deeper_nesting_is_lost_alone(reader, write, layout, brackets, depth):
    path = write(LAYOUTS[layout](A, record_of_depth(depth, *brackets), Z))
    result = reader.run("view", path)
    assert result.stdout == lines(A, Z)
    (warning,) = warnings(result)
    assert "256" in warning.replace(str(path), "")
    assert problems(reader.validate(path)) == [("too_deep", 2 if layout == "lines" else 1)]


def test_a_query_reaches_the_deepest_value(reader, write):
    path = write(lines(A, record_of_depth(256, '{"k":', "}")))
    assert reader.names(path, query="args.v" + ".k" * 254 + " == 1") == ["deep"]


@pytest.fixture
def count_with_recipe(default_reader, write):
    """A recipe carries queries that are too long for a command line."""

    def count(query):
        recipe = write(json.dumps({"query": query}), "r.json")
        return default_reader.run("count", write(lines(A, Z)), "--recipe", recipe, check=False)

    return count


def padded_query(size):
    return 'ts == 1 or name == "@"'.replace("@", "x" * (size - 21))


# A maker of queries that select one event, the largest size, and the limit in the message.
QUERY_LIMITS = {
    "parentheses": (lambda n: "(" * n + "ts == 1" + ")" * n, 256, "256"),
    "not": (lambda n: "not " * n + "ts == 1", 256, "256"),
    "conditions": (lambda n: " or ".join(f"ts == {1 - i}" for i in range(n)), 4096, "4096"),
    "text": (padded_query, MIB, "1 MiB"),
}


@pytest.mark.parametrize("name", QUERY_LIMITS)
def test_query_limits(count_with_recipe, name):
    make, limit, words = QUERY_LIMITS[name]
    result = count_with_recipe(make(limit))
    assert (result.returncode, result.stdout) == (0, "1\n"), result.stderr
    result = count_with_recipe(make(limit + 1))
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr.replace(",", "")


def test_a_long_list_is_one_condition(count_with_recipe):
    assert count_with_recipe(f"ts in {list(range(2, 20_000))}").stdout == "1\n"


def test_many_wildcards_do_not_take_exponential_time(reader, write):
    path = write(lines(event("a" * 2000)))
    assert reader.count(path, query='name like "' + "*a" * 50 + '*b"') == 0
