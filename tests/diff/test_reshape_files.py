"""compress and read, and what a failure leaves on disk."""

import gzip
import os
import resource
import signal
import socket
import subprocess
import time
import zlib
from itertools import pairwise

import pytest
from support.records import event, gz, lines

TEXT = "[\n" + lines(*(event("read", n, path="x" * (n % 300)) for n in range(2000))) + "cut"


def members_of(data):
    while data:
        inflater = zlib.decompressobj(31)
        yield inflater.decompress(data)
        data = inflater.unused_data


def called(pfw, name):
    return type(pfw)(pfw.path.with_name(name))


@pytest.mark.parametrize(("threads", "size"), [(1, 100), (3, 10_000)])
def test_members_hold_whole_lines(pfw, write, threads, size):
    source = write(TEXT)
    source.chmod(0o640)
    pfw("compress", source, "--chunk-size", size, "-t", threads, "--verify")
    copy = source.with_name("t.pfw.gz")
    *members, last = members_of(copy.read_bytes())
    assert len(members) > 20
    assert all(member.endswith(b"\n") and len(member) <= max(size, 800) for member in members)
    assert b"".join([*members, last]).decode() == source.read_text() == TEXT
    assert subprocess.run(["gzip", "-t", copy], check=False).returncode == 0
    assert copy.stat().st_mode & 0o777 == 0o640


def test_sources_go_only_when_asked_and_safe(pfw, write, folder):
    for name in "a.pfw", "taken.pfw", "sub/b.pfw":
        write(TEXT + "\n]\n", name)
    write("", "empty.pfw")  # whose job may not have written yet
    write("mine", "taken.pfw.gz")
    write(gz(TEXT), "misnamed.pfw")
    result = called(pfw, "dftracer_pgzip")(cwd=folder, check=False)
    assert result.returncode == 1
    assert "  Processed: 3/5 files\n" in result.stdout
    left = [
        "a.pfw.gz",
        "empty.pfw",
        "empty.pfw.gz",
        "misnamed.pfw",
        "sub",
        "taken.pfw",
        "taken.pfw.gz",
    ]
    assert sorted(path.name for path in folder.iterdir()) == left
    assert (folder / "taken.pfw.gz").read_text() == "mine"
    assert gzip.decompress((folder / "empty.pfw.gz").read_bytes()) == b""
    assert pfw("compress", folder / "taken.pfw", "--verify-only", check=False).returncode == 1
    (folder / "misnamed.pfw").unlink()
    pfw("compress", folder, "--force", "--remove")
    assert not list(folder.rglob("*.pfw"))
    assert "No .pfw files found in" in called(pfw, "dftracer_pgzip")("-d", folder).stdout


@pytest.mark.parametrize("indexed", [False, True])
def test_read(pfw, write, indexed):
    path = write(gz(TEXT), "t.pfw.gz")
    assert pfw("read", path, "--check", check=False).returncode == 1
    flags = ["--force-rebuild"] if indexed else ["--no-index"]

    def read(*more):
        return pfw("read", path, *flags, *more, env={"PFW_BLOCK_BYTES": 9000}).stdout

    assert read() == read("-s", -1, "-e", -1) == TEXT
    assert read("-s", 5, "-e", 70_000) == TEXT[5:70_000]
    assert read("-e", 0) == read("--mode", "lines", "-e", 0) == read("-s", 9, "-e", 3) == ""
    assert read("--mode", "lines", "-s", 2, "-e", 900) == "".join(TEXT.splitlines(True)[1:900])
    cuts = [0, 1, 5000, 5001, 200_000, -1]
    parts = [read("--mode", "line_bytes", "-s", a, "-e", b) for a, b in pairwise(cuts)]
    assert "".join(parts) == TEXT
    assert parts[0] == "[\n"
    result = called(pfw, "dftracer_reader")(path, "--check", check=False)
    assert (result.returncode, result.stdout) == (0 if indexed else 1, "")


