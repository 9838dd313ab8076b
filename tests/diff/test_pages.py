"""Pages and chunks that cannot match are skipped, and no match goes with them."""

import random
import re
from dataclasses import dataclass

import pytest
from support.index import answer, explained
from support.reader import split_lines
from support.records import EPOCH, event, lines, metadata

PAGE = 1024
EVENTS = 12 * PAGE


@dataclass(frozen=True)
class Call:
    t: int
    dur: int
    name: str
    size: int
    rank: int
    path: str

    def text(self):
        args = {"fhash": "f" + self.path[-1], "hhash": "h", "ret": self.size}
        return event(self.name, EPOCH + self.t, self.dur, pid=10 + self.rank, **args)


def make_calls():
    """Each rare value is in one place. Some are at the edge of a page, given seven definitions."""
    rng = random.Random(5)
    return [
        Call(
            t=100 * i,
            dur={3 * PAGE - 8: 500_000, 9 * PAGE - 7: 9000}.get(i, rng.randrange(90)),
            name="write" if 5000 <= i < 5010 else "read",
            size={7 * PAGE: 1 << 30, 100: -1}.get(i, rng.randrange(1, 4096)),
            rank=i * 3 // EVENTS,
            path=f"/data/{i * 3 // EVENTS}",
        )
        for i in range(EVENTS)
    ]


CALLS = make_calls()
BY_PAGE = [
    (
        ["-q", f"ts >= {EPOCH + 101_600} and ts <= {EPOCH + 101_700}"],
        lambda c: c.t in (101_600, 101_700),
    ),
    (
        ["-q", f"ts < {EPOCH + 50} or ts > {EPOCH + 1_228_600}"],
        lambda c: not 50 <= c.t <= 1_228_600,
    ),
    (["-q", "dur >= 9000"], lambda c: c.dur >= 9000),
    (["-q", "not dur < 9001"], lambda c: c.dur > 9000),
    (["-q", "bytes > 4096"], lambda c: c.size > 4096),
    (["-q", "bytes == 0"], lambda c: c.size < 0),
    (["-q", f"te > {EPOCH + 800_000} and ts < {EPOCH + 400_000}"], lambda c: c.dur == 500_000),
    (["--during", "700050,700250"], lambda c: c.t <= 700_250 and c.t + c.dur >= 700_050),
    (["--at", "925000"], lambda c: c.t <= 925_000 <= c.t + c.dur),
]
BY_CHUNK = [
    (["-q", "rank == 2"], lambda c: c.rank == 2),
    (["-q", 'io_kind == "write"'], lambda c: c.name == "write"),
    (["-q", 'path == "/data/1"'], lambda c: c.path == "/data/1"),
]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("pages") / "t.pfw"
    definitions = [metadata("HH", "node", "h", pid=10)]
    for n in range(3):
        definitions.append(metadata("FH", f"/data/{n}", f"f{n}", pid=10 + n))
        definitions.append(metadata("PR", "rank", str(n), pid=10 + n, hhash="h"))
    path.write_text(lines(*definitions, *(call.text() for call in CALLS)))
    return path


def pages_skipped(result):
    return sum(map(int, re.findall(r"explain: (\d+) pages? of those read", result.stderr)))


def check(pfw, trace, folder, block_bytes, flags, holds):
    """Returns the result of the view."""
    store = "--index-dir", folder
    pfw("index", trace, *store, env={"PFW_BLOCK_BYTES": block_bytes})
    expected = [call for call in CALLS if holds(call)]
    assert expected
    for args in ["aggregate", "--by", "fname", "--json"], ["view", "--lines", "2000,9300"]:
        plain = pfw(*args, trace, *flags, "--no-index")
        assert answer(pfw(*args, trace, *flags, *store)) == answer(plain)
    assert int(pfw("count", trace, *flags, *store).stdout) == len(expected)
    result = pfw("view", trace, "--no-metadata", "--explain", *flags, *store)
    assert split_lines(result.stdout) == [call.text() for call in expected]
    assert explained(result).from_text == 0
    return result


@pytest.mark.parametrize("block_bytes", [3 << 20, 500_000])
@pytest.mark.parametrize(("flags", "holds"), BY_PAGE, ids=[flags[1] for flags, _ in BY_PAGE])
def test_pages_are_skipped(pfw, trace, folder, block_bytes, flags, holds):
    assert pages_skipped(check(pfw, trace, folder, block_bytes, flags, holds)) > 0


@pytest.mark.parametrize(("flags", "holds"), BY_CHUNK, ids=[flags[1] for flags, _ in BY_CHUNK])
def test_chunks_are_skipped(pfw, trace, folder, flags, holds):
    assert explained(check(pfw, trace, folder, 200_000, flags, holds)).pruned >= 3


def test_a_damaged_page_is_noticed_by_those_who_read_it(pfw, trace, folder):
    store = "--index-dir", folder, "--no-auto-index", "--explain"
    pfw("index", trace, *store[:2])
    (segment,) = folder.rglob("*.seg")
    data = segment.read_bytes()
    query = f"ts >= {EPOCH + 620_000} and ts < {EPOCH + 820_000}"
    from_text = set()
    for at in range(0, len(data), len(data) // 15):
        segment.write_bytes(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        result = pfw("view", trace, "--no-metadata", "-q", query, *store)
        assert split_lines(result.stdout) == [call.text() for call in CALLS[6200:8200]]
        from_text.add(explained(result).from_text)
    assert from_text == {0, 1}
