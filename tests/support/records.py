"""Writes records as text, and parses JSON without losing a digit."""

import gzip
import json
import re
from dataclasses import dataclass
from decimal import Decimal

from support.command import encode

EPOCH = 1_700_000_000_000_000
JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Num:
    """A JSON number as it is written."""

    text: str


class Pairs(list):
    """A JSON object as (key, value) pairs, so that a key can repeat."""


@dataclass(frozen=True)
class Style:
    colon: str = ":"
    comma: str = ","
    ascii_only: bool = False
    escape_slash: bool = False
    indent: str = ""  # if set, each member has a line of its own


COMPACT = Style()


def dumps(value, style=COMPACT, depth=0):
    if isinstance(value, Num):
        return value.text
    if isinstance(value, (dict, Pairs)):
        pairs = value.items() if isinstance(value, dict) else value
        members = [dumps(k, style) + style.colon + dumps(v, style, depth + 1) for k, v in pairs]
        return "{" + _join(members, style, depth) + "}"
    if isinstance(value, list):
        return "[" + _join([dumps(v, style, depth + 1) for v in value], style, depth) + "]"
    text = json.dumps(value, ensure_ascii=style.ascii_only)
    return text.replace("/", "\\/") if style.escape_slash else text


def _join(members, style, depth):
    if not style.indent or not members:
        return style.comma.join(members)
    outer = "\n" + style.indent * depth
    inner = outer + style.indent
    return inner + ("," + inner).join(members) + outer


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def loads(text):
    """Parses strictly valid UTF-8 JSON into ints and Decimals."""
    return json.loads(encode(text).decode(), parse_float=Decimal, parse_constant=_refuse)


def loads_verbatim(text):
    """Parses JSON, keeping each number as a Num."""
    return json.loads(text, parse_int=Num, parse_float=Num, parse_constant=_refuse)


def one_line(text):
    """A record as `view` prints it."""
    return re.sub(r"\r?\n[ \t]*", "", text)


def event(name, ts=1, dur=1, *, cat="POSIX", ph="X", pid=1, tid=1, **args):
    """A complete event. A top-level field that is None is left out."""
    top = {"name": name, "cat": cat, "ph": ph, "pid": pid, "tid": tid, "ts": ts, "dur": dur}
    return dumps({key: value for key, value in top.items() if value is not None} | {"args": args})


def metadata(kind, name, value, *, ph="M", pid=1, **args):
    args |= {"name": name, "value": value}
    return dumps({"name": kind, "cat": "dftracer", "ph": ph, "pid": pid, "tid": pid, "args": args})


def lines(*records):
    return "".join(record + "\n" for record in records)


def gz(data):
    return gzip.compress(encode(data), compresslevel=1, mtime=0)
