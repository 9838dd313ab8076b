"""A naive model of docs/query.md and docs/formats.md: one event at a time, in exact arithmetic.

A field is a tuple of keys. A query is a tree of tuples:

    ("and" | "or", left, right)     ("not", query)      ("exists", field)
    (comparison, field, value)      ("in" | "not in", field, values)
    ("like" | "not like", field, pattern)

A value is a str, a Num or a bool. The model takes undamaged records only.
"""

import operator
import re
from dataclasses import dataclass, field
from decimal import Context, Decimal, Inexact

from support.records import JSON_NUMBER, Num, loads_verbatim, one_line

EXACT = Context(prec=2000, traps=[Inexact])
MISSING = object()

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
PHASES = {Num("1"): "X", Num("2"): "C", Num("3"): "A", Num("4"): "M"}
TIME_FIELDS = {"ts", "dur", "te", "dur_sum", "dur_min", "dur_max"}
NUMERIC_FIELDS = {("id",), ("pid",), ("tid",), ("ts",), ("dur",)}
UNIT_EXPONENTS = {"NS": -3, "US": 0, "MS": 3, "SEC": 6}
MICROSECOND_DATES = (10**15, 4 * 10**15)  # 2001 to 2096
DEFINITIONS = ("FH", "HH", "SH")

CALLS = {
    "read": "read pread readv preadv preadv2 fread fgets fgetc getc copy_file_range getline",
    "write": "write pwrite writev pwritev pwritev2 sendfile splice fwrite fputs fputc putc fprintf",
    "sync": "fsync fdatasync msync sync syncfs sync_file_range fflush",
    "metadata": "open openat creat fopen close fclose stat lstat fstat lseek fseek link unlink "
    "symlink readlink mkdir rmdir opendir chmod access truncate ftruncate mmap",
}
NO_IO = ("fork", "execv", "execvp", "wait", "waitpid", "exit")
IO_KINDS = {call: kind for kind, calls in CALLS.items() for call in calls.split()}


def number(value):
    """The Decimal that a number, quoted or not, stands for; else None."""
    text = written(value)
    return Decimal(text) if text is not None and JSON_NUMBER.fullmatch(text) else None


def written(value):
    if isinstance(value, Num):
        return value.text
    return value if isinstance(value, str) else None


def is_hash(key):
    return key.endswith("hash") or key == "cwd"


def phase(value):
    return PHASES.get(value, value) if isinstance(value, Num) else value


def walk(value, path):
    """A dot finds a key that holds it if there is one, and else a nested key."""
    if not path:
        return value
    parts = ".".join(path).split(".")
    for length in range(len(parts), 0, -1) if isinstance(value, dict) else ():
        key = ".".join(parts[:length])
        found = walk(value[key], parts[length:]) if key in value else MISSING
        if found is not MISSING:
            return found
    return MISSING


class Record:
    def __init__(self, text, file, position):
        self.text = one_line(text)
        self.data = loads_verbatim(text)
        self.file = file
        self.position = position
        self.name = self.data.get("name")
        self.is_metadata = phase(self.data.get("ph")) == "M"
        self.is_definition = self.is_metadata and self.name in DEFINITIONS
        self._values = {}

    def arg(self, *path):
        value = walk(self.data, ("args", *path))
        return None if value is MISSING else value

    def get(self, path):
        """A field's value; None if it is missing or null."""
        if path not in self._values:
            self._values[path] = self._look_up(path)
        return self._values[path]

    def _look_up(self, path):
        value = walk(self.data, path)
        if value is MISSING:
            value = walk(self.data, ("args", *path))
        if value is MISSING:
            derive = DERIVED.get(path)
            return derive(self) if derive else None
        if path == ("ph",):
            return phase(value)
        if path[-1] in TIME_FIELDS and number(value) is not None:
            return Num(str(number(value).scaleb(UNIT_EXPONENTS[self.unit()], EXACT)))
        return value

    def resolve(self, hash_value):
        text = written(hash_value)
        own = self.file.definitions.get(text, [])
        earlier = [record for record in own if record.position < self.position]
        others = [record for file in self.file.peers for record in file.definitions.get(text, [])]
        found = earlier[-1:] or own or others
        return found[0].arg("name") if found else None

    def fname(self):
        return self.resolve(self.arg("fhash"))

    def own_host(self):
        return self.arg("hostname") or self.resolve(self.arg("hhash"))

    def hostname(self):
        if self.arg("hostname") is None and self.arg("hhash") is None:
            return next(iter(self.file.hosts)) if len(self.file.hosts) == 1 else None
        return self.own_host()

    def process(self):
        return self.hostname() or self.file.name, written(self.data.get("pid"))

    def rank(self):
        process = self.process()
        in_name = re.search(r"trace-(\d+)-of-\d+\.pfw", self.file.name)
        found = [self.file.ranks.get(process), in_name and in_name[1]]
        found += [file.ranks.get(process) for file in self.file.peers]
        return next((Num(rank) for rank in found if rank is not None), None)

    def declared_unit(self):
        if self.is_metadata and self.name == "CM" and self.arg("name") == "time_metric":
            return self.arg("value")
        if self.name == "end" and self.data.get("cat") == "dftracer":
            return self.arg("cfg", "time_metric")
        return None

    def unit(self):
        declarations = self.file.units.get(self.process(), [])
        earlier = [r for r in declarations if r.is_metadata and r.position < self.position]
        found = earlier[-1:] or (declarations if self.file.allows_late_units else [])
        return found[0].declared_unit() if found else "US"

    def te(self):
        ts, dur = number(self.get(("ts",))), number(self.get(("dur",)))
        return None if ts is None else Num(str(EXACT.add(ts, dur or 0)))

    def call(self):
        if self.data.get("cat") not in ("POSIX", "STDIO", "sys") or not isinstance(self.name, str):
            return None
        name = self.name.removesuffix("_unlocked").removesuffix("64")
        return re.sub(r"^__([lf]?)x", r"\1", name)

    def io_kind(self):
        if self.name == "MPI_File_write":
            return "write"
        if self.data.get("cat") in ("POSIX", "STDIO") and self.name not in NO_IO:
            return IO_KINDS.get(self.call(), "other")
        return IO_KINDS.get(self.call())

    def bytes(self):
        if IO_KINDS.get(self.call()) not in ("read", "write"):
            return None
        call, ret = self.call(), number(self.arg("ret"))
        if ret is not None and ret < 0:
            moved = 0
        elif call in ("fread", "fwrite"):
            size = number(self.arg("size"))
            moved = None if ret is None or size is None else EXACT.multiply(ret, size)
        elif call in ("fgets", "fputs"):
            moved = number(self.arg("ret_len" if call == "fgets" else "str_len"))
        elif call in ("fgetc", "getc", "fputc", "putc"):
            moved = 1
        else:
            moved = ret
        return None if moved is None else Num(str(moved))


