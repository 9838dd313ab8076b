"""Fitting a result into the size cap, and saying what was left out and how to get it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pfwkit._mcp.roots import Refusal

SMALLEST_CAP = 4000
_MOST_FIELDS = 40  # an object with more is a table, and loses its last entries
_DEEPEST = 40  # clients refuse JSON that is nested too deeply


@dataclass
class Page:
    """Whole lines of text, or rows, from `offset` on. There may be more than fit."""

    key: str  # "text" for lines
    items: Sequence[Any]
    offset: int
    total: int | None  # None if there are more than these, but nobody counted them
    advice: str  # how else to get at the rest


@dataclass
class Reply:
    data: dict[str, Any]
    page: Page | None = None
    part: str | None = None  # a JSON pointer into data
    offset: int = 0  # within that part
    rest: str | None = None  # where the whole is, for a tool that takes no `part`
    image: tuple[bytes, str] | None = field(default=None, repr=False)  # and its media type


def dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def size_of(value: object) -> int:
    return len(dumps(value).encode(errors="backslashreplace"))


def sendable(value: Any, depth: int = 0) -> Any:
    """Spells out lone surrogates, which odd file names hold, and what is nested too deeply."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict | list) and depth == _DEEPEST:
        return sendable(dumps(value))
    if isinstance(value, dict):
        return {sendable(key): sendable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [sendable(item, depth + 1) for item in value]
    return value


def shortened(text: str, room: int) -> str:
    """Keeps both ends, since a message often closes with what to try."""
    keep = len(text)
    short = text
    while size_of(short) > room and keep:
        keep = min(keep * 3 // 4, room)
        half = keep // 2
        short = f"{text[:half]} [{len(text) - 2 * half} characters left out] "
        short += text[len(text) - half :]
    return short


def _leading(items: Iterable[Any], room: int) -> int:
    """How many of the first items fit."""
    count = 0
    for item in items:
        room -= size_of(item) + 1
        if room < 0:
            break
        count += 1
    return count


def messages(key: str, texts: Iterable[str], room: int) -> dict[str, Any]:
    listed = [shortened(sendable(text), room - 2) for text in texts]
    count = _leading(listed, room)
    found: dict[str, Any] = {key: listed[:count]} if listed else {}
    if count < len(listed):
        found[f"more_{key}"] = (
            f"{len(listed) - count} left out; read fewer files at a time to see them, "
            "or call validate for each file's damage"
        )
    return found


def _fit_page(data: dict[str, Any], page: Page, cap: int) -> dict[str, Any]:
    items = sendable(list(page.items))
    count = _leading(items, cap - size_of(data) - len(page.advice) - 300)
    is_text = page.key == "text"
    shown = "".join(f"{line}\n" for line in items[:count]) if is_text else items[:count]
    result = {page.key: shown, **data}
    end, unit = page.offset + count, "lines" if is_text else "rows"
    if page.total is None or end < page.total:
        how = f"Repeat the call with offset={end} for the next {unit}, or {page.advice}."
        if count == 0:
            end += 1
            how = f"The next one alone passes the cap. Skip it with offset={end}, or {page.advice}."
        total = {} if page.total is None else {"total": page.total}
        result["left_out"] = {"unit": unit, "shown": count, **total, "next_offset": end, "how": how}
    elif page.offset and not count:
        result["message"] = f"offset {page.offset} is past the end: there are {page.total} {unit}"
    return result


def _select(data: Any, pointer: str) -> Any:
    for step in pointer.strip("/").split("/") if pointer.strip("/") else ():
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(data, dict) and key in data:
            data = data[key]
        elif isinstance(data, list) and key.isdecimal() and int(key) < len(data):
            data = data[int(key)]
        else:
            known = f"; there are {', '.join(islice(data, 40))}" if isinstance(data, dict) else ""
            raise Refusal(f"the result has no part {pointer}: nothing is at {key!r}{known}")
    return data


def _skip(value: Any, count: int) -> Any:
    size = len(value) if isinstance(value, dict | list | str) else 0
    if count and count >= size:
        raise Refusal(f"offset {count} is past the end: this part has {size} entries")
    if isinstance(value, dict):
        return dict(islice(value.items(), count, None))
    return value[count:] if isinstance(value, list | str) else value


class _Trimmer:
    """Cuts the ends off a document's largest parts, and lists each cut."""

    def __init__(self) -> None:
        self.cuts: list[dict[str, Any]] = []
        self._sizes: dict[int, int] = {}  # by id, of the document's own parts, which outlive this

    def _size(self, value: object) -> int:
        if id(value) not in self._sizes:
            self._sizes[id(value)] = size_of(value)
        return self._sizes[id(value)]

    def _cut(self, part: str, offset: int, shown: int, left: int) -> None:
        if shown < left:
            cut = {"shown": shown, "total": offset + left, "next_offset": offset + shown}
            self.cuts.append({"part": part or "/", **cut})

    def trim(self, value: Any, room: int, part: str, offset: int = 0) -> Any:
        if not isinstance(value, dict | list | str) or self._size(value) <= max(room, 100):
            return value
        if isinstance(value, str):
            shown = _leading(value, room * 4)  # each counts three bytes too many
            self._cut(part, offset, shown, len(value))
            return value[:shown]
        keys = list(value) if isinstance(value, dict) else list(range(len(value)))
        spare = room - size_of(keys) - 100 * len(keys)
        if isinstance(value, dict) and len(keys) <= _MOST_FIELDS and spare > 0:
            return self._share(value, room - size_of(keys), part)

        count = _leading(value.items() if isinstance(value, dict) else value, room)
        kept = {key: value[key] for key in keys[:count]}
        if count == 0 and (spare := room - size_of(keys[0])) > 200:
            name = keys[0] if isinstance(value, dict) else offset
            kept[keys[0]] = self.trim(value[keys[0]], spare, self._child(part, name))
        self._cut(part, offset, len(kept), len(keys))
        return kept if isinstance(value, dict) else list(kept.values())

    def _share(self, record: dict[str, Any], room: int, part: str) -> dict[str, Any]:
        """Small fields stay whole, and the others get equal shares of what remains."""
        kept = {}
        for done, key in enumerate(sorted(record, key=lambda key: self._size(record[key]))):
            kept[key] = self.trim(record[key], room // (len(record) - done), self._child(part, key))
            room -= size_of(kept[key]) + 1
        return {key: kept[key] for key in record}

    @staticmethod
    def _child(part: str, key: object) -> str:
        return f"{part}/{str(key).replace('~', '~0').replace('/', '~1')}"


def _fit_document(reply: Reply, remarks: dict[str, Any], cap: int) -> dict[str, Any]:
    if reply.offset and reply.part is None:
        raise Refusal("offset needs part here: take both from left_out")
    value, part = sendable(reply.data), ""
    if reply.part is not None:
        value = _skip(_select(value, reply.part), reply.offset)
        part = f"/{reply.part.strip('/')}".rstrip("/")
    how = reply.rest or "Repeat the call with one of these as part, and its next_offset as offset."
    room = cap - size_of(remarks)
    trimmer = _Trimmer()
    while True:
        trimmer.cuts.clear()
        kept = trimmer.trim(value, room, part, reply.offset)
        result = kept if reply.part is None else {"part": reply.part, "value": kept}
        result = {**result, **remarks}
        if trimmer.cuts:
            result["left_out"] = {"parts": trimmer.cuts, "how": how}
        excess = size_of(result) - cap
        if excess <= 0:
            return result
        if room <= 0:
            raise Refusal(f"no piece of this part fits into {cap} bytes")
        room -= min(max(excess, 100), room // 4 + 1)


def fit(reply: Reply, remarks: dict[str, Any], cap: int) -> dict[str, Any]:
    """The reply and the remarks, in at most `cap` bytes of JSON."""
    if reply.page is None:
        return _fit_document(reply, remarks, cap)
    if reply.part is not None:
        raise Refusal("part applies only to JSON reports; this result takes offset alone")
    head = _fit_document(Reply(reply.data), remarks, cap * 3 // 4)
    if "left_out" in head:
        raise Refusal(f"the figures beside the rows pass the cap of {cap} bytes; ask for fewer")
    return _fit_page(head, reply.page, cap)
