"""split, merge, organize and reconstruct keep every record and its meaning."""

import gzip
import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support import reference
from support.framings import FRAMINGS
from support.random_traces import random_set
from support.reader import split_lines, warnings
from support.records import EPOCH, dumps, event, gz, lines, loads, loads_verbatim, metadata

FIXTURES = Path(__file__).parent.parent / "fixtures" / "tracer"
MEANING = "name,pid,ts,dur,fname,hostname,rank,bytes"
GROUPS = "-g", "slow:dur > 50", 'posix:cat == "POSIX"', "named:exists(fname)"


def text_of(path):
    data = path.read_bytes()
    return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


def meaning(reader, *paths):
    return reader.view("--fields", MEANING, *paths)


def chunks_in(folder):
    return sorted(folder.glob("*_chunk0.pfw*"), key=lambda path: (len(path.name), path.name))


@pytest.fixture(params=["brackets", "members", "crlf", "object-one-line", "pretty"])
def random_case(request, folder):
    rng, framing = random.Random(request.param), FRAMINGS[request.param]
    texts = {n: framing.texts(r) for n, r in random_set(rng, 3, 200, framing.chrome).items()}
    (folder / "in").mkdir()
    for name, records in texts.items():
        (folder / "in" / name).write_bytes(framing.pack(records, rng))
    return folder / "in", reference.load(texts, framing.chrome)


def test_split_then_merge(reader, random_case, folder):
    source, records = random_case
    events = [record for record in records if not record.is_metadata]
    expected = meaning(reader, source)
    names = [reference.written(loads_verbatim(line)["fname"]) for line in expected]
    assert names == [reference.written(record.fname()) for record in events]

    reader.run("split", source, "-o", folder / "split", "-s", 0.004, "--verify")
    chunks = chunks_in(folder / "split")
    assert len(chunks) > 3
    assert [line for chunk in chunks[:3] for line in meaning(reader, chunk)] == expected[
        : reader.count(*chunks[:3])
    ]
    assert meaning(reader, *chunks) == expected

    reader.run("merge", *chunks, "-o", folder / "all.pfw", "--verify")
    assert meaning(reader, folder / "all.pfw") == expected
    assert reader.view("--no-metadata", folder / "all.pfw") == [record.text for record in events]
    first, *merged, last = split_lines((folder / "all.pfw").read_bytes().decode())
    assert (first, last) == ("[", "]")
    assert not Counter(record.text for record in records) - Counter(merged)


@pytest.mark.parametrize("budget", ["64MiB", "100"])
def test_sorted_merge(default_reader, random_case, folder, budget):
    source, records = random_case
    out = folder / "sorted.pfw.gz"
    default_reader.run("merge", source, "-o", out, "--sort", "--memory-budget", budget, "--verify")
    events = [record for record in records if not record.is_metadata]

    def start(record):
        ts = reference.number(record.get(("ts",))) if "ts" in record.data else None
        nanoseconds = None if ts is None else (ts * 1000).to_integral_value("ROUND_FLOOR")
        return nanoseconds if nanoseconds is not None and abs(nanoseconds) < 2**63 else -(2**63)

    expected = sorted(
        zip(events, meaning(default_reader, source), strict=True), key=lambda pair: start(pair[0])
    )
    assert default_reader.view("--no-metadata", out) == [record.text for record, _ in expected]
    assert meaning(default_reader, out) == [line for _, line in expected]


def test_merge_for_perfetto(default_reader, random_case, folder):
    out = folder / "all.json"
    default_reader.run("merge", random_case[0], "--format", "chrome", "-o", out, "--verify")
    records = loads(out.read_bytes().decode())["traceEvents"]
    assert sum(record.get("ph") != "M" for record in records) == default_reader.count(
        random_case[0]
    )
    assert not any(record.get("ph") in (1, 2, 3, 4) for record in records)
    found, source = (default_reader.rows(MEANING, path) for path in (out, random_case[0]))
    assert [(name, *rest) for name, _, *rest in found] == [
        (name, *rest) for name, _, *rest in source
    ]
    # A pid stays or is a spare one, and stands for one process.
    owners = {}
    args = default_reader.column("args.rank", random_case[0])
    for (_, pid, *_), (_, own, *_, host, rank, _), arg in zip(found, source, args, strict=True):
        assert pid == own or pid >= 10_000_000
        owners.setdefault(pid, set()).add((own, host, rank if arg is None else None))
    for processes in owners.values():
        assert all(len(set(values) - {None}) <= 1 for values in zip(*processes, strict=True))


