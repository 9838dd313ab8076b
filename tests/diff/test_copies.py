"""A folder search reads each event once, whatever copies and extracts lie in the folder."""

import gzip
import os
import random
import shlex
import shutil
import tarfile
from pathlib import Path

import pytest
from support.index import snapshot
from support.jobs import MIB, MS, Rank
from support.package import put, records_of, text_of
from support.reader import notes, warnings
from support.records import event, lines, loads

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
COPIES = [
    "pfw compress .",
    "pfw split .",
    "pfw split . -o parts -s 0.002 --no-compress",
    "pfw merge .",
    "pfw merge . -o all.pfw.gz",
    "pfw organize . -o groups -g reads:name==\\'read\\'",
    "dftracer_split",
    "dftracer_merge",
]
EXTRACTS = [
    "pfw view . -q dur>2ms -o slow.pfw.gz",
    "pfw view . -o everything.pfw",
    "pfw view . --no-metadata -o bare.pfw",
    "pfw aggregate . -o sums.pfw",
    "pfw call-tree . -o tree.pfw",
    "dftracer_call_tree .",
]
OTHERS = [
    "pfw count .",
    "pfw index .",
    "pfw analyze . -o analysis.json",
    "pfw view . -o events.arrow",
    "pfw merge split -o again.pfw",
    "pfw split all.pfw.gz -o resplit",
    "pfw view slow.pfw.gz -q name==\\'read\\' -o slower.pfw",
    "pfw view job-0.pfw -o job-1.pfw.gz",
    "pfw reconstruct groups -o back",
    "pfw aggregate parts -o parts/sums.pfw",
    "dftracer_aggregator",
    "dftracer_call_tree job-0.pfw",
    "dftracer_index",
    "dftracer_pgzip",
]


def ranks_text(number, calls=30):
    rank = Rank(number, host=f"node{number}")
    for i in range(calls):
        rank.call("read", f"/data/{number}", (1 + i % 4) * MS, ret=MIB)
        rank.compute(2 * MS)
    return rank.finish()


def make_run(root, calls=30):
    """Three ranks, of which one is gzipped and one lies in a subfolder."""
    for number, name in enumerate(["job-0.pfw", "job-1.pfw.gz", "node2/job-2.pfw"]):
        put(root / name, ranks_text(number, calls))
    return root


def execute(pfw, line, cwd, **options):
    program, *args = shlex.split(line)
    return type(pfw)(pfw.path.with_name(program))(*args, cwd=cwd, **options)


def figures(pfw, root):
    return loads(pfw("analyze", ".", "--json", cwd=root).stdout)


def count(pfw, *paths):
    return int(pfw("count", *paths).stdout)


def health(pfw, root):
    return {entry["kind"] for entry in figures(pfw, root)["health"]}


@pytest.fixture
def job(folder):
    return make_run(folder / "job")


EVENTS = 3 * (2 * 30 + 2)


@pytest.mark.parametrize("line", COPIES + EXTRACTS)
def test_what_a_command_leaves_in_a_run_is_skipped(pfw, job, line):
    before = figures(pfw, job), set(snapshot(job))
    execute(pfw, line, job)
    assert set(snapshot(job)) > before[1]
    result = pfw("count", job)
    assert (result.stdout, warnings(result), len(notes(result))) == (f"{EVENTS}\n", [], 1)
    assert figures(pfw, job) == before[0]


def test_copies_are_known_after_tar_renaming_and_gzip(pfw, job, folder):
    for line in COPIES[1:5] + EXTRACTS:
        execute(pfw, line, job, check=False)
    with tarfile.open(folder / "job.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        archive.add(job, "moved")
    with tarfile.open(folder / "job.tar") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            put(folder / "plain", archive.extractfile(member).read())
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "plain").rename(folder / member.name)
    moved = folder / "moved"
    (moved / "slow.pfw.gz").rename(moved / "rank-9.pfw.gz")
    (moved / "job-1.pfw.gz").rename(moved / "renamed.pfw.gz")
    for name in "job-0.pfw", "everything.pfw":
        put(moved / f"{name}.gz", (moved / name).read_bytes())
        (moved / name).unlink()
    assert count(pfw, moved) == EVENTS


@pytest.mark.parametrize("line", COPIES)
@pytest.mark.parametrize("gone", [["job-0.pfw"], ["job-0.pfw", "job-1.pfw.gz", "node2/job-2.pfw"]])
def test_a_copy_whose_source_is_gone_is_read(pfw, job, line, gone):
    before = figures(pfw, job)
    execute(pfw, line, job)
    for name in gone:
        if line != "pfw compress ." or not name.endswith(".gz"):
            (job / name).unlink()
    after = figures(pfw, job)
    assert after == before | {"traces": after["traces"]}


