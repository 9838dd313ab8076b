"""Random traces and queries against the naive model, in every framing and under many tunings."""

import os
import random
from collections import Counter

import pytest
from support import reference
from support.framings import FRAMINGS
from support.random_queries import FIELDS, QueryMaker, field_text
from support.random_traces import random_set
from support.reader import split_lines
from support.records import COMPACT, event, lines, loads_verbatim
from support.reference import canonical, group_key, is_hash, matches, number, written

SEEDS = int(os.environ.get("PFW_TEST_SEEDS", "2"))
BLOCK_SIZES = [None, None, None, 300, 4096, 30_000]


class Case:
    """A random set on disk or on standard input, and the model's view of it."""

    def __init__(self, name, seed, folder):
        rng = random.Random(f"{name} {seed}")
        framing = FRAMINGS[name]
        files = 1 if framing.stdin else rng.randint(1, 3)
        records = random_set(rng, files, 600 // files, framing.chrome)
        texts = {"-" if framing.stdin else n: framing.texts(r) for n, r in records.items()}
        packed = {file: framing.pack(file_texts, rng) for file, file_texts in texts.items()}
        for file, data in packed.items():
            (folder / ("stdin.pfw" if framing.stdin else file)).write_bytes(data)

        self.path = "-" if framing.stdin else folder
        self.input = packed.get("-")
        self.records = reference.load(texts, framing.chrome)
        self.events = [record for record in self.records if not record.is_metadata]

    def select(self, tree):
        return [event for event in self.events if matches(tree, event)]


class Trial:
    """Runs commands on a case, each under another tuning."""

    def __init__(self, case, reader, rng):
        self.case = case
        self.reader = reader
        self.rng = rng
        self.query = QueryMaker(rng, case.events).query

    def run(self, command, *args, **options):
        reader = self.reader.tuned(
            threads=self.rng.choice([1, 2, 7]),
            block_bytes=self.rng.choice(BLOCK_SIZES),
            kernels=self.rng.choice([None, None, "portable"]),
        )
        print(reader, command, self.case.path, args, ascii(options))  # shown on failure
        return reader.run(command, self.case.path, *args, input=self.case.input, **options).stdout

    def view(self, *args, **options):
        return split_lines(self.run("view", *args, **options))


@pytest.fixture(
    scope="module",
    params=[(name, seed) for name in FRAMINGS for seed in range(SEEDS)],
    ids=lambda param: f"{param[0]}-{param[1]}",
)
def case(request, tmp_path_factory):
    return Case(*request.param, tmp_path_factory.mktemp("random"))


@pytest.fixture
def trial(request, case, default_reader):
    return Trial(case, default_reader, random.Random(request.node.name))


def texts(records):
    return [record.text for record in records]


def hashes_in(record):
    return [value for key, value in record.data.get("args", {}).items() if is_hash(key)]


def check_output(output, expected):
    """The output is the expected records, and the definitions that give their hashes meaning."""
    meanings, waiting = {}, expected[::-1]
    for record in reference.load({"output": output}):
        if waiting and record.text == waiting[-1].text:
            original = waiting.pop()
            for value in [] if original.is_metadata else hashes_in(original):
                assert meanings.get(written(value)) == original.resolve(value), record.text
        else:
            assert record.is_definition, record.text
            assert meanings.get(written(record.arg("value"))) != record.arg("name"), record.text
            assert waiting, "nothing uses the last definition"
        if record.is_definition:
            meanings[written(record.arg("value"))] = record.arg("name")
    assert texts(waiting) == []


def test_without_a_filter_every_record_comes_back(case, trial):
    output = trial.view()
    check_output(output, case.records)
    assert trial.view() == output
    assert trial.view("--no-metadata") == texts(case.events)
    assert int(trial.run("count")) == len(case.events)


def test_queries_select_what_the_model_selects(case, trial):
    selective = 0
    for i in range(24):
        text, tree = trial.query()
        expected = case.select(tree)
        selective += 0 < len(expected) < len(case.events)
        if i % 4:
            assert trial.view("--no-metadata", query=text) == texts(expected), text
        else:
            assert int(trial.run("count", query=text)) == len(expected), text
    assert selective >= 5, "the queries are too dull to test anything"


def test_every_field_has_the_value_in_the_model(case, trial):
    rows = trial.view("--fields", ",".join(map(field_text, FIELDS)))
    for row, record in zip(rows, case.events, strict=True):
        found = dict(zip(FIELDS, map(canonical, loads_verbatim(row).values()), strict=True))
        assert found == {path: canonical(record.get(path)) for path in FIELDS}, record.text


def test_groups_match_the_model(case, trial):
    candidates = [path for path in FIELDS if not is_hash(path[-1])]
    for _ in range(3):
        paths = trial.rng.sample(candidates, trial.rng.randint(1, 2))
        text, tree = trial.query()
        output = trial.run("count", "--json", "--by", ",".join(map(field_text, paths)), query=text)

        found, counts = Counter(), []
        for row in loads_verbatim(output):
            *values, count = row.values()
            key = tuple(map(group_key, paths, values))
            # Equal objects and arrays may be written differently, and so make several groups.
            assert key not in found or any(isinstance(value, (dict, list)) for value in values)
            counts.append(int(count.text))
            found[key] += counts[-1]
        assert found == Counter(
            tuple(group_key(path, event.get(path)) for path in paths) for event in case.select(tree)
        )
        assert counts == sorted(counts, reverse=True)


def test_sort_and_limit_match_the_model(case, trial):
    for direction in ("", ":asc"):
        field = trial.rng.choice(["dur", "ts", "te", "pid", "size"])
        keys = {event: number(event.get((field,))) for event in case.events}
        present = [event for event in case.events if keys[event] is not None]
        expected = sorted(present, key=keys.get, reverse=not direction)
        expected += [event for event in case.events if keys[event] is None]

        sort = ["--no-metadata", "--sort", field + direction]
        limit = trial.rng.choice([1, 10, 300])
        assert trial.view(*sort) == texts(expected)
        assert trial.view(*sort, "--limit", limit) == texts(expected[:limit])
    assert trial.view("--no-metadata", "--limit", limit) == texts(case.events[:limit])


def test_unordered_output_has_the_same_events(case, trial):
    text, tree = trial.query()
    found = trial.view("--no-metadata", "--unordered", query=text)
    assert sorted(found) == sorted(texts(case.select(tree)))


def test_filtered_output_defines_each_hash_before_its_use(case, trial):
    for _ in range(3):
        text, tree = trial.query()
        selected = set(case.select(tree))
        expected = [
            record
            for record in case.records
            if record in selected or (record.is_metadata and not record.is_definition)
        ]
        check_output(trial.view(query=text), expected)


@pytest.mark.parametrize("name", ["brackets", "object-one-line", "pretty"])
def test_a_block_may_end_at_any_offset(default_reader, write, name):
    framing = FRAMINGS[name]
    names = ["a", 'q"\\', "é\U0001f600", "},{", "]"]
    records = [({"name": n, "ph": "X", "args": {"v": [i]}}, COMPACT) for i, n in enumerate(names)]
    expected = framing.texts(records)
    path = write(framing.pack(expected, random.Random(0)))
    for size in range(1, 2 * max(map(len, expected))):
        reader = default_reader.tuned(threads=2, block_bytes=size)
        assert reader.view(path) == texts(reference.load({"t": expected})), size


@pytest.mark.parametrize("kernels", [None, "portable"])
def test_a_learned_shape_notices_every_odd_value(default_reader, write, kernels):
    """Each odd value follows a run of plain ones, at every alignment within a 64-byte vector."""
    odd = ['"a\\"b"', '"a\\\\"', '"é"', '""', "-1", "1.50", "1e2", "null", "true", "[1]", "{}"]
    odd += ['"12"', "12345678901234567890", '{"v":1}', '1,"w":2', " 1", "0", "-0"]
    records = []
    for pad in range(66):
        for value in odd:
            for usual in ("12345", '"text"'):
                template = event("n" * pad, v="@")
                records += [template.replace('"@"', v) for v in (usual, usual, usual, value)]
    model = reference.load({"t": records})
    reader = default_reader.tuned(kernels=kernels)
    path = write(lines(*records))
    assert reader.view(path) == records
    found = [canonical(loads_verbatim(row)["v"]) for row in reader.view(path, "--fields", "v")]
    assert found == [canonical(record.get(("v",))) for record in model]


@pytest.mark.parametrize("block_bytes", [None, 50_000])
def test_20000_distinct_names(default_reader, write, block_bytes):
    reader = default_reader.tuned(block_bytes=block_bytes)
    names = [f"call-{i}" for i in range(20_000)]
    records = [event(name) for name in names + names[::100]]
    path = write(lines(*records))
    assert reader.view(path) == records
    assert dict(reader.groups("name", path)) == Counter(names + names[::100])
    assert reader.count(path, query='name in ["call-0", "call-256", "call-19999"]') == 4
    assert reader.count(path, query='name like "call-1999?"') == 10


@pytest.mark.parametrize("per_record", [1, 50, 5000])
def test_5000_distinct_keys(default_reader, write, per_record):
    records = [
        event("e", **{f"k{i}": i for i in range(start, start + per_record)})
        for start in range(0, 5000, per_record)
    ] * 3
    path = write(lines(*records))
    assert default_reader.view(path) == records
    for i in (0, 255, 256, 4096, 4999):
        assert default_reader.column(f"k{i}", path, query=f"exists(args.k{i})") == [i] * 3
