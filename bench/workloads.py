"""Work that is timed in an interpreter of its own: workloads.py FUNCTION [ARGUMENT...]

Prints the function's answer, and then the seconds spent inside timed(). That leaves out start-up,
imports and checking. Each function imports what it needs, so that memory is its own too.
"""

import gzip
import json
import sys
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

THREADS = 2
_spans: list[float] = []


@contextmanager
def timed() -> Iterator[None]:
    start = time.perf_counter()
    yield
    _spans.append(time.perf_counter() - start)


def finish(answer: object) -> None:
    print(answer, sum(_spans), sep="\n")


def digest(rows: Iterable[Iterable[object]]) -> str:
    """Stands for a set of rows, in any order."""
    lines = sorted(",".join(map(str, row)) for row in rows)
    return f"{len(lines)} rows, {zlib.crc32(' '.join(lines).encode()):08x}"


def traces_in(directory: str) -> list[Path]:
    return sorted(Path(directory).glob("*.pfw.gz"))


def take(pyarrow: Any, stream: object) -> Any:
    """pyarrow.table() would spend time on importing pandas."""
    return pyarrow.RecordBatchReader.from_stream(stream).read_all()


def count_events(table: Any) -> int:
    import pyarrow.compute

    return int(pyarrow.compute.sum(pyarrow.compute.not_equal(table["ph"], "M")).as_py())


# ---- pfwkit ----


def _reader(directory: str, index_dir: str) -> Any:
    import pfwkit

    return pfwkit.TraceReader(directory, index_dir, runtime=pfwkit.Runtime(THREADS))


def read_arrow(directory: str, index_dir: str) -> int:
    import pyarrow

    reader = _reader(directory, index_dir)
    with timed():
        table = take(pyarrow, reader.read_arrow(flatten_objects=True))
    return count_events(table)


def read_narrow_arrow(directory: str, index_dir: str) -> str:
    """Adds up values too, since narrowing could cut them."""
    import pyarrow.compute

    reader = _reader(directory, index_dir)
    with timed():
        table = take(pyarrow, reader.read_arrow(flatten_objects=True, compact=True))
    total, latest = pyarrow.compute.sum(table["dur"]), pyarrow.compute.max(table["ts"])
    return f"{count_events(table)} {total} {latest}"


def _count_slow(records: Iterator[Any], slow: int) -> int:
    count = 0
    for record in records:
        if record["ph"] != "M" and record["dur"] > slow:
            count += 1
    return count


def iter_json(directory: str, index_dir: str, slow: str) -> int:
    reader = _reader(directory, index_dir)
    with timed():
        return _count_slow(reader.iter_json(), int(slow))


def stream(directory: str, index_dir: str, method: str) -> int:
    """Counts the events that an iterator gives, keeping none. With no method, only imports."""
    reader = _reader(directory, index_dir)
    if not method:
        return 0
    if method == "iter_arrow":
        batches = reader.iter_arrow(query='ph != "M"', flatten_objects=True)
        return sum(batch.num_rows for batch in batches)
    return sum(1 for _ in getattr(reader, method)(query='ph != "M"'))


def whole_tree(directory: str, index_dir: str) -> int:
    import pfwkit

    tree = pfwkit.CallTree(index_dir, pfwkit.Runtime(THREADS))
    tree.load_from_directory(directory)
    with timed():
        tree.generate(with_args=False)
    return len(tree)


# ---- The standard library ----


def _record_lines(path: Path) -> Iterator[str]:
    with gzip.open(path, "rt") as file:
        yield from (line for line in file if line[0] == "{")


def json_loads(directory: str, slow: str) -> int:
    with timed():
        return sum(
            _count_slow(map(json.loads, _record_lines(path)), int(slow))
            for path in traces_in(directory)
        )


# ---- DuckDB ----


def connect() -> Any:
    import duckdb

    db = duckdb.connect(config={"threads": THREADS})
    db.execute("set enable_progress_bar = false")
    return db


def _events_in(parquet: str) -> Any:
    db = connect()
    db.read_parquet(parquet).create_view("events")
    return db


