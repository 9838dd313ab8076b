"""Whoever cannot open a trace gets nothing of it from a store or a copy. These need real users."""

import os
import stat
import struct

import pytest
from support.index import STORE, explained, sample
from support.records import lines
from support.users import PROJECT

SECRET = "secret"
COPIES = [
    "split {run} -o {out}",
    "merge {run} -o {out}/all.pfw.gz",
    "organize {run} -o {out} -g long:dur>0",
    "view {run} -o {out}/some.pfw",
    "view {run} -o {out}/events.arrow",
    "view {run} -o {out}/events.csv",
    "aggregate {run} -o {out}/sums.json",
    "call-tree {run} -o {out}/tree.calltree",
    "call-tree {run} -o {out}/tree.arrow",
    "analyze {run} -o {out}/analysis.json",
]


def folder_of(user, path, mode=0o755, group=None):
    path.mkdir()
    return user.give(path, mode, group)


def trace_of(user, path, mode=0o644, group=None):
    path.write_text(lines(*sample(path.stem)))
    return user.give(path, mode, group)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def stored_data(user, home):
    """The store's files that a user can read, apart from the empty locks."""
    return [path for path in user.readable(home / STORE) if path.stat().st_size]


def check_nothing_leaks(user, run, *flags):
    for command in "read", "view", "stats", "info", "aggregate", "call-tree":
        result = user(command, run, *flags, check=False)
        assert SECRET not in result.stdout.replace(f"{SECRET}.pfw", ""), command
        assert result.returncode == 1, command


@pytest.fixture
def run(cluster):
    """A folder of the project's group with a trace that all can read."""
    path = folder_of(cluster.owner, cluster.root / "run", 0o2775, PROJECT)
    trace_of(cluster.owner, path / "open.pfw", group=PROJECT)
    return path


# ---- Whose store it is ----


def test_a_colleague_s_reading_leaves_the_run_the_owner_s(cluster, run):
    assert cluster.colleague("count", run).stdout == "200\n"
    assert os.listdir(run) == ["open.pfw"]
    assert cluster.owner.readable(cluster.colleague.home / ".cache") == []


@pytest.mark.parametrize("umask", [0o022, 0o077])
@pytest.mark.parametrize("mode", [0o2775, 0o770, 0o777])
def test_the_owner_can_update_pack_and_delete_a_colleague_s_index(cluster, run, mode, umask):
    owner = cluster.owner
    run.chmod(mode)
    cluster.colleague("index", run, umask=umask)
    assert (run / STORE).stat().st_gid == PROJECT
    trace_of(owner, run / "later.pfw", group=PROJECT)
    owner("index", run)
    assert explained(owner("count", run, "--explain", "--no-auto-index")).from_index == 2
    assert owner.can("tar", "-cf", owner.home / "run.tar", run)
    assert owner.can("rm", "-rf", run / ".dftindex")


def test_a_stranger_s_store_in_a_sticky_folder_is_not_trusted(cluster, run):
    run.chmod(0o1777)
    cluster.stranger("index", run)
    assert explained(cluster.owner("count", run, "--explain")).from_index == 0
    refused = cluster.owner("index", run, check=False)
    assert (refused.returncode, "is another user's" in refused.stderr) == (1, True)
    cluster.owner("index", run, "--drop")
    cluster.owner("index", run)


def test_those_who_may_write_a_store_keep_it_fresh(cluster, run):
    cluster.owner("index", run, umask=0o077)
    for name, user, is_writer in ("b", cluster.colleague, True), ("c", cluster.stranger, False):
        trace_of(cluster.owner, run / f"{name}.pfw")
        first = user("count", run, "--explain")
        assert (explained(first).from_text, first.stderr.count("pfw: warning")) == (1, 0)
        assert explained(user("count", run, "--explain")).from_text == 0
        assert (user.home / ".cache").exists() != is_writer


# ---- Stores ----


@pytest.mark.parametrize(
    ("file_mode", "folder_mode", "colleague_may"),
    [(0o600, 0o755, False), (0o644, 0o700, False), (0o640, 0o755, True), (0o644, 0o750, True)],
)
def test_a_store_is_as_strict_as_its_strictest_trace(
    cluster, run, file_mode, folder_mode, colleague_may
):
    inner = folder_of(cluster.owner, run / "inner", folder_mode, PROJECT)
    trace = trace_of(cluster.owner, inner / f"{SECRET}.pfw", file_mode, PROJECT)
    cluster.owner("index", run, umask=0)
    assert stored_data(cluster.stranger, run) == []
    check_nothing_leaks(cluster.stranger, trace)
    check_nothing_leaks(cluster.stranger, run)
    assert bool(stored_data(cluster.colleague, run)) == colleague_may
    if colleague_may:
        assert explained(cluster.colleague("count", run, "--explain")).from_index == 2


def test_a_store_elsewhere_is_as_strict_as_the_folders_above_the_traces(cluster):
    owner = cluster.owner
    private = folder_of(owner, cluster.root / "private", 0o700)
    run = folder_of(owner, private / "run")
    trace_of(owner, run / f"{SECRET}.pfw")
    public = folder_of(owner, cluster.root / "public")
    owner("count", run, "--index-dir", public)
    assert stored_data(cluster.stranger, public) == []


def test_an_index_folder_that_leads_out_of_a_private_one(cluster):
    owner = cluster.owner
    run = folder_of(owner, folder_of(owner, cluster.root / "private", 0o700) / "run")
    trace_of(owner, run / f"{SECRET}.pfw")
    fast = folder_of(owner, cluster.root / "fast")
    (run / ".dftindex").symlink_to(fast)
    owner("index", run)
    assert cluster.stranger.readable(fast) == []