def test_equal_pids_keep_their_hosts_ranks_and_units(reader, write, folder):
    def run_of(*head, scale=1):
        return lines(*head, *(event("read", n * scale, scale) for n in range(1, 6)))

    in_ns = metadata("CM", "time_metric", "NS")
    write(run_of(metadata("HH", "a", "ha")), "in/trace-3-of-9.pfw")
    write(run_of(metadata("HH", "b", "hb"), in_ns, scale=1000), "in/unranked.pfw")
    write(run_of(), "in/v.pfw")
    write(run_of() + lines(metadata("PR", "rank", "7")), "in/w.pfw")
    owners = [("a", 3), ("b", None), (None, None), (None, 7)]
    for flags, expected in (
        ([], [(n, *owner) for owner in owners for n in range(1, 6)]),
        (["--sort"], [(n, *owner) for n in range(1, 6) for owner in owners]),
    ):
        reader.run("merge", folder / "in", "-o", folder / "out.pfw", "--force", *flags)
        assert reader.rows("ts,hostname,rank", folder / "out.pfw") == expected
        info = loads(reader.pfw("info", folder / "out.pfw", "--json", "--no-index").stdout)
        assert (info["processes"], info["hosts"]) == (4, 2)
    reader.run("split", folder / "out.pfw", "-o", folder / "split", "-s", 0.0001)
    found = [
        row
        for chunk in chunks_in(folder / "split")
        for row in reader.rows("ts,hostname,rank", chunk)
    ]
    assert found == expected


def test_a_copy_appended_to_a_trace(reader, write, folder):
    text = lines(event("read"), event("read"))
    reader.run("merge", write(text), "-o", folder / "copy.pfw")
    both = write(text + (folder / "copy.pfw").read_text(), "trace-3-of-9.pfw")
    assert reader.column("rank", both) == [3, 3, None, None]


def test_a_hash_is_redefined_when_its_meaning_changes(reader, write, folder):
    for name in "ab":
        write(
            lines(metadata("FH", f"/{name}", 7), *(event("read", n, fhash=7) for n in (1, 2))),
            f"in/{name}.pfw",
        )
    write(lines(event("read", 3, fhash=7)), "in/c.pfw")
    reader.run("merge", folder / "in", "--sort", "-o", folder / "out.pfw")
    assert reader.column("fname", folder / "out.pfw") == ["/a", "/b", "/a", "/b", "/a"]


def test_output_does_not_depend_on_threads_or_the_index(default_reader, pfw, folder):
    pfw("generate", folder / "in", "--ranks", 3, "--records", 20_000)
    outputs = []
    for number, tuning in enumerate(
        [{"threads": 1}, {"threads": 5, "block_bytes": 50_000, "index_dir": folder / "index"}]
    ):
        out, tuned = folder / str(number), default_reader.tuned(**tuning)
        tuned.run("split", folder / "in", "-o", out, "-s", 0.25, "--force")
        tuned.run("merge", folder / "in", "-o", out / "m.pfw.gz", "--sort", "--force")
        outputs.append({path.name: path.read_bytes() for path in out.iterdir()})
    assert outputs[0] == outputs[1]
    sizes = [path.stat().st_size / 2**18 for path in chunks_in(folder / "0")]
    assert len(sizes) >= 4
    assert all(0.8 < size < 1.2 for size in sizes[:-1])


def round_trip(reader, sources, folder, *flags):
    """Organizes, moves the result, and returns what is made from it, by name."""
    reader.run(
        "organize", *sources, "-o", folder / "pieces", "--force", "--verify", *GROUPS, *flags
    )
    assert Counter(meaning(reader, folder / "pieces")) == Counter(meaning(reader, *sources))
    shutil.move(folder / "pieces", folder / "moved")
    reader.pfw("reconstruct", folder / "moved", "-o", folder / "back", "--original-names")
    made = (path for path in (folder / "back").rglob("*") if path.is_file())
    return {str(path.relative_to(folder / "back")): text_of(path) for path in made}


def texts_under(source):
    return {str(path.relative_to(source)): text_of(path) for path in source.rglob("*.pfw*")}


def test_organize_then_reconstruct(reader, random_case, folder):
    source = random_case[0]
    assert round_trip(reader, [source], folder, "--chunk-size", 0.01) == texts_under(source)
    taken = 0
    for group in GROUPS[1:]:
        name, _, query = group.partition(":")
        if (folder / "moved" / name).exists():
            assert reader.count(folder / "moved" / name, query=f"not ({query})") == 0
            assert reader.count(folder / "moved" / "remainder", query=query) == 0
            taken += 1
    assert taken >= 2
    assert reader.count(folder / "moved" / "slow") == reader.count(source, query="dur > 50")


