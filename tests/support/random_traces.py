"""Seeded random traces.

Most events repeat one of a few shapes, as a tracer's do, so that a parser which learns shapes
takes its fast path. Now and then a value changes type, or a key goes missing or repeats. Cases
that the docs leave open are not generated: a fractional byte count, a time finer than a
nanosecond, or a record without a host in a file of several.
"""

from dataclasses import dataclass

from support.records import EPOCH, Num, Pairs, Style

NUMBERS = [
    *("0", "-0", "1", "-1", "7", "7.0", "7.00", "70e-1", "0.7E+1", "8", "9", "10", "99", "100"),
    *("1000", "1e3", "1024", "4096", "1000000", "0.1", "0.10", "-0.5", "0.30000000000000004"),
    *("0.3", "1.46601e+08", "146601000", "1e-7", "1e400", "-1e400", "1e-400"),
    *("1700000000000000.120", "1700000000000000.121", str(-(2**63)), str(-(2**63) - 1)),
    *(str(2**bits + step) for bits in (32, 53, 63, 64, 128) for step in (-1, 0, 1)),
    *(str(10**digits + step) for digits in (8, 16, 18, 19) for step in (-1, 0)),
]
STRINGS = [
    *("", " ", "a", "A", "ab", "abc", "b", "read", "true", "null", "/d/a.h5", "/d/b.h5", "/d/x[0]"),
    *("007", "+7", "7 ", " 7", "7.", ".7", "-", "1e", "0x10", "7ms", "NaN", "\u0667"),
    *('q"q', "it's", "back\\slash", "ends\\", "\\\\", '\\"', "tab\t", "new\nline", "nul\0l"),
    *("é", "e\u0301", "日本語", "\U0001f600", "\uffff", "\u2028", "\x7f", "a*b", "a?b", "=1+1"),
    *("}", '"},{"', "]", '","ph":"M', "x" * 31, "x" * 32, "x" * 33, "y" * 63 + '"', "é" * 150),
]
ARG_KEYS = ["a", "b", "c", "level", "External id", "é", "x.y", 'k"', "name", "ph_", "extra"]
SHADOWING_KEYS = ["fname", "bytes", "rank", "io_kind"]
CALLS = {
    "POSIX": "read write pread64 pwrite readv sendfile open64 close __xstat64 lseek fsync "
    "readlink fork Read",
    "STDIO": "fread fwrite fwrite_unlocked fgets fputs getc fputc fflush fopen64",
    "sys": "read openat",
    "MPI": "read MPI_File_write",
    "compute": "step forward",
}
FILE_HASHES = ["7", "5692", "1000", "1e3", "00aa11bb22cc33dd", "0123456789012345"]
FILE_HASHES += ["18446744073709551614", "18446744073709551615", str(2**127 + 1), str(2**127 + 2)]
UNDEFINED_HASH = "404"
COMMAND_HASH = "c0ffee0000000001"
HOSTS = {"node1": "aaaa000000000001", "node2": "aaaa000000000002"}
SHARED_PID = 4242  # the same in every file, and always in microseconds


def random_value(rng, kind=None, depth=0):
    kinds = ["int", "number", "quoted", "string", "bool", "null"]
    kind = kind or rng.choice(kinds + (["array", "object"] if depth < 2 else []))
    if kind == "int":
        return Num(str(rng.randrange(10 ** rng.randint(1, 4))))
    if kind == "number":
        return Num(rng.choice(NUMBERS))
    if kind == "quoted":
        return rng.choice(NUMBERS)
    if kind == "string":
        return rng.choice(STRINGS)
    if kind == "bool":
        return rng.random() < 0.5
    if kind == "array":
        return [random_value(rng, depth=depth + 1) for _ in range(rng.randrange(3))]
    if kind == "object":
        keys = rng.choices(["a", "b", "mode"], k=rng.randrange(3))
        return Pairs((key, random_value(rng, depth=depth + 1)) for key in keys)
    return None


@dataclass
class Shape:
    cat: str
    style: Style
    keys: list
    arg_keys: list
    kinds: dict  # the usual kind of each free-form argument
    quoted: bool
    phase: object


