"""Cuts a trace set, in the order of files and lines, into partitions of about one size."""

import bisect
import itertools
import os
from typing import Any, NamedTuple

# The text in a byte of gzip, where only inflating the file could tell.
_USUAL_RATIO = 16


class Span(NamedTuple):
    """A range of bytes in one file, or a run of whole files. An end of 0 is none."""

    path: bytes
    more_files: int = 0
    start_byte: int = 0
    end_byte: int = 0


class _Place(NamedTuple):
    file: int
    byte: int = 0


def _text_size(file: dict[str, Any]) -> int:
    ratio = _USUAL_RATIO if file["path"].lower().endswith(".gz") else 1
    return max(1, int(file["bytes"] if file["fresh"] else file["disk_bytes"] * ratio))


def _spans(paths: list[bytes], start: _Place, end: _Place) -> tuple[Span, ...]:
    if start.file == end.file:
        return (Span(paths[start.file], 0, start.byte, end.byte),)
    spans = [Span(paths[start.file], 0, start.byte)] if start.byte else []
    first = start.file + len(spans)
    if first < end.file:
        spans.append(Span(paths[first], end.file - first - 1))
    if end.byte:
        spans.append(Span(paths[end.file], 0, 0, end.byte))
    return tuple(spans)


def plan(files: list[dict[str, Any]], count: int | None, size: int) -> list[tuple[Span, ...]]:
    """At most count partitions, or else those of about size bytes.

    Only a file in the index is cut, since reading part of any other means parsing all of it.
    """
    starts = [0, *itertools.accumulate(map(_text_size, files))]
    total = starts[-1]
    count = count or -(-total // size)
    # Each partition of a file decodes at least one chunk, so finer cuts would only cost time.
    count = min(count, len(files) + total // 1024)

    def place(at: int) -> _Place:
        file = bisect.bisect_right(starts, at) - 1
        if files[file]["fresh"]:
            return _Place(file, at - starts[file])
        return _Place(file + (starts[file + 1] - at < at - starts[file]))

    cuts = {_Place(0), _Place(len(files)), *(place(total * k // count) for k in range(1, count))}
    paths = [os.fsencode(file["path"]) for file in files]
    return [_spans(paths, start, end) for start, end in itertools.pairwise(sorted(cuts))]
