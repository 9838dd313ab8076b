"""Takes the library's warnings and notes to the user, or to whoever stands in for them."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Protocol

from pfwkit.errors import TraceWarning

_NOTE = 0
_NO_MATCH = "nothing matched: "  # a note that names a likely mistake, so not one to hide in a log
_NO_FIELD = "no event has the field "  # the same, though `not` or `or` let events through
_held: ContextVar[list[str] | None] = ContextVar("held warnings", default=None)


class Observer(Protocol):
    """Follows the blocking calls of one context, in their own thread. Raising ends a call."""

    def message(self, text: str, is_note: bool, /) -> None:
        """Takes the place of a TraceWarning, or of the logger."""

    def progress(self, bytes_done: int, bytes_total: int, /) -> None:
        """Called at the start, and then many times a second. Each pass counts from 0."""

    def partial(self, cause: bytes, /) -> None:
        """Takes the place of a TracePartialError, so that the call returns what it has."""


observing: ContextVar[Observer | None] = ContextVar("pfwkit.observer", default=None)
current_observer = observing.get

# False while a query is not the user's own, so that notes on it would only confuse.
explaining_queries = ContextVar("pfwkit.explaining_queries", default=True)


def report(severity: int, message: bytes) -> None:
    """Pass on a message of the library."""
    text = message.decode(errors="replace")
    if text.startswith((_NO_MATCH, _NO_FIELD)) and not explaining_queries.get():
        return
    if observer := observing.get():
        observer.message(text, severity == _NOTE)
    elif severity == _NOTE and not text.startswith((_NO_MATCH, _NO_FIELD)):
        logging.getLogger("pfwkit").info("%s", text)
    else:
        warn(text)


@contextmanager
def holding_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings instead of giving them."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


@contextmanager
def only_no_match_warnings() -> Iterator[None]:
    """Drop this thread's warnings, except those that say why a query matched nothing."""
    with holding_warnings() as held:
        yield
    for text in held:
        if text.startswith(_NO_MATCH):
            warn(text)


def warn(text: str) -> None:
    """Warn as if from the nearest caller outside the package."""
    if (held := _held.get()) is not None:
        held.append(text)
        return
    if observer := observing.get():
        observer.message(text, False)
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(text, TraceWarning, stacklevel=level)


def warn_of_losses(path: str, losses: str) -> None:
    """For a saved result, which keeps what its traces had lost."""
    if losses:
        warn(f"{path!r} was made from damaged traces ({losses!r})")
