"""Every kind of scan with many small blocks. `make test-threads` runs this under TSan."""

import shlex

import pytest
from support.index import answer, contents
from support.members import harmed
from support.records import event, lines

COMMANDS = [
    "count -q 'dur > 100 and fname like \"*.npz\"'",
    "count --by rank,hostname",
    "view -q 'name == \"nothing\"'",
    "view --format chrome",
    "view --sort dur -n 20",
    "view -n 500",
    "view -o out/t.arrow",
    "validate",
    "stats --group-by fname",
    "files",
    "aggregate --percentiles 0.5",
    "call-tree --format chrome",
    "chains --pattern 'open64+*close-' --scope process",
    "diagnose",
    "split -o out/chunks --verify",
    "merge --sort -o out/all.pfw.gz --verify",
    "organize -o out/groups --groups 'slow:dur > 100' --verify",
]


@pytest.fixture(scope="module")
def traces(pfw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    pfw("generate", folder, 3, 1500)
    return folder


@pytest.mark.parametrize("command", COMMANDS)
def test_threads_and_the_index_change_nothing(pfw, traces, tmp_path_factory, command):
    index, outcomes = ["--index-dir", tmp_path_factory.mktemp("index")], []
    for threads, flags in [(1, ["--no-index"]), (5, index), (5, index)]:
        folder = tmp_path_factory.mktemp("work")
        (folder / "out").mkdir()
        name, *rest = shlex.split(command)
        words = name, traces, *rest, f"--threads={threads}", *flags
        result = pfw(*words, cwd=folder, env={"PFW_BLOCK_BYTES": 10_000})
        outcomes.append((result.stdout, contents(folder)))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize("harm", ["none", "cut-and-padded", "flipped", "false-header"])
def test_members_are_inflated_side_by_side(pfw, tmp_path, harm):
    path = tmp_path / "t.pfw.gz"
    path.write_bytes(harmed(harm, (9, 22)))

    def view(*flags, **options):
        return answer(pfw("view", path, *flags, check=False, **options))

    alone = view("--no-index", "--threads=1")
    assert len(alone[1]) > 5500
    assert view("--no-index", "--threads=2") == alone
    assert view("--no-index", "--threads=4", "-n", 2000)[1] == alone[1][:2000]
    assert view("--threads=4", env={"PFW_BLOCK_BYTES": 100_000}) == alone


def test_small_files_are_read_in_bundles(pfw, tmp_path):
    records = [event(f"n{number % 5}", number) for number in range(900)]
    for number in range(300):
        (tmp_path / f"t{number:03}.pfw").write_text(lines(*records[3 * number : 3 * number + 3]))
    for _ in range(2):
        assert answer(pfw("view", tmp_path, "--no-metadata", "--threads=5")) == (0, records, [])
