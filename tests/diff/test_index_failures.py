"""Killed builds, damaged stores, races and unwritable places cost time, and never an answer."""

import fcntl
import os
import random
import resource
import shutil
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support.command import finish
from support.index import (
    SEGMENT_HARMS,
    SMALL_CHUNKS,
    STORE,
    Run,
    answer,
    explained,
    harm_segments,
    sample,
    snapshot,
)
from support.reader import notes

NOBODY = 65534


def listing(folder):
    return {(parent, name) for parent, _, names in os.walk(folder) for name in names}


def kill_after(process, folder, changes):
    """Kills a process once the names under a folder were seen to change so many times."""
    seen = listing(folder)
    while changes and process.poll() is None:
        now = listing(folder)
        changes -= now != seen
        seen = now
    process.kill()
    return process.wait() == -signal.SIGKILL


@pytest.mark.parametrize("build", ["first", "update"])
def test_a_killed_build_leaves_a_usable_store(pfw, run, build):
    killed = 0
    for changes in range(14):
        if build == "first":
            shutil.rmtree(run.root / ".dftindex", ignore_errors=True)
        else:
            run.index()
        run.put("a.pfw", sample(f"{changes:02}", 2000))
        with pfw.start("index", run.root, env=SMALL_CHUNKS) as process:
            killed += kill_after(process, run.root, changes)
        run.check("--no-auto-index")
        run.check()
        run.check_indexed()
    assert killed > 0


def flip(data, offset):
    return data[:offset] + bytes([data[offset] ^ 0x10]) + data[offset + 1 :]


