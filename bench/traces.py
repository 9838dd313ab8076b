"""Makes the benchmark's trace sets, once, with answers that do not come from pfw."""

import gzip
import hashlib
import json
import re
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SLOW_MICROSECONDS = 567_000
REPEATED_TEXT_BYTES = 200_000_000
REPEATED_FILES = 4
REPEATED_RUN_BYTES = 1_000_000_000
MEMBER_BYTES = 16 << 20
MANY_PATHS = 1_000_000
SMALL_FILE_RECORDS = 100
SMALL_FILE_SLOW_MICROSECONDS = 1000  # no event of so short a job reaches the usual bound


class MissingCorpus(Exception):
    """The real trace that a set is made from is not here."""


@dataclass(frozen=True)
class Sources:
    pfw: Path
    corpus: Path
    cache: Path


@dataclass(frozen=True)
class Facts:
    query: str
    matches: int
    text_bytes: int
    events: int | None = None  # of generated sets


@dataclass(frozen=True)
class TraceSet:
    directory: Path
    files: list[Path]
    facts: Facts


Maker = Callable[[Sources, Path], Facts]


def _generate(
    sources: Sources, directory: Path, ranks: int, records: int, slow: int = SLOW_MICROSECONDS
) -> Facts:
    subprocess.run([sources.pfw, "generate", directory, str(ranks), str(records), "1"], check=True)
    long_duration = re.compile(rb'"dur":(\d{%d,})' % len(str(slow)))
    matches = text_bytes = events = 0
    for path in directory.iterdir():
        with gzip.open(path) as file:
            while text := file.read(1 << 22) + file.readline():
                text_bytes += len(text)
                events += text.count(b'"ph":') - text.count(b'"ph":"M"')
                matches += sum(int(dur) > slow for dur in long_duration.findall(text))
    return Facts(f"dur > {slow}", matches, text_bytes, events)


def ranks(sources: Sources, directory: Path) -> Facts:
    """The benchmark set. It must never change, or old figures could not be compared."""
    facts = _generate(sources, directory, 16, 625_000)
    if facts.matches != 984:
        raise ValueError(f"the generator changed: {facts.matches} events match, not 984")
    return facts


def single(sources: Sources, directory: Path) -> Facts:
    """One large file of one gzip member, which only one thread can inflate."""
    return _generate(sources, directory, 1, 5_000_000)


def members(sources: Sources, directory: Path) -> Facts:
    """The text of `single` in many gzip members, which end at the ends of lines."""
    source = load(single, sources)
    with gzip.open(source.files[0]) as file, (directory / "members.pfw.gz").open("wb") as copy:
        while text := file.read(MEMBER_BYTES) + file.readline():
            copy.write(gzip.compress(text, compresslevel=6))
    return source.facts


def tenth(sources: Sources, directory: Path) -> Facts:
    """The benchmark set's files, at a tenth of their length."""
    return _generate(sources, directory, 16, 62_500)


def _generate_uncounted(sources: Sources, directory: Path, ranks: int, records: int) -> Facts:
    subprocess.run([sources.pfw, "generate", directory, str(ranks), str(records), "1"], check=True)
    return Facts("", 0, 0)


def hundred_million(sources: Sources, directory: Path) -> Facts:
    return _generate_uncounted(sources, directory, 160, 635_000)


def two_thousand_ranks(sources: Sources, directory: Path) -> Facts:
    return _generate_uncounted(sources, directory, 2000, 5000)


def two_million(sources: Sources, directory: Path) -> Facts:
    return _generate_uncounted(sources, directory, 16, 125_000)


def tiny(sources: Sources, directory: Path) -> Facts:
    return _generate(sources, directory, 1, 1000, SMALL_FILE_SLOW_MICROSECONDS)


def small_1k(sources: Sources, directory: Path) -> Facts:
    return _generate(sources, directory, 1_000, SMALL_FILE_RECORDS, SMALL_FILE_SLOW_MICROSECONDS)


def small_10k(sources: Sources, directory: Path) -> Facts:
    """So many small files that the cost of each file outweighs that of its text."""
    return _generate(sources, directory, 10_000, SMALL_FILE_RECORDS, SMALL_FILE_SLOW_MICROSECONDS)


def _cycle(directory: Path, events: int) -> Facts:
    """One thread that calls z once, and then a to f in turn."""
    size = 0
    with gzip.open(directory / "cycle.pfw.gz", "wt", compresslevel=1) as file:
        for i in range(events):
            name = "abcdef"[i % 6] if i else "z"
            size += file.write(
                f'{{"name":"{name}","cat":"app","pid":1,"tid":1,"ts":{3 * i},"dur":2,"ph":"X"}}\n'
            )
    return Facts("dur > 1", events, size, events)


def cycle_300k(sources: Sources, directory: Path) -> Facts:
    return _cycle(directory, 300_000)


def cycle_3m(sources: Sources, directory: Path) -> Facts:
    return _cycle(directory, 3_000_000)


