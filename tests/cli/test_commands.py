"""That each flag reaches the library, and each outcome gives its exit code."""

import gzip
import json
import re

import pytest


def names(result):
    return [json.loads(line)["name"] for line in result.stdout.splitlines()]


def test_view_without_a_filter_prints_everything(pfw, trace):
    result = pfw("view", trace)
    assert names(result) == ["FH", "read", "write", "read", "step"]
    assert re.fullmatch(
        r"View: custom \| Files: 1 \| Chunks: scanned=\d+ skipped=0 \| "
        r"Events: matched=4 scanned=4\n",
        result.stderr,
    )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--json --stream", "read write read step"),
        ("--unordered -q dur==700", "step"),
        ("-n 2 -o -", "read write"),
        ("--sort dur -n 2", "write step"),
        ("--sort dur:asc", "read read step write"),
        ("--preset compute", "step"),
        ("--time-range 20,3ms", "write read"),
        ("--time-range -5,10", "read"),
        ("--preset io --min-duration 50 --max-duration 1ms", "read"),
        ("-q dur>1s", ""),
        ("--lines 4,5", "write read"),
        ("--lines 4,4", "write"),
        ("--lines ,3", "read"),
        ("--lines 5, --preset io", "read"),
        ("--lines , --bytes ,", "read write read step"),
        ("--bytes 0,1KiB", "read write read step"),
        ("--bytes 1KiB,", ""),
        ("--bytes 5,5", ""),
    ],
)
def test_view_flags(pfw, trace, flags, expected):
    assert names(pfw("view", trace, "--no-metadata", *flags.split())) == expected.split()


def test_a_record_belongs_to_the_bytes_that_hold_its_start(pfw, trace):
    start = trace.read_text().index('{"name": "write"')
    view = ("view", trace, "--no-metadata", "--bytes")
    assert names(pfw(*view, f",{start}")) == ["read"]
    assert names(pfw(*view, f"{start},{start + 1}")) == ["write"]
    assert pfw("count", trace, "--bytes", f"{start + 1},").stdout == "2\n"


def test_a_recipe_refuses_a_range_of_lines(pfw, tmp_path):
    result = pfw("view", "--lines", "1,2", "--save-recipe", tmp_path / "r.json", check=False)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])


def test_view_formats(pfw, trace):
    one = ("view", trace, "-n", 1, "--format")
    assert pfw(*one, "csv", "--fields", "name,dur").stdout.split() == ["name,dur", "read,5"]
    assert "/data/a.h5" in pfw(*one, "table").stdout
    assert json.loads(pfw(*one, "chrome").stdout)["traceEvents"][-1]["name"] == "read"


def test_view_into_a_file(pfw, trace, tmp_path):
    assert pfw("view", trace, "-o", tmp_path / "out.gz").stdout == ""
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == pfw("view", trace).stdout


def test_a_recipe_is_saved_without_input_and_read_back(pfw, trace, tmp_path):
    recipe = tmp_path / "recipe.json"
    saved = pfw("view", "--preset", "io", "-q", "dur > 9", "--no-metadata", "--save-recipe", recipe)
    assert (saved.stdout, saved.stderr) == ("", f"View recipe saved to: {recipe}\n")
    assert names(pfw("view", trace, "--recipe", recipe)) == ["write", "read"]
    assert pfw("count", trace, "--recipe", recipe, "--max-duration", 100).stdout == "1\n"


def test_saving_a_recipe_still_views_and_says_what_it_left_out(pfw, trace, tmp_path):
    result = pfw("view", trace, "-n", 1, "--no-metadata", "--save-recipe", tmp_path / "r.json")
    assert names(result) == ["read"]
    assert "pfw: note: a recipe holds the filter" in result.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "a.pfw -o a.pfw",
        ". --save-recipe a.pfw",
        "b.json --save-recipe ./b.json",
        ". --recipe b.json -o b.json",
        ". --save-recipe new.json -o new.json",
    ],
)
def test_view_overwrites_no_input(pfw, trace, flags):
    other = trace.with_name("b.json")
    other.write_text("{}")
    before = trace.read_text()
    assert pfw("view", *flags.split(), cwd=trace.parent, check=False).returncode == 2
    assert (trace.read_text(), other.read_text()) == (before, "{}")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "4\n"),
        ("-q dur>1s", "0\n"),
        ("--json", '{"count":4}\n'),
        ("--format ndjson", '{"count":4}\n'),
        ("--format csv", "count\n4\n"),
        ("--by cat --format csv", "cat,count\nPOSIX,3\ncompute,1\n"),
        ("--no-index --explain", "4\n"),
        ("--no-auto-index --index-dir .", "4\n"),
    ],
)
def test_count(pfw, trace, flags, expected):
    assert pfw("count", trace, *flags.split(), cwd=trace.parent).stdout == expected


