"""Members that are inflated in parallel give the records and warnings of one thread."""

import pytest
from support.index import answer, explained
from support.members import HARMS, MEMBERS, harmed, records_by_member
from support.reader import split_lines, warnings
from support.records import gz, lines

HARMLESS = ["none", "padded", "barely-padded", "empty-members"]
PLACES = (9, 22, 23, MEMBERS - 1)


@pytest.mark.parametrize("harm", HARMS)
def test_threads_change_nothing(pfw, write, harm):
    path = write(harmed(harm, PLACES), "t.pfw.gz")
    assert path.stat().st_size > 2 << 20
    alone = pfw("view", path, "--no-index", "--threads", 1, check=False)
    intact = [
        record
        for n, records in enumerate(records_by_member())
        if n not in PLACES or harm in HARMLESS
        for record in records
    ]
    wanted = set(intact)
    assert [line for line in split_lines(alone.stdout) if line in wanted] == intact
    assert bool(warnings(alone)) == (harm not in HARMLESS)

    report = answer(pfw("validate", path, "--json", "--no-index", "--threads", 1, check=False))
    for threads in 2, 4:
        flags = "--no-index", "--threads", threads
        assert answer(pfw("view", path, *flags, check=False)) == answer(alone)
        assert answer(pfw("validate", path, "--json", *flags, check=False)) == report
    for _ in range(2):
        assert answer(pfw("view", path, "--threads", 4, check=False)) == answer(alone)


def test_a_record_may_span_members(pfw, write):
    text = lines(*(record for records in records_by_member() for record in records))
    path = write(b"".join(gz(text[at : at + 9973]) for at in range(0, len(text), 9973)), "t.pfw.gz")
    for threads in 1, 2, 4:
        result = pfw("view", path, "--no-index", "--threads", threads)
        assert answer(result) == (0, split_lines(text), [])


def test_the_digest_covers_members_that_others_inflated(pfw, write):
    path = write(harmed("padded", PLACES), "t.pfw.gz")
    pfw("index", path, "--threads", 4)
    path.touch()
    assert explained(pfw("count", path, "--explain")).from_index == 1
