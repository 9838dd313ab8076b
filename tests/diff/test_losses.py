"""What a trace has lost stays known in every copy of it."""

import gzip
import struct
import zlib

import pytest
from support.jobs import MIB, MS, Rank
from support.package import put
from support.reader import problem_kinds, warnings
from support.records import event, gz, lines, loads

COPIES = [
    "merge {0} -o {1}/all.pfw.gz",
    "split {0} -o {1} -s 0.002",
    "organize {0} -o {1} -g everything:",
    "view {0} -o {1}/all.pfw",
]


def mostly_compute():
    rank = Rank(0)
    for _ in range(40):
        rank.call("read", "/data", MS, ret=MIB)
        rank.compute(100 * MS)
    return rank.finish()


def with_wrong_checksum(text):
    data = gz(text)
    return data[:-8] + bytes([data[-8] ^ 1]) + data[-7:]


def copy(pfw, call, source, target, **options):
    target.mkdir()
    return pfw(*call.format(source, target).split(), **options)


def judged(pfw, path):
    found = loads(pfw("diagnose", path, "--json", check=False).stdout)
    return found["verdict"], [entry["kind"] for entry in found["analysis"]["health"]]


@pytest.mark.parametrize("first", COPIES)
@pytest.mark.parametrize("second", COPIES)
def test_damage_survives_copies_of_copies(pfw, folder, first, second):
    whole = mostly_compute().splitlines(keepends=True)
    assert judged(pfw, put(folder / "whole.pfw", "".join(whole)))[0] == "not_io_bound"
    cut = [line[:40] + "\n" if n % 4 == 3 else line for n, line in enumerate(whole[:-1])]
    damaged = put(folder / "run" / "a.pfw", "".join(cut) + whole[-1])
    wanted = judged(pfw, damaged)
    assert wanted[0] == "cannot_tell"
    copy(pfw, first, damaged, folder / "first")
    copy(pfw, second, folder / "first", folder / "second")
    for path in folder / "first", folder / "second":
        assert judged(pfw, path) == wanted
        assert warnings(pfw("count", path))
        assert pfw("count", path, "--strict", check=False).returncode == 1


@pytest.mark.parametrize("call", COPIES)
def test_a_wrong_checksum_fails_the_copy_and_its_readers(pfw, folder, call):
    (folder / "a.pfw.gz").write_bytes(with_wrong_checksum(mostly_compute()))
    assert copy(pfw, call, folder / "a.pfw.gz", folder / "out", check=False).returncode == 1
    result = pfw("count", folder / "out", check=False)
    assert (result.returncode, result.stdout) == (1, "82\n") and "checksum" in result.stderr


def test_verify_does_not_pass_a_wrong_checksum(pfw, folder):
    (folder / "a.pfw.gz").write_bytes(with_wrong_checksum(mostly_compute()))
    result = pfw("merge", folder / "a.pfw.gz", "-o", folder / "m.pfw", "--verify", check=False)
    assert result.returncode == 1 and "PASSED" not in result.stdout + result.stderr


def test_a_copy_knows_of_a_source_that_could_not_be_read(pfw, folder):
    put(folder / "run" / "a.pfw", mostly_compute())
    (folder / "run" / "b.pfw").symlink_to("gone")
    assert pfw("view", folder / "run", "-o", folder / "all.pfw", check=False).returncode == 1
    assert judged(pfw, folder / "all.pfw")[0] == "cannot_tell"


@pytest.mark.parametrize("name", ["tree.calltree", "tree.arrow"])
def test_a_saved_tree_knows_of_its_losses(pfw, folder, name):
    pfw("call-tree", put(folder / "a.pfw", lines(event("a"), '{"cut')), "-o", folder / name)
    (warning,) = warnings(pfw("call-tree", folder / name))
    assert "lost" in warning or "truncated" in warning


def member(text, method=8, flags=0, header_crc=None):
    """A gzip member as RFC 1952 lays it out."""
    header = struct.pack("<BBBBIBB", 0x1F, 0x8B, method, flags, 0, 0, 3)
    if header_crc is not None:
        header += struct.pack("<H", (zlib.crc32(header) + header_crc) & 0xFFFF)
    return header + gzip.compress(text.encode())[10:]


@pytest.mark.parametrize(
    "header", [{"method": 7}, {"flags": 0x20}, {"flags": 0x80}, {"flags": 2, "header_crc": 1}]
)
@pytest.mark.parametrize("place", [0, 1])
def test_a_header_that_zlib_refuses_is_damage(default_reader, write, header, place):
    members = [member(lines(event("a", n))) for n in range(3)]
    members[place] = member(lines(event("a")), **header)
    with pytest.raises(zlib.error):
        zlib.decompress(members[place], wbits=31)
    report = default_reader.validate(write(b"".join(members), "t.pfw.gz"))
    assert report["damaged"] and report["events"] >= 2 and problem_kinds(report)


def test_a_right_header_checksum_is_none(default_reader, write):
    data = member(lines(event("a")), flags=2, header_crc=0)
    assert zlib.decompress(data, wbits=31)
    assert not default_reader.validate(write(data, "t.pfw.gz"))["damaged"]