DERIVED = {
    (name,): getattr(Record, name)
    for name in ("fname", "hostname", "rank", "te", "io_kind", "bytes")
}


@dataclass
class File:
    name: str
    peers: list  # every file of the set, in order
    records: list = field(default_factory=list)
    definitions: dict = field(default_factory=dict)
    hosts: set = field(default_factory=set)
    ranks: dict = field(default_factory=dict)
    units: dict = field(default_factory=dict)
    allows_late_units: bool = False


def load(texts_by_name, chrome=False):
    """Every record of a set, given each file's name and the text of its records."""
    files = []
    for name, texts in texts_by_name.items():
        file = File(name, files)
        file.records = [Record(text, file, i) for i, text in enumerate(texts)]
        for record in file.records:
            if record.is_definition:
                file.definitions.setdefault(written(record.arg("value")), []).append(record)
        files.append(file)

    for file in files:
        file.hosts = {record.own_host() for record in file.records} - {None}
        for record in file.records:
            if record.is_metadata and record.name == "PR" and record.arg("name") == "rank":
                file.ranks[record.process()] = written(record.arg("value"))
            if record.declared_unit():
                file.units.setdefault(record.process(), []).append(record)
        stamps = (number(record.data.get("ts")) for record in file.records)
        first = next((ts for ts in stamps if ts is not None), 0)
        dated = MICROSECOND_DATES[0] <= first < MICROSECOND_DATES[1]
        file.allows_late_units = not chrome and not dated
    return [record for file in files for record in file.records]


def compare(op, path, value, literal):
    holds = COMPARISONS[op]
    if path == ("ph",):
        literal = phase(literal)
    if isinstance(value, bool) or isinstance(literal, bool):
        return isinstance(value, bool) and isinstance(literal, bool) and holds(value, literal)
    if op in ("==", "!=") and is_hash(path[-1]):
        return written(value) is not None and holds(written(value), written(literal))
    if isinstance(literal, Num):
        return number(value) is not None and holds(number(value), number(literal))
    return isinstance(value, str) and holds(value.encode(), literal.encode())


def like(value, pattern):
    wildcards = {"*": ".*", "?": "."}
    tokens = re.findall(r"\\[*?]|.", pattern, re.DOTALL)
    regex = "".join(wildcards.get(token) or re.escape(token[-1]) for token in tokens)
    return isinstance(value, str) and re.fullmatch(regex, value, re.DOTALL) is not None


def matches(query, event):
    op, *operands = query
    if op == "and":
        return all(matches(part, event) for part in operands)
    if op == "or":
        return any(matches(part, event) for part in operands)
    if op == "not":
        return not matches(operands[0], event)

    path, value = operands[0], event.get(operands[0])
    if value is None:
        return False
    if op == "exists":
        return True
    if op in ("in", "not in"):
        return any(compare("==", path, value, item) for item in operands[1]) == (op == "in")
    if op in ("like", "not like"):
        return like(value, operands[1]) == (op == "like")
    return compare(op, path, value, operands[1])


def canonical(value):
    """A hashable form of a parsed value in which 7, 7.0 and "7" are the same."""
    if isinstance(value, bool):
        return ("bool", value)
    if isinstance(value, dict):
        return ("object", frozenset((key, canonical(item)) for key, item in value.items()))
    if isinstance(value, list):
        return ("array", tuple(canonical(item) for item in value))
    return value if number(value) is None else number(value)


def normal_spelling(value):
    """No needless zero or sign, and an exponent only in place of hundreds of digits."""
    value = EXACT.plus(value).normalize(EXACT)
    return f"{value:f}" if abs(value.adjusted()) < 100 else f"{value:e}".replace("+", "")


def group_key(path, value):
    """As canonical, but "7.0" and "1e3" stay strings: two versions must never merge."""
    if isinstance(value, str) and path not in NUMERIC_FIELDS:
        is_normal = number(value) is not None and normal_spelling(number(value)) == value
        return number(value) if is_normal else value
    return canonical(value)
