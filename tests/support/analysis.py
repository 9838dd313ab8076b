"""What the analyses must find, computed by pandas from the naive model's events."""

import functools
import gzip
import math
from fractions import Fraction

import pytest

from support import reference
from support.records import EPOCH, event, lines, metadata

CALLS = [
    ("POSIX", "read"),
    ("POSIX", "pwrite64"),
    ("POSIX", "open"),
    ("STDIO", "fread"),
    ("app", "step"),
]


def random_run(rng, events=1500, files=3, slow=None):
    """The texts of a run's files, by name. `slow` names a call that takes three times as long."""
    texts = {}
    for rank in range(files):
        records = [metadata("HH", f"node{rank % 2}", f"h{rank % 2}")]
        records += [metadata("FH", f"/data/{n}", f"f{n}") for n in range(4)]
        records += [metadata("PR", "rank", str(rank), pid=rank // 2, hhash=f"h{rank % 2}")]
        for _ in range(events // files):
            cat, name = rng.choice(CALLS)
            args = {"hhash": f"h{rank % 2}", "step": rng.randrange(3)}
            if cat == "app":
                args["loss"] = round(rng.uniform(-2, 9), 4)
            else:
                args |= {"fhash": f"f{rng.randrange(4)}", "size": 4}
                args["ret"] = rng.choice([-1, 0, 512, rng.randrange(2**20)])
            dur = int(rng.lognormvariate(5, 0.6)) * (3 if name == slow else 1)
            ts = EPOCH + rng.randrange(20_000_000)
            records.append(
                event(name, ts, dur, cat=cat, pid=rank // 2, tid=rng.randrange(2), **args)
            )
        texts[f"t{rank}.pfw"] = lines(*records)
    return texts


def save_run(folder, texts):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


def texts_of(folder):
    texts = {}
    for path in sorted(folder.glob("*.pfw*")):
        data = path.read_bytes()
        texts[path.name] = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    return texts


NUMBERS = ["pid", "tid", "ts", "dur", "bytes", "rank", "loss", "offset"]
TEXTS = ["cat", "name", "hhash", "fhash", "fname", "hostname", "io_kind", "step"]


def frame_of(texts):
    """A row for each event. Numbers are exact Python objects, so sums cannot overflow."""
    pandas = pytest.importorskip("pandas")
    records = {
        name: [line.strip() for line in text.split("\n") if line.lstrip().startswith("{")]
        for name, text in texts.items()
    }
    rows = []
    for record in reference.load(records):
        if record.is_metadata:
            continue
        numbers = {key: reference.number(record.get((key,))) for key in NUMBERS}
        row = {key: None if n is None else Fraction(n) for key, n in numbers.items()}
        row |= {key: reference.written(record.get((key,))) for key in TEXTS}
        row["file"] = record.file.name
        rows.append(row)
    return pandas.DataFrame(rows, dtype=object)


@functools.cache
def frame_of_real(folder):
    """Tests share it, since it takes seconds to make, and so none may change it."""
    return frame_of(texts_of(folder))


def with_buckets(frame, interval_us):
    middles = zip(frame.ts, frame.dur, strict=True)
    buckets = [(ts + dur / 2) // interval_us * interval_us for ts, dur in middles]
    return frame.assign(time_bucket=buckets)


def groups_of(frame, keys):
    """Maps each key, with None for a missing value, to its events."""
    return {
        tuple(None if value != value else value for value in key): group
        for key, group in frame.groupby(list(keys), dropna=False, sort=False)
    }


def figures(column):
    values = column.dropna()
    real = values.astype(float)
    if values.empty:
        return {"total": 0, "min": None, "max": None, "mean": None, "std": None}
    deviation = real.std() if len(real) > 1 else 0
    return {
        "total": sum(values),
        "min": min(values),
        "max": max(values),
        "mean": pytest.approx(real.mean(), rel=1e-12),
        "std": pytest.approx(deviation, rel=1e-9, abs=1e-9),
    }


def percentile(column, q, accuracy=0.01):
    real = column.dropna().astype(float)
    if real.empty:
        return None
    neighbours = [abs(real.quantile(q, interpolation=side)) for side in ("lower", "higher")]
    return pytest.approx(real.quantile(q), abs=accuracy * max(neighbours) + 1e-9)


def histogram(column):
    bins = column.dropna().map(lambda value: math.floor(value).bit_length())
    return sorted([int(k), int(n)] for k, n in bins.value_counts().items())


def plain(row):
    """A parsed row whose sums and bounds stay exact, and whose other fractions are floats."""
    exact = (
        "total",
        "sum",
        "min",
        "max",
        "ts",
        "te",
        "time_bucket",
        "total_us",
        "min_us",
        "max_us",
    )
    return {
        key: (Fraction if key.endswith(exact) else float)(value)
        if hasattr(value, "is_finite")
        else value
        for key, value in row.items()
    }
