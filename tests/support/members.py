"""Gzip files of many members, large enough for those to be inflated in parallel."""

import functools
import gzip
import random

from support.records import event, gz, lines

MEMBERS = 40


@functools.cache
def records_by_member():
    rng = random.Random(6)
    return [
        [event("read", 1000 * n + i, key=rng.randbytes(400).hex()) for i in range(150)]
        for n in range(MEMBERS)
    ]


@functools.cache
def members():
    """About 70 KiB each."""
    return tuple(gz(lines(*records)) for records in records_by_member())


def stored(data):
    """A member in which the data stands as it is."""
    return gzip.compress(data, compresslevel=0, mtime=0)


def flip(data, offset):
    changed = bytearray(data)
    changed[offset] ^= 0x55
    return bytes(changed)


# What becomes of one member.
HARMS = {
    "none": lambda member: member,
    "flipped": lambda member: flip(member, len(member) // 2),
    "checksum": lambda member: flip(member, -6),
    "size": lambda member: flip(member, -3),
    "magic": lambda member: flip(member, 1),
    "cut": lambda member: member[: len(member) // 2],
    "cut-trailer": lambda member: member[:-5],
    "cut-and-padded": lambda member: member[: len(member) // 2] + bytes(5000),
    "padded": lambda member: member + bytes(5000),
    "barely-padded": lambda member: member + bytes(3),
    "junk": lambda member: member + b"junk",
    "empty-members": lambda member: gz("") + member + gz("") * 2,
    "false-header": lambda member: member + stored(member[:10] + b" is no header\n"),
    "nested-member": lambda member: member + stored(gz(lines(event("inner"))) + b"\n"),
}


def harmed(harm, places):
    return b"".join(HARMS[harm](m) if n in places else m for n, m in enumerate(members()))
