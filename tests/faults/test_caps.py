"""Extreme input, under a cap on memory and on CPU time."""

import gzip
import json
import os
import resource

import pytest
from support.reader import warnings
from support.records import event, gz, lines

MIB = 1 << 20
FULL_SIZE = os.environ.get("PFW_TEST_FAULTS") == "all"
BOMB_MIB, KEYS = (1200, 1_000_000) if FULL_SIZE else (140, 50_000)
A, Z = event("a", 1), event("z", 9)


@pytest.fixture
def capped(pfw):
    """The caps are many times what is needed: they catch a blow-up, and measure nothing."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    def run(*args, **options):
        return pfw(*args, "--threads=2", "--no-index", preexec_fn=limit, **options)

    return run


@pytest.mark.parametrize(
    ("start", "filler"), [('{"name":"', "x"), ("", "x"), ('{"a":', "["), ("", " "), ("", "\0")]
)
def test_a_gzip_bomb_with_no_newline(capped, tmp_path, start, filler):
    path = tmp_path / "t.pfw.gz"
    path.write_bytes(gz(lines(A) + start) + gzip.compress(filler.encode() * MIB) * BOMB_MIB)
    with path.open("ab") as file:
        file.write(gz("\n" + lines(Z)))
    result = capped("view", path)
    assert result.stdout == lines(A, Z)
    assert warnings(result) or filler == " "


def test_a_huge_query_is_refused(capped, tmp_path):
    (tmp_path / "t.pfw").write_text(lines(A))
    for query in ("(" * 500_000, "not " * 200_000, "ts == 1 or " * 3_000_000):
        (tmp_path / "r.json").write_text(json.dumps({"query": query}))
        result = capped("count", tmp_path, "--recipe", tmp_path / "r.json", check=False)
        assert (result.returncode, result.stdout) == (2, "")


@pytest.fixture(scope="module")
def million(tmp_path_factory):
    """Every event has a name, a value and a key of its own."""
    path = tmp_path_factory.mktemp("million") / "t.pfw"
    row = '{"name":"n%d","cat":"c","ph":"X","pid":1,"tid":1,"ts":%d,"dur":1,"args":{"k%d":1}}\n'
    path.write_text("".join(row % (i, i, i) for i in range(KEYS)))
    return path


@pytest.mark.xdist_group("million")
def test_a_million_distinct_keys(capped, million):
    assert capped("count", million, "-q", f"k{KEYS - 1} == 1").stdout == "1\n"
    assert capped("count", million, "--by=name", "--format=csv").stdout.count("\n") == KEYS + 1
    result = capped("view", million, "-o", million.with_suffix(".arrow"), check=False)
    assert result.returncode == 0 or "columns" in result.stderr, result.stderr