CALLS = {
    "split": ["split", "in", "-o", "out", "--no-index"],
    "merge": [
        "merge",
        "in",
        "-o",
        "out/all.pfw.gz",
        "--sort",
        "--memory-budget",
        "1MiB",
        "--no-index",
    ],
    "organize": ["organize", "in", "-o", "out", "-g", "slow:dur > 100", "--no-index"],
    "reconstruct": ["reconstruct", "pieces", "-o", "out"],
    "compress": ["compress", "in", "--remove"],
}


@pytest.fixture(scope="module")
def originals(pfw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    pfw("generate", "in", "--plain", "--ranks", 1, "--records", 60_000, cwd=folder)
    pfw("organize", "in", "-o", "pieces", "-g", "x:", "--no-index", "-l", 1, cwd=folder)
    return folder


@pytest.fixture
def place(originals, folder):
    """A copy of the originals, and a check that no visible file was added or changed."""
    for path in originals.rglob("*"):
        if path.is_file():
            (folder / path.relative_to(originals)).parent.mkdir(parents=True, exist_ok=True)
            (folder / path.relative_to(originals)).write_bytes(path.read_bytes())

    def files(root):
        found = (
            path for path in root.rglob("*") if path.is_file() and ".pfw-drafts" not in str(path)
        )
        return {path.relative_to(root): path.read_bytes() for path in found}

    return lambda: files(folder) == files(originals)


@pytest.mark.parametrize("command", CALLS)
def test_a_full_disk(pfw, folder, place, command):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    result = pfw(*CALLS[command], cwd=folder, preexec_fn=limit, check=False)
    assert result.returncode == 1
    assert "File too large" in result.stderr
    assert place()
    assert not list(folder.rglob(".pfw-drafts*"))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "interrupt"])
@pytest.mark.parametrize("command", CALLS)
def test_a_signal_while_writing(pfw, folder, place, command, stop, monkeypatch):
    monkeypatch.chdir(folder)
    small = ["--chunk-size", "256KiB"] if command == "compress" else []
    with pfw.start(*CALLS[command], "-l", 12, "-t", 1, *small) as process:
        while process.poll() is None and not list(folder.glob("*/.pfw-drafts*/[0-9]")):
            time.sleep(0.005)
        process.send_signal(stop)
        assert process.wait() == -stop
    assert place()
    pfw(*CALLS[command], "-l", 1)
    assert not list(folder.rglob(".pfw-drafts*"))


def test_only_this_nodes_drafts_are_cleared(pfw, write, folder):
    host = socket.gethostname()
    ours, theirs = (write("\n", f"out/.pfw-drafts-{h}-{0:016}/lock") for h in (host, f"{host}-2"))
    pfw("split", write(TEXT), "-o", folder / "out", "--no-index")
    assert (ours.exists(), theirs.exists()) == (False, True)


def test_more_files_than_descriptors(pfw, write, folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))

    for number in range(150):
        write(lines(event("read", number)), f"in/{number}.pfw")
    for call in (
        ["split", "in", "-o", "split", "-s", 0.00001, "--verify"],
        ["merge", "split", "-o", "all.pfw", "--sort", "--memory-budget", 1],
        ["compress", "in", "--remove"],
    ):
        pfw(*call, "-t", 2, cwd=folder, preexec_fn=limit)
    assert len(os.listdir(folder / "split")) >= 150
    assert pfw("count", folder / "all.pfw", "--no-index").stdout == "150\n"


def test_more_groups_than_descriptors(pfw, write, folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))

    text = lines(*(event("read", number % 60) for number in range(120)))
    groups = [f"g{number}:ts == {number}" for number in range(60)]
    for call in (
        ["organize", write(text), "-o", "pieces", "--verify", "-g", *groups],
        ["reconstruct", "pieces", "-o", "back", "--original-names"],
    ):
        pfw(*call, "-t", 2, cwd=folder, preexec_fn=limit)
    assert (folder / "back" / "t.pfw").read_text() == text