def test_damaged_input_comes_back_as_it_was(reader, write, folder):
    good = event("read", dur=60, ret=1)
    texts = {
        "a.pfw": f"\ufeff[\r\n  {good},\r\n\r\ngarbage\n{good[:30]}\n"
        f"][{good}{good}\n{good[:-2]},}}}}",
        "sub/a.pfw": f'{good}\n{{"name":"x\ny\udcff","ph":"X"}}\n\0\0\0',
        "empty.pfw": "",
        "brackets.pfw": "[\n]",
    }
    for name, text in texts.items():
        write(text, f"in/{name}")
    write(gz(lines(good)) + gz(lines(good, good))[:-8], "in/cut.pfw.gz")
    expected = {name: (folder / "in" / name).read_bytes() for name in texts}
    assert round_trip(reader, [folder / "in"], folder) == expected | {
        "cut.pfw.gz": lines(good).encode() * 3
    }


def test_the_tracers_own_output(default_reader, folder):
    expected = meaning(default_reader, FIXTURES)
    default_reader.run("split", FIXTURES, "-o", folder / "split", "-s", 0.002, "--verify")
    default_reader.run("merge", *chunks_in(folder / "split"), "-o", folder / "all.pfw", "--sort")
    assert Counter(meaning(default_reader, folder / "all.pfw")) == Counter(expected)


@pytest.mark.parametrize("name", ["dft-cm1-48", "dft-dlio-8", "dft-2024-07-single", "dft-0x-small"])
def test_real_traces(default_reader, corpus, folder, name):
    source = corpus / name
    assert round_trip(default_reader, [source], folder, "-l", 1) == texts_under(source)
    default_reader.run("split", source, "-o", folder / "split", "-s", 0.2, "-l", 1)
    default_reader.run("merge", *chunks_in(folder / "split"), "-o", folder / "all.pfw")
    assert meaning(default_reader, folder / "all.pfw") == meaning(default_reader, source)


def test_real_chrome_traces(default_reader, corpus, folder):
    sources = [*corpus.glob("kineto-hta/[bm]*"), *corpus.glob("chrome-legacy/*.json")]
    assert round_trip(default_reader, sources, folder) == {
        path.name: text_of(path) for path in sources
    }


@pytest.fixture
def organized(pfw, write, folder):
    records = [event("read", EPOCH + n, n, cat="POSIX" if n % 2 else "app") for n in range(100)]
    write(gz(lines(*records)), "in/t.pfw.gz")
    pfw("organize", folder / "in", "-o", folder / "out", "--no-index", *GROUPS[:3])
    return folder / "out"


def test_upstreams_layout(pfw, organized, folder):
    manifest = json.loads((organized / "manifest.json").read_text())
    assert (manifest["version"], manifest["tool"]) == (1, "dftracer_organize")
    assert manifest["groups"] == {name: name for name in ("slow", "posix", "remainder")}
    assert manifest["group_queries"]["slow"] == "dur > 50"
    piece = organized / "slow" / "chunk_chunk0.pfw.gz"
    piece.with_suffix("").write_bytes(text_of(piece))
    piece.unlink()
    pfw("reconstruct", "-d", folder, "-o", folder / "back")
    assert text_of(folder / "back" / "t_chunk0.pfw.gz") == text_of(folder / "in" / "t.pfw.gz")


def test_provenance_of_version_1_opens(pfw, folder):
    kept = FIXTURES.parent / "organized-v1"
    pfw("reconstruct", kept, "-o", folder, "--original-names")
    assert (folder / "t.pfw").read_bytes() == (kept / "original.txt").read_bytes()


@pytest.mark.parametrize("name", ["posix/chunk_chunk0.pfw.gz", "provenance.bin.gz"])
@pytest.mark.parametrize("harm", ["missing", "altered", "cut"])
def test_a_bad_piece_is_named(pfw, organized, folder, name, harm):
    piece = organized / name
    if harm == "missing":
        piece.unlink()
    else:
        piece.write_bytes(
            gz(text_of(piece)[:-9] + b"?") if harm == "altered" else piece.read_bytes()[:-20]
        )
    result = pfw("reconstruct", organized, "-o", folder / "back", check=False)
    assert result.returncode == 1
    assert str(piece) in result.stderr
    assert not list((folder / "back").iterdir())


