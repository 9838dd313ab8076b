"""What follows a cut is neither lost nor turned into records that were never written."""

import gzip
import json
import zlib

import pytest
from support.command import finish

LINES = [
    f'{{"id":{i},"name":"read","cat":"IO","pid":1,"ts":{10**15 + i * 7},"dur":{i % 97},"ph":"X"}}'
    for i in range(3000)
]
MEMBER = gzip.compress("".join(f"{line}\n" for line in LINES).encode(), mtime=0)
CUTS = [*range(300, len(MEMBER), 1900), *range(len(MEMBER) - 10, len(MEMBER))]
E1, E2, E3 = LINES[:3]


@pytest.mark.parametrize(
    ("tail", "appended"),
    [(bytes(70_000), []), (MEMBER, LINES), (bytes(600_000) + MEMBER, LINES)],
    ids=["padding", "member", "padding-and-member"],
)
def test_a_cut_member_ends_at_its_cut(pfw, tail, appended):
    for cut in CUTS:
        whole = zlib.decompressobj(31).decompress(MEMBER[:cut]).count(b"}")
        result = pfw("view", "-", input=MEMBER[:cut] + tail)
        assert result.stdout.splitlines() == LINES[:whole] + appended
        assert "truncated" in result.stderr or whole == len(LINES)


def test_zeros_that_belong_to_a_member_are_no_cut(pfw):
    text = b'{"ph":"X"}\n' + b"\n" * 30_000_000 + b'{"ph":"X"}\n'
    packed = gzip.compress(text, mtime=0)
    assert bytes(100) in packed
    result = pfw("count", "-", "--strict", input=packed + bytes(512))
    assert result.stdout == "2\n"


@pytest.mark.parametrize(
    "text",
    [
        f'{{"traceEvents":[{E1}\n][\n{E2},{E3}]}}',
        f'{{"traceEvents":[{E1}],"otherData":{{"v":"1"\n{{"traceEvents":[{E2},{E3}]}}',
    ],
    ids=["second-array", "cut-trailer"],
)
def test_a_run_appended_to_a_wrapper_is_read(pfw, text):
    assert pfw("view", "-", input=text).stdout.splitlines() == [E1, E2, E3]


def test_a_wrapper_that_never_closes_is_reported(pfw):
    result = pfw("count", "-", input=f'{{"traceEvents":[{E1}],"otherData":{{"v":"cut')
    assert result.stdout == "1\n"
    assert "unfinished" in result.stderr


def test_a_lost_last_event_does_not_open_the_trailer(pfw):
    text = f'{{"traceEvents":[{E1},{{"name":?,"ph":"X"}}],"samples":[{{"ts":1}},{{"ts":2}}]}}'
    result = pfw("view", "-", input=text)
    assert result.stdout.splitlines() == [E1]
    assert "1 record lost" in result.stderr


def test_a_record_cut_after_a_colon_spares_its_neighbour(pfw):
    host = '{"name":"HH","cat":"dftracer","pid":1,"ph":4,"args":{"name":"n1","value":"a1"}}'
    result = pfw("view", "-", input=f'{E1}\n{E2}\n{{"id":3,"name":"read","ts":{host}\n{E3}\n')
    assert result.stdout.splitlines() == [E1, E2, host, E3]


def test_a_long_run_of_bad_lines_is_counted(pfw):
    text = f"{E1}\n{E2}\n" + "{'id': 1, 'name': 'read', 'ph': 'X'}\n" * 200_000 + E3
    result = pfw("count", "-", input=text)
    assert result.stdout == "3\n"
    assert "200000 records lost" in result.stderr


def test_output_never_replaces_a_trace_that_the_search_found(pfw, write, folder):
    paths = [write(f"{line}\n", name) for line, name in [(E1, "a.pfw"), (E2, "b.pfw")]]
    result = pfw("view", folder, "-o", paths[0], check=False)
    assert result.returncode == 2
    assert paths[0].read_text() == f"{E1}\n"


@pytest.mark.parametrize("value", [2**63 - 1, 2**64 - 1, -(2**63), -(2**64)])
def test_the_index_keeps_values_at_the_ends_of_64_bits(pfw, write, value):
    path = write(f'{{"ph":"X","ret":{value}}}\n' * 5)
    for query in [f"ret == {value}", "ret < 2e19", "ret > -2e19", "not ret > 2e19"] * 2:
        assert pfw("count", path, "-q", query).stdout == "5\n"


def test_a_full_bloom_filter_prunes_nothing(pfw, write):
    rows = [{"ph": "X", "args": {key: f"{key}{i}" for key in "abcde"}} for i in range(15_000)]
    rows.append({"ph": "X", "args": {"z": "only"}})
    path = write("".join(json.dumps(row) + "\n" for row in rows))
    for query in ['z != "other"', 'z not in ["q"]', 'z == "only"', 'e == "e14999"'] * 2:
        assert pfw("count", path, "-q", query).stdout == "1\n"


def test_indexing_the_same_stores_in_opposite_orders_ends(pfw, folder):
    first, second = folder / "a", folder / "b"
    for directory in first, second:
        pfw("generate", directory, 2, 30_000)
    with (
        pfw.start("index", "--threads", 1, first, second) as one,
        pfw.start("index", "--threads", 1, second, first) as other,
    ):
        finish(one)
        finish(other)
    assert json.loads(pfw("index", first, second, "--json").stdout)["files_fresh"] == 4
