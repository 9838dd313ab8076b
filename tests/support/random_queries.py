"""Seeded random queries, as text and as the trees that support.reference evaluates."""

import json
import re

from support.random_traces import ARG_KEYS, NUMBERS, STRINGS
from support.records import JSON_NUMBER, Num
from support.reference import COMPARISONS, DERIVED, EXACT, TIME_FIELDS, is_hash, number, written

FIELDS = [
    *((key,) for key in ("id", "cat", "pid", "tid", "ts", "dur", "ph", "ret", "size")),
    *((key,) for key in ("fhash", "hhash", "cwd", "cfg", "gone", "nowhere", *ARG_KEYS)),
    *(("args", key) for key in ("ret", "fhash", "cwd", "fname", *ARG_KEYS)),
    *(("args", "cfg", "mode"), ("cfg", "a"), ("a", "a"), ("args", "b", "mode")),
    *DERIVED,
]
TIMES = {"ns": "0.001", "us": "1", "ms": "1000", "s": "1000000"}
SIZES = {"B": "1", "KB": "1000", "KiB": "1024", "MiB": "1048576"}
PRECEDENCE = {"or": 1, "and": 2, "not": 3}


class QueryMaker:
    """Takes most literals from the events, so that queries select some of them."""

    def __init__(self, rng, events):
        self.rng = rng
        self.events = events

    def sample(self, path):
        values = (event.get(path) for event in self.rng.choices(self.events, k=20))
        return next((value for value in values if isinstance(value, (str, Num, bool))), None)

    def literal(self, path, ordered):
        rng = self.rng
        value = self.sample(path)
        if path == ("ph",):
            return rng.choice(["X", "B", "i", "M", *([] if ordered else [Num("1"), Num("2")])])
        if path[-1] in TIME_FIELDS or path == ("rank",):
            return Num(f"{number(value) or 0:f}") if abs(number(value) or 0) < 1e30 else Num("1")
        if value is None or rng.random() < 0.2 or (ordered and isinstance(value, bool)):
            return rng.choice([Num(rng.choice(NUMBERS)), rng.choice(STRINGS)])
        if isinstance(value, bool) or not JSON_NUMBER.fullmatch(written(value)):
            return value
        return written(value) if rng.random() < 0.25 else Num(written(value))

    def pattern(self, path):
        rng = self.rng
        value = self.sample(path)
        text = written(value) or rng.choice(STRINGS)
        pieces = [{"*": "\\*", "?": "\\?", "\\": "?"}.get(char, char) for char in text]
        for _ in range(rng.randrange(4)):
            start = rng.randint(0, len(pieces))
            if rng.random() < 0.4:
                pieces[start : start + 1] = ["?"]
            else:
                pieces[start : rng.randint(start, len(pieces))] = ["*"]
        return "".join(pieces)

    def condition(self):
        rng = self.rng
        path = rng.choice(list(DERIVED) if rng.random() < 0.25 else FIELDS)
        if self.sample(path) is None:
            path = rng.choice(FIELDS)
        op = rng.choice([*COMPARISONS, "==", "!=", "in", "not in", "like", "not like", "exists"])
        numeric = path[-1] in TIME_FIELDS or path == ("rank",)
        if op == "exists" or (op.endswith("like") and numeric):
            return ("exists", path)
        if op.endswith("like"):
            return (op, path, self.pattern(path))
        if op.endswith("in"):
            return (op, path, [self.literal(path, False) for _ in range(rng.choice([1, 3, 12]))])
        return (op, path, self.literal(path, op not in ("==", "!=")))

    def tree(self, depth):
        op = self.rng.choice(["and", "or", "not", None]) if depth else None
        if op is None:
            return self.condition()
        return (op, *(self.tree(depth - 1) for _ in range(1 if op == "not" else 2)))

    def keyword(self, word):
        return self.rng.choice([word, word, word.upper(), word.title()])

    def value_text(self, path, value):
        rng = self.rng
        if isinstance(value, bool):
            return self.keyword(str(value).lower())
        if isinstance(value, str):
            text = json.dumps(value, ensure_ascii=rng.random() < 0.3)
            return text if rng.random() < 0.7 else "'" + text[1:-1].replace("'", "\\'") + "'"
        plain = re.fullmatch(r"[0-9.]{1,20}", value.text)
        if plain and rng.random() < 0.2 and not is_hash(path[-1]) and path != ("ph",):
            units = rng.choice([TIMES, SIZES])
            units = TIMES if path[-1] in TIME_FIELDS else SIZES if path[-1] == "bytes" else units
            unit = rng.choice(list(units))
            return f"{EXACT.divide(number(value), number(units[unit])):f}{unit}"
        return value.text

    def text(self, query, outer=0):
        """Writes a query with the parentheses that it needs, and a few more."""
        op, *operands = query
        if op == "not":
            text = f"{self.keyword(op)} {self.text(operands[0], PRECEDENCE[op])}"
        elif op in PRECEDENCE:
            text = f" {self.keyword(op)} ".join(self.text(q, PRECEDENCE[op]) for q in operands)
        elif op == "exists":
            text = f"{self.keyword(op)}({field_text(operands[0])})"
        else:
            path, operand = operands
            if isinstance(operand, list):
                right = "[" + ", ".join(self.value_text(path, item) for item in operand) + "]"
            else:
                right = self.value_text(path, operand)
            if op.endswith("like"):
                right = right.replace("\\\\", "\\")  # a pattern's escapes are written \* and \?
            gap = self.rng.choice([" ", "", "\t"]) if op in COMPARISONS else " "
            text = gap.join([field_text(path), self.keyword(op), right])
        needed = PRECEDENCE.get(op, 4) < outer
        return f"({text})" if needed or self.rng.random() < 0.1 else text

    def query(self):
        tree = self.tree(self.rng.choice([0, 0, 1, 2, 3]))
        return self.text(tree), tree


def field_text(path):
    return ".".join(key if re.fullmatch(r"\w+", key, re.ASCII) else json.dumps(key) for key in path)
