"""Small files are read in bundles and share their shapes, which no answer may show."""

import os
import random
from collections import Counter

import pytest
from support.index import Run, answer, explained
from support.reader import notes, split_lines, warnings
from support.records import Num, event, loads, metadata

FILES = 300  # enough for the catalogue to be read ahead


def records_of(number):
    """A key has another type from file to file, and some files have a shape of their own."""
    rng = random.Random(number)
    values = [number, f"s{number}", Num(f"{number}.50"), str(number), [number], 'a"b', 2**70]
    records = [
        event(rng.choice(["read", "write"]), 100 * number + i, i, pid=number, ret=i, fhash="f")
        for i in range(rng.randint(1, 9))
    ]
    records += [event("v", number, pid=number, v=values[number % len(values)])] * 2
    if number % 50 == 0:
        records.append(event(f"own{number}", number, pid=number, **{f"k{number}": 1}))
    return [metadata("FH", f"/data/{number % 7}", "f", pid=number), *records]


@pytest.fixture
def many(pfw, folder):
    run = Run(pfw, folder / "run")
    for number in range(FILES):
        run.put(f"t{number:03}.pfw" + ".gz" * (number % 2), records_of(number))
    return run


def check(run, *flags):
    """Returns how the first command, which has to read every file, used the index."""

    def output(command, *args):
        result = run.pfw(command, run.root, "--explain", *args, *flags)
        assert warnings(result) == []
        return result

    texts = [text for text in run.records() if '"ph":"X"' in text]
    events = [loads(text) for text in texts]
    first = output("view", "--no-metadata")
    assert split_lines(first.stdout) == texts
    assert int(output("count", "-q", "dur > 4").stdout) == sum(e["dur"] > 4 for e in events)
    rare = output("view", "--no-metadata", "-q", "v == 147")
    assert split_lines(rare.stdout) == [text for text in texts if '"v":147}' in text]

    times = Counter()
    for e in events:
        times[e["name"]] += e["dur"]
    rows = loads(output("aggregate", "--by", "name", "--json").stdout)
    assert {row["name"]: row["dur_total"] for row in rows} == times
    rows = loads(output("count", "--by", "fname", "--json", "-q", "ret >= 0").stdout)
    paths = Counter(f"/data/{e['pid'] % 7}" for e in events if "ret" in e["args"])
    assert {row["fname"]: row["count"] for row in rows} == paths
    return explained(first)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_bundles_give_each_file_its_due(many, threads):
    assert check(many, "--threads", threads, "--no-index").from_text == FILES
    assert check(many, "--threads", threads).from_text == FILES
    assert check(many, "--threads", threads).from_index == FILES


@pytest.mark.parametrize("seed", range(3))
def test_shapes_may_be_learned_in_any_order(pfw, many, folder, seed):
    rng = random.Random(seed)
    paths = rng.sample([many.root / name for name in many.files], FILES)
    store = "--index-dir", folder / "store"
    for part in paths[:20], paths[20:170], paths[170:]:
        pfw("index", *part, *store, "--threads", rng.choice([1, 2, 5]))
    assert check(many, *store, "--no-auto-index").from_index == FILES


def test_a_bundle_with_a_changed_a_removed_and_a_new_file(many):
    many.index()
    many.put("t100.pfw", records_of(1000))
    many.remove("t102.pfw")
    many.put("t104b.pfw", records_of(1001))
    used = check(many, "--no-auto-index", "--threads", 2)
    assert (used.from_index, used.from_text) == (FILES - 2, 2)
    check(many)
    assert check(many).from_index == FILES


def test_damage_is_reported_for_the_right_file(pfw, many):
    many.put("t100.pfw", [*records_of(100), '{"name":"cut'])
    many.put("t102.pfw", [event("read", fhash="undefined")])
    (many.root / "t105.pfw.gz").write_bytes((many.root / "t105.pfw.gz").read_bytes()[:-12])
    (many.root / "t106.pfw").write_bytes(b"")
    for args in (
        ["count", "--by", "fname"],
        ["view", "--no-metadata"],
        ["aggregate", "--by", "name"],
    ):
        plain = pfw(*args, many.root, "--no-index", "--threads", 200)  # too many for bundles
        assert "t100.pfw" in plain.stderr and "t105.pfw.gz" in plain.stderr
        for _ in range(2):
            assert answer(pfw(*args, many.root, "--threads", 2)) == answer(plain)


def test_a_lost_segment_sends_a_bundle_to_the_text(many):
    many.index()
    for segment in many.root.rglob("*.seg"):
        segment.write_bytes(segment.read_bytes()[: segment.stat().st_size // 2])
    used = check(many, "--no-auto-index", "--threads", 2)
    assert 0 < used.from_text < FILES
    assert "damaged" in "".join(notes(many.check()))
    many.check_indexed()


def test_a_file_that_became_unreadable_is_not_answered_from_the_index(pfw, cluster):
    user = cluster.owner
    run = Run(pfw, user.home / "run")
    paths = [run.put(f"t{number:03}.pfw", [event("read", number)]) for number in range(FILES)]
    for path in run.root, *paths:
        os.chown(path, user.uid, user.uid)
    user("index", run.root)
    paths[150].chmod(0)
    for flags in [], ["--no-index"]:
        result = user("count", run.root, "-q", "ts >= 0", *flags, check=False)
        assert result.stdout == f"{FILES - 1}\n"
        assert result.returncode == 1 and "t150.pfw" in result.stderr
