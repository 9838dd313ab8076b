"""`pfw call-tree` against a naive model."""

import gzip
import random
from collections import Counter, defaultdict

import pytest
from support.chrome import chrome_pids
from support.reader import notes, warnings
from support.records import Num, event, lines, loads
from support.spans import nodes_of, random_records, spread, threads_of


def chrome_nodes(text):
    return [
        (
            (e["args"].get("hostname"), e["pid"], e["tid"]),
            *(e["id"], e["name"], e["ts"], e["dur"]),
            *(e["args"]["level"], e["args"].get("parent_id", 0), e["args"]["self_us"]),
        )
        for e in loads(text)[2:]
        if e["ph"] != "M"
    ]


def expected_nodes(nodes):
    nodes = list(nodes)
    pids = chrome_pids([thread[:2] for thread, *_ in nodes])
    return [
        (
            (thread[0], pids[i], thread[2]),
            i + 1,
            s.name,
            s.start,
            s.end - s.start,
            level,
            parent,
            s.self_time,
        )
        for i, (thread, s, level, parent) in enumerate(nodes)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_random_trees_equal_the_model(reader, write, seed):
    rng = random.Random(seed)
    records = random_records(rng)
    folder = spread(rng, records, write)
    budget = ["--memory-budget", 300] if seed % 2 else []
    result = reader.run("call-tree", folder, "--format", "chrome", *budget)
    assert chrome_nodes(result.stdout) == expected_nodes(nodes_of(records))
    alone = Counter(
        "B" if span.unfinished else span.kind
        for spans in threads_of(records).values()
        for span in spans
    )
    assert f"{alone['B']} B with no E and {alone['E']} E with no B" in result.stderr


@pytest.mark.parametrize("seed", range(3))
def test_the_query_applies_after_pairing(default_reader, write, seed):
    rng = random.Random(seed)
    records = random_records(rng)
    query = 'dur >= 2 and not name == "a"'
    text = default_reader.run(
        "call-tree", spread(rng, records, write), "--format=chrome", query=query
    )
    nodes = nodes_of(records, lambda span: span.end - span.start >= 2 and span.name != "a")
    assert chrome_nodes(text.stdout) == expected_nodes(nodes)


def test_statistics_and_merged_views_equal_the_model(reader, write):
    rng = random.Random(1)
    records = random_records(rng, 300)
    folder, nodes = spread(rng, records, write), nodes_of(records)

    stats = loads(reader.run("call-tree", folder, "--stats-only", "--json").stdout)
    levels = [
        [s.end - s.start for _, s, at, _ in nodes if at == i] for i in range(stats["num_levels"])
    ]
    assert stats["total_nodes"] == len(nodes) == sum(stats["nodes_per_level"])
    assert stats["nodes_per_level"] == list(map(len, levels))
    assert stats["avg_time_per_level_us"] == pytest.approx([sum(t) / len(t) for t in levels])
    assert stats["num_leaf_nodes"] == sum(not span.children for _, span, _, _ in nodes)
    assert (stats["num_processes"], stats["max_depth"]) == (4, max(node[2] for node in nodes))

    paths, sums = [()], defaultdict(lambda: [0, 0, 0, 0])
    for _, span, _, parent in nodes:
        paths.append(path := (*paths[parent], span.name))
        for i, figure in enumerate([1, span.end - span.start, span.self_time, span.moved]):
            sums[path][i] += figure
    paths, found, last = [()], {}, {}
    for row in loads(reader.run("call-tree", folder, "--json").stdout):
        paths.append((*paths[row["parent_id"]], row["name"]))
        found[paths[-1]] = [row["calls"], row["total_us"], row["self_us"], row["bytes"] or 0]
        assert row["total_us"] <= last.get(row["parent_id"], row["total_us"])
        last[row["parent_id"]] = row["total_us"]
    assert found == sums


NESTED = lines(
    event("read", 12, 3, ret=100),
    event("a;b\x1b", 20, 1500, cat="app"),
    event("main", 10, 2000, cat="app"),
)


def test_text_and_folded_forms(default_reader, write):
    trace = write(NESTED)
    text = default_reader.run("call-tree", trace, "--format", "text").stdout
    assert "Total nodes: 3\nRoot calls: 1\n\nmain [app] level=0 dur=2.000ms children=2" in text
    assert "\n  a;b\\x1b [app] level=1 dur=1.500ms children=0" in text
    assert "read" not in default_reader.run("call-tree", trace, "--max-depth", 1).stdout
    folded = default_reader.run("call-tree", trace, "--format", "folded").stdout.splitlines()
    assert [(line.count(";"), line.split()[-1]) for line in folded] == [
        (0, "497"),
        (1, "1500"),
        (1, "3"),
    ]


def test_an_empty_tree_says_why(default_reader, write):
    result = default_reader.run("call-tree", write(lines(event("a", ph="i"))), "--format=chrome")
    assert len(loads(result.stdout)) == 2
    assert "no selected event is an X event" in notes(result)[0]


def test_files_with_no_host_keep_equal_pids_apart(default_reader, write, folder):
    write(lines(event("outer", 0, 10)), "a.pfw")
    write(lines(event("inner", 2, 1)), "b.pfw")
    stats = loads(default_reader.run("call-tree", folder, "--stats-only", "--json").stdout)
    assert (stats["num_processes"], stats["nodes_per_level"]) == (2, [2])


def test_a_pattern_chooses_files(pfw, write, folder):
    write(NESTED, "rank-1.pfw")
    write(NESTED, "sub/rank-2.pfw")
    write(NESTED, "rank-3.json")

    def count(pattern):
        argv = "call-tree", folder, "--no-index", "--stats-only", "--json", "--pattern", pattern
        return loads(pfw(*argv).stdout)["total_nodes"]

    assert [count(p) for p in ("*", "*-2.pfw", "rank", "*.json")] == [6, 3, 6, 3]
    assert "match *.gz" in pfw("call-tree", folder, "--pattern", "*.gz", check=False).stderr


def test_the_upstream_name_writes_chrome_json(pfw, write, folder):
    write(NESTED, "run/t.pfw")
    write(NESTED, "run/sub/t.pfw")
    tool = type(pfw)(pfw.path.with_name("dftracer_call_tree"))
    tool("run", "--gzip", cwd=folder)
    written = loads(gzip.decompress((folder / "run.pfw.gz").read_bytes()))
    assert [record["ph"] for record in written] == [*"MM", *"X" * 6, *"MMMM"]
    assert "Total nodes: 6" in tool("run", "-r", "--no-save", "--analyze", cwd=folder).stdout


@pytest.fixture
def upstream(pfw, folder):
    tool = type(pfw)(pfw.path.with_name("dftracer_call_tree"))
    return lambda *argv, **options: tool(*argv, "--no-index", cwd=folder, **options)


def test_all_outputs_come_from_one_reading(upstream, write, folder):
    write(NESTED + "not a record\n", "t.pfw")
    for _ in range(2):  # the second finds the first's output among the traces
        result = upstream(".", "-o", "tree.pfw", "--text", "tree.txt", "--analyze")
        assert "Total nodes: 3\n" in result.stdout
        assert (folder / "tree.txt").read_text().count("level=") == 3
        assert result.stderr.count("warning") == 1


@pytest.mark.parametrize("text", ["t.pfw", "tree.json"])
def test_the_text_replaces_neither_an_input_nor_the_other_output(upstream, write, folder, text):
    trace = write(NESTED, "t.pfw")
    assert upstream(trace, "-o", "tree.json", "--text", text, check=False).returncode == 2
    assert trace.read_text() == NESTED and not (folder / "tree.json").exists()


def test_the_maximum_depth_beside_other_outputs(upstream, write, folder):
    argv = write(NESTED, "t.pfw"), "--max-depth", 1
    upstream(*argv, "--text", "tree.txt", "-o", "tree.json")
    assert sum(r["ph"] == "X" for r in loads((folder / "tree.json").read_text())) == 3
    assert (folder / "tree.txt").read_text().count("level=") == 1
    assert upstream(*argv, "--text", "tree.txt", "--format=folded").stdout == "main 2000\n"
    printed = upstream(*argv, "--no-save", "--analyze").stdout
    assert "main [app]" in printed and "read" not in printed.split("Statistics")[0]


def test_the_ending_before_gz_chooses_the_format(pfw, write, folder):
    argv = "call-tree", write(NESTED), "--no-index", "-o"
    pfw(*argv, folder / "t.folded.gz")
    assert gzip.decompress((folder / "t.folded.gz").read_bytes()).startswith(b"main 497\n")
    assert "not gzipped" in pfw(*argv, folder / "t.calltree.gz", check=False).stderr


def test_recorded_args_keep_distinct_keys(default_reader, write):
    trace = write(lines(event("a", 1, 2, level=5, recorded_level=6)))
    args = loads(default_reader.run("call-tree", trace, "--format=chrome").stdout)[2]["args"]
    assert args == {"level": 0, "self_us": 2, "recorded_level": 5, "recorded_recorded_level": 6}


def test_a_chain_a_million_deep(pfw, write, folder):
    depth = 10**6
    rows = (f'{{"name":"f","ph":"X","ts":{i},"dur":{2 * (depth - i)}}}\n' for i in range(depth))
    saved = folder / "deep.calltree"
    pfw("call-tree", write("".join(rows)), "--no-index", "-o", saved)
    assert f"Number of levels: {depth}\n" in pfw("call-tree", saved, "--stats-only").stdout
    refused = pfw("call-tree", saved, "--format", "folded", check=False)
    assert "maximum depth" in refused.stderr and not refused.stdout


@pytest.mark.parametrize(
    "name", ["dft-dlio-8", "kineto-hta/mi250_minitoy_train_ROCm6_2_kineto.json.gz"]
)
def test_depths_in_real_traces_equal_the_model(default_reader, corpus, name):
    path = corpus / name
    if path.is_dir():
        texts = (
            gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes()
            for p in sorted(path.glob("*.pfw*"))
        )
        events = [
            loads(line.rstrip(b","))
            for text in texts
            for line in text.splitlines()
            if line.startswith(b"{")
        ]
    else:
        events = loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    records = [
        e
        | {
            "host": "",
            "pid": str(e["pid"]),
            "tid": str(e["tid"]),
            "level": e.get("args", {}).get("level", 0),
        }
        for e in events
        if e["ph"] == "X"
    ]
    expected = Counter(
        (thread[2], s.name, s.start, level) for thread, s, level, _ in nodes_of(records)
    )
    result = default_reader.run("call-tree", path, "--format", "chrome")
    found = [e for e in loads(result.stdout) if e["ph"] == "X"]
    stated = {e["args"]["value"] for e in loads(result.stdout) if e["name"] == "CM"}
    assert len(stated) == ("mi250" in path.name)  # which has a base time, and keeps it
    assert (
        Counter((str(e["tid"]), e["name"], e["ts"], e["args"]["level"]) for e in found) == expected
    )
    assert warnings(result) == []


def test_events_with_no_usable_time_are_reported(default_reader, write):
    trace = write(lines(event("a", 1, 1), event("b", None, 1), event("c", 1, Num("-5"))))
    assert "2 events left out" in default_reader.run("call-tree", trace).stderr


def test_the_query_applies_to_a_begin_with_no_time(pfw, write):
    path = write(lines(event("a", 5, 2), event("other", None, None, ph="B")))
    words = "analyze", path, "--no-index", "--json"
    assert loads(pfw(*words, "-q", 'name == "a"').stdout)["events"] == 1
    assert loads(pfw(*words).stdout)["events"] == 2


@pytest.mark.parametrize("name", ["t.arrows", "T.ARROW"])
def test_any_name_for_arrow_gives_arrow(pfw, write, folder, name):
    pfw("call-tree", write(lines(event("a"))), "--no-index", "-o", folder / name)
    assert (folder / name).read_bytes().startswith(b"ARROW1")
