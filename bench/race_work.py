"""The peers' side of the race, each in an interpreter of its own; see workloads.py.

race_work.py FUNCTION [ARGUMENT...]
"""

import gzip
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from workloads import THREADS, connect, count_events, digest, finish, take, timed, traces_in

RARE_EVENTS = 984


def _conditions(plan: dict[str, Any], fhash: str) -> dict[str, str]:
    return {
        "rare": f"dur > {plan['slow']}",
        "reads": f"cat = '{plan['cat']}' and name = '{plan['read']}'",
        "one_file": f"{fhash} = '{plan['hash']}'",
    }


def _process_of(path: Path) -> tuple[int, int]:
    """The pid and rank of a trace's one process. The rank is in its name or in a PR record."""
    with gzip.open(path) as file:
        records = (json.loads(line) for line in file if line.startswith(b"{"))
        if named := re.search(r"-(\d+)-of-\d+", path.name):
            return next(records)["pid"], int(named[1])
        record = next(record for record in records if record["name"] == "PR")
        return record["pid"], int(record["args"]["value"])


def survey(parquet: str, directory: str) -> str:
    """Chooses each filter's constants for a set, and works out the answers."""
    db = connect()
    db.read_parquet(parquet, file_row_number=True).create_view("records")
    db.execute("create view events as from records where ph != 'M'")

    def first(query: str) -> Any:
        return db.sql(query).fetchall()[0]

    (slow,) = first(f"select dur from events order by dur desc limit 1 offset {RARE_EVENTS}")
    cat, read = first(  # a job too short to read anything has its commonest call instead
        "select cat, name from events group by cat, name"
        " order by cat = 'POSIX' and name in ('read', 'pread') desc, count(*) desc"
    )
    # A file of middling use, whose name and hash stand for nothing else.
    files = db.sql(
        "with names as (select distinct args.value::varchar as hash, args.name as path"
        " from records where name = 'FH') select path, hash from (from names qualify"
        " count(*) over (partition by hash) = 1 and count(*) over (partition by path) = 1)"
        " join (select args.fhash::varchar as hash, count(*) as uses from events group by 1)"
        " using (hash) order by uses, path"
    ).fetchall()
    path, fhash = files[len(files) // 2]
    plan = {"slow": slow, "cat": cat, "read": read, "path": path, "hash": fhash}
    plan["args"] = first("select typeof(args) from records limit 1")[0]
    plan["processes"] = [_process_of(trace) for trace in traces_in(directory)]
    _create_ranks(db, plan)
    answers = {
        task: first(f"select count(*) from events where {condition}")[0]
        for task, condition in _conditions(plan, "args.fhash::varchar").items()
    }
    events, total, start, latest, end = first(
        "select count(*), sum(dur), min(ts), max(ts), max(ts + dur) from events"
    )
    answers |= dict.fromkeys(("count", "arrow", "call_tree", "split", "diagnose"), events)
    answers["narrow"] = f"{events} {total} {latest}"
    answers["info"] = f"{events} {len(plan['processes'])} {start} {end}"
    queries = _GROUPINGS | {
        "group": _GROUP,
        "stats": "select cat, count(*), sum(dur) from events group by cat",
        "files": _FILES_IN_ORDER,
        "files_by_hash": _GROUPINGS["files"],
    }
    answers |= {task: digest(db.sql(query).fetchall()) for task, query in queries.items()}
    return json.dumps(plan | {"answers": {task: str(value) for task, value in answers.items()}})


# ---- DuckDB ----

_GROUP = "select name, count(*), sum(dur) from events group by name"
_DEFINITIONS = "args.value::varchar as hash, args.name as path from records where name = 'FH'"
# Each groups by what the events hold, and joins the few rows that result.
_GROUPINGS = {
    "files": (
        "select coalesce(path, '') as fname, sum(n) as count, sum(dur) as dur_total from"
        " (select args.fhash as fhash, count(*) as n, sum(dur) as dur from events group by 1)"
        f" left join (select hash, min(path) as path from (select {_DEFINITIONS}) group by hash)"
        " on fhash::varchar = hash group by 1"
    ),
    "seconds": (
        "select rank, second * 1000000 as time_bucket, count, dur_total from (select pid,"
        " (ts + dur // 2) // 1000000 as second, count(*) as count, sum(dur) as dur_total"
        " from events group by all) join ranks using (pid)"
    ),
}
# Where hashes collide, an event's file is the one that its process defined last.
_FILES_IN_ORDER = (
    "select coalesce(path, ''), count(*), sum(dur) from"
    " (select pid, file_row_number as line, args.fhash::varchar as hash, dur from events)"
    f" asof left join (select pid, file_row_number as line, {_DEFINITIONS})"
    " using (pid, hash, line) group by 1"
)


def _create_ranks(db: Any, plan: dict[str, Any]) -> None:
    rows = ", ".join(f"({pid}, {rank})" for pid, rank in plan["processes"])
    db.execute(f"create table ranks as from (values {rows}) as processes(pid, rank)")


def _duckdb_text(db: Any, directory: str, task: str, plan: dict[str, Any]) -> Any:
    """It loses the record after each "[", but that is metadata in these sets."""
    columns = dict.fromkeys(("name", "cat", "ph"), "varchar")
    columns |= dict.fromkeys(("id", "pid", "tid", "ts", "dur"), "bigint")
    columns["args"] = plan["args"] if task == "arrow" else "json"
    paths = [str(path) for path in traces_in(directory)]
    return db.read_json(paths, format="newline_delimited", ignore_errors=True, columns=columns)


def duckdb(task: str, source: str, output: str, plan_file: str) -> object:
    """source is a Parquet file or a folder of traces."""
    import pyarrow

    db, plan, is_text = connect(), json.loads(Path(plan_file).read_text()), os.path.isdir(source)
    db.execute("set preserve_insertion_order = false")
    records = _duckdb_text(db, source, task, plan) if is_text else db.read_parquet(source)
    records.create_view("records")
    records.filter("ph != 'M'").create_view("events")
    if task == "seconds":
        _create_ranks(db, plan)
    fhash = "(args ->> 'fhash')" if is_text else "args.fhash"
    with timed():
        if task == "count":
            return db.sql("select count(*) from events").fetchall()[0][0]
        if task == "group":
            return digest(db.sql(_GROUP).fetchall())
        if task == "arrow":
            return take(pyarrow, db.sql("from events")).num_rows
        if task in _GROUPINGS:
            db.execute(f"copy ({_GROUPINGS[task]}) to $to (format csv)", {"to": output})
            return ""
        query = f"copy (from events where {_conditions(plan, fhash)[task]}) to $to (format json)"
        db.execute(query, {"to": output})
        return ""


# ---- polars ----


def _polars_text(pl: Any, directory: str, task: str, fhash: str) -> Any:
    """Its JSON reader refuses the "[" line, so lines are decoded. Only a task's fields are."""
    paths = traces_in(directory)
    fields = {
        "count": {},
        "rare": {"dur": pl.Int64},
        "reads": {"cat": pl.String, "name": pl.String},
        "group": {"name": pl.String, "dur": pl.Int64},
        "one_file": {"args": pl.Struct({"fhash": pl.UInt64 if fhash.isdigit() else pl.String})},
    }.get(task)
    schema = pl.read_parquet_schema(f"{directory}.parquet") if fields is None else fields
    line = pl.col("line")
    decoded = line.str.json_decode(pl.Struct({**schema, "ph": pl.String})).struct.unnest()
    return pl.scan_lines(paths).filter(line.str.starts_with("{")).with_columns(decoded)


def polars(task: str, source: str, output: str, plan_file: str) -> object:
    """source is a Parquet file or a folder of traces."""
    os.environ["POLARS_MAX_THREADS"] = str(THREADS)
    import polars as pl

    plan, is_text = json.loads(Path(plan_file).read_text()), os.path.isdir(source)
    records = _polars_text(pl, source, task, plan["hash"]) if is_text else pl.scan_parquet(source)
    events = records.filter(pl.col("ph") != "M")
    conditions = {
        "rare": pl.col("dur") > plan["slow"],
        "reads": (pl.col("cat") == plan["cat"]) & (pl.col("name") == plan["read"]),
        "one_file": pl.col("args").struct["fhash"].cast(pl.String) == plan["hash"],
    }
    with timed():
        if task == "count":
            return events.select(pl.len()).collect(engine="streaming").item()
        if task == "group":
            groups = events.group_by("name").agg(pl.len(), pl.col("dur").sum())
            return digest(groups.collect(engine="streaming").rows())
        if task == "arrow":
            return events.drop("line", strict=False).collect(engine="streaming").height
        selected = events.filter(conditions[task])
        if is_text:
            selected.select("line").sink_csv(output, include_header=False, quote_style="never")
        else:
            selected.sink_ndjson(output)
        return ""


# ---- dftracer-utils ----


def upstream_arrow(directory: str, index_dir: str) -> int:
    import importlib

    import pyarrow

    utils = importlib.import_module("dftracer.utils")
    runtime = utils.Runtime(threads=THREADS)
    if hasattr(utils, "TraceViewer"):
        with timed():
            viewer = utils.TraceViewer(directory, runtime=runtime)
            return int(viewer.collect().to_arrow().num_rows)
    with timed():
        reader = utils.TraceReader(directory, index_dir=index_dir, runtime=runtime)
        table = take(pyarrow, reader.read_arrow(flatten_objects=True))
    return count_events(table)


if __name__ == "__main__":
    finish(globals()[sys.argv[1]](*sys.argv[2:]))
