"""The tool sql."""

import pytest
from support.package import put
from support.records import event, lines

pytest.importorskip("duckdb")


@pytest.fixture
def trace(folder):
    return put(folder / "a.pfw", lines(*(event("read", i, i) for i in range(1, 3001))))


def test_rows_and_their_types(either, trace):
    both = "events e JOIN baseline_spans USING (name, t)"
    statement = f"SELECT name, sum(e.dur) AS dur FROM {both} GROUP BY name"
    found = either.sql(files=trace, baseline=trace, statement=statement)
    assert found["rows"] == [{"name": "read", "dur": 3000 * 3001 // 2}]
    assert found["columns"] == {"name": "VARCHAR", "dur": "HUGEINT"}
    assert "left_out" not in found


def test_a_long_result_comes_in_pages(stdio, trace):
    statement, seen = "SELECT dur FROM events ORDER BY dur", []
    while "left_out" in (found := stdio.sql(files=trace, statement=statement, offset=len(seen))):
        seen += found["rows"]
        assert found["left_out"]["next_offset"] == len(seen)
    assert seen
    assert [row["dur"] for row in seen + found["rows"]] == list(range(1, 3001))


def test_it_reaches_no_file_and_no_extension(stdio, trace, folder):
    note = put(folder / "note.csv", "a\nkept\n")
    for statement, cause in [
        (f"FROM read_text('{note}')", "disabled"),
        (f"FROM '{note}'", "disabled"),
        (f"FROM glob('{folder}/*')", "disabled"),
        (f"COPY (SELECT 1) TO '{note}'", "one SELECT"),
        (f"SELECT 1; COPY (SELECT 1) TO '{note}'", "one SELECT"),
        (f"EXPLAIN ANALYZE COPY (SELECT 1) TO '{note}'", "one SELECT"),
        ("SET enable_external_access = true", "one SELECT"),
        ("LOAD httpfs", "one SELECT"),
    ]:
        assert cause in stdio.error("sql", files=trace, statement=statement), statement
    assert note.read_text() == "a\nkept\n"


def test_time_and_memory_are_limited(stdio, trace):
    endless = "SELECT max(hash(range)) FROM range(1000000000000000)"
    assert "over 1 s" in stdio.error("sql", files=trace, statement=endless, timeout=1)
    large = "SELECT len(list(range)) FROM range(1000000000)"
    assert "Memory" in stdio.error("sql", files=trace, statement=large)