def test_a_named_copy_is_read(pfw, job):
    pfw("merge", job, "-o", job / "all.pfw")
    assert count(pfw, job / "all.pfw") == EVENTS
    for paths in (job, job / "all.pfw"), (job / "all.pfw", job):
        both = pfw("count", *paths)
        assert both.stdout == f"{2 * EVENTS}\n" and "twice" in warnings(both)[0]


def test_an_extract_alone_says_that_it_is_one(pfw, job, folder):
    (folder / "alone").mkdir()
    pfw("view", job, "-q", "dur > 2ms", "-o", folder / "alone" / "slow.pfw")
    assert count(pfw, folder / "alone") == 3 * 14
    assert "filtered" in health(pfw, folder / "alone")


def test_a_copy_that_overlaps_in_part_is_an_error(pfw, job):
    pfw("merge", job, "-o", job / "all.pfw")
    (job / "job-1.pfw.gz").unlink()
    with (job / "job-0.pfw").open("a") as grown:
        grown.write(lines(event("late")))
    result = pfw("count", job, check=False)
    assert (result.returncode, result.stdout) == (1, "") and "all.pfw" in result.stderr


@pytest.mark.parametrize("name", ["job-0.pfw", "job-1.pfw.gz"])
def test_a_copy_outlives_the_cutting_of_its_source(pfw, folder, name):
    job = make_run(folder / "job", calls=600)
    whole = count(pfw, job)
    pfw("merge", job, "-o", job / "all.pfw.gz")
    os.truncate(job / name, (job / name).stat().st_size * 3 // 4)
    result = pfw("count", job)
    assert int(result.stdout) == whole and "in place of its sources" in warnings(result)[0]
    assert pfw("merge", job, "-o", job / "all.pfw.gz", "--force", check=False).returncode
    assert count(pfw, job / "all.pfw.gz") == whole


@pytest.mark.parametrize("early", ["a.pfw", "z.pfw"])
def test_the_later_of_two_merges_is_read(pfw, folder, early):
    text, job = ranks_text(0, 900), folder / "job"
    trace = put(job / "job.pfw", "".join(text.splitlines(keepends=True)[:1000]))
    pfw("merge", job, "-o", job / early)
    pfw("merge", put(trace, text).parent, "-o", job / "final.pfw")
    trace.unlink()
    assert count(pfw, job) == 2 * 900 + 2


def test_a_gzipped_snapshot_gives_way_to_the_finished_trace(pfw, folder):
    records = ranks_text(0, 8000).splitlines(keepends=True)
    put(folder / "job.pfw.gz", "".join(records[:12_000]))
    put(folder / "final" / "job.pfw.gz", "".join(records))
    assert count(pfw, folder) == 2 * 8000 + 2


def test_a_copy_is_found_behind_a_lookalike(pfw, folder):
    text = ranks_text(0, 600)
    put(folder / "job.pfw", text.replace('"end"', '"fin"'))
    for name in "job.pfw.gz", "split/job.pfw.gz":
        put(folder / name, text)
    assert count(pfw, folder) == 2 * (2 * 600 + 2)


@pytest.mark.parametrize("name", ["all.pfw", "all.pfw.gz"])
def test_what_was_appended_to_a_copy_is_read(pfw, job, folder, name):
    pfw("merge", job, "-o", job / name)
    with (job / name).open("ab") as copy:
        copy.write(put(folder / name, ranks_text(7)).read_bytes())
    assert count(pfw, job) == EVENTS // 3 * 4


def test_a_call_tree_whose_source_is_elsewhere_is_read(pfw, job, folder):
    pfw("call-tree", put(folder / "other.pfw", ranks_text(7)), "-o", job / "tree.pfw")
    assert count(pfw, job) == EVENTS + count(pfw, job / "tree.pfw")


def test_a_copy_of_an_earlier_run_under_the_same_names(pfw, job):
    pfw("split", job, "-o", job / "split")
    for number, name in enumerate(["job-0.pfw", "job-1.pfw.gz", "node2/job-2.pfw"]):
        put(job / name, ranks_text(number + 3))
    assert "two runs may be mixed" in warnings(pfw("count", job))[0]
    assert "mixed_runs" in health(pfw, job)


def test_the_analyses_notice_another_tool_s_extract(pfw, job):
    assert "copies" not in health(pfw, job)
    put(job / "slow.pfw", pfw("view", job, "-q", "dur > 2ms").stdout)
    assert "copies" in health(pfw, job)
    assert "42 events occur twice" in warnings(pfw("call-tree", job))[0]


def test_equal_calls_in_one_file_are_no_copies(pfw, folder):
    put(folder / "a.pfw", lines(event("to", 1, 5), event("to", 1, 5)))
    put(folder / "b.pfw", lines(event("to", 9, 5)))
    assert warnings(pfw("call-tree", folder)) == []


@pytest.mark.parametrize("calls", [30, 8000])
def test_the_copies_that_upstream_leaves(pfw, folder, calls):
    job = make_run(folder / "job", calls)
    text = text_of(job / "job-1.pfw.gz")
    halves = text[: len(text) // 2], text[len(text) // 2 :]
    (job / "split").mkdir()
    (job / "split" / "job-1.pfw.gz").write_bytes(b"".join(map(gzip.compress, halves)))
    put(job / "split" / "job-0.pfw.gz", (job / "job-0.pfw").read_bytes())
    result = pfw("count", job)
    assert (int(result.stdout), warnings(result)) == (3 * (2 * calls + 2), [])
    assert count(pfw, job / "split") == 2 * (2 * calls + 2)


def test_a_shared_name_makes_no_copy(pfw, job):
    put(job / "split" / "job-0.pfw", ranks_text(7))
    put(job / "node3" / "job-2.pfw", ranks_text(8))
    result = pfw("count", job)
    assert (int(result.stdout), result.stderr) == (EVENTS // 3 * 5, "")


def test_another_run_s_copy_is_read_though_its_sources_have_these_names(pfw, job, folder):
    other = folder / "other"
    put(other / "job-0.pfw", ranks_text(5))
    pfw("merge", other, "-o", job / "other.pfw")
    assert count(pfw, job) == EVENTS // 3 * 4


def test_the_longer_of_two_twins_is_read(pfw, folder):
    text = ranks_text(0)
    start = "".join(text.splitlines(keepends=True)[:20])
    for name, contents in ("a", (text, start)), ("b", (start, text)):
        for ending, content in zip((".pfw", ".pfw.gz"), contents, strict=True):
            put(folder / name / f"job{ending}", content)
        assert count(pfw, folder / name) == EVENTS // 3


def test_twins_that_differ_are_both_read(pfw, job):
    put(job / "job-0.pfw.gz", ranks_text(7))
    assert count(pfw, job) == EVENTS // 3 * 4
    assert "differing_twins" in health(pfw, job)


def test_the_real_twins_that_differ(pfw, corpus):
    run = corpus / "dft-0x-small"
    files = sorted(run.glob("*.pfw*"))
    assert count(pfw, run) == sum(count(pfw, path) for path in files) and len(files) == 2
    assert "differing_twins" in health(pfw, run)


def test_a_trace_written_by_view_keeps_ranks_hosts_and_units(pfw, folder):
    run = FIXTURES / "tracer" / "python-fork-ns"
    fields = "--fields", "rank,host,ts,dur,fname", "--format", "csv"
    for source in run, FIXTURES / "tracer" / "user-rank":
        pfw("view", source, "-q", "dur >= 0", "-o", folder / "extract.pfw.gz")
        wanted = pfw("view", source, "-q", "dur >= 0", *fields).stdout
        assert pfw("view", folder / "extract.pfw.gz", *fields).stdout == wanted


def test_what_view_prints_has_no_records_of_ours(pfw, job):
    printed = list(map(loads, pfw("view", job / "job-0.pfw").stdout.splitlines()))
    assert printed == records_of(job / "job-0.pfw")


@pytest.mark.parametrize("version", ["copies-v1", "copies-v2"])
def test_stored_copies(pfw, folder, version):
    """Each folder has two ranks of four events, and their merged and split copies."""
    run = shutil.copytree(FIXTURES / version, folder / "run")
    fields = "--by", "rank,host,fname"
    wanted = pfw("count", *run.glob("rank-*"), *fields).stdout
    assert count(pfw, run) == 8
    for path in run, run / "merged.pfw", run / "split":
        assert pfw("count", path, *fields).stdout == wanted
    for path in [*run.glob("rank-*")]:
        path.unlink()
    shutil.rmtree(run / "split")
    assert pfw("count", run, *fields).stdout == wanted


@pytest.mark.parametrize("seed", range(3 * int(os.environ.get("PFW_TEST_SEEDS", "2"))))
def test_no_default_commands_change_the_figures_or_lose_a_byte(pfw, folder, seed):
    rng = random.Random(seed)
    job = make_run(folder / "job", calls=rng.choice([5, 400]))
    if seed % 2:  # a rank that was killed
        os.truncate(job / "job-0.pfw", (job / "job-0.pfw").stat().st_size - 200)
    before, originals = figures(pfw, job), {path: text_of(job / path) for path in snapshot(job)}
    done = []
    for line in rng.choices(COPIES + EXTRACTS + OTHERS, k=25):
        done.append(line)
        execute(pfw, line, job, check=False)
        assert figures(pfw, job) == before, done
        for path, text in originals.items():
            # Only dftracer_pgzip may take a trace, in exchange for its gzip.
            found = job / path if (job / path).exists() else job / f"{path}.gz"
            assert text_of(found) == text and (found == job / path or "dftracer_pgzip" in done), (
                done
            )
