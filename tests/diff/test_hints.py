"""A likely mistake gets a note, the same with and without an index."""

import fcntl
import time

import pytest
from support.index import STORE
from support.records import event, lines, metadata

TRACE = lines(event("pread", 5, 7, fname="/d/a.h5"), event("close", 9, 1, fname="/d/b.h5"))


@pytest.mark.parametrize(
    ("flags", "count", "note"),
    [
        (["-q", 'not nmae == "pread"'], 2, 'no event has the field "nmae"'),
        (["-q", 'dur > "10ms"'], 0, "write 10ms without quotes"),
        (["-q", 'fname == "a.h5"'], 0, 'fname == "/d/a.h5"'),
        (["-q", 'name == "pread*"'], 0, "use like"),
        (["-q", 'io_kind == "reads"'], 0, 'io_kind is one of "read", "write"'),
        (["--time-range", "0,2"], 0, "ts runs from 5 to 9"),
    ],
)
def test_notes(pfw, write, flags, count, note):
    path = write(TRACE)
    for _ in "building", "indexed":
        result = pfw("count", path, *flags)
        assert result.stdout == f"{count}\n"
        assert note in result.stderr


def test_a_misspelt_field_is_noted_under_a_limit(pfw, write):
    result = pfw("view", write(TRACE), "-n", 1, "--fields", "name,durr")
    assert '"durr"' in result.stderr
    assert '"name"' not in result.stderr


def test_colliding_file_hashes_do_not_taint_host_names(pfw, write):
    definitions = [metadata("FH", "/a", 7), metadata("FH", "/b", 7), metadata("HH", "n1", 1)]
    path = write(lines(*definitions, event("read", 1, 1, fhash=7, hhash=1)))
    assert "collide" in pfw("count", path, "--by", "fname").stderr
    assert pfw("count", path, "--by", "hostname").stderr == ""


def test_an_output_named_csv_is_csv(pfw, write, folder):
    pfw("view", write(TRACE), "--fields", "name", "-o", folder / "out.csv")
    assert (folder / "out.csv").read_text() == "name\npread\nclose\n"


def test_a_stalled_reader_of_a_touched_file_holds_no_lock(pfw, folder):
    pfw("generate", folder, 1, 50_000)
    pfw("index", folder)
    next(folder.glob("*.gz")).touch()
    time.sleep(0.05)  # a stamp is recorded only once it is older than a clock tick
    with pfw.start("view", folder) as reader:
        assert reader.stdout.read(1) == b"{"
        with (folder / STORE / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
