"""Any trace, query and range gives the model's answer unindexed, while building, and indexed."""

import os
import random
from itertools import pairwise

import pytest
from support import reference
from support.clustered_traces import SCENARIOS, BoundaryQueryMaker
from support.framings import FRAMINGS
from support.index import SMALL_CHUNKS, answer, explained
from support.random_queries import QueryMaker
from support.random_traces import NUMBERS, random_set
from support.reader import split_lines, warnings
from support.records import Num, event, gz, lines, loads
from support.reference import matches

SEEDS = range(int(os.environ.get("PFW_TEST_SEEDS", "1")))


@pytest.fixture
def three_ways(pfw, tmp_path_factory):
    """Runs a command without an index, building a new one, and using it. Returns the last."""

    def run(*args, block_bytes):
        store = ["--index-dir", tmp_path_factory.mktemp("store"), "--explain"]
        plain = pfw(*args, "--no-index", check=False)
        building = pfw(*args, *store, env={"PFW_BLOCK_BYTES": block_bytes}, check=False)
        assert answer(building) == answer(plain), args
        # A range may read too little to build the index.
        pfw("index", args[1], *store[:2], env={"PFW_BLOCK_BYTES": block_bytes})
        indexed = pfw(*args, *store, check=False)
        assert answer(indexed) == answer(plain), args
        assert explained(indexed).from_text == 0, indexed.stderr
        return indexed

    return run


def events_of(records):
    return [record for record in records if not record.is_metadata]


def starts(framing, texts):
    """The line and the byte at which each record starts."""
    data, offset, found = framing.join(texts).encode(), 0, []
    for text in map(str.encode, texts):
        offset = data.index(text, offset)
        found.append({"--lines": data.count(b"\n", 0, offset) + 1, "--bytes": offset})
        offset += len(text)
    return found


