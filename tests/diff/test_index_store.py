"""Where the index lives, when it is built, and how it follows changes to the traces."""

import gzip
import os
import resource
import shutil

import pytest
from support.command import decode, finish
from support.index import SMALL_CHUNKS, STORE, Run, answer, explained, sample, snapshot, store_bytes
from support.reader import notes, split_lines
from support.records import event, lines, loads, metadata

from diff.test_real_traces import DFTRACER_SETS, OTHER_FILES


def tally(report):
    return report["files_indexed"], report["files_fresh"], report["entries_dropped"]


def few_open_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def test_only_new_and_changed_files_are_indexed(run):
    report = run.index()
    assert (tally(report), report["events_indexed"]) == ((3, 0, 0), 600)
    assert tally(run.index()) == (0, 3, 0)
    run.put("a.pfw", sample("changed", 7))
    run.put("new.pfw", sample("new", 5))
    run.remove("b.pfw.gz")
    report = run.index()
    assert (tally(report), report["events_indexed"]) == ((2, 1, 1), 12)
    run.check_indexed()
    assert tally(run.index("--force")) == (3, 0, 0)
    run.check_indexed()


@pytest.mark.parametrize(
    "args",
    [["count"], ["count", "--by", "name"], ["view", "-q", "ts == 5"], ["info"]],
    ids=" ".join,
)
def test_the_first_full_scan_builds_the_index(pfw, run, args):
    pfw(*args, run.root)
    run.check_indexed()


@pytest.mark.parametrize("args", [["--no-index"], ["--no-auto-index"], ["--limit", "1"]])
def test_some_reads_index_nothing(pfw, run, args):
    pfw("view", run.root, *args)
    assert args[0] == "--limit" or not (run.root / ".dftindex").exists()
    assert explained(run.check("--no-auto-index")).from_index == 0


@pytest.mark.parametrize(("option", "from_index"), [("--no-index", 0), ("--no-auto-index", 2)])
def test_some_reads_leave_a_stale_index_as_it_is(run, option, from_index):
    run.index()
    before = snapshot(run.root / STORE)
    run.put("a.pfw", sample("changed"))
    assert explained(run.check(option)).from_index == from_index
    assert snapshot(run.root / STORE) == before


def test_drop_removes_only_our_store(pfw, run):
    foreign = run.root / ".dftindex"
    (foreign / "other").mkdir(parents=True)
    for name in ("CURRENT", "LOCK", "MANIFEST-000005", "000008.sst", "000004.log", "other/x"):
        (foreign / name).write_text(f"not ours: {name}\n")
    before = snapshot(run.root)

    run.index()
    run.index("--force")
    (run.root / STORE / "db" / "CURRENT").write_text("damaged")
    run.check()
    run.check_indexed()
    assert run.index("--drop") == {"stores_removed": 1}
    assert snapshot(run.root) == before
    assert run.index("--drop") == {"stores_removed": 0}


@pytest.mark.parametrize(
    ("path", "file"), [("a.pfw", "a.pfw"), ("sub", "sub/a.pfw"), ("sub/../sub/a.pfw", "sub/a.pfw")]
)
def test_the_store_at_the_root_serves_all_below_it(pfw, run, path, file):
    run.index()
    for args, cwd in ((run.root / path, None), (path, run.root), (f"../{path}", run.root / "sub")):
        result = pfw("view", args, "--explain", cwd=cwd)
        assert (split_lines(result.stdout), explained(result).from_index) == (run.files[file], 1)
    assert list(run.root.rglob(".dftindex")) == [run.root / ".dftindex"]
    run.check_indexed()


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_directory_keeps_its_index(run, folder, relocate):
    run.index()
    relocate(run.root, folder / "elsewhere")
    run.root = folder / "elsewhere"
    run.check_indexed()
    assert tally(run.index()) == (0, 3, 0)


def test_one_index_dir_serves_many_roots(pfw, folder):
    runs = [Run(pfw, folder / f"run{i}") for i in range(3)]
    for i, run in enumerate(runs):
        os.utime(run.put("t.pfw", sample(str(i))), (1, 1))
        run.check("--index-dir", folder / "cache")
    for run in runs:
        run.check_indexed("--index-dir", folder / "cache")
    assert list(folder.rglob(".dftindex")) == [folder / "cache" / ".dftindex"]


def append(run):
    with (run.root / "a.pfw").open("a") as file:
        file.write(lines(event("z")))
    run.files["a.pfw"].append(event("z"))


def append_member(run):
    with gzip.open(run.root / "b.pfw.gz", "at") as file:
        file.write(lines(event("z")))
    run.files["b.pfw.gz"].append(event("z"))


def overwrite(run, new_inode=False):
    """Changes one byte in the middle, and keeps the size and the modification time."""
    path, records = run.root / "a.pfw", run.files["a.pfw"]
    before = path.stat()
    if new_inode:
        path.rename(run.root / "old")
    run.put("a.pfw", [*records[:100], records[100].replace('"a"', '"z"'), *records[101:]])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def swap(run):
    first, second, spare = run.root / "a.pfw", run.root / "sub/a.pfw", run.root / "spare"
    for source, target in ((first, spare), (second, first), (spare, second)):
        source.rename(target)
    run.files |= {"a.pfw": run.files["sub/a.pfw"], "sub/a.pfw": run.files["a.pfw"]}