def test_count_by(pfw, trace, tmp_path):
    rows = [{"cat": "POSIX", "count": 3}, {"cat": "compute", "count": 1}]
    by_cat = ("count", trace, "--by", "cat")
    assert re.search(r"POSIX +3\ncompute +1\n", pfw(*by_cat).stdout)
    assert json.loads(pfw(*by_cat, "--json").stdout) == rows
    assert pfw(*by_cat, "--format", "ndjson", "-o", tmp_path / "out").stdout == ""
    assert [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()] == rows


@pytest.mark.parametrize("command", ["view", "count", "index", "info", "validate"])
@pytest.mark.parametrize("name", ["missing", "empty"])
def test_nothing_to_read_exits_1(pfw, tmp_path, command, name):
    (tmp_path / "empty").mkdir()
    result = pfw(command, tmp_path / name, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("pfw: error: ")
    assert str(tmp_path / name) in result.stderr


def test_a_file_that_is_no_trace_costs_only_itself(pfw, trace):
    trace.with_name("0.pfw").write_bytes(b"PK\x03\x04" + bytes(100))
    counted = pfw("count", trace.parent, check=False)
    viewed = pfw("view", trace.parent, check=False)
    assert (counted.returncode, counted.stdout) == (1, "4\n")
    assert (viewed.returncode, len(names(viewed))) == (1, 5)
    assert re.search(r"^pfw: error: .*0\.pfw", counted.stderr, re.M)
    assert "matched=4" in viewed.stderr


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--strict",), 1)])
def test_damage_warns_and_strict_fails_with_the_same_result(pfw, damaged, flags, code):
    counted = pfw("count", damaged, *flags, check=False)
    viewed = pfw("view", damaged, *flags, check=False)
    assert (counted.returncode, counted.stdout) == (code, "4\n")
    assert (viewed.returncode, len(names(viewed))) == (code, 5)
    assert re.match(r"pfw: warning: .*a\.pfw", counted.stderr)


def test_validate_passes_a_sound_trace(pfw, trace, tmp_path):
    report = pfw("validate", trace).stdout
    assert "a.pfw" in report
    pfw("validate", trace, "-o", tmp_path / "report")
    assert (tmp_path / "report").read_text() == report


def test_validate_fails_on_loss_and_still_reports(pfw, damaged):
    result = pfw("validate", damaged, "--json", check=False)
    assert result.returncode == 1
    assert "a.pfw" in json.dumps(json.loads(result.stdout))


def generated(pfw, directory, flags):
    assert pfw("generate", directory, *flags.split()).stdout == ""
    return {path.name: gzip.decompress(path.read_bytes()) for path in directory.iterdir()}


def test_generate_takes_operands_or_flags(pfw, tmp_path):
    files = generated(pfw, tmp_path / "a", "2 500")
    assert sorted(files) == ["trace-0-of-2.pfw.gz", "trace-1-of-2.pfw.gz"]
    assert [text.count(b"}\n") for text in files.values()] == [500, 500]
    assert generated(pfw, tmp_path / "b", "--ranks 2 --records 500 --seed 1 -t 1") == files
    assert generated(pfw, tmp_path / "c", "2 500 0") != files


def test_generate_plain_and_members_hold_the_same_text(pfw, tmp_path):
    text = generated(pfw, tmp_path, "1 500 --member-bytes 4KiB")["trace-0-of-1.pfw.gz"]
    assert (tmp_path / "trace-0-of-1.pfw.gz").read_bytes().count(b"\x1f\x8b\x08") > 10
    pfw("generate", "-o", tmp_path, "--ranks=1", "--records=500", "--plain")
    assert (tmp_path / "trace-0-of-1.pfw").read_bytes() == text


def test_generate_replaces_only_with_force(pfw, tmp_path):
    path = tmp_path / "trace-0-of-1.pfw.gz"
    path.write_text("mine")
    assert pfw("generate", tmp_path, 1, 10, check=False).returncode != 0
    assert path.read_text() == "mine"
    assert generated(pfw, tmp_path, "1 10 --force")[path.name].startswith(b"[\n")
