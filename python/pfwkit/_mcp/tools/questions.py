"""sql, which needs the `sql` extra."""

import json
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from pfwkit import _extras, _native, _source
from pfwkit._mcp import commands
from pfwkit._mcp.call import Call
from pfwkit._mcp.results import Page, Reply
from pfwkit._mcp.roots import Refusal
from pfwkit._mcp.tool import Effect, Input, JobFiltered, Paged, Tool, Words, about, path_list
from pfwkit._tables import sealed

# DuckDB's own limit does not cover every value that a function makes, nor the scans.
_MOST_MEBIBYTES = 3 * sealed.ENGINE_MEBIBYTES


class Sql(Paged, JobFiltered, Input):
    statement: str = Field(description="One SELECT or DESCRIBE")
    query: str | None = about("As for view; narrows every table first")
    baseline: Words = about("An earlier run, as baseline_events and so on")
    timeout: Annotated[int, Field(ge=1, le=3600)] = about("Seconds", 60)


def _resident_mebibytes(child: subprocess.Popen[bytes]) -> float:
    pages = Path(f"/proc/{child.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20


def _answer(call: Call, question: sealed.Question) -> dict[str, Any]:
    # -P keeps the working directory, which may be anyone's, out of the search for modules.
    command = [sys.executable, "-P", "-m", sealed.__name__]
    search = os.pathsep.join(filter(os.path.isabs, sys.path))
    deadline = time.monotonic() + question.seconds
    pipe = subprocess.PIPE
    unsent: bytes | None = pickle.dumps(tuple(question))
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | {"PYTHONPATH": search}
    ) as child:
        try:
            while True:
                try:
                    output, errors = child.communicate(unsent, timeout=0.02)
                    break
                except subprocess.TimeoutExpired:
                    unsent = None
                call.carry_on()
                if time.monotonic() > deadline:
                    raise Refusal(
                        f"the statement took over {question.seconds} s; narrow it, or raise timeout"
                    )
                if _resident_mebibytes(child) > _MOST_MEBIBYTES:
                    raise Refusal(f"the statement took over {_MOST_MEBIBYTES} MiB; narrow it")
        finally:
            child.kill()
    if child.returncode:
        last = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise Refusal(f"the SQL engine ended with status {child.returncode}: {last}")
    answer: dict[str, Any] = json.loads(output)
    return answer


def sql(call: Call, a: Sql) -> Reply:
    """Ask what no other tool answers, in DuckDB's SQL. DESCRIBE TABLE lists a table's columns.

    events: a row for each record, with the fields of view and each arg by its key. t and t_end are
    seconds from the job's start, and dur is µs. spans: X events and pairs such as B and E, with id,
    parent_id, depth, self (µs) and track (their thread). Also processes, files and steps.

    Example: SELECT rank, floor(t) AS second, sum(bytes) FROM events WHERE io_kind = 'read' GROUP
    BY ALL ORDER BY ALL
    """
    _extras.require("sql", "SQL needs")
    selection = _source.take_job_filters(
        _source.Filter(_source.query_text(a.query)), a.job_filters()
    )
    _native.check_filter(selection)
    source = a.source(call)
    earlier = call.traces(path_list(a.baseline))
    baseline = call.source(earlier, a.index_dir, a.executor_threads) if earlier else None
    room = call.settings.max_result_bytes
    answer = _answer(
        call, sealed.Question(a.statement, source, selection, baseline, a.offset, room, a.timeout)
    )
    for message, is_note in answer["messages"]:
        call.message(message, is_note)
    if "error" in answer:
        raise Refusal(answer["error"])
    if "partial" in answer:
        call.partial(answer["partial"].encode())
    rows = [commands.parse(row) for row in answer["rows"]]
    advice = "aggregate more; pages agree only under an ORDER BY"
    return Reply(
        {"columns": answer["columns"]}, Page("rows", rows, a.offset, answer["total"], advice)
    )


TOOLS = [Tool(sql, Effect.READS)]