class FileWriter:
    """Makes one file's records, as (value, style) pairs."""

    def __init__(self, rng, number, chrome):
        self.rng = rng
        self.number = number
        self.chrome = chrome
        self.surprise = rng.choice([0.003, 0.02, 0.1])
        self.hosting = rng.choice(["none", "inline", "hashed", "hashed", "several"])
        hosts = {"none": [None], "several": list(HOSTS)}.get(self.hosting, ["node1"])
        self.processes = [(host, pid) for host in hosts for pid in (SHARED_PID, 100 + number)]
        self.hashes = rng.sample(FILE_HASHES, 6)
        self.metadata_phase = rng.choice(["M", Num("4")])
        self.start = rng.choice([0, EPOCH, EPOCH])
        self.has_units = rng.random() < 0.5
        # Small stamps suit every unit; epoch stamps would overflow as MS or SEC.
        self.units = ["NS", "US"] if self.start else ["NS", "US", "MS", "SEC"]
        self.fractions = not self.has_units and rng.random() < 0.5
        self.shapes = [self.shape() for _ in range(rng.randint(2, 6))]

    def surprised(self):
        return self.rng.random() < self.surprise

    def shape(self):
        rng = self.rng
        colon, comma = rng.choice([(":", ",")] * 3 + [(": ", ", "), (" :\t", " , ")])
        free = rng.sample(ARG_KEYS, rng.randint(1, 4))
        if rng.random() < 0.2:
            free.append(rng.choice(SHADOWING_KEYS))
        usual = ["int", "int", "number", "quoted", "string", "string", "bool", "object"]
        keys = ["id", "name", "cat", "pid", "tid", "ts", "dur", "ph", "args"]
        arg_keys = [*free, "host", "fhash", "ret", "size"]
        arg_keys += rng.sample(["ret_len", "str_len", "cwd", "cmd_hash", "cfg"], 2)
        if rng.random() < 0.3:
            keys.append("extra")
        if rng.random() < 0.4:
            rng.shuffle(keys)
        rng.shuffle(arg_keys)
        return Shape(
            cat=rng.choice([*CALLS, "POSIX", "STDIO"]),
            style=Style(colon, comma, rng.random() < 0.3, rng.random() < 0.1),
            keys=keys,
            arg_keys=arg_keys,
            kinds={key: rng.choice(usual) for key in free},
            quoted=rng.random() < 0.25,
            phase=rng.choice(["X", "X", Num("1"), Num("1"), "B", "i"]),
        )

    def spell(self, shape, text):
        return str(text) if shape.quoted != self.surprised() else Num(str(text))

    def spell_hash(self, text):
        bare = text.isdigit() and not text.startswith("0")
        return Num(text) if bare and not self.surprised() else text

    def time(self, shape, whole):
        fraction = self.rng.choice(["", ".5", ".120", ".001", ".0"]) if self.fractions else ""
        return self.spell(shape, f"{whole}{fraction}")

    def host_args(self, host):
        if host is None:
            return []
        return [("hostname", host) if self.hosting == "inline" else ("hhash", HOSTS[host])]

    def arg(self, shape, key):
        rng = self.rng
        if key in shape.kinds:
            return random_value(rng, None if self.surprised() else shape.kinds[key])
        if key in ("fhash", "cwd"):
            if self.surprised():
                return rng.choice([None, True, UNDEFINED_HASH])
            return self.spell_hash(rng.choice(self.hashes))
        if key == "cmd_hash":
            return COMMAND_HASH
        if key == "cfg":
            return Pairs([("mode", random_value(rng, "string")), ("a", random_value(rng, "int"))])
        if key == "size":
            return self.spell(shape, rng.choice([1, 8, 4096]))
        if self.surprised():
            return rng.choice([None, "n/a", False, []])
        failure = [-1] if key == "ret" else []
        return self.spell(shape, rng.choice([0, 1, 512, 1000, 4096, 2**20, 2**33, *failure]))

    def args(self, shape, host):
        args = Pairs()
        for key in shape.arg_keys:
            if key == "host":
                keep = self.hosting == "several" or not self.surprised()
                args += self.host_args(host) if keep else []
            elif key == "size" or not self.surprised():
                args.append((key, self.arg(shape, key)))
        if self.surprised():
            key = self.rng.choice([*shape.kinds, "ret", "fhash"])
            args.append((key, self.arg(shape, key)))
        return args

    def event(self, shape, serial):
        rng = self.rng
        host, pid = rng.choice(self.processes)
        values = {
            "id": self.spell(shape, serial),
            "name": rng.choice(CALLS[shape.cat].split()),
            "cat": shape.cat,
            "pid": self.spell(shape, pid),
            "tid": self.spell(shape, rng.choice([1, 2, 4294967297])),
            "ts": self.time(shape, self.start + serial * 50 + rng.randrange(200)),
            "dur": self.time(shape, rng.randrange(10 ** rng.randint(1, 5))),
            "ph": shape.phase,
            "args": self.args(shape, host),
            "extra": random_value(rng, "int"),
        }
        if self.surprised():
            values[rng.choice(["name", "cat", "tid", "id", "extra"])] = random_value(rng)
        if self.surprised():
            values["dur"] = rng.choice([None, Num("1e3"), Num("0")])
        pairs = Pairs((key, values[key]) for key in shape.keys)
        if self.surprised():
            optional = ["name", "cat", "dur", "ts", "ph", "tid"]
            lost = rng.choice(optional + ([] if self.hosting == "several" else ["args"]))
            pairs = Pairs(pair for pair in pairs if pair[0] != lost)
        elif self.surprised():
            overridden = [("name", "first"), ("args", Pairs([("a", 1), ("gone", 2)]))]
            pairs.insert(0, rng.choice(overridden))
        return pairs, shape.style

    def metadata(self, kind, name, value, process=None):
        host, pid = process or self.processes[0]
        args = Pairs([*self.host_args(host), ("name", name), ("value", value)])
        top = {"name": kind, "cat": "dftracer", "pid": pid, "tid": pid, "ph": self.metadata_phase}
        return top | {"args": args}, Style()

    def end(self, process, unit):
        host, pid = process
        args = Pairs([*self.host_args(host), ("cfg", {"time_metric": unit})])
        top = {"name": "end", "cat": "dftracer", "pid": pid, "tid": pid, "ph": "X"}
        return top | {"ts": self.start + 10**6, "dur": 0, "args": args}, Style()

    def records(self, events):
        rng = self.rng
        records = []
        while len(records) < events:
            shapes = rng.sample(self.shapes, rng.randint(1, 2))
            for _ in range(rng.choice([1, 5, 40, 120])):
                records.append(self.event(rng.choice(shapes), len(records)))

        def place(record, at_start):
            records.insert(0 if rng.random() < at_start else rng.randrange(len(records)), record)

        for i, text in enumerate(rng.choices(self.hashes, k=rng.randint(0, 12))):
            path = f"/data/{self.number}/{i}{rng.choice(STRINGS)}.h5"
            place(self.metadata("FH", path, self.spell_hash(text)), 0.3)
        place(self.metadata("SH", "train;--fast", COMMAND_HASH), 0.5)
        place(self.metadata("thread_name", "main", "thread_name"), 0.5)
        for process in self.processes:
            if rng.random() < 0.4:
                place(self.metadata("PR", "rank", str(rng.randrange(12)), process), 0.3)
            if not self.has_units or process[1] == SHARED_PID:
                continue
            if not self.chrome and rng.random() < 0.25:
                records.append(self.end(process, rng.choice(self.units)))
                continue
            for i in range(rng.randint(1, 2)):
                declaration = self.metadata("CM", "time_metric", rng.choice(self.units), process)
                place(declaration, 1 if self.chrome and i == 0 else 0.4)
        if self.hosting in ("hashed", "several"):
            for host, pid in self.processes[::2]:
                place(self.metadata("HH", host, HOSTS[host], (host, pid)), 0.7)
        return records


def random_set(rng, files, events, chrome):
    """Maps file names, in sorted order, to their records."""
    names = [rng.choice([f"trace-{i}-of-{files}.pfw", f"run-{i}.pfw"]) for i in range(files)]
    return {
        name: FileWriter(rng, i, chrome).records(events) for i, name in enumerate(sorted(names))
    }
