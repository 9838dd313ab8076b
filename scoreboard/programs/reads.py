"""The stages of reads.sh."""

import sqlite3
import sys
from pathlib import Path

from common import MODE, compute, make_files, read


def catalog(data):
    database = sqlite3.connect("catalog.db")
    database.execute("create table reads (sequence blob)")
    for row in range(200):
        database.execute("insert into reads values (?)", [data[row * 100 :][:100]])
        if MODE == "slow":
            database.commit()
    database.commit()
    database.close()


if MODE == "prepare":
    make_files("raw.fastq", 1, 200_000)
elif (stage := sys.argv[2]) == "trim":
    compute(0.05)
    Path("trimmed.fastq").write_bytes(read("raw.fastq")[1000:])
elif stage == "catalog":
    catalog(read("trimmed.fastq"))
elif stage == "summary":
    sizes = [len(read(name)) for name in ("quality.out", "catalog.db", "align.out")]
    Path("summary.txt").write_text(str(sizes))
else:
    data = read("trimmed.fastq")
    compute(0.1)
    Path(f"{stage}.out").write_bytes(data[:5000])
