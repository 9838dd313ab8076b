"""Answers one SELECT for the MCP server, in a process that the server can stop.

It reads a pickled Question from standard input, and writes JSON. DuckDB gets the tables, and no
file, extension or network.
"""

import json
import pickle
import signal
import sys
from typing import Any, NamedTuple

from pfwkit import _messages
from pfwkit._source import Filter, Source
from pfwkit.errors import QueryError, TraceError

ENGINE_MEBIBYTES = 1024
_SETTINGS = {
    "enable_external_access": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "temp_directory": "",
    "memory_limit": f"{ENGINE_MEBIBYTES}MiB",
}


class Question(NamedTuple):
    statement: str
    source: Source
    selection: Filter
    baseline: Source | None
    offset: int
    most_bytes: int
    seconds: int


class _Answer:
    """An _messages.Observer."""

    def __init__(self) -> None:
        self.parts: dict[str, Any] = {"messages": [], "rows": [], "total": None}

    def message(self, text: str, is_note: bool) -> None:
        self.parts["messages"].append((text, is_note))

    def progress(self, bytes_done: int, bytes_total: int) -> None:
        """The server only waits."""

    def partial(self, cause: bytes) -> None:
        self.parts["partial"] = cause.decode(errors="replace")


def _ask(question: Question, answer: dict[str, Any]) -> None:
    from pfwkit._tables import catalog, database, formats

    connection = database.connect(question.source.threads, _SETTINGS)
    connection.execute("SET lock_configuration = true")
    session = database.Session(
        connection, catalog.Catalog(), question.source, question.selection, question.baseline
    )
    statement, *others = session.statements(question.statement)
    relation = session.run(statement) if session.is_select(statement) and not others else None
    if relation is None:
        raise QueryError("give one SELECT or DESCRIBE; for PIVOT, list the values with IN (...)")
    answer["columns"] = dict(
        zip(formats.distinct_names(relation), map(str, relation.types), strict=True)
    )
    count, room = 0, question.most_bytes
    with session.plain_errors():
        for rows in formats.json_rows(relation, 2048):
            for row in rows[max(question.offset - count, 0) :]:
                room -= len(row)
                if room < 0:
                    return
                answer["rows"].append(row)
            count += len(rows)
    answer["total"] = count


def main() -> None:
    question = Question(*pickle.load(sys.stdin.buffer))
    signal.alarm(question.seconds + 5)  # in case the server is gone
    answer = _Answer()
    _messages.observing.set(answer)
    try:
        _ask(question, answer.parts)
    except TraceError as error:
        answer.parts["error"] = str(error)
    json.dump(answer.parts, sys.stdout)


if __name__ == "__main__":
    main()
