"""What stats, aggregate and compare have in common."""

import gzip
import json
from pathlib import Path

import pytest
from support.reader import notes, split_lines, warnings
from support.records import event, lines, loads, metadata

FIXTURES = Path(__file__).parent.parent / "fixtures" / "tracer"


def analyse(reader, command, path, *flags):
    return reader.run(command, *[path] * (2 if command == "compare" else 1), *flags)


def summed(name, calls, total, least=None, most=None, dur=None):
    bounds = {"dur_min": least, "dur_max": most}
    given = {key: value for key, value in bounds.items() if value is not None}
    return event(name, dur=dur, ph="X" if dur else 3, dft_cnt=calls, dur_sum=total, **given)


AGGREGATES = lines(
    summed("short", 3, 6, 1, 3),
    summed("mixed", 2, 30, 5, 25),
    summed("long", 2, 90, 40, 50),
    summed("one", 1, 20),
    summed("unbounded", 4, 8),
    summed("drawn", 2, 3, 1, 2, dur=1000),
    event("plain", dur=7),
)


@pytest.mark.parametrize(
    ("flags", "kept", "undecided"),
    [
        (["--max-duration", 10], "short unbounded drawn plain", 1),
        (["--max-duration", "1s"], "short mixed long one unbounded drawn plain", 0),
        (["--min-duration", 10], "long one", 1),
        (["--min-duration", 5, "--max-duration", 25], "mixed one plain", 1),
        (["--min-duration", 10, "-q", 'name != "mixed"'], "long one", 0),
        (["-q", "not dur > 10"], "short unbounded drawn plain", 1),
        (["-q", 'dur > 10 or name == "mixed"'], "mixed long one", 0),
        (["-q", "dur == 20"], "one", 1),
        (["-q", "dur not in [30, 1000]"], "short mixed long one unbounded drawn plain", 0),
    ],
)
def test_durations_select_aggregates_by_their_bounds(reader, write, folder, flags, kept, undecided):
    indexed = reader.tuned(index_dir=folder / "index")
    result = indexed.run("view", write(AGGREGATES), *flags)
    assert [loads(line)["name"] for line in split_lines(result.stdout)] == kept.split()
    assert [f"{undecided} aggregate record left out" in line for line in warnings(result)] == [
        True
    ] * undecided


def test_duration_bounds_of_aggregates_have_the_traces_unit(reader, write):
    path = write(lines(metadata("CM", "time_metric", "NS"), summed("a", 2, 5000, 2000, 3000)))
    result = reader.run("count", path, query="dur <= 3")
    assert (result.stdout, notes(result)) == ("1\n", [])


def test_the_tracers_aggregates_pass_a_duration_filter(default_reader):
    flags = "--by", "name", "--max-duration", "1s", "--json"
    result = default_reader.run("aggregate", FIXTURES / "aggregate", *flags, query='name=="write"')
    assert ([row["count"] for row in loads(result.stdout)], warnings(result)) == ([10], [])


def test_a_node_warns_of_undecided_aggregates(reader, write):
    config = write(json.dumps({"nodes": [{"name": "slow", "query": "dur > 10"}]}), "c.json")
    result = analyse(reader, "compare", write(AGGREGATES), "--config", config)
    assert "1 aggregate record left out" in warnings(result)[0]


@pytest.mark.parametrize("command", ["stats", "aggregate", "compare"])
def test_lossy_aggregates_give_a_warning(reader, command):
    lossy = FIXTURES / "aggregate-lossy"
    (warning,) = set(warnings(analyse(reader, command, lossy)))
    assert "2 aggregate records with bytes too low or unknown" in warning
    assert not warnings(analyse(reader, command, lossy, "-q", 'name == "open"'))
    assert not warnings(analyse(reader, command, FIXTURES / "aggregate"))


def test_lossy_aggregates_give_a_warning_whatever_the_columns(reader):
    flags = "--by=bytes", "--columns=count"
    result = analyse(reader, "aggregate", FIXTURES / "aggregate-lossy", *flags)
    assert any("2 aggregate records with bytes too low" in line for line in warnings(result))


@pytest.mark.parametrize("command", ["stats", "aggregate", "compare"])
def test_only_a_half_without_a_partner_gives_a_warning(reader, write, command):
    pair = event("read", 1, None, ph="B"), event("read", 9, None, ph="E")
    assert not warnings(analyse(reader, command, write(lines(*pair))))
    (warning,) = set(warnings(analyse(reader, command, write(lines(*pair, pair[0]), "open.pfw"))))
    assert "1 B with no E and 0 E with no B" in warning


def test_a_failed_call_has_size_0_everywhere(default_reader, write):
    path = write(lines(event("read", ret=100), event("read", ret=-1)))

    def result(command, *flags):
        return loads(analyse(default_reader, command, path, "--json", *flags).stdout)

    stats = result("stats", "--group-by", "name")[0]["detailed"]["grouped_io"]["read"]
    (row,) = result("aggregate", "--by", "name")
    compared = {
        m["name"]: m["baseline"] for m in result("compare")["nodes"][0]["summary"]["metrics"]
    }
    means = stats["size"]["mean"], row["size_mean"], compared["size_mean"]
    assert (*means, compared["transfer_size"]) == (50, 50, 50, 50)


@pytest.mark.parametrize(
    ("command", "name", "key"),
    [
        ("aggregate", "x.ndjson", "dur_total"),
        ("aggregate", "x.JSONL.gz", "dur_total"),
        ("compare", "x.ndjson", "node_path"),
        ("compare", "x.json", "nodes"),
        ("stats", "x.json", "total_events"),
        ("info", "x.json.gz", "processes"),
    ],
)
def test_an_outputs_name_chooses_json(default_reader, write, folder, command, name, key):
    analyse(default_reader, command, write(lines(event("read"))), "-o", folder / name)
    data = (folder / name).read_bytes()
    text = (gzip.decompress(data) if name.endswith(".gz") else data).decode()
    first, _ = json.JSONDecoder().raw_decode(text)
    assert key in (first[0] if command == "stats" else first)


@pytest.mark.parametrize("command", ["view", "stats", "aggregate", "compare", "merge"])
def test_parquet_is_refused(pfw, write, folder, command):
    paths = [write(lines(event("read")))] * (2 if command == "compare" else 1)
    result = pfw(command, *paths, "--no-index", "-o", folder / "x.parquet", check=False)
    assert (result.returncode, "Parquet" in result.stderr) == (2, True)
    assert not (folder / "x.parquet").exists()


def test_lists_of_words_say_what_went_wrong(default_reader, write, folder):
    path = write(lines(event("pread"), event("open")))
    (note,) = notes(default_reader.run("stats", path, "--filter-names", "pread,open"))
    assert "separate words" in note
    result = default_reader.run("stats", "--group-by", "fname", folder, check=False)
    assert result.returncode == 2
    assert f"--group-by takes every word up to the next option, '{folder}' too" in result.stderr