HARMS = {
    "remove": lambda data: [None],
    "truncate": lambda data: [data[:size] for size in (0, len(data) // 2, len(data) - 1)],
    "flip": lambda data: [flip(data, (len(data) - 1) * i // 5) for i in range(6)],
    "overwrite": lambda data: [bytes(len(data)), random.Random(0).randbytes(len(data))],
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_store_is_bypassed_and_rebuilt(run, folder, harm):
    run.index()
    store = run.root / STORE
    shutil.copytree(store, folder / "intact")
    noticed = 0
    for name, data in sorted(snapshot(store).items()):
        for i, damaged in enumerate(HARMS[harm](data) if data or harm == "remove" else []):
            print(name, i)  # shown on failure
            shutil.rmtree(store)
            shutil.copytree(folder / "intact", store)
            (store / name).unlink()
            if damaged is not None:
                (store / name).write_bytes(damaged)

            result = run.check()
            assert len(notes(result)) <= 1
            noticed += len(notes(result))
            # Some files are never read, and a manifest without its tail is that of an empty store.
            is_read = harm != "flip" or explained(result).from_text
            if name.suffix in (".sst", ".seg") and is_read:
                assert "damaged" in "".join(notes(result)), result.stderr
            run.check_indexed()
    assert noticed > 0


@pytest.mark.parametrize("args", [["count"], ["count", "--by", "key", "-q", "ts > 50"], ["index"]])
@pytest.mark.parametrize("suffix", [".sst", ".seg"])
def test_other_commands_survive_damage_in_the_middle_of_a_file(pfw, run, args, suffix):
    expected = None if args == ["index"] else answer(pfw(*args, run.root, "--no-index"))
    run.index()
    paths = list((run.root / STORE).rglob("*" + suffix))
    assert paths
    for path in paths:
        data = path.read_bytes()
        path.write_bytes(flip(data, len(data) // 3))
    result = pfw(*args, run.root)
    assert expected in (None, answer(result))
    run.check()
    run.check_indexed()


@pytest.mark.parametrize("harm", SEGMENT_HARMS)
@pytest.mark.parametrize("when", ["before", "during"])
def test_the_text_stands_in_for_a_segment(pfw, run, harm, when):
    run.put("a.pfw", sample("a", 20_000))
    run.index()
    if when == "before":
        harm_segments(run.root, harm)
    with pfw.start("view", run.root, "--threads", 1, "--no-auto-index", "--explain") as process:
        first = process.stdout.read(1).decode()
        if when == "during":
            harm_segments(run.root, harm)
        result = finish(process)
    result.stdout = first + result.stdout
    assert answer(result) == (0, run.records(), [])
    # A file that is open outlives its name.
    assert explained(result).from_text or (when == "during" and harm not in ("cut", "overwritten"))
    run.check()
    run.check_indexed()


@pytest.mark.parametrize("harm", ["cut", "removed"])
def test_index_rebuilds_what_a_segment_lost(run, harm):
    run.index()
    harm_segments(run.root, harm)
    assert run.index()["files_indexed"] > 0
    run.check_indexed()


def test_the_store_of_other_traces_is_not_believed(pfw, run, folder):
    other = Run(pfw, folder / "other")
    before = (run.root / "a.pfw").stat()
    os.utime(other.put("a.pfw", sample("z")), ns=(before.st_atime_ns, before.st_mtime_ns))
    other.index()
    shutil.move(other.root / ".dftindex", run.root)
    assert explained(run.check()).from_index == 0
    run.check_indexed()


@pytest.mark.parametrize(
    ("version", "kept"), [("pfw-v0", False), ("pfw-v3", False), ("pfw-v999", True)]
)
def test_the_store_of_another_version_is_not_read(run, version, kept):
    run.index()
    other = (run.root / STORE).rename(run.root / ".dftindex" / version)
    before = snapshot(other)
    assert explained(run.check()).from_index == 0
    run.check_indexed()
    assert snapshot(other) == (before if kept else {})


def test_readers_and_writers_that_start_together(pfw, run):
    with ExitStack() as stack:
        commands = ["view", "index", "view", "view", "index", "view"]
        started = [stack.enter_context(pfw.start(name, run.root)) for name in commands]
        with ThreadPoolExecutor(len(started)) as pool:
            results = list(pool.map(finish, started))
    for name, result in zip(commands, results, strict=True):
        assert name == "index" or answer(result) == (0, run.records(), [])
        assert "damaged" not in result.stderr
    run.check_indexed()


def test_a_reader_that_races_writers_sees_no_damage(run):
    run.index()

    def write():
        return [run.index("--force")["files_indexed"] for _ in range(10)]

    def read():
        results = [run.check()]
        while not all(writer.done() for writer in writers):
            results.append(run.check())
        return [note for result in results for note in notes(result) if "damaged" in note]

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write) for _ in range(2)]
        readers = [pool.submit(read) for _ in range(2)]
    assert [writer.result() for writer in writers] == [[3] * 10] * 2
    assert [reader.result() for reader in readers] == [[], []]
    run.check_indexed()


@pytest.mark.parametrize("option", ["--force", "--drop"])
def test_a_store_may_be_replaced_under_a_reader(pfw, run, option):
    run.put("a.pfw", sample("a", 20_000))
    run.index()
    with pfw.start("view", run.root, "--threads", 1, "--no-auto-index") as process:
        first = process.stdout.read(1).decode()
        run.index(option)
        result = finish(process)
    result.stdout = first + result.stdout
    assert answer(result) == (0, run.records(), [])


@contextmanager
def write_lock(run):
    with (run.root / STORE / "lock").open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def test_a_held_lock_stops_no_reader(run):
    run.index()
    with write_lock(run):
        run.check_indexed()
        run.put("a.pfw", sample("changed"))
        run.put("new.pfw", sample("new"))
        result = run.check()
        (note,) = notes(result)
        assert "another process" in note
        assert explained(result).from_index == 2
    run.check()
    run.check_indexed()


@pytest.mark.parametrize(
    ("lease", "age", "holds"),
    [("9 on node2\n", 0, True), ("9 on node2\n", 600, False), ("", 0, False)],
)
def test_the_lease_of_a_writer_on_another_node(run, lease, age, holds):
    run.index()
    run.put("new.pfw", sample("new"))
    (run.root / STORE / "writer").write_text(lease)
    os.utime(run.root / STORE / "writer", (time.time() - age,) * 2)
    run.check()
    assert explained(run.check("--no-auto-index")).from_text == holds


def test_index_waits_for_a_held_lock(pfw, run):
    run.index()
    run.put("new.pfw", sample("new"))
    with ExitStack() as stack:
        with write_lock(run):
            process = stack.enter_context(pfw.start("index", run.root))
            assert b"waiting for another process" in process.stderr.readline()
            assert process.poll() is None
        finish(process)
    run.check_indexed()


def check_unwritable(run, cache_works=True, **options):
    """A read answers, and fills the cache or says once that it cannot, while `pfw index` fails."""
    said = notes(run.check(**options))
    if cache_works:
        assert said == []
        run.check_indexed(**options)
    else:
        assert len(said) == 1 and "index" in said[0]
        assert notes(run.check("--no-auto-index", **options)) == []
    result = run.pfw("index", run.root, check=False, **options)
    assert result.returncode == 1
    assert "pfw: error:" in result.stderr


@pytest.mark.parametrize("name", [Path(".dftindex"), STORE], ids=str)
def test_a_file_stands_where_the_store_would(run, name):
    (run.root / name).parent.mkdir(exist_ok=True)
    (run.root / name).write_text("mine")
    check_unwritable(run)
    assert (run.root / name).read_text() == "mine"


@pytest.mark.parametrize("indexed", [False, True])
def test_a_read_only_directory(pfw, indexed, monkeypatch):
    options = {"user": NOBODY} if os.geteuid() == 0 else {}
    try:
        pfw("--version", **options)
    except OSError:
        pytest.skip("root can write anywhere, and no other user can run the binary")
    # Only their owner can enter pytest's folders.
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o777)
        monkeypatch.setenv("PFW_CACHE_DIR", f"{home}/cache")
        run = Run(pfw, Path(name))
        run.put("a.pfw", sample("a"))
        if indexed:
            run.index()
        run.put("b.pfw", sample("b"))
        run.put("c.pfw", sample("c"))
        for path in (run.root, *run.root.rglob("*")):
            path.chmod(0o555)
        assert explained(run.check("--no-auto-index", **options)).from_index == indexed
        check_unwritable(run, **options)


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("limit", [0, 100, 20_000])
def test_a_full_disk(run, limit, indexed):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    if indexed:
        run.index()
    run.put("big.pfw", sample("big", 5000))
    check_unwritable(run, cache_works=False, preexec_fn=fill_disk)
    run.check()
    run.check_indexed()