def million_paths(sources: Sources, directory: Path) -> Facts:
    """One process that opens, reads and closes each of many files once.

    Each read is recorded before its open, so that there is something to sort.
    """
    process, host = '"pid":1000,"tid":1000', '"hhash":"00000000000000a1"'
    calls = (
        ("read", 6, 20, '"fd":3,"count":4096,"ret":4096'),
        ("open64", 0, 5, '"flags":0,"ret":3'),
        ("close", 27, 2, '"fd":3,"ret":0'),
    )

    def definition(kind: str, name: str, value: str) -> str:
        return (
            f'{{"name":"{kind}","cat":"dftracer",{process},"ph":"M",'
            f'"args":{{{host},"name":"{name}","value":"{value}"}}}}\n'
        )

    with gzip.open(directory / "paths.pfw.gz", "wt", compresslevel=1) as file:
        size = file.write("[\n" + definition("HH", "node0", "00000000000000a1"))
        for i in range(MANY_PATHS):
            path, start = f"/data/train/img_{i}.npz", 1_750_000_000_000_000 + 40 * i
            fhash = hashlib.blake2b(path.encode(), digest_size=8).hexdigest()
            events = "".join(
                f'{{"name":"{name}","cat":"POSIX",{process},"ts":{start + delay},"dur":{dur},'
                f'"ph":"X","args":{{{host},"fhash":"{fhash}",{args}}}}}\n'
                for name, delay, dur, args in calls
            )
            size += file.write(definition("FH", path, fhash) + events)
        size += file.write("]\n")
    return Facts("dur > 10", MANY_PATHS, size, len(calls) * MANY_PATHS)


def _read_real(sources: Sources, name: str) -> bytes:
    path = sources.corpus / name
    if not path.is_file():
        raise MissingCorpus(f"{path} is not here")
    return gzip.decompress(path.read_bytes())


def _write_repeated(directory: Path, text: Callable[[int], bytes], unit: int) -> tuple[int, int]:
    """Writes files of text(copies), and returns the copies and the bytes in all of them."""
    copies = max(1, round(REPEATED_TEXT_BYTES / REPEATED_FILES / unit))
    data = text(copies)
    packed = gzip.compress(data, compresslevel=6)
    for number in range(REPEATED_FILES):
        (directory / f"copy{number}.gz").write_bytes(packed)
    return copies * REPEATED_FILES, len(data) * REPEATED_FILES


def _count_slow(records: list[dict[str, str | float]]) -> int:
    return sum(float(record.get("dur", 0)) > 1000 for record in records)


def quoted(sources: Sources, directory: Path) -> Facts:
    """An early DFTracer's output, in which every number is a string."""
    body = _read_real(sources, "dft-2024-07-single/test-trace.pfw.gz").removeprefix(b"[\n")
    slow = _count_slow([json.loads(line) for line in body.splitlines() if line.strip()])
    copies, size = _write_repeated(directory, lambda n: b"[\n" + body * n, len(body))
    return Facts("dur > 1000", slow * copies, size)


def kineto(sources: Sources, directory: Path) -> Facts:
    """The PyTorch profiler's output: several lines a record, and fractional times."""
    text = _read_real(sources, "kineto-hta/rank-0.Apr_03_18_51_38.1102.pt.trace.json.gz")
    slow = _count_slow(json.loads(text)["traceEvents"])
    opening = b'"traceEvents": ['
    start = text.index(opening) + len(opening)
    end = text.index(b"\n  ]", start)
    head, body, tail = text[:start], text[start:end], text[end:]
    copies, size = _write_repeated(
        directory, lambda n: head + b",".join([body] * n) + tail, len(body)
    )
    return Facts("dur > 1000", slow * copies, size)


def cm1(sources: Sources, directory: Path) -> Facts:
    """A copy of a real run of 48 MPI ranks."""
    run = sources.corpus / "dft-cm1-48"
    if not run.is_dir():
        raise MissingCorpus(f"{run} is not here")
    slow = size = 0
    for path in run.glob("*.pfw.gz"):
        shutil.copyfile(path, directory / path.name)
        text = gzip.decompress(path.read_bytes())
        size += len(text)
        slow += _count_slow([json.loads(line) for line in text.splitlines() if b"{" in line])
    return Facts("dur > 1000", slow, size)


def _repeat_file(source: Path, directory: Path, copies: int) -> int:
    """Each copy starts 10,000 s after the last. Metadata is written once."""
    text = gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes()
    records = [line for line in text.splitlines(keepends=True) if line.startswith(b"{")]
    events = b"".join(line for line in records if b'"ph":"M"' not in line)
    (lead,) = set(re.findall(rb'"ts":(\d{6})\d{10},', events))
    with gzip.open(directory / f"{source.name.removesuffix('.gz')}.gz", "wb", 6) as file:
        size = file.write(b"[\n" + b"".join(records))
        for number in range(int(lead) + 1, int(lead) + copies):
            size += file.write(events.replace(b'"ts":' + lead, b'"ts":%d' % number))
        return size + file.write(b"]\n")


def _repeat_run(run: Path, directory: Path, text_bytes: int) -> Facts:
    paths = sorted(run.glob("*.pfw*"))
    if not paths:
        raise MissingCorpus(f"{run} is not here")
    copies = REPEATED_RUN_BYTES // text_bytes
    return Facts("", 0, sum(_repeat_file(path, directory, copies) for path in paths))


def cm1_repeated(sources: Sources, directory: Path) -> Facts:
    return _repeat_run(sources.corpus / "dft-cm1-48", directory, 52_000_000)


def dlio_repeated(sources: Sources, directory: Path) -> Facts:
    return _repeat_run(sources.corpus / "dft-dlio-8", directory, 4_100_000)


def load(maker: Maker, sources: Sources) -> TraceSet:
    """Returns a set from the cache, making it first if need be."""
    directory = sources.cache / maker.__name__
    facts_file = sources.cache / f"{maker.__name__}.json"
    if not (facts_file.is_file() and directory.is_dir()):
        facts_file.unlink(missing_ok=True)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        # In another process, because this one's peak memory is a floor for every measurement.
        with ProcessPoolExecutor(1) as pool:
            facts = pool.submit(maker, sources, directory).result()
        facts_file.write_text(json.dumps(vars(facts)))
    files = sorted(directory.glob("*.gz"))
    return TraceSet(directory, files, Facts(**json.loads(facts_file.read_text())))
