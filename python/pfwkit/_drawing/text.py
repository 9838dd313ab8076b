"""Figures and names as people read them. None stands for unknown."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

Row: TypeAlias = Mapping[str, Any]

UNKNOWN = "unknown"
LONGEST_NAME = 160


class Unit(NamedTuple):
    size: float
    name: str


TIME = (Unit(1e-9, "ns"), Unit(1e-6, "µs"), Unit(1e-3, "ms"), Unit(1, "s"))
BYTES = tuple(
    Unit(1024**i, f"{p}B") for i, p in enumerate(["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])
)
RATE = tuple(Unit(size, f"{name}/s") for size, name in BYTES)
COUNT = (Unit(1, ""),)


def unit_for(value: float, units: tuple[Unit, ...]) -> Unit:
    """The largest in which the value is at least 1."""
    if value == 0:
        return next(unit for unit in units if unit.size == 1)
    return max((unit for unit in units if unit.size <= value), default=units[0])


def number(value: float) -> str:
    """Three digits, or all that come before the point."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def amount(value: float | None, units: tuple[Unit, ...]) -> str:
    if value is None:
        return UNKNOWN
    unit = unit_for(value, units)
    return f"{number(value / unit.size)} {unit.name}".rstrip()


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    if 0 < share < 1e-4:
        return "<0.01%"
    return f"{100 * share:.0f}%" if share >= 0.1 else f"{100 * share:.2g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def _shorten(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    head = longest // 3
    return f"{text[:head]}…{text[head + 1 - longest :]}"


def shown(value: object, longest: int = LONGEST_NAME) -> str:
    """Text from a trace or a user, with control characters spelled out and a long middle cut."""
    kept = _shorten(str(value), longest)
    spelled = (c if c.isprintable() else c.encode("unicode_escape").decode() for c in kept)
    return _shorten("".join(spelled), longest)


def script_json(value: object) -> str:
    """JSON that cannot end a script element."""
    packed = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return packed.replace("<", "\\u003c")


def file_name(name: str | None) -> str:
    return "(no known file)" if name is None else name


def pid_name(process: Row, longest: int) -> str:
    return "no pid" if process["pid"] is None else f"pid {shown(process['pid'], longest)}"


def process_name(process: Row) -> str:
    host = "" if process["host"] is None else f" on {shown(process['host'], 40)}"
    pid = pid_name(process, 24)
    return f"{pid}{host}" if process["rank"] is None else f"rank {process['rank']}, {pid}{host}"


def short_command(command: str) -> str:
    """Without the folders of its paths, or the Python that runs a script."""
    short = " ".join(word.rstrip("/").rpartition("/")[2] or word for word in command.split())
    return re.sub(r"^python\S* (?!-)", "", short)


def change_name(change: Row) -> str:
    """What became of a finding since the baseline. Another severity at the same stake is "same"."""
    if change["status"] == "changed":
        return str(change["trend"] or "same")
    return ": ".join(filter(None, (change["trend"], change["status"])))


def size_class(row: Row) -> str:
    """A class holds its lower bound, but not its upper one."""
    if row["min_bytes"] is None:
        return "unknown size"
    if row["max_bytes"] == 0:
        return "0 B"
    return f"{amount(row['min_bytes'], BYTES)} to <{amount(row['max_bytes'] + 1, BYTES)}"


def has_caveat(analysis: Row, kind: str) -> bool:
    return any(caveat["kind"] == kind for caveat in analysis["health"])


def of_bytes(analysis: Row, title: str) -> str:
    """Marks the title of byte counts that lack some calls."""
    return f"{title}, at least" if has_caveat(analysis, "unknown_sizes") else title


def scope_name(analysis: Row) -> str:
    return str(analysis["scope"]).replace("_", " ")
