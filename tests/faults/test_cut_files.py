"""A gzip trace, the index and each saved format, cut at every byte."""

import gzip
import json
import random
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.index import contents, snapshot
from support.reader import warnings
from support.records import event, gz, lines


def inflated(data):
    """All that zlib can make of some members, of which the last may be cut."""
    text = b""
    while data:
        inflater = zlib.decompressobj(wbits=31)
        text += inflater.decompress(data)
        data = inflater.unused_data
    return text


def whole_records(text):
    return [line for line in text.decode().split("\n") if line.endswith("}}")]


def test_a_cut_trace_gives_every_record_before_the_cut(pfw, small_run, tmp_path):
    members = [gz((small_run / "b.pfw").read_bytes()), (small_run / "a.pfw.gz").read_bytes()]
    data, expected = b"".join(members), []
    for size in range(2, len(data)):
        (tmp_path / f"{size:05}.pfw.gz").write_bytes(data[:size])
        expected += [r for r in whole_records(inflated(data[:size])) if '"ph":"X"' in r]
    assert pfw("view", tmp_path, "--no-index", "--no-metadata").stdout == lines(*expected)
    report = json.loads(pfw("validate", tmp_path, "--no-index", "--json", check=False).stdout)
    sound = [file["path"] for file in report["files"] if not file["truncated"]]
    assert sound == [str(tmp_path / f"{len(members[0]):05}.pfw.gz")]


def test_a_corrupt_member_gives_the_same_text_wherever_blocks_end(pfw, tmp_path):
    """ISA-L miscounts its output after a fault, so text of an earlier block could come again."""
    rng = random.Random(1)
    text = lines(*(event("e", i, key=rng.getrandbits(40)) for i in range(2500))).encode()
    data, faults = gzip.compress(text), 0
    while faults < 12:
        at = rng.randrange(200, len(data) - 400)
        broken = data[:at] + rng.randbytes(300) + data[at + 300 :]
        try:
            zlib.decompressobj(wbits=-15).decompress(broken[10:])
            continue
        except zlib.error:
            faults += 1
        path = tmp_path / "t.pfw.gz"
        path.write_bytes(broken)
        sizes = (None, 1000, 70_000)
        reads = [pfw("read", path, "--no-index", env={"PFW_BLOCK_BYTES": n}) for n in sizes]
        assert len({result.stdout for result in reads}) == 1
        assert reads[0].stdout.startswith(inflated(data[:at])[:-258].decode())
        assert all(map(warnings, reads))


def test_a_cut_index_changes_no_answer(pfw, small_run, some, tmp_path):
    model = tmp_path / "model"
    pfw("index", small_run, "--index-dir", model)
    right = pfw("view", small_run, "--no-index").stdout
    # RocksDB never reads its log or its list of options.
    files = {p: d for p, d in snapshot(model).items() if not p.name.startswith(("LOG", "OPTIONS"))}

    def check(cut):
        path, size = cut
        copy = shutil.copytree(model, tmp_path / f"{path.name}-{size}")
        (copy / path).write_bytes(files[path][:size])
        result = pfw("view", small_run, "--index-dir", copy)
        assert (result.stdout, warnings(result)) == (right, []), cut
        shutil.rmtree(copy)

    cuts = [(path, size) for path in sorted(files) for size in range(len(files[path]))]
    with ThreadPoolExecutor(6) as pool:  # each run pauses, in case a writer is at work
        assert len(list(pool.map(check, some(cuts, 24)))) >= 24


# What saves the files in `saved`, and what reads them.
SAVED = {
    "calltree": ("call-tree RUN -o saved/t.calltree", "call-tree saved/t.calltree --format=chrome"),
    "arrow": ("call-tree RUN -o saved/t.arrow", "call-tree saved/t.arrow --format=chrome"),
    "recipe": ("view -q dur>12 --save-recipe saved/r", "count RUN --recipe saved/r --no-index"),
    "organized": ("organize RUN -o saved --groups slow:dur>12", "reconstruct saved -o out"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_cut_file_is_refused_unless_nothing_is_lost(pfw, small_run, some, place, tmp_path, name):
    save, load = (line.replace("RUN", str(small_run)).split() for line in SAVED[name])
    model = tmp_path / "model"
    (model / "saved").mkdir(parents=True)
    pfw(*save, "--no-index", cwd=model)
    files, folder = snapshot(model), place(model)

    def outcome():
        result = pfw(*load, cwd=folder, check=False)
        written = contents(folder / "out")
        shutil.rmtree(folder / "out", ignore_errors=True)
        return result, (result.stdout, written)

    _, right = outcome()
    assert any(right)
    cuts = [(path, size) for path in sorted(files) for size in range(1, len(files[path]))]
    for path, size in some(cuts, 40):
        (folder / path).write_bytes(files[path][:size])
        result, got = outcome()
        (folder / path).write_bytes(files[path])
        if result.returncode == 0:
            assert got == right, (path, size)
        else:
            assert path.name in result.stderr and got == ("", {}), (path, size, result.stderr)
