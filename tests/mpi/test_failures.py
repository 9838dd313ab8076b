"""A failure on any rank ends the job with its cause, and leaves no output."""

import os
import signal
import time

import pytest
from support.command import TIMEOUT_SECONDS
from support.records import event, lines


def with_one_odd_rank(ranks, setup, *args, odd=3, **options):
    """Runs four ranks, one of which first runs a line of shell."""
    program = [ranks.program, *args]
    apps = [["sh", "-c", f'{setup}; exec "$@"', "sh"] if i == odd else [] for i in range(4)]
    words = [word for app in apps for word in (":", "-n", 1, *app, *program)]
    return ranks.launcher(*words[1:], check=False, **options)


@pytest.mark.parametrize("odd", [0, 2, 3])
def test_a_rank_that_fails_midway(ranks, job, tmp_path, odd):
    output = tmp_path / "tree.json"
    output.write_text("earlier")
    flags = "call-tree", job, "--no-index", "--memory-budget", "1KiB", "-o", output
    result = with_one_odd_rank(ranks, "export TMPDIR=/dev/null", *flags, odd=odd)
    assert result.returncode == 1
    where = f"rank {odd}: " if odd else ""
    assert result.stderr.startswith(f"pfw: error: {where}cannot use a temporary file")
    assert result.stderr.count("\n") == 1
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"tree.json": "earlier"}


def test_a_rank_that_fails_before_it_joins_in(ranks, pfw, job, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    flags = "diagnose", job, "--no-index", "--config", "config.json"
    result = with_one_odd_rank(ranks, "cd /", *flags, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "rank 3: cannot open config.json" in result.stderr


@pytest.mark.parametrize("command", ["call-tree --format chrome", "aggregate --by name"])
def test_a_rank_that_runs_out_of_memory(ranks, pfw, injector, some, tmp_path, command):
    """Rank 2 stands between ranks 0 and 3, so neither may be left waiting for it."""
    for pid in range(4):
        (tmp_path / f"{pid}.pfw").write_text(lines(event("f", 1, 2, pid=pid)))
    words, log = [*command.split(), tmp_path, "--no-index", "--threads=1"], tmp_path / "log"

    def attempt(number):
        setup = f"export LD_PRELOAD={injector} PFW_FAULT=own:{number} PFW_FAULT_LOG={log}"
        return with_one_odd_rank(ranks, setup, *words, odd=2)

    right = pfw(*words).stdout
    assert attempt(0).stdout == right
    before_it_joins = 1
    for number in before_it_joins, *some(range(2, int(log.read_text().split()[0]) + 1), 4):
        result = attempt(number)
        is_right = (result.returncode, result.stdout) == (0, right)
        assert is_right or (result.returncode == 1 and "memory" in result.stderr), (number, result)


def test_ranks_that_cannot_stage_their_tables(ranks, pfw, job, tmp_path):
    (tmp_path / ".dftindex").mkdir()
    pfw("index", min(job.iterdir()), "--index-dir", tmp_path)
    (store,) = (tmp_path / ".dftindex").iterdir()
    (store / "uncommitted").write_text("")
    result = ranks(2, "index", job, "--index-dir", tmp_path, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot write the index" in result.stderr


def test_a_killed_rank(ranks, job, tmp_path):
    """Rank 0 waits to open its second output, a pipe, with the first one begun."""
    out = tmp_path / "out"
    out.mkdir()
    os.mkfifo(tmp_path / "pipe")
    program = ranks.program.with_name("dftracer_call_tree_mpi")
    run = [program, job, "--no-index", "-o", out / "t.json", "--text", tmp_path / "pipe"]
    victim = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', tmp_path / "pid", *run]
    grace = {"OMPI_MCA_odls_base_sigkill_timeout": 1}
    with ranks.launcher.start("-n", 1, *run, ":", "-n", 1, *victim, env=grace) as process:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not any(out.iterdir()):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.02)
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode != 0
    assert not any(out.iterdir())


def test_a_failure_that_all_ranks_meet_is_said_once(ranks, job, tmp_path):
    assert ranks.agree(3, "count", job, "-q", "dur >").returncode == 2
    full = ranks.agree(3, "call-tree", job, "--no-index", "--format", "text", "-o", "/dev/full")
    assert "No space left" in full.stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("view t.pfw", "does not work across ranks"),
        ("count -", "is a stream"),
        ("index . --drop", "no work for many ranks"),
        ("call-tree t.calltree", "read by one process"),
        ("aggregate t.pfw -o t.pfw", "both an input and the output"),
    ],
)
def test_what_ranks_cannot_share_is_refused(ranks, tmp_path, words, reason):
    (tmp_path / "t.pfw").write_text(lines(event("read")))
    result = ranks(2, *words.split(), check=False, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count(reason) == 1


def test_ranks_with_different_arguments_are_refused(ranks, job):
    result = with_one_odd_rank(ranks, 'set -- "$@" --strict', "count", job, "--no-index")
    assert (result.returncode, result.stdout) == (2, "")
    assert "same arguments" in result.stderr


@pytest.mark.parametrize("differing", ["c.json", "run/b.pfw"])
def test_ranks_that_see_different_files_fail(ranks, tmp_path, differing):
    line = '{"name":"read","cat":"POSIX","ph":"X","pid":%d,"tid":1,"ts":1,"dur":1}\n'
    texts = {"c.json": '{"thresholds": {"reopens": 5}}', "run/a.pfw": line % 1 * 2}
    texts["run/b.pfw"] = line % 2 * 2
    other = texts | {differing: "{}" if differing == "c.json" else line % 2}
    words = []
    for name, files in (("first", texts), ("second", other)):
        (tmp_path / name / "run").mkdir(parents=True)
        for path, text in files.items():
            (tmp_path / name / path).write_text(text)
        words += [":", "-n", 1, "-wdir", tmp_path / name, ranks.program]
        words += ["diagnose", "run", "--no-index", "--config", "c.json"]
    result = ranks.launcher(*words[1:], check=False)
    assert result.returncode != 0
    assert ("other settings" if differing == "c.json" else "shorter on rank 1") in result.stderr
