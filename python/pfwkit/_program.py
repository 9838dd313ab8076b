"""What the commands that are written in Python share: messages, signals and exit codes."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from pfwkit import _native
from pfwkit._drawing import text
from pfwkit.errors import QueryError, TraceError, TraceValueError

DONE, FAILED, USAGE = 0, 1, 2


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


class _Signalled(BaseException):
    """Unwinds, so that the child and temporary files go."""


def run(command: Callable[[], int]) -> int:
    def unwind(number: int, _frame: object) -> None:
        raise _Signalled(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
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
