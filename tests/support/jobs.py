"""Plants I/O jobs, and works out their figures naively. Times are in microseconds."""

from dataclasses import dataclass, field

from support.records import EPOCH, event, lines, metadata
from support.reference import IO_KINDS

KIB, MIB = 1 << 10, 1 << 20
MS, SECOND = 1000, 1_000_000


@dataclass
class Call:
    name: str
    path: str
    start: int
    dur: int
    args: dict
    tid: int = 1

    @property
    def kind(self):
        return IO_KINDS[self.name]

    @property
    def span(self):
        return self.start, self.start + self.dur

    def is_inside(self, other):
        (start, end), (first, last) = self.span, other.span
        is_alike = (self.tid, self.path) == (other.tid, other.path)
        return is_alike and first <= start < last and first < end <= last

    @property
    def bytes(self):
        if self.kind not in ("read", "write"):
            return 0
        return max(self.args["ret"], 0) * self.args.get("size", 1)


@dataclass
class Rank:
    """A process with a clock: each step starts where the last one ended, unless `at` is given."""

    number: int
    host: str = "node"
    now: int = 0
    calls: list = field(default_factory=list)
    computing: list = field(default_factory=list)
    records: list = field(default_factory=list)
    hashes: dict = field(default_factory=dict)

    def __post_init__(self):
        self.pid = 100 + self.number
        self.records.append(metadata("PR", "rank", self.number, pid=self.pid, hostname=self.host))
        self.span("start", 0, "dftracer")

    def span(self, name, dur, cat="app", *, at=None, tid=1, **args):
        start = self.now if at is None else at
        self.now = max(self.now, start + dur)
        self.records.append(
            event(
                name, EPOCH + start, dur, cat=cat, pid=self.pid, tid=tid, hostname=self.host, **args
            )
        )
        return start

    def compute(self, dur, **where):
        start = self.span("step", dur, "compute", **where)
        self.computing.append((start, start + dur))

    def call(self, name, path, dur, *, times=1, at=None, tid=1, **args):
        cat = "STDIO" if name in ("fread", "fwrite") else "POSIX"
        for _ in range(times):
            start = self.span(name, dur, cat, at=at, tid=tid, fhash=self._hash(path), **args)
            self.calls.append(Call(name, path, start, dur, args, tid))

    def counted(self):
        """Its calls, but for those that an fwrite makes on its own file."""
        streams = [call for call in self.calls if call.name == "fwrite"]
        return [
            call
            for call in self.calls
            if call.name == "fwrite" or not any(call.is_inside(stream) for stream in streams)
        ]

    def _hash(self, path):
        if path not in self.hashes:
            self.hashes[path] = f"{self.number:04x}{len(self.hashes):012x}"
            self.records.append(metadata("FH", path, self.hashes[path], pid=self.pid))
        return self.hashes[path]

    def finish(self):
        self.span("end", 0, "dftracer")
        return lines(*self.records)


def save(folder, ranks):
    folder.mkdir(parents=True, exist_ok=True)
    for rank in ranks:
        (folder / f"job-{rank.number}.pfw").write_text(rank.finish())
    return folder


def covered(spans):
    """The length of their union."""
    total, reach = 0, float("-inf")
    for start, end in sorted(spans):
        total += max(end - max(start, reach), 0)
        reach = max(reach, end)
    return total


def exposed(rank, calls):
    return covered([call.span for call in calls] + rank.computing) - covered(rank.computing)
