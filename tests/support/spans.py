"""Random spans, and naive models of nesting and of chain matching."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise

from support.records import Num, event, lines


@dataclass(eq=False)
class Span:
    name: str
    start: Decimal
    end: Decimal
    order: int
    kind: str = "X"  # "pair" for a B and its E; "E" or "i" for a record alone
    level: int = 0
    size: int | None = None
    unfinished: bool = False
    children: list = field(default_factory=list)

    def holds(self, later):
        """Among whole microseconds, a child may end one late."""
        is_whole = all(t % 1 == 0 for t in (self.start, self.end, later.start, later.end))
        is_late = is_whole and later.start < self.end == later.end - 1
        return later.end <= self.end or is_late

    @property
    def moved(self):
        """Its own bytes, or else those of the calls inside it."""
        return sum(c.moved for c in self.children) if self.size is None else self.size

    @property
    def self_time(self):
        inner = (min(t, self.end) for c in self.children for t in (c.start, c.end))
        cuts = sorted({self.start, self.end, *inner})
        pieces = pairwise(cuts)
        return sum(b - a for a, b in pieces if not any(c.start <= a < c.end for c in self.children))


def random_records(rng, count=150, names=("read", "a", "b"), phases="XXXXBBEEi"):
    """Few distinct times, so that starts and ends often tie. Two hosts share their pids."""
    return [
        {
            "name": rng.choice(names),
            "ph": rng.choice(phases),
            "ts": Decimal(rng.randrange(-4, 60)) / 2,
            "dur": Decimal(rng.choice([0, 0, 1, 2, 3, 8, 20, 50])) / 2,
            "host": rng.choice(["n1", "n2"]),
            "pid": rng.choice([7, 7, 7, 2**40]),
            "tid": rng.choice([1, 1, 1, 2]),
            "level": rng.choice([0, 0, 1, 2]),
            "ret": rng.randrange(100),
        }
        for _ in range(count)
    ]


def text_of(records):
    return lines(
        *(
            event(
                r["name"],
                Num(str(r["ts"])),
                Num(str(r["dur"])) if r["ph"] == "X" else None,
                ph=r["ph"],
                pid=r["pid"],
                tid=r["tid"],
                hostname=r["host"],
                level=r["level"],
                **({"ret": r["ret"]} if r["ph"] == "X" else {}),
            )
            for r in records
        )
    )


def spread(rng, records, write, files=3):
    """Writes records over some files, so that processes span and share them."""
    cuts = [0, *sorted(rng.sample(range(1, len(records)), files - 1)), len(records)]
    paths = [write(text_of(records[cuts[i] : cuts[i + 1]]), f"{i}.pfw") for i in range(files)]
    return paths[0].parent


def _pair_up(records):
    spans, open_begins = [], []
    for order, r in sorted(enumerate(records), key=lambda item: item[1]["ts"]):
        namesakes = [span for span in open_begins if span.name == r["name"]]
        if r["ph"] == "E" and namesakes:
            namesakes[-1].kind, namesakes[-1].end = "pair", r["ts"]
            open_begins.remove(namesakes[-1])
            continue
        end = r["ts"] + (r["dur"] if r["ph"] == "X" else 0)
        size = r.get("ret") if r["ph"] == "X" and r["name"] == "read" else None
        spans.append(Span(r["name"], r["ts"], end, order, r["ph"], r["level"], size))
        open_begins += spans[-1:] if r["ph"] == "B" else []
    last_time = max(span.end for span in spans)
    for span in open_begins:
        span.kind, span.end, span.unfinished = "pair", last_time, True
    return spans


def _nesting_order(span):
    if span.kind not in ("X", "pair"):
        return span.start, -span.end, 1, 0, 0, span.order
    is_x = span.kind == "X"
    return span.start, -span.end, 0, span.level, is_x, -span.order if is_x else span.order


def threads_of(records):
    """{(host, pid, tid): spans}, each before those inside it."""
    threads = {}
    for r in records:
        threads.setdefault((r["host"], r["pid"], r["tid"]), []).append(r)
    return {key: sorted(_pair_up(threads[key]), key=_nesting_order) for key in sorted(threads)}


def nodes_of(records, keep=lambda span: True):
    """(thread, span, level, parent id) of each node. The parent is the innermost to hold it."""
    nodes = []
    for thread, everything in threads_of(records).items():
        first = len(nodes)
        for span in (s for s in everything if s.kind in ("X", "pair") and keep(s)):
            parent = len(nodes) - 1 if len(nodes) > first else -1
            while parent >= 0 and not nodes[parent][1].holds(span):
                parent = nodes[parent][3] - 1
            if parent >= 0:
                nodes[parent][1].children.append(span)
            nodes.append((thread, span, nodes[parent][2] + 1 if parent >= 0 else 0, parent + 1))
    return nodes


def steps_of(spans):
    """A thread's (time, term, bytes), in the order of time and of nesting."""
    steps, waiting = [], []

    def end_those(is_over):
        for span in sorted(filter(is_over, reversed(waiting)), key=lambda span: span.end):
            steps.append((span.end, span.name + "-", 0))
            waiting.remove(span)

    for span in spans:
        end_those(lambda other, new=span: other.end <= new.start and other.end < new.end)
        sign = {"E": "-", "i": "!"}.get(span.kind, "+")
        steps.append((span.start, span.name + sign, span.size or 0))
        waiting += [span] if span.kind in ("X", "pair") and not span.unfinished else []
    end_those(lambda other: True)
    return steps


def _loose_ends(run):
    """The names that a run leaves open, and those that it ends without having begun them."""
    opened, ended = [], []
    for term in run:
        if term[-1] == "+":
            opened.append(term[:-1])
        elif term[-1] == "-":
            opened.remove(term[:-1]) if term[:-1] in opened else ended.append(term[:-1])
    return opened, ended


def backtrack(pattern, terms, exclusive):
    """The places of the first and last term of each chain."""
    runs = [re.findall(r"\w+[-+!]", run) for run in pattern.split("*")]

    def finish(number, at):
        if terms[at : at + len(runs[number])] != runs[number]:
            return None
        at += len(runs[number])
        if number + 1 == len(runs):
            return at
        barred = {name + "+" for name in _loose_ends(runs[number])[0]}
        barred |= {name + "-" for names in _loose_ends(runs[number + 1]) for name in names}
        for place in range(at, len(terms)):
            end = finish(number + 1, place)
            if end or (exclusive and terms[place] in barred):
                return end
        return None

    found, at = [], 0
    while at < len(terms):
        end = finish(0, at)
        found += [(at, end - 1)] if end else []
        at = end or at + 1
    return found


def random_pattern(rng, names, signs="++--!"):
    def run():
        return "".join(
            rng.choice(names) + rng.choice(signs) for _ in range(rng.choice([1, 1, 2, 3]))
        )

    return "*".join(run() for _ in range(rng.randint(1, 4)))
