"""Calls of the library that can be followed and stopped from another thread."""

import threading
from collections.abc import Callable
from typing import TypeVar

from pfwkit import _messages

_Result = TypeVar("_Result")


class Stopped(Exception):
    """Nobody waits for the result any more."""


class Work:
    """A _messages.Observer."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.messages: list[str] = []
        self.scan = 1
        self.share = 0.0  # of that scan

    def message(self, text: str, _is_note: bool, /) -> None:
        if text not in self.messages:
            self.messages.append(text)

    def progress(self, bytes_done: int, bytes_total: int, /) -> None:
        if self.stop.is_set():
            raise Stopped
        if bytes_total:
            self.scan += bytes_done / bytes_total < self.share
            self.share = bytes_done / bytes_total

    def partial(self, cause: bytes, /) -> None:
        self.message(cause.decode(errors="replace"), False)

    def do(self, function: Callable[[], _Result]) -> _Result:
        token = _messages.observing.set(self)
        try:
            return function()
        finally:
            _messages.observing.reset(token)
