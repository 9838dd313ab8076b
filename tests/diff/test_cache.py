"""Reading leaves nothing beside the traces: its index goes to a private cache of bounded size."""

import os
import stat

import pytest
from support.index import STORE, Run, explained, sample, snapshot
from support.reader import notes
from support.records import loads

READS = [
    "count",
    "view -q dur>0",
    "read",
    "info",
    "stats",
    "validate",
    "aggregate",
    "analyze",
    "diagnose",
    "call-tree",
]
NO_CHOICE = {"PFW_CACHE_DIR": None, "XDG_CACHE_HOME": None}


def cached(pfw, **options):
    return loads(pfw("cache", "--json", **options).stdout)


def cached_paths(pfw):
    return [run["path"] for run in cached(pfw)["runs"]]


def disk_bytes(folder):
    return sum(map(len, snapshot(folder).values()))


def bulky(pfw, root, events=20_000):
    """A run whose index takes about 12 bytes an event."""
    run = Run(pfw, root)
    run.put("a.pfw", sample(root.name, events))
    return run


@pytest.mark.parametrize("command", READS)
def test_reading_leaves_nothing_in_the_run(pfw, run, folder, command):
    before = sorted(folder.rglob("*")), run.root.stat().st_mtime_ns
    name, *flags = command.split()
    pfw(name, run.root, *flags, cwd=folder)
    assert (sorted(folder.rglob("*")), run.root.stat().st_mtime_ns) == before


@pytest.mark.parametrize("name", ["event_count", "info", "stats", "view", "aggregator"])
def test_nor_do_upstream_s_names(pfw, run, folder, name):
    before = sorted(run.root.rglob("*"))
    flags = {"view": ["--query", "dur > 0"], "aggregator": ["-o", folder / "out.json"]}
    type(pfw)(pfw.path.with_name(f"dftracer_{name}"))("-d", run.root, *flags.get(name, []))
    assert sorted(run.root.rglob("*")) == before


def test_the_second_read_comes_from_a_private_cache(pfw, run, cache):
    assert explained(run.check(umask=0)).from_text == 3
    run.check_indexed()
    assert {stat.S_IMODE(p.stat().st_mode) for p in (cache, *cache.iterdir())} == {0o700}
    found = cached(pfw)
    assert (found["directory"], found["limit"]) == (str(cache), 2 << 30)
    assert [entry["path"] for entry in found["runs"]] == [str(run.root)]
    assert found["bytes"] >= disk_bytes(cache) * 0.9 > 0
    assert str(run.root) in pfw("cache").stdout


def test_clearing_removes_the_runs_and_nothing_else(pfw, run, cache):
    run.check()
    (cache / "notes.txt").write_text("mine")
    pfw("cache", "--clear")
    assert [path.name for path in cache.iterdir()] == ["notes.txt"]
    assert (cached(pfw)["runs"], explained(run.check()).from_text) == ([], 3)


def test_where_the_cache_is(pfw, run, folder):
    home, xdg = folder / "home", folder / "xdg"
    home.mkdir()
    for env, place in [
        ({"HOME": home}, home / ".cache" / "pfwkit"),
        ({"HOME": home, "XDG_CACHE_HOME": xdg}, xdg / "pfwkit"),
        ({"XDG_CACHE_HOME": xdg, "PFW_CACHE_DIR": folder / "own"}, folder / "own"),
    ]:
        assert not place.exists()
        pfw("count", run.root, env=NO_CHOICE | env)
        assert stat.S_IMODE(place.stat().st_mode) == 0o700
        assert len(cached(pfw, env=NO_CHOICE | env)["runs"]) == 1


@pytest.mark.parametrize("home", [None, "", "/no/such/home", "/dev/null", "relative"])
def test_no_usable_home_is_no_error(pfw, run, folder, home):
    before = sorted(folder.rglob("*"))
    result = pfw("count", run.root, env=NO_CHOICE | {"HOME": home}, cwd=folder)
    assert (result.stdout, result.stderr) == ("600\n", "")
    assert sorted(folder.rglob("*")) == before
    assert cached(pfw, env=NO_CHOICE | {"HOME": home})["runs"] == []


def test_a_cache_that_others_could_change_is_not_used(pfw, run, cache):
    cache.mkdir()
    (cache / "theirs").touch()
    cache.chmod(0o777)
    assert pfw("count", run.root).stdout == "600\n"
    assert [path.name for path in cache.iterdir()] == ["theirs"]


def test_the_least_recently_used_run_goes_first(pfw, folder, cache, monkeypatch):
    a, b, c = (bulky(pfw, folder / name).root for name in "abc")
    pfw("count", a)
    limit = cached(pfw)["bytes"] * 5 // 2
    monkeypatch.setenv("PFW_CACHE_SIZE", str(limit))
    for root in b, a, c:
        assert pfw("count", root).stdout == "20000\n"
        assert disk_bytes(cache) <= limit
    assert cached_paths(pfw) == [str(c), str(a)]


def test_a_run_too_large_is_answered_from_the_text(pfw, folder, cache, monkeypatch):
    small, large = bulky(pfw, folder / "small", 10), bulky(pfw, folder / "large", 60_000)
    monkeypatch.setenv("PFW_CACHE_SIZE", "300KiB")
    pfw("count", small.root)
    for _ in range(2):
        result = pfw("count", large.root, "--explain")
        (note,) = notes(result)
        assert (result.stdout, explained(result).from_text) == ("60000\n", 1)
        assert "`pfw index" in note
        assert disk_bytes(cache) <= 300 << 10
    small.check_indexed()
    large.index()
    large.check_indexed()


def test_the_size_can_turn_it_off_and_must_be_one(pfw, run, cache):
    assert pfw("count", run.root, env={"PFW_CACHE_SIZE": 0}).stderr == ""
    assert not cache.exists()
    result = pfw("count", run.root, env={"PFW_CACHE_SIZE": "plenty"}, check=False)
    assert result.returncode and "PFW_CACHE_SIZE is 'plenty'" in result.stderr


def test_an_index_that_was_asked_for_is_used_and_kept_fresh(pfw, run, cache):
    run.index()
    run.put("new.pfw", sample("d"))
    assert explained(run.check()).from_text == 1
    run.check_indexed()
    assert not cache.exists()


def test_index_dir_creates_the_store_there_alone(run, folder, cache):
    run.check("--index-dir", folder / "elsewhere")
    assert (folder / "elsewhere" / STORE).is_dir()
    assert not cache.exists() and not (run.root / ".dftindex").exists()


def test_upstream_s_index_does_not_invite_ours(run):
    (run.root / ".dftindex").mkdir()
    (run.root / ".dftindex" / "CURRENT").write_text("MANIFEST-000005\n")
    run.check()
    run.check_indexed()
    assert os.listdir(run.root / ".dftindex") == ["CURRENT"]