def random_range(rng, places):
    """An option, its value, and the positions that it holds, with bounds beside records' starts."""
    option = rng.choice(["--lines", "--bytes"])
    low, high = sorted(max(1, rng.choice(places)[option] + rng.randint(-1, 1)) for _ in range(2))
    low, high = rng.choice([(low, high)] * 3 + [("", high), (low, ""), (low, 10**12)])
    return option, f"{low},{high}", range(low or 0, (high or 10**15) + (option == "--lines"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", [name for name in FRAMINGS if not FRAMINGS[name].stdin])
def test_random_traces_queries_and_ranges(three_ways, write, folder, name, seed):
    rng, framing = random.Random(f"index {name} {seed}"), FRAMINGS[name]
    files = random_set(rng, rng.randint(1, 3), 100, framing.chrome)
    texts = {file: framing.texts(records) for file, records in files.items()}
    places = {file: starts(framing, texts[file]) for file in texts}
    for file in texts:
        write(framing.pack(texts[file], rng), file)
    events = events_of(reference.load(texts, framing.chrome))
    maker = QueryMaker(rng, events)

    for command in ("count", "view", "view", "view"):
        text, tree = maker.query()
        args = [command, folder, "--query", text, "--threads", rng.choice([1, 2, 5])]
        expected = [event for event in events if matches(tree, event)]
        if rng.random() < 0.7:
            option, value, held = random_range(rng, rng.choice(list(places.values())))
            args += [option, value]
            expected = [e for e in expected if places[e.file.name][e.position][option] in held]
        result = three_ways(*args, block_bytes=rng.choice([300, 2000, 20_000]))
        if command == "count":
            assert int(result.stdout) == len(expected), args
        else:
            found = events_of(reference.load({"output": split_lines(result.stdout)}))
            assert [e.text for e in found] == [e.text for e in expected], args


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_pruning_loses_no_match(pfw, write, folder, scenario, seed):
    rng = random.Random(f"{scenario} {seed}")
    texts, fields = SCENARIOS[scenario](rng)
    for name in texts:
        write(lines(*texts[name]), name)
    events = events_of(reference.load(texts))
    maker = BoundaryQueryMaker(rng, events, fields)
    pfw("index", folder, env={"PFW_BLOCK_BYTES": rng.choice([300, 600])})

    queries, selective, wrong = 60, 0, []
    for i in range(queries):
        text, tree = maker.query()
        args = ["view", folder, "--no-metadata", "--query", text]
        indexed = pfw(*args, "--explain")
        expected = [event.text for event in events if matches(tree, event)]
        if split_lines(indexed.stdout) != expected:
            wrong.append(text)
        elif i % 6 == 0:
            assert answer(indexed) == answer(pfw(*args, "--no-index")), text
        assert explained(indexed).from_index == len(texts)
        selective += bool(expected and explained(indexed).pruned)
    assert not wrong, "\n".join(wrong)
    assert selective >= queries // 4, "too few queries both matched and pruned"


@pytest.mark.parametrize("spell", [Num, str], ids=["bare", "quoted"])
def test_every_number_finds_its_own_chunk(pfw, write, spell):
    records = [event("e", v=spell(text)) for text in NUMBERS]
    path = write(lines(*records))
    pfw("index", path, env={"PFW_BLOCK_BYTES": 17})
    missed = []
    for text, record in zip(NUMBERS, records, strict=True):
        result = pfw("view", path, "--query", f"v == {text}", "--explain")
        assert explained(result).pruned > 0
        if record not in split_lines(result.stdout):
            missed.append(text)
    assert not missed, " ".join(missed)


@pytest.mark.parametrize(
    ("query", "count", "most_read", "reason"),
    [
        ("dur > 9", 1, 1, "minimum and maximum"),
        ("ts == 3.0", 1, 1, "minimum and maximum"),
        ("te >= 19", 1, 1, "minimum and maximum"),
        ('name in ["n2", "n3"]', 2, 4, "bloom"),
        ("pid != 1", 0, 0, "pid != 1"),
        ("pid not in [1, 2]", 0, 0, "pid not in"),
        ("not ts < 9", 1, 1, "ts < 9"),
        ("absent == 1", 0, 0, "no event has the field"),
        ("pid == 1.0", 10, 10, "0 pruned"),
        ("", 10, 0, "totals"),
    ],
)
def test_explain_says_what_was_pruned_and_why(pfw, write, query, count, most_read, reason):
    path = write(lines(*(event(f"n{i}", i, i + 1) for i in range(10))))
    pfw("index", path, env={"PFW_BLOCK_BYTES": 17})
    # With a range, stored figures cannot give the answer.
    result = pfw("count", path, "--query", query, "--lines", "1,99", "--explain")
    assert int(result.stdout) == count
    assert explained(result).read <= most_read
    assert explained(result).read + explained(result).pruned == 10
    assert reason in result.stderr.lower()


@pytest.mark.parametrize("option", ["--lines", "--bytes"])
def test_adjacent_ranges_seek_and_give_each_event_once(pfw, write, option):
    records = [event("e", i) for i in range(2000)]
    path = write(gz(lines(*records)))
    pfw("index", path, env=SMALL_CHUNKS)
    end = len(records) if option == "--lines" else len(lines(*records))
    found = []
    for low, high in pairwise(end * i // 7 for i in range(8)):
        result = pfw("view", path, option, f"{low + (option == '--lines')},{high}", "--explain")
        assert explained(result).pruned > 3 * explained(result).read
        found += split_lines(result.stdout)
    assert found == records


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("cut_gzip", [False, True])
def test_damage_gives_the_same_warnings_also_from_pruned_chunks(three_ways, write, cut_gzip, seed):
    rng = random.Random(f"damage {cut_gzip} {seed}")
    records = [event("e", i) for i in range(300)]
    for odd in ("junk", event("cut")[:30], event("a\x01b").replace("\\u0001", "\x01"), "") * 2:
        records.insert(rng.randrange(1, len(records)), odd)
    records.insert(rng.randrange(1, len(records)), event("two\nlines").replace("\\n", "\n"))
    path = write(gz(lines(*records))[:-40] if cut_gzip else lines(*records)[:-9])

    for command, *args in (
        ["count"],
        ["view", "--query", "ts == 100"],
        ["count", "--strict", "--query", "ts < 0"],
        ["view", "--lines", f"{rng.randint(2, 100)},{rng.randint(150, 200)}"],
        ["view", "--strict", "--bytes", f"{rng.randint(5000, 9000)},"],
    ):
        result = three_ways(command, path, *args, block_bytes=1000)
        assert explained(result).pruned > 0
        assert warnings(result) or "--lines" in args
        assert result.returncode == ("--strict" in args)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["lines", "members", "array"])
def test_info_has_the_figures_of_the_model(pfw, write, folder, name, seed):
    rng, framing = random.Random(f"info {name} {seed}"), FRAMINGS[name]
    texts = {f: framing.texts(r) for f, r in random_set(rng, 3, 100, framing.chrome).items()}
    paths = {file: write(framing.pack(texts[file], rng), file) for file in texts}
    records = reference.load(texts, framing.chrome)

    def figures(files):
        own = [record for record in records if record.file.name in files]
        events = events_of(own)
        timed = [event for event in events if event.te() is not None]
        return {
            "compressed_bytes": sum(paths[file].stat().st_size for file in files),
            "uncompressed_bytes": sum(len(framing.join(texts[file]).encode()) for file in files),
            "lines": sum(framing.join(texts[file]).count("\n") for file in files),
            "events": len(events),
            "metadata": len(own) - len(events),
            "processes": len({event.process() for event in events}),
            "hosts": len({event.hostname() for event in events} - {None}),
            "start_us": min(reference.number(event.get(("ts",))) for event in timed),
            "end_us": max(reference.number(event.te()) for event in timed),
        }

    expected = [figures(texts), *(figures([file]) for file in texts)]
    for stage in (["--no-index"], [], ["--no-auto-index"]):
        report = loads(pfw("info", folder, "-v", "--json", *stage, env=SMALL_CHUNKS).stdout)
        parts = [report, *report["details"]]
        assert [{key: part[key] for key in expected[0]} for part in parts] == expected, stage
    assert report["index"]["fresh"] == report["files"] == 3