CHANGES = {
    "append": append,
    "append-member": append_member,
    "overwrite": overwrite,
    "replace": lambda run: overwrite(run, new_inode=True),
    "swap": swap,
    "shorten": lambda run: run.put("a.pfw", run.files["a.pfw"][:50]),
    "add": lambda run: run.put("sub/new.pfw", sample("z")),
    "remove": lambda run: run.remove("a.pfw"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_noticed(pfw, run, change):
    for name in run.files:
        os.utime(run.root / name, (1, 1))
    run.index()
    run.check_indexed()
    CHANGES[change](run)
    count = ["count", run.root, "--no-auto-index"]
    assert int(pfw(*count).stdout) == len(run.records())
    assert int(pfw(*count, "-q", 'name == "z"').stdout) == lines(*run.records()).count('"z"')
    run.check()
    run.check_indexed()


def test_a_name_follows_the_other_file_that_defines_it(pfw, folder):
    run = Run(pfw, folder)
    run.put("user.pfw", [event("read", fhash=7)])

    def found():
        queries = ['fname == "/a"', 'fname == "/b"', "not exists(fname)"]
        return [int(pfw("count", folder, "--query", query).stdout) for query in queries]

    assert found() == [0, 0, 1]
    run.put("names.pfw", [metadata("FH", "/a", 7)])
    assert found() == [1, 0, 0]
    assert pfw("count", folder / "user.pfw", "--query", "exists(fname)").stdout == "0\n"
    run.put("names.pfw", [metadata("FH", "/b", 7)])
    assert found() == [0, 1, 0]
    run.remove("names.pfw")
    assert found() == [0, 0, 1]


@pytest.mark.parametrize("change", [append, overwrite])
def test_a_file_that_changes_while_it_is_read_is_not_recorded(pfw, folder, change):
    run = Run(pfw, folder)
    run.put("a.pfw", sample("a", 20_000))
    with pfw.start("view", folder, "--threads", 1, env=SMALL_CHUNKS) as process:
        # The command now waits on the full pipe, in the middle of the file.
        assert len(b"".join(process.stdout.read(1024) for _ in range(200))) > 20_000
        change(run)
        finish(process)
    assert explained(run.check()).from_index == 0
    run.check_indexed()


def test_1000_files_need_few_descriptors(pfw, folder):
    run = Run(pfw, folder)
    for i in range(1000):
        run.put(f"{i % 10}/{i}.pfw.gz", [event("e", i)])
    assert tally(run.index("--threads", 4, preexec_fn=few_open_files)) == (1000, 0, 0)
    run.check_indexed("--threads", 4, preexec_fn=few_open_files)


def test_many_roots_need_few_descriptors(pfw, folder):
    records = [event("e", i) for i in range(70)]
    roots = [Run(pfw, folder / f"{i:02}").put("t.pfw", [r]).parent for i, r in enumerate(records)]
    for _ in ("building", "using"):
        result = pfw("view", *roots, "--threads", 2, "--explain", preexec_fn=few_open_files)
        assert answer(result) == (0, records, [])
        assert not any("damaged" in note for note in notes(result))
    assert explained(result).from_index > 0


def test_space_is_reclaimed(run):
    run.put("big.pfw", sample("big", 8000))
    run.index()
    first = store_bytes(run.root)
    sizes = []
    for i in range(5):
        run.put("big.pfw", sample(f"{i:03}", 8000))
        run.index()
        sizes.append(store_bytes(run.root))
    assert max(sizes) < 3 * first
    run.remove("big.pfw")
    run.index()
    assert store_bytes(run.root) < first
    run.check_indexed()


def test_info_gives_the_state_of_each_entry(pfw, run):
    run.index()
    append(run)
    run.put("new.pfw", sample("new"))
    report = loads(pfw("info", run.root, "--query", "detailed", "--json", "--no-auto-index").stdout)
    assert [file["index"] for file in report["details"]] == ["stale", "fresh", "missing", "fresh"]
    assert report["events"] == len(run.records())
    assert report["index"] == {
        "store": str((run.root / STORE).resolve()),
        "bytes": store_bytes(run.root),
        "fresh": 2,
        "built": 0,
        "stale": 1,
        "missing": 1,
    }
    assert pfw("info", run.root, "--query", "ts > 1", check=False).returncode == 2


@pytest.mark.parametrize("pattern", DFTRACER_SETS | OTHER_FILES)
def test_real_traces_come_back_byte_for_byte(pfw, corpus, folder, pattern):
    (path,) = corpus.glob(pattern)
    events, metadata_records, *_ = (DFTRACER_SETS | OTHER_FILES)[pattern]
    for _ in ("building", "using"):
        report = loads(pfw("info", path, "--index-dir", folder, "--json").stdout)
        assert (report["events"], report["metadata"]) == (events, metadata_records)
    assert report["index"]["fresh"] == report["files"]

    indexed = pfw("view", path, "--index-dir", folder, "--explain")
    assert explained(indexed).from_index == report["files"]
    same = answer(indexed) == answer(pfw("view", path, "--no-index"))
    assert same  # kept apart, since pytest would take minutes to show the difference
    if pattern == "dft-dlio-8":
        text = "".join(decode(file.read_bytes()) for file in sorted(path.glob("*.pfw")))
        records = {line.strip() for line in text.split("\n") if "{" in line}
        assert set(split_lines(indexed.stdout)) == records
        assert report["processes"] == 8
