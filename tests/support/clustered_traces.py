"""Seeded traces and queries that tempt an index to skip a chunk that matches.

Events come in runs. Within a run each field keeps to one or two awkward values, so that a small
chunk's summary is tight, and the queries' literals lie on and beside its bounds.
"""

from support.random_queries import QueryMaker
from support.random_traces import FILE_HASHES, HOSTS, NUMBERS, STRINGS, UNDEFINED_HASH
from support.records import EPOCH, JSON_NUMBER, Num, Pairs, dumps, event, metadata
from support.reference import COMPARISONS, EXACT, MISSING, TIME_FIELDS, number

RUNS = 36
ODD_VALUES = [None, True, False, [], [1], {}, MISSING, MISSING]
NUMBERS_IN_ORDER = sorted(NUMBERS, key=number)


def palette(rng, kinds=("number", "number", "quoted", "string", "odd")):
    """Returns a function that picks among one or two values; two numbers are neighbours."""
    place = rng.randrange(len(NUMBERS) - 1)
    values = []
    for text in NUMBERS_IN_ORDER[place : place + rng.randint(1, 2)]:
        choices = {"number": Num(text), "quoted": text}
        choices |= {"string": rng.choice(STRINGS), "odd": rng.choice(ODD_VALUES)}
        values.append(choices[rng.choice(kinds)])
    return lambda: rng.choice(values)


def present(pairs):
    return Pairs(pair for pair in pairs if pair[1] is not MISSING)


def record(args, top=()):
    base = [("name", "e"), ("ph", "X"), ("pid", 1)]
    return dumps(present([*base, *top, ("args", present(args))]))


def run_length(rng):
    return range(rng.choice([2, 8, 16]))


def numbers(rng):
    """Every spelling of a number: bare in v, quoted in q, and either in m."""
    texts = []
    for place, text in enumerate(NUMBERS_IN_ORDER):
        for _ in range(8):
            either = rng.choice([Num, str])(rng.choice(NUMBERS_IN_ORDER[place : place + 2]))
            texts.append(record([("v", Num(text)), ("q", text), ("m", either)]))
    return {"t.pfw": texts}, ["v", "q", "m"]


def mixed_types(rng):
    texts = []
    for _ in range(RUNS):
        v, w = palette(rng), palette(rng, ["string", "odd"])
        texts += [record([("v", v()), ("w", w()), ("x_hash", v())]) for _ in run_length(rng)]
    return {"t.pfw": texts}, ["v", "args.v", "w", "x_hash"]


def repeated_keys(rng):
    texts = []
    for _ in range(RUNS):
        first, last, hidden = palette(rng), palette(rng), palette(rng)
        for _ in run_length(rng):
            top = [("args", present([("v", hidden()), ("w", hidden())]))] * rng.randrange(2)
            nested = [("o", present([("k", first())])), ("o", present([("k", last())]))]
            texts.append(record([("v", first()), *nested, ("v", last())], top))
    return {"t.pfw": texts}, ["v", "args.v", "o.k", "w"]


def shadowed_keys(rng):
    """One name at the top level, under args, with a dot, nested, and as a derived field."""
    texts = []
    for _ in range(RUNS):
        values = [palette(rng) if rng.random() < 0.6 else lambda: MISSING for _ in range(7)]
        for _ in run_length(rng):
            top, arg, flat, nested, top_flat, fname, kind = (pick() for pick in values)
            args = [("v", arg), ("x.y", flat), ("x", present([("y", nested)]))]
            args += [("fname", fname), ("io_kind", kind)]
            texts.append(record(args, [("v", top), ("x.y", top_flat)]))
    return {"t.pfw": texts}, ["v", "args.v", "x.y", "args.x.y", "x", "fname", "io_kind"]


def many_fields(rng):
    """More fields in a chunk than its summary holds."""
    texts = []
    for i in range(12):
        v, early = palette(rng), palette(rng)
        wide = [(f"k{k}", i + k) for k in range(rng.choice([3, 505, 520, 700]))]
        texts.append(record([("early", early()), *wide, ("v", v())]))
        texts += [record([("v", v()), ("early", early())]) for _ in run_length(rng)]
    return {"t.pfw": texts}, ["v", "early", "k0", "k504", "k508", "k512", "k519", "k699", "k700"]


