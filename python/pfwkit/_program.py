"""What the commands that are written in Python share: messages, signals and exit codes."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from pfwkit import _native, _source
from pfwkit._drawing import text
from pfwkit._source import Filter, IndexMode, Source
from pfwkit.errors import QueryError, TraceError, TraceValueError
from pfwkit.runtime import Runtime

DONE, FAILED, USAGE = 0, 1, 2
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def say(severity: str, message: object) -> None:
    lines = str(message).split("\n") if isinstance(message, QueryError) else [message]
    print(f"pfw: {severity}:", "\n".join(text.shown(line, 2000) for line in lines), file=sys.stderr)


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str, epilog: str, operands: str = "PATH...") -> None:
        super().__init__(
            f"pfw {name}",
            f"%(prog)s [OPTION]... {operands}",
            description,
            epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.add_argument("--version", action="version", version=f"pfw {_native.version}")

    def error(self, message: str) -> NoReturn:
        say("error", message)
        say("note", f"'{self.prog} --help' lists the options, with examples")
        sys.exit(USAGE)


def add_input_options(parser: Parser, usual_run: str) -> None:
    """For source_of and selection_of."""
    add = parser.add_argument
    add(
        "-q",
        "--query",
        action="append",
        default=[],
        help="take only the events that match; may be repeated",
    )
    add("--run", metavar="N|latest|all", help=f"which of several runs (default: {usual_run})")
    add(
        "-t",
        "--threads",
        type=int,
        default=0,
        metavar="N",
        help="default: the CPUs that this job may use",
    )
    index = parser.add_mutually_exclusive_group().add_argument
    index(
        "--index-dir",
        default="",
        metavar="DIR",
        help="keep the index in DIR/.dftindex, and use no other",
    )
    index("--no-index", action="store_true", help="neither use nor build an index")
    index("--no-auto-index", action="store_true", help="use an index, but do not build one")


def source_of(paths: list[str], args: argparse.Namespace) -> Source:
    source = _source.source_of(paths, args.index_dir, Runtime(args.threads))
    if args.no_index:
        return source._replace(index_mode=IndexMode.OFF)
    return source if args.no_auto_index else _source.building(source)


def selection_of(args: argparse.Namespace) -> Filter:
    for query in args.query:
        _native.check_filter(Filter(query))
    joined = " and ".join(f"({query})" for query in args.query if query.strip())
    return Filter(joined or None, run=args.run)


class _Signalled(BaseException):
    """Unwinds, so that the child and temporary files go."""


def run(command: Callable[[], int]) -> int:
    def unwind(number: int, _frame: object) -> None:
        raise _Signalled(number)

    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, unwind)
    try:
        return command()
    except _Signalled as stop:
        signal.signal(stop.args[0], signal.SIG_DFL)
        os.kill(os.getpid(), stop.args[0])
        return FAILED
    except BrokenPipeError:
        return DONE
    except (TraceError, OSError, ModuleNotFoundError) as error:
        say("error", error)
        return USAGE if isinstance(error, TraceValueError | QueryError) else FAILED
