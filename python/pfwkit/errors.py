"""Exceptions and warnings.

Every exception is a RuntimeError, as in dftracer-utils, and also the built-in that fits it.
Notes, such as why a query matched nothing, go to the "pfwkit" logger at level INFO.
"""

import errno
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Protocol, Self

__all__ = [
    "QueryError",
    "TraceError",
    "TraceExistsError",
    "TraceFormatError",
    "TraceIOError",
    "TraceMemoryError",
    "TraceNotFoundError",
    "TracePartialError",
    "TracePermissionError",
    "TraceValueError",
    "TraceWarning",
]


class TraceWarning(UserWarning):
    """Part of a trace is damaged, a file was left out, or a result may mislead."""


class TraceError(RuntimeError):
    """The base of pfwkit's exceptions."""


class TraceValueError(TraceError, ValueError):
    """An argument is not valid."""


class QueryError(TraceValueError):
    """A query or a field name is not valid. The message points at the column."""


class TraceFormatError(TraceError, ValueError):
    """A file is no trace, or is too damaged to use."""


class TraceMemoryError(TraceError, MemoryError):
    """The library ran out of memory."""


# OSError comes first, since only its constructor sets up errno.
class TraceIOError(OSError, TraceError):
    """A read or a write failed."""

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...], dict[str, object]]:
        """OSError keeps errno only if it is among the arguments."""
        return type(self), self.args, {**vars(self), "errno": self.errno}


class TraceNotFoundError(TraceIOError, FileNotFoundError):
    """A path does not exist."""


class TracePermissionError(TraceIOError, PermissionError):
    """The system refused a read or a write."""


class TraceExistsError(TraceIOError, FileExistsError):
    """An output is there already, and force was not given."""


class TracePartialError(TraceIOError):
    """Some files could not be read. An iterator raises it after all that the others hold."""


class _NamesNeededError(TraceError):
    """A task met a hash or a rank that only the other files can resolve."""


# The keys are values of pfw_status.
_BY_STATUS: dict[int, type[TraceError]] = {
    1: TraceValueError,
    2: TraceMemoryError,
    3: TraceIOError,
    4: TraceFormatError,
    5: QueryError,
    6: TraceNotFoundError,
    7: TraceFormatError,
    9: TracePartialError,
    11: _NamesNeededError,
}
_BY_ERRNO: dict[int, type[TraceError]] = {
    errno.ENOENT: TraceNotFoundError,
    errno.EEXIST: TraceExistsError,
    errno.EACCES: TracePermissionError,
    errno.EPERM: TracePermissionError,
}
_NOTE = 0
_held: ContextVar[list[str] | None] = ContextVar("held warnings", default=None)


class Observer(Protocol):
    """Follows the blocking calls of one context, in their own thread. Raising ends a call."""

    def message(self, text: str, is_note: bool, /) -> None:
        """Takes the place of a TraceWarning, or of the logger."""

    def progress(self, bytes_done: int, bytes_total: int, /) -> None:
        """Called at the start, and then many times a second. Each pass counts from 0."""

    def partial(self, cause: bytes, /) -> None:
        """Takes the place of a TracePartialError, so that the call returns what it has."""


_observer: ContextVar[Observer | None] = ContextVar("pfwkit.observer", default=None)
_current_observer = _observer.get


def _from_status(status: int, os_errno: int, message: bytes) -> TraceError:
    """The exception for a pfw_error."""
    kind = _BY_STATUS.get(status, TraceError)
    if kind is TraceIOError:
        kind = _BY_ERRNO.get(os_errno, kind)
    error = kind(message.decode(errors="replace"))
    if isinstance(error, OSError):
        error.errno = os_errno or (errno.ENOENT if kind is TraceNotFoundError else None)
    return error


def _report(severity: int, message: bytes) -> None:
    """Pass on a message of the library."""
    text = message.decode(errors="replace")
    if observer := _observer.get():
        observer.message(text, severity == _NOTE)
    elif severity == _NOTE:
        logging.getLogger("pfwkit").info("%s", text)
    else:
        _warn(text)


@contextmanager
def _holding_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings instead of giving them."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def _warn(text: str) -> None:
    """Warn as if from the nearest caller outside the package."""
    if (held := _held.get()) is not None:
        held.append(text)
        return
    if observer := _observer.get():
        observer.message(text, False)
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(text, TraceWarning, stacklevel=level)