@pytest.mark.parametrize(
    "name", ["../out.pfw", "ABSOLUTE", "a/../../out.pfw", "link/out.pfw", "a\0/b", ""]
)
def test_provenance_cannot_lead_outside(pfw, organized, folder, name):
    manifest = json.loads((organized / "manifest.json").read_text())
    manifest["provenance"]["sources"][0]["name"] = name.replace("ABSOLUTE", str(folder / "out.pfw"))
    (organized / "manifest.json").write_text(dumps(manifest))
    (folder / "back").mkdir()
    (folder / "back" / "link").symlink_to(folder)
    assert pfw("reconstruct", organized, "-o", folder / "back", check=False).returncode == 1
    assert sorted(path.name for path in folder.iterdir()) == ["back", "in", "out"]


@pytest.mark.parametrize(
    "group",
    [
        "../x:",
        ".hidden:",
        "manifest.json:",
        ":dur > 1",
        "x",
        "x:dur >",
        "\udcff:",
        "remainder:dur > 5",
    ],
)
def test_bad_groups(pfw, write, folder, group):
    result = pfw(
        "organize", write(lines(event("x"))), "-o", folder / "out", "-g", group, check=False
    )
    assert result.returncode == 2
    assert not (folder / "out").exists()


@pytest.mark.parametrize("harm", ["drop", "change", "rename"])
@pytest.mark.parametrize("command", ["split", "merge", "organize"])
def test_verify_catches_a_planted_loss(pfw, write, folder, command, harm):
    write(lines(metadata("FH", "/a", 7), event("read", fhash=7), event("open", dur=99)), "in/t.pfw")
    flags = {
        "split": ["-o", folder / "out", "--no-compress"],
        "merge": ["-o", folder / "out" / "m.pfw"],
        "organize": ["-o", folder / "out", "--no-compress", "-g", "all:"],
    }
    call = command, folder / "in", "--no-index", *flags[command]
    pfw(*call)
    passed = pfw(*call, "--verify-only").stderr
    assert "Verification: PASSED" in passed
    assert "Output: 0" not in passed
    (written,) = (folder / "out").rglob("*.pfw")
    old, new = {
        "drop": (lines(event("open", dur=99)), ""),
        "change": ("99", "98"),
        "rename": ("/a", "/b"),
    }[harm]
    written.write_text(written.read_text().replace(old, new))
    result = pfw(*call, "--verify-only", check=False)
    assert result.returncode == 1
    assert "Verification: FAILED" in result.stderr


def test_reruns_inside_the_input(reader, write, folder):
    write(lines(*(event("read", n) for n in range(50))), "in/t.pfw")
    source, out = folder / "in", folder / "in" / "split"
    plain = reader.tuned(index_dir=None)
    plain.run("split", source, "-o", out, "-s", 0.001)
    assert len(chunks_in(out)) > 3
    assert reader.count(source) == 50
    assert not warnings(reader.run("count", out))

    refused = plain.run("split", source, "-o", out, check=False)
    assert (refused.returncode, "--force" in refused.stderr) == (1, True)
    reader.run("split", source, "-o", out, "--force", "--no-compress")
    assert [path.name for path in out.iterdir()] == ["app-1_chunk0.pfw"]
    plain.run("split", source, "-o", out, "-n", "other")
    assert reader.count(out / "other-1_chunk0.pfw.gz") == 50

    shutil.rmtree(out)
    for call in ("merge", "-o", source / "all.pfw"), ("organize", "-o", out, "-g", "x:"):
        for _ in range(2):
            reader.run(*call[:1], source, *call[1:], "--force")
            assert reader.count(call[2]) == 50
        (source / "all.pfw").unlink(missing_ok=True)


def test_an_input_is_never_replaced(pfw, write, folder):
    text = lines(event("read"))
    first, chunk = write(text, "in/a.pfw"), write(text, "in/app-1_chunk0.pfw")
    for call in ("merge", folder / "in", "-o", first), ("split", chunk, "-o", folder / "in"):
        assert pfw(*call, "--force", "--no-index", check=False).returncode == 2
    assert first.read_text() == chunk.read_text() == text


def contents_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".dftindex" not in path.parts)
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize(
    "call",
    [
        "split chunks in -o chunks",
        "organize in pieces -o pieces -g x:",
        "merge chunks -o chunks/app-1_chunk0.pfw.gz",
        "merge pieces -o pieces/x/chunk_chunk0.pfw.gz",
        "merge in -o link.pfw",
        "organize in/manifest.json -o in -g x:",
        "reconstruct again -o again --original-names",
    ],
)
def test_force_spares_the_input(pfw, write, folder, call):
    for name in "in/t.pfw", "in/manifest.json":
        write(lines(*(event("read", n, n) for n in range(50))), name)
    (folder / "link.pfw").symlink_to(write("mine", "target"))
    for setup in (
        "split in -o chunks -s 0.001",
        "organize in -o pieces -g x:dur>9",
        "organize pieces -o again -g x:",
    ):
        pfw(*setup.split(), "--no-index", cwd=folder)
    before = contents_of(folder)
    assert pfw(*call.split(), "--force", cwd=folder, check=False).returncode == 2
    assert contents_of(folder) == before


