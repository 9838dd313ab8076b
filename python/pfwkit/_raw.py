"""Joins and cuts a reader's pieces of text into chunks of a chosen size."""

import threading
from collections.abc import Iterator

from pfwkit.errors import TraceError


class RawChunks(Iterator[memoryview]):
    """No generator, so that threads can share it and a read can go on after Ctrl-C."""

    def __init__(self, pieces: Iterator[memoryview], size: int, whole_lines: bool) -> None:
        self._pieces = pieces
        self._size = size
        self._whole_lines = whole_lines
        self._lock = threading.RLock()
        self._text = b""
        self._at = 0
        self._waiting: list[memoryview] = []  # what follows the text
        self._failure: TraceError | None = None  # raised after the text that came before it

    def _fill(self) -> None:
        held = len(self._text) - self._at + sum(map(len, self._waiting))
        while held < self._size and self._failure is None:
            last = self._waiting[-1] if self._waiting else self._text
            if held and self._whole_lines and last[-1:] != b"\n":
                break  # a file's last line must not run into the next file's first
            try:
                self._waiting.append(next(self._pieces))
            except StopIteration:
                break
            except TraceError as error:
                self._failure = error
                break
            held += len(self._waiting[-1])
        if self._waiting:
            joined = b"".join([memoryview(self._text)[self._at :], *self._waiting])
            self._text, self._at, self._waiting = joined, 0, []

    def _chunk_end(self) -> int:
        text, end = self._text, self._at + self._size
        if end >= len(text) or not self._whole_lines:
            return min(end, len(text))
        return text.rfind(b"\n", self._at, end) + 1 or text.find(b"\n", end) + 1 or len(text)

    def __next__(self) -> memoryview:
        with self._lock:
            self._fill()
            if self._at == len(self._text):
                self._text, self._at = b"", 0
                failure, self._failure = self._failure, None
                raise failure or StopIteration
            start, self._at = self._at, self._chunk_end()
            return memoryview(self._text)[start : self._at]

    def close(self) -> None:
        """Stop reading. What was returned stays valid."""
        if close := getattr(self._pieces, "close", None):
            close()
        with self._lock:
            self._text, self._at, self._waiting, self._failure = b"", 0, [], None