def times(rng):
    """Long events, absent durations, fractions, and units that change or come late."""
    files = {}
    for name, start in (("dated", EPOCH), ("fractions", EPOCH), ("late", 0), ("changing", 0)):
        texts = files[f"{name}.pfw"] = []
        for i in range(RUNS // 3):
            if name == "changing" and i % 3 == 0:
                unit = rng.choice(["NS", "US", "MS", "SEC"])
                texts.append(metadata("CM", "time_metric", unit))
            spell, dur = rng.choice([Num, Num, str]), rng.choice([None, 0, 9, 10, 10**6])
            for j in run_length(rng):
                tail = rng.choice(["", ".001", ".999"]) if name == "fractions" else ""
                length = None if dur is None or rng.random() < 0.05 else spell(f"{dur}{tail}")
                ts = spell(f"{start + 100 * i + j}{tail}")
                texts.append(event("e", ts, length, ph=rng.choice(["X", 1]) if i % 2 else 2))
        if name == "late":
            texts.append(metadata("CM", "time_metric", "MS"))
    return dict(sorted(files.items())), ["ts", "dur", "te", "te", "ph"]


def names(rng):
    """Hashes that are redefined, defined late, defined in another file, or never."""
    files = {}
    for name, defines in (("a", FILE_HASHES), ("b", FILE_HASHES[:4]), ("c", [])):
        texts = files[f"{name}.pfw"] = []
        for i in range(RUNS // 2):
            fhash = rng.choice(FILE_HASHES + ([] if name == "a" else [UNDEFINED_HASH]))
            fhash = Num(fhash) if JSON_NUMBER.fullmatch(fhash) and i % 2 else fhash
            host = rng.choice([("hhash", value) for value in HOSTS.values()])
            where = rng.choice([("fhash", fhash)] * 4 + [("fname", "/d/1"), ("fhash", MISSING)])
            texts += [record([where, host]) for _ in run_length(rng)]
        for i, value in enumerate(defines * 2):
            texts.insert(rng.randrange(len(texts)), metadata("FH", f"/d/{i % 13}", value))
        for host, value in [*HOSTS.items(), (f"node-{name}", HOSTS["node1"])] if defines else []:
            texts.insert(rng.randrange(len(texts)), metadata("HH", host, value))
    # Events that name no host take their file's only one.
    files["d.pfw"] = [record([("fhash", 7)])] * 30 + [record([("hhash", HOSTS["node2"])])]
    files["d.pfw"].append(metadata("HH", "node2", HOSTS["node2"]))
    return files, ["fname", "fname", "hostname", "fhash"]


def many_names(rng):
    """More names match a pattern than are looked up one by one."""
    texts = []
    for i in range(400):
        texts += [metadata("FH", f"/d/{i}.h5", 1000 + i), record([("fhash", 1000 + i)])]
        if rng.random() < 0.1:
            texts.append(record([("fhash", 1000 + rng.randrange(400))]))
    return {"t.pfw": texts}, ["fname", "fhash"]


SCENARIOS = {
    make.__name__: make
    for make in (
        numbers,
        mixed_types,
        repeated_keys,
        shadowed_keys,
        many_fields,
        times,
        names,
        many_names,
    )
}


class BoundaryQueryMaker(QueryMaker):
    """Asks about a few fields, and favours negation."""

    def __init__(self, rng, events, fields):
        super().__init__(rng, events)
        self.fields = [tuple(field.split(".")) for field in fields]

    def literal(self, path, ordered):
        value = super().literal(path, ordered)
        if path[-1] in TIME_FIELDS:
            step = number(self.rng.choice(["0", "0", "0.001", "-0.001", "1", "-1"]))
            return Num(f"{EXACT.add(number(value), step):f}")
        return value

    def condition(self):
        rng = self.rng
        path = rng.choice(self.fields)
        op = rng.choice([*COMPARISONS, "==", "==", "!=", "in", "not in", "like", "exists"])
        if op == "exists" or (op == "like" and path[-1] in TIME_FIELDS):
            tree = ("exists", path)
        elif op == "like":
            tree = (rng.choice(["like", "not like"]), path, self.pattern(path))
        elif op.endswith("in"):
            tree = (op, path, [self.literal(path, False) for _ in range(rng.choice([1, 2, 5]))])
        else:
            tree = (op, path, self.literal(path, op not in ("==", "!=")))
        return ("not", tree) if rng.random() < 0.3 else tree

    def query(self):
        tree = self.tree(self.rng.choice([0, 0, 0, 1, 2]))
        return self.text(tree), tree
