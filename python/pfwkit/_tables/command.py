"""pfw-sql."""

import argparse
import gzip
import io
import mmap
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from pfwkit import _commands, _extras, _messages, _outputs, _program, _source
from pfwkit._drawing.files import checked_output
from pfwkit._tables.catalog import BASELINE, Catalog
from pfwkit.errors import TraceError, TraceValueError

if TYPE_CHECKING:
    from pfwkit._tables.database import Session

_FORMATS = ("table", "csv", "json", "ndjson", "arrow", "parquet")
_ENDINGS = {f".{name}": name for name in _FORMATS[1:]} | {".jsonl": "ndjson", ".txt": "table"}
_BINARY = ("arrow", "parquet")
_PROMPT_HELP = "End a statement with ';'. .schema [TABLE] lists the columns, and Ctrl-D leaves."


def _arguments() -> argparse.Namespace:
    parser = _program.Parser(
        "sql",
        "Answers DuckDB's SQL over the tables events, spans, processes, files and steps.\n"
        "Without a statement it reads them from standard input, with a prompt on a terminal.",
        "Examples:\n"
        "  pfw sql 'SELECT name, count(*), sum(dur) FROM events GROUP BY name' traces\n"
        "  pfw sql --file question.sql traces -o answer.parquet\n"
        "  pfw sql --schema traces",
        operands="[STATEMENT] PATH...",
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a trace, or a directory to search")
    asking = parser.add_mutually_exclusive_group().add_argument
    asking("--file", metavar="FILE", help="read the statement from a file")
    asking("--schema", action="store_true", help="list the columns of each table")
    add("--format", choices=_FORMATS, help="default: by the output's name, else table")
    add("-o", "--output", metavar="FILE", help="write the result to a file")
    add(
        "--baseline",
        action="append",
        metavar="RUN",
        help="a run whose tables are baseline_events and so on; repeat it for several files",
    )
    add("--no-pushdown", action="store_true", help="read all rows, and leave conditions to DuckDB")
    _program.add_input_options(parser, "all")
    args = parser.parse_intermixed_args()
    first = args.paths[0]
    args.statement = None
    # A statement has a blank in it, or else nothing to read from.
    if not (args.file or args.schema or os.path.lexists(first)) and len(first.split()) > 1:
        args.statement = args.paths.pop(0)
    if not args.paths:
        parser.error("no trace was named after the statement")
    return args


def _format_of(args: argparse.Namespace) -> str:
    ending = _commands.ending_of(Path(args.output or ""))
    named = _ENDINGS.get(ending)
    if args.output and not args.format and not named:
        raise TraceValueError(
            f"the name {args.output} says no format; end it in {', '.join(_ENDINGS)}, "
            "or give --format"
        )
    chosen: str = args.format or named or "table"
    if chosen in _BINARY and not args.output and sys.stdout.isatty():
        raise TraceValueError(f"{chosen} is not for a terminal; write it with -o FILE")
    return chosen


class _Messages:
    """An _messages.Observer. Each pass over the traces may say the same."""

    def __init__(self) -> None:
        self._said: set[str] = set()
        self.is_partial = False

    def _say(self, severity: str, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            _program.say(severity, text)

    def message(self, text: str, is_note: bool) -> None:
        self._say("note" if is_note else "warning", text)

    def progress(self, bytes_done: int, bytes_total: int) -> None:
        """Nothing shows it."""

    def partial(self, cause: bytes) -> None:
        self.is_partial = True
        self._say("error", cause.decode(errors="replace"))


def _save(
    path: Path, write: Callable[[BinaryIO], None], traces: list[str], messages: _Messages
) -> None:
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 4, spool, mtime=0) as packed:
                write(packed)  # type: ignore[arg-type]
        else:
            write(spool)
        spool.flush()
        if messages.is_partial and path.exists():
            raise TraceError(f"{path} was kept, since the new result lacks a part of the input")
        data = mmap.mmap(spool.fileno(), 0, prot=mmap.PROT_READ) if spool.tell() else b""
        _outputs.replace(path, data, traces)


def _interrupt_on_signals(connection: Any) -> None:
    """Python handles a signal only once DuckDB lets it, so a thread tells DuckDB to stop."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)

    def watch() -> None:
        while True:
            if os.read(signals, 1)[0] in _program.ENDING_SIGNALS:
                connection.interrupt()

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _keeping_signals() -> Iterator[None]:
    """DuckDB makes an error of its own out of what a handler raises, so that is raised again."""
    raised: list[BaseException] = []
    usual: dict[int, Any] = {n: signal.getsignal(n) for n in _program.ENDING_SIGNALS}

    def handle(number: int, frame: object) -> None:
        try:
            usual[number](number, frame)
        except BaseException as stop:
            raised.append(stop)
            raise

    for number, handler in usual.items():
        signal.signal(number, handle if callable(handler) else handler)
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if raised:
            raise raised[0] from None


def _schema(session: "Session", tables: list[str]) -> str:
    """A statement that lists their columns."""
    for table in tables:
        if table not in session.tables:
            raise TraceValueError(session.no_table(table))
    return " UNION ALL ".join(
        f'SELECT \'{table}\' AS "table", column_name AS "column", column_type AS type '
        f"FROM (DESCRIBE {table})"
        for table in tables or [name for name in session.tables if not name.startswith(BASELINE)]
    )


def _typed_statements() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401, gives input() its editing and history

    typed = ""
    while True:
        try:
            typed += input("...> " if typed else "pfw> ") + "\n"
        except KeyboardInterrupt:
            print()
            typed = ""
        except EOFError:
            print()
            return
        if not typed.strip() or typed.lstrip().startswith(".") or typed.rstrip().endswith(";"):
            statement, typed = typed.strip(), ""
            if statement:
                yield statement


def _prompt(session: "Session", answer: Callable[[str], None]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print(f"Tables: {', '.join(session.tables)}.\n{_PROMPT_HELP}")
    for statement in _typed_statements():
        first, *rest = statement.rstrip(";").split() or [""]
        try:
            if first in (".quit", ".exit"):
                return
            if first.startswith(".") and first != ".schema":
                print(_PROMPT_HELP)
            else:
                answer(_schema(session, rest) if first == ".schema" else statement)
        except TraceError as error:
            _program.say("error", error)
        except KeyboardInterrupt:
            _program.say("note", "stopped")


def _read_statement(file: str | None) -> str:
    data = Path(file).read_bytes() if file else sys.stdin.buffer.read()
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise TraceValueError(f"{file or 'the input'} is not UTF-8; save it as that") from None


def _sql() -> int:
    args = _arguments()
    form = _format_of(args)
    _extras.require("sql", "SQL needs")
    from pfwkit._tables import database, formats

    traces = [*args.paths, *(args.baseline or ())]
    inputs = [*traces, *filter(None, [args.file])]
    output = checked_output(args.output, None, inputs) if args.output else None
    source = _program.source_of(args.paths, args)
    baseline = _program.source_of(args.baseline, args) if args.baseline else None
    for run in filter(None, (source, baseline)):
        _source.check_rereadable(run, "SQL")
    messages = _Messages()
    _messages.observing.set(messages)
    connection = database.connect(source.threads)
    _interrupt_on_signals(connection)
    session = database.Session(
        connection,
        Catalog(),
        source,
        _program.selection_of(args),
        baseline,
        pushdown=not args.no_pushdown,
    )

    def show(relation: Any) -> None:
        with session.plain_errors():
            if output:
                _save(output, lambda out: formats.WRITERS[form](relation, out), traces, messages)
            else:
                formats.WRITERS[form](relation, sys.stdout.buffer)
                sys.stdout.flush()

    @_keeping_signals()
    def answer(text: str) -> None:
        """A file holds one result, and so does a format that has a beginning and an end."""
        if output or form not in ("table", "ndjson"):
            relation = session.run_all(text)
            if relation is not None:
                show(relation)
            elif output:
                raise TraceValueError(f"the last statement gives no rows to write to {output}")
            return
        for statement in session.statements(text):
            if (relation := session.run(statement)) is not None:
                show(relation)

    try:
        if args.schema:
            answer(_schema(session, []))
        elif args.statement or args.file or not sys.stdin.isatty():
            answer(args.statement or _read_statement(args.file))
        elif output:
            raise TraceValueError("-o needs a statement; at the prompt, use COPY (...) TO 'FILE'")
        else:
            _prompt(session, answer)
    finally:
        database.remove_scratch()  # a death by signal would leave it
    return _program.FAILED if messages.is_partial else _program.DONE


def sql() -> int:
    return _program.run(_sql)