def make_parquet(directory: str, parquet: str) -> int:
    """Every record, with args as a struct. Only the copying is timed, once the types are known."""
    with tempfile.TemporaryDirectory(dir=Path(parquet).parent) as scratch:
        # Told to skip a "[" line, DuckDB would lose the record after it too.
        text, copy = Path(scratch, "all.ndjson"), Path(scratch, "all.parquet")
        # DuckDB takes minutes to find the types in all of it, so it sees some of each kind.
        sample, seen = Path(scratch, "sample.ndjson"), Counter[tuple[str, int]]()
        with text.open("w") as file, sample.open("w") as some:
            for line in (line for path in traces_in(directory) for line in _record_lines(path)):
                file.write(line)
                kind = line.split(",", 2)[1], line.count('":')
                seen[kind] += 1
                if seen[kind] < 1000:
                    some.write(line)
        db = connect()
        guess = db.read_json(
            str(sample), sample_size=-1, field_appearance_threshold=0.0, map_inference_threshold=-1
        )
        described = guess.query("records", "describe records").fetchall()
        # Parquet would get doubles for hashes above 2^63, and polars cannot write its JSON type.
        types = {
            name: kind.replace("hash HUGEINT", "hash UBIGINT").replace(" JSON", " VARCHAR")
            for name, kind, *_ in described
        }
        db.read_json(str(text), columns=types).create_view("t")
        with timed():
            db.execute("copy t to $to (compression zstd, parquet_version v2)", {"to": str(copy)})
        copy.rename(parquet)
    return 0


_BUCKET = "(ts + dur // 2) // 5000000 * 5000000"
_TRANSFERS = "('read', 'write', 'pread', 'pwrite', 'pread64', 'pwrite64', 'fread', 'fwrite')"


def _aggregate(db: Any) -> str:
    """The columns of `pfw aggregate`, but for the split of bytes by direction."""
    figures = ", ".join(
        f"{f}({x})" for f in ("min", "max", "avg", "stddev") for x in ("dur", "size")
    )
    with timed():
        rows = db.sql(
            f"select cat, name, {_BUCKET}, count(*), sum(dur), coalesce(sum(size), 0), {figures},"
            " min(ts), max(ts + dur) from (select cat, name, ts, dur, case"
            f" when name not in {_TRANSFERS} then null when cat = 'STDIO' then args.ret * args.size"
            " else greatest(args.ret, 0) end as size from events where ph != 'M')"
            " group by all order by all"
        ).fetchall()
    return digest(row[:6] for row in rows)


def duckdb_aggregate(parquet: str) -> str:
    return _aggregate(_events_in(parquet))


def duckdb_aggregate_text(directory: str) -> str:
    db = connect()
    columns = {
        "cat": "varchar",
        "name": "varchar",
        "ph": "varchar",
        "ts": "bigint",
        "dur": "bigint",
    }
    db.read_json(
        [str(path) for path in traces_in(directory)],
        format="newline_delimited",
        ignore_errors=True,
        columns=columns | {"args": "struct(ret bigint, size bigint)"},
    ).create_view("events")
    return _aggregate(db)


def duckdb_default_keys(parquet: str) -> int:
    key = f"cat, name, pid, tid, args.hhash, args.fhash, {_BUCKET}"
    query = f"select count(*) from (select distinct {key} from events where ph != 'M')"
    return int(_events_in(parquet).sql(query).fetchall()[0][0])


def duckdb_levels(parquet: str) -> str:
    """The events at each depth, going by the level that the generator recorded."""
    query = "select count(*) from events where ph != 'M' group by args.level order by args.level"
    return str([count for (count,) in _events_in(parquet).sql(query).fetchall()])


def duckdb_file_lives(parquet: str) -> int:
    """Each open64 whose thread calls close before it calls open64 again."""
    query = (
        "select count(*) from (select name, lead(name) over"
        " (partition by args.hhash, pid, tid order by ts, id) as next from events"
        " where cat = 'POSIX' and name in ('open64', 'close'))"
        " where name = 'open64' and next = 'close'"
    )
    return int(_events_in(parquet).sql(query).fetchall()[0][0])


def _second_answer(ask: Any, statement: str) -> str:
    """The first statement pays for imports, and for finding the columns."""
    ask("SELECT name FROM events WHERE dur < 0").fetchall()
    with timed():
        rows = ask(statement).fetchall()
    return digest(rows)


def sql(directory: str, index_dir: str, statement: str) -> str:
    import pfwkit

    job = pfwkit.open(directory, index_dir=index_dir, runtime=pfwkit.Runtime(THREADS))
    return _second_answer(job.sql, statement)


def sql_on_parquet(parquet: str, statement: str) -> str:
    db = connect()
    db.read_parquet(parquet).filter("ph != 'M'").create_view("events")
    return _second_answer(db.sql, statement)


if __name__ == "__main__":
    finish(globals()[sys.argv[1]](*sys.argv[2:]))
