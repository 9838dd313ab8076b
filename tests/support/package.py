"""Traces and reference answers for the tests of the Python package."""

import gzip
import json
import sys
import textwrap
from pathlib import Path

from support.command import Command
from support.records import EPOCH, event, gz, lines, metadata

CALLS = [("POSIX", "read"), ("POSIX", "write"), ("STDIO", "fopen"), ("MPI", "MPI_Barrier")]
CALLS += [("compute", "step"), ("POSIX", "open"), ("POSIX", "fork")]


def job(count=300, pid=1):
    """A trace in brackets, whose events repeat CALLS and grow longer by 10 µs each."""
    records = [metadata("HH", "node1", "h1", pid=pid), metadata("FH", "/d/é.h5", "f1", pid=pid)]
    for i in range(count):
        cat, name = CALLS[i % len(CALLS)]
        args = {"fhash": "f1", "ret": i} if cat == "POSIX" else {"level": ("DEBUG", "INFO")[i % 2]}
        records.append(event(name, EPOCH + 100 * i, 10 * i, cat=cat, pid=pid, hhash="h1", **args))
    return "[\n" + lines(*records) + "]\n"


def put(path, text):
    """Writes a trace, compressed if its name says so."""
    data = text.encode() if isinstance(text, str) else text
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gz(data) if path.suffix == ".gz" else data)
    return path


def text_of(path):
    data = path.read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def records_of(*paths):
    """The records of files that have one on each line."""
    texts = (line.strip().rstrip(b",") for path in paths for line in text_of(path).split(b"\n"))
    return [json.loads(text) for text in texts if text.startswith(b"{")]


def flattened(records):
    """Rows with a column for every key, and for every key of args."""
    rows = [
        {k: v for k, v in record.items() if k != "args"}
        | {f"args.{k}": v for k, v in record.get("args", {}).items()}
        for record in records
    ]
    blank = dict.fromkeys(key for row in rows for key in row)
    return [blank | row for row in rows]


def unpacked(rows):
    """Rows that were not flattened, as the records that they stand for."""
    return [
        {k: json.loads(v) if k == "args" else v for k, v in row.items() if v is not None}
        for row in rows
    ]


def run_python(script, *args, **options):
    """Runs a script in a fresh interpreter, with sys and pfwkit imported."""
    source = "import sys, pfwkit\n" + textwrap.dedent(script)
    return Command(Path(sys.executable))("-c", source, *args, **options)