@pytest.mark.parametrize("home", ["", "inner"])
@pytest.mark.parametrize("used", ["", "inner"])
def test_a_store_of_version_1_is_closed_wherever_it_lies(cluster, run, home, used):
    owner = cluster.owner
    trace_of(owner, folder_of(owner, run / "inner") / f"{SECRET}.pfw", 0o600)
    old = folder_of(owner, folder_of(owner, run / home / ".dftindex") / "pfw-v1")
    table = trace_of(owner, old / "table.sst")
    assert cluster.stranger.can("cat", table)
    owner("count", run / used)
    assert not cluster.stranger.can("cat", table)


def test_a_link_to_a_private_trace(cluster, run):
    private = folder_of(cluster.owner, cluster.root / "private", 0o700)
    (run / f"{SECRET}.pfw").symlink_to(trace_of(cluster.owner, private / f"{SECRET}.pfw"))
    cluster.owner("index", run)
    assert stored_data(cluster.stranger, run) == []


def test_an_acl_that_shuts_one_user_out(cluster, run):
    trace = trace_of(cluster.owner, run / f"{SECRET}.pfw")
    # user::rw-, user:stranger:---, group::r--, mask::r--, other::r--
    entries = [(1, 6, -1), (2, 0, cluster.stranger.uid), (4, 4, -1), (16, 4, -1), (32, 4, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(trace, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("the file system has no POSIX ACLs")
    cluster.owner("index", run)
    cluster.owner("merge", run, "-o", run / "all.pfw")
    assert cluster.stranger.readable(run / "all.pfw") == stored_data(cluster.stranger, run) == []


@pytest.mark.parametrize("closed", [f"inner/{SECRET}.pfw", "inner"])
@pytest.mark.parametrize("next_use", ["count", "index"])
def test_a_later_chmod_is_honoured_at_the_next_use(cluster, run, closed, next_use):
    owner, stranger = cluster.owner, cluster.stranger
    trace = trace_of(owner, folder_of(owner, run / "inner") / f"{SECRET}.pfw")
    owner("index", run)
    assert SECRET in stranger("read", trace).stdout and stored_data(stranger, run)

    (run / closed).chmod(0o700)
    check_nothing_leaks(stranger, trace)
    check_nothing_leaks(stranger, run)
    owner(next_use, run)
    assert stored_data(stranger, run) == []
    assert explained(owner("count", run, "--explain")).from_index == 2


def test_a_chmod_empties_a_store_that_its_user_cannot_close(cluster, run):
    trace = trace_of(cluster.owner, run / f"{SECRET}.pfw")
    cluster.colleague("index", run)
    trace.chmod(0o600)
    cluster.owner("count", run)
    trace.chmod(0o644)  # so that the store would serve it, if it still had it
    served = cluster.stranger("count", trace, "--explain", "--no-auto-index")
    assert explained(served).from_index == 0


def test_one_s_own_cache_stops_serving_a_closed_trace(cluster, run):
    trace = trace_of(cluster.owner, run / f"{SECRET}.pfw")
    cluster.stranger("count", run)
    trace.chmod(0o600)
    check_nothing_leaks(cluster.stranger, run)


def test_a_private_trace_stays_out_of_an_open_store(cluster, run):
    cluster.colleague("index", run)
    trace = trace_of(cluster.owner, run / f"{SECRET}.pfw", 0o600)
    assert cluster.owner("count", run).stdout == "400\n"
    trace.chmod(0o644)
    served = cluster.stranger("count", trace, "--explain", "--no-auto-index")
    assert explained(served).from_index == 0


# ---- Copies ----


@pytest.mark.parametrize("call", COPIES)
@pytest.mark.parametrize(
    ("file_mode", "folder_mode", "readers"),
    [(0o644, 0o755, 2), (0o640, 0o755, 1), (0o644, 0o750, 1), (0o600, 0o755, 0), (0o644, 0o700, 0)],
)
def test_a_copy_is_as_strict_as_its_strictest_source(
    cluster, run, call, file_mode, folder_mode, readers
):
    trace_of(cluster.owner, run / f"{SECRET}.pfw", file_mode, PROJECT)
    run.chmod(folder_mode)
    out = folder_of(cluster.owner, cluster.root / "out")
    cluster.owner(*call.format(run=run, out=out).split())
    found = [bool(user.readable(out)) for user in (cluster.colleague, cluster.stranger)]
    assert found == [readers >= 1, readers >= 2]


def test_compress_and_reconstruct_keep_a_trace_private(cluster, run):
    owner = cluster.owner
    trace = trace_of(owner, run / f"{SECRET}.pfw", 0o600)
    owner("organize", trace, "-o", owner.home / "groups", "-g", "long:dur>0")
    owner("reconstruct", owner.home / "groups", "-o", owner.home / "back")
    owner("compress", trace)
    for path in owner.home / "back", run / f"{SECRET}.pfw.gz":
        assert cluster.colleague.readable(path) == []


def test_a_replaced_output_gets_no_new_readers(cluster, run):
    output = run / "events.csv"
    cluster.owner("view", run, "-o", output)
    output.chmod(0o600)
    cluster.owner("view", run, "-o", output)
    assert mode_of(output) == 0o600


def test_a_copy_of_open_traces_follows_the_umask(cluster, run):
    for umask in 0o002, 0o077:
        output = run / f"{umask}.csv"
        cluster.owner("view", run, "-o", output, umask=umask)
        assert mode_of(output) == 0o666 & ~umask
