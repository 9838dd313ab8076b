"""What a user can see of the index: its files, and the notes of --explain."""

import gzip
import os
import random
import re
from dataclasses import dataclass
from pathlib import Path

from support.reader import notes, split_lines, warnings
from support.records import event, gz, lines, loads

STORE = Path(".dftindex", "pfw-v4")
SMALL_CHUNKS = {"PFW_BLOCK_BYTES": 4096}


@dataclass(frozen=True)
class Explained:
    from_index: int  # files
    from_text: int
    read: int  # chunks
    pruned: int


def explained(result):
    def total(pattern):
        return sum(map(int, re.findall(f"^pfw: note: explain: {pattern}", result.stderr, re.M)))

    assert "explain:" in result.stderr
    return Explained(
        from_index=total(r"(\d+) files? read from the index"),
        from_text=total(r"(\d+) files? read as text"),
        read=total(r"(\d+) chunks? read"),
        pruned=total(r"\d+ chunks? read, (\d+) pruned"),
    )


def answer(result):
    """All that the index must not change."""
    return result.returncode, split_lines(result.stdout), warnings(result)


def snapshot(folder):
    """The content of every file under a folder."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def contents(folder):
    """As snapshot, with the text of each .gz. ISA-L's bytes can vary with its addresses."""
    found = snapshot(folder).items()
    return {path: gzip.decompress(data) if path.suffix == ".gz" else data for path, data in found}


def store_bytes(root):
    return sum(map(len, snapshot(root / STORE).values()))


SEGMENT_HARMS = ["cut", "overwritten", "replaced", "removed", "pipe"]


def harm_segments(root, harm):
    segments = list(root.rglob("*.seg"))
    assert segments
    for path in segments:
        data = path.read_bytes()
        if harm in ("replaced", "removed", "pipe"):
            path.unlink()
        if harm == "cut":
            os.truncate(path, len(data) // 2)
        elif harm == "pipe":
            os.mkfifo(path)
        elif harm != "removed":
            path.write_bytes(data[::-1])


def sample(name, count=200):
    """Events whose ts counts from 0, with an argument that does not compress."""
    rng = random.Random(name)
    return [event(name, ts, key=f"k{rng.getrandbits(96):024x}") for ts in range(count)]


class Run:
    """A folder of traces, and the records that it should hold."""

    def __init__(self, pfw, root):
        self.pfw = pfw
        self.root = root
        self.files = {}

    def put(self, name, records):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gz(lines(*records)) if name.endswith(".gz") else lines(*records).encode())
        self.files[name] = records
        return path

    def remove(self, name):
        (self.root / name).unlink()
        del self.files[name]

    def records(self):
        return [record for name in sorted(self.files) for record in self.files[name]]

    def index(self, *args, **options):
        return loads(
            self.pfw("index", self.root, "--json", *args, env=SMALL_CHUNKS, **options).stdout
        )

    def check(self, *args, **options):
        """Views every record, which must be right and give no warning."""
        result = self.pfw("view", self.root, "--explain", *args, env=SMALL_CHUNKS, **options)
        assert answer(result) == (0, self.records(), [])
        return result

    def check_indexed(self, *args, **options):
        """As check, and the index alone must give the answer."""
        result = self.check("--no-auto-index", *args, **options)
        assert (explained(result).from_index, notes(result)) == (len(self.files), []), result.stderr
