"""CallTree, in Python and in C++."""

import io
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from support.package import put
from support.records import event, lines, metadata
from support.spans import nodes_of, random_records, text_of

import pfwkit

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def run(tmp_path):
    for host in ("a", "b"):
        records = [
            metadata("FH", "/d/x", "f1"),
            event("read", 12, 3, pid=7, tid=2**40, hostname=host, fhash="f1", ret=100, ok=True),
            event("main", 10, 2000, cat="app", pid=7, tid=2**40, hostname=host),
        ]
        put(tmp_path / "run" / f"{host}.pfw.gz", lines(*records))
    return tmp_path / "run"


def built(path, **options):
    tree = pfwkit.CallTree()
    assert tree.load_from_directory(path, "*.pfw.gz") and tree.generate(**options)
    return tree


def test_nodes_equal_the_model(tmp_path):
    records = random_records(random.Random(5), phases="X")
    tree = built(put(tmp_path / "t.pfw.gz", text_of(records)).parent)
    found = [
        (
            (n.host, n.pid, n.tid),
            n.name,
            n.level,
            n.parent_id,
            n.self_time_us,
            n.num_children,
            n.bytes,
        )
        for n in tree
    ]
    assert found == [
        (t, s.name, level, parent, s.self_time, len(s.children), s.size)
        for t, s, level, parent in nodes_of(records)
    ]


def test_looking_nodes_up(run):
    tree = built(run)
    assert (tree.get_process_ids(), tree.get_thread_ids(7)) == ([7], [2**40])
    assert [(n.host, n.children_ids) for n in tree.get_root_nodes(7, 2**40)] == [
        ("a", [2]),
        ("b", [4]),
    ]
    args = {"hostname": "a", "fhash": "f1", "ret": 100, "ok": True, "fname": "/d/x"}
    assert tree.get_node_by_id(2).args == args
    assert built(run, with_args=False).get_node_by_id(2).args == {}
    assert len(built(run, query="dur > 1ms")) == 2
    assert tree.get_statistics().avg_time_per_level_us == [2000, 3]
    with pytest.raises(KeyError):
        tree.get_node_by_id(5)
    text = io.StringIO()
    tree.print_depth_first(1, text)
    assert text.getvalue().count("main [app]") == 2 and "POSIX" not in text.getvalue()


def test_mistakes_raise(run):
    with pytest.raises(pfwkit.TraceError, match="call generate"):
        pfwkit.CallTree().get_statistics()
    with pytest.raises(FileNotFoundError):
        pfwkit.CallTree().load_from_directory(run, "*.nothing")


@pytest.mark.parametrize("ending", ["calltree", "arrow"])
def test_a_saved_tree_loads_whole_or_not_at_all(run, tmp_path, ending):
    tree, path = built(run), tmp_path / f"tree.{ending}"
    tree.save(path)
    assert list(pfwkit.CallTree.load(path)) == list(tree)
    data = path.read_bytes()
    with path.open("r+b") as file:
        for size in reversed(range(len(data))):
            file.truncate(size)
            with pytest.raises(pfwkit.TraceError, match="truncated"):
                pfwkit.CallTree.load(path)


@pytest.mark.parametrize("name", ["t.CallTree", "t.arrows", "t.FOLDED", "t.txt", "t.json"])
def test_a_name_chooses_the_layout_as_for_the_command(pfw, run, tmp_path, name):
    built(run).save(tmp_path / name)
    pfw("call-tree", run, "--no-index", "-o", tmp_path / f"command-{name}")
    assert (tmp_path / name).read_bytes()[:6] == (tmp_path / f"command-{name}").read_bytes()[:6]


@pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")
def test_the_cpp_wrapper(pfw, run, tmp_path):
    library, program = pfw.path.parents[1] / "lib", tmp_path / "use_call_tree"
    flags = [
        "-std=c++17",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{ROOT}/include",
        f"-L{library}",
        "-lpfw",
    ]
    source = Path(__file__).with_name("use_call_tree.cpp")
    subprocess.run(["c++", source, *flags, f"-Wl,-rpath,{library}", "-o", program], check=True)
    output = type(pfw)(program)(run, cwd=tmp_path).stdout
    assert "Total nodes: 4" in output and "main [app] level=0" in output
    assert output.endswith(
        "pid 7: 2 roots\nread of 3 us under 1: ret=100 ok=true\napp at 10, level 0, has 1: 2\n"
        "4 nodes, 2 levels, 2 leaves, 2 processes, 2 below, of 3 us\nloaded 4 and 4\n"
    )
    assert "read [POSIX]" in (tmp_path / "tree.txt").read_text()
