"""Random traces with every kind of pair, and a naive model of their spans."""

from collections import defaultdict

from support.records import EPOCH, dumps, lines, metadata

CLOSERS = {"E": "B", "e": "b", "F": "S", "end": "start", "stop": "start"}
PHASES = [*"XXXBBEEbbeeSF", "start", "end", "stop"]


def random_records(rng, count=300):
    """Ranks 0 and 1 share their host and their pid, as in containers."""
    records = [
        {
            "name": rng.choice(["a", "b", "c"]),
            "cat": rng.choice(["x", "y"]),
            "ph": rng.choice(PHASES),
            "ts": EPOCH + rng.randrange(200),
            "dur": rng.randrange(30),
            "rank": rng.randrange(3),
            "tid": rng.choice([1, 1, 2]),
            "id": rng.choice([{"id": 1}, {"id": "0x2"}, {"id2": {"local": 1}}]),
            "scope": rng.choice([{}, {}, {}, {"scope": "s"}]),
            "step": rng.randrange(3),
        }
        for _ in range(count)
    ]
    return sorted(records, key=lambda r: r["rank"])


def _pid(rank):
    return 7 if rank < 2 else 8


def _text(r):
    record = {"name": r["name"], "cat": r["cat"], "ph": r["ph"], "pid": _pid(r["rank"])}
    record |= {"tid": r["tid"], "args": {"hhash": "h", "step": r["step"]}}
    if len(r["ph"]) > 1:
        record["args"] |= {"name": f"{r['name']}.{r['ph']}", "value": str(r["ts"])}
        return dumps(record | {"name": "CM", "cat": "dftracer", "ph": "M"})
    record |= {"dur": r["dur"]} if r["ph"] == "X" else {}
    return dumps(record | {"ts": r["ts"]} | (r["id"] | r["scope"] if r["ph"] in "beSF" else {}))


def save(folder, records):
    """A file for each rank."""
    folder.mkdir(parents=True, exist_ok=True)
    for rank in {r["rank"] for r in records}:
        ids = {"pid": _pid(rank), "hhash": "h"}
        head = metadata("HH", "node", "h", **ids), metadata("PR", "rank", str(rank), **ids)
        own = (_text(r) for r in records if r["rank"] == rank)
        (folder / f"{rank}.pfw").write_text(lines(*head, *own))
    return folder


def spans_of(records):
    """Each span as its opening record, with its `dur`."""
    spans, waiting, last = [], defaultdict(list), defaultdict(int)
    for r in records:
        for owner in (r["rank"], r["tid"]), (r["rank"], None):
            last[owner] = max(last[owner], r["ts"] + (r["dur"] if r["ph"] == "X" else 0))
    for r in sorted(records, key=lambda r: r["ts"]):
        opener = CLOSERS.get(r["ph"], r["ph"])
        if opener in ("b", "S"):
            key = (r["rank"], None), opener, r["name"], r["cat"], str(r["id"]), str(r["scope"])
        else:
            key = (r["rank"], r["tid"]), opener, r["name"]
        if opener == "X":
            spans.append(r)
        elif opener == r["ph"]:
            waiting[key].append(r)
        elif waiting[key]:
            begin = waiting[key].pop()
            spans.append(begin | {"dur": r["ts"] - begin["ts"]})
    for (owner, *_), begins in waiting.items():
        spans += [begin | {"dur": last[owner] - begin["ts"]} for begin in begins]
    return spans


def totals(pairs):
    """{key: (count, sum)} of (key, number) pairs."""
    found = {}
    for key, number in pairs:
        count, total = found.get(key, (0, 0))
        found[key] = count + 1, total + number
    return found