RERUNS = ["split in -o in -s 0.001", "merge in -o in/all.pfw", "organize in -o in -g x:dur>9"]


@pytest.mark.parametrize("call", RERUNS)
@pytest.mark.parametrize("change", ["gone", "shortened", "partly copied"])
def test_force_spares_the_only_copy(pfw, write, folder, call, change):
    text = lines(*(event("read", n, n) for n in range(50)))
    original, rerun = write(text, "in/a.pfw"), [*call.split(), "--no-index", "--force"]
    write(lines(event("open")), "in/b.pfw")
    pfw(*rerun, cwd=folder)
    if change == "partly copied":
        pfw("split", original, "-o", folder / "parts", "-s", 0.001, "--no-index")
        chunks_in(folder / "parts")[0].rename(folder / "in" / "part.pfw.gz")
    original.unlink()
    if change == "shortened":
        write(lines(event("read")), "in/a.pfw")
    before = contents_of(folder)
    result = pfw(*rerun, cwd=folder, check=False)
    assert (result.returncode, "only copy" in result.stderr) == (2, True)
    assert contents_of(folder) == before


def test_force_spares_chunks_of_unknown_origin(pfw, write, folder):
    chunk = write(gz(lines(event("read"))), "in/app-1_chunk0.pfw.gz")
    write(lines(event("open")), "in/b.pfw")
    result = pfw("split", "in", "-o", "in", "--force", "--no-index", cwd=folder, check=False)
    assert (result.returncode, text_of(chunk).decode()) == (2, lines(event("read")))


@pytest.mark.parametrize("call", RERUNS)
def test_force_replaces_a_copy_of_a_copy(pfw, write, folder, call):
    pfw("merge", write(lines(event("read", dur=99))), "-o", folder / "in" / "m.pfw", "--no-index")
    pfw(*call.split(), "--no-index", cwd=folder)
    write(lines(event("open")), "in/new.pfw")
    pfw(*call.split(), "--no-index", "--force", cwd=folder)
    assert pfw("count", folder / "in", "--no-index").stdout == "2\n"


def test_a_repeated_definition_has_the_letter_as_its_phase(reader, write, folder):
    definitions = metadata("HH", "n", "h", ph=4), metadata("FH", "/a", "f", ph=4, hhash="h")
    path = write(lines(*definitions, *(event("read", ph=1, hhash="h", fhash="f"),) * 3))
    reader.run("split", path, "-o", folder / "out", "-s", 0.00001, "--no-compress", "--verify")
    phases = [
        [
            record["ph"]
            for record in map(loads, split_lines(chunk.read_text())[1:-1])
            if record["name"] in ("HH", "FH")
        ]
        for chunk in chunks_in(folder / "out")
    ]
    assert phases == [[4, 4], ["M", "M"], ["M", "M"]]


def test_a_memory_budget_needs_a_sort(pfw, write, folder):
    call = "merge", write(lines(event("read"))), "-o", folder / "m.pfw", "--memory-budget", "1MiB"
    result = pfw(*call, check=False)
    assert (result.returncode, "needs --sort" in result.stderr) == (2, True)


def test_sources_of_one_name_are_numbered(pfw, write, folder):
    texts = [lines(event("read", n)) for n in range(4)]
    names = "a/t.pfw", "b/2-t.pfw", "c/t.pfw", "d/t.pfw"
    pfw("organize", *map(write, texts, names), "-o", folder / "out", "-g", "x:", "--no-index")
    pfw("reconstruct", folder / "out", "-o", folder / "back", "--original-names")
    made = {path.name: path.read_text() for path in (folder / "back").iterdir()}
    assert made == dict(zip(["t.pfw", "2-t.pfw", "3-t.pfw", "4-t.pfw"], texts, strict=True))


def test_a_partial_result_does_not_replace_a_whole_one(pfw, write, folder):
    write(lines(event("a")), "in/a.pfw")
    write(lines(event("b")), "in/b.pfw")
    call = "merge", folder / "in", "--no-index", "--force", "-o"
    pfw(*call, folder / "old.pfw")
    write("no trace\n", "in/b.pfw")
    for name, events in ("old.pfw", "2\n"), ("new.pfw", "1\n"):
        assert pfw(*call, folder / name, check=False).returncode == 1
        assert pfw("count", folder / name, "--no-index").stdout == events
