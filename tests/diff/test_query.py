"""The query language and the other filters, case by case as docs/query.md states them."""

import json

import pytest
from support.reader import split_lines, warnings
from support.records import EPOCH, Num, event, lines, metadata

VALUES = {
    "int": 7,
    "decimal": Num("7.0"),
    "quoted": "7",
    "padded": "07",
    "big": 2**64 + 1,
    "text": "a*b",
    "accent": "é",
    "true": True,
    "null": None,
    "array": [7],
    "object": {"k": 7},
}
PRESENT = "int decimal quoted padded big text accent true array object"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("v == 7", "int decimal quoted"),
        ("v == 0.7e1", "int decimal quoted"),
        ('v == "7"', "quoted"),
        ("v != 7", "big"),
        ("not v == 7", "padded big text accent true null array object missing"),
        ("v > 18446744073709551616", "big"),
        ("v < 7.0000000000000000000000000000000000000001", "int decimal quoted"),
        ('v > "a"', "text accent"),
        ("v == '\\u00e9'", "accent"),
        ("v == TRUE", "true"),
        ("v != false", "true"),
        ('v in [7, "é", true]', "int decimal quoted accent true"),
        ("v not in [7]", "padded big text accent true array object"),
        ('v like "?"', "quoted accent"),
        ('v like "*\\**"', "text"),
        ('v not like "*"', "int decimal big true array object"),
        ("exists(v)", PRESENT),
        ("v.k == 7", "object"),
        ('"args"."v".k == 7', "object"),
        ("", " ".join([*VALUES, "missing"])),
        ('v == 7 and (name == "int" or name == "quoted")', "int quoted"),
        ('name == "big" or v == 7 and name == "int"', "int big"),
        ('not name == "int" and v == 7', "decimal quoted"),
    ],
)
def test_comparison_rules(default_reader, write, query, expected):
    path = write(lines(*(event(name, v=value) for name, value in VALUES.items()), event("missing")))
    assert default_reader.names(path, query=query) == expected.split()


def test_units(default_reader, write):
    units = {"500ns": Num("0.5"), "20us": 20, "1.5ms": 1500, "2s": 2 * 10**6, "5min": 3 * 10**8}
    units |= {"1h": 36 * 10**8, "100B": 100}
    for power, prefix in enumerate("KMGT", 1):
        units |= {f"1{prefix}B": 1000**power, f"4{prefix}iB": 4 * 1024**power}
    path = write(lines(*(event(name, v=value) for name, value in units.items())))
    for name in units:
        assert default_reader.names(path, query=f"v == {name}") == [name]


def test_string_escapes(default_reader, write):
    path = write(lines(event("it's"), event("C:\\dir"), event("a\tb/\U0001f600")))
    query = r"""name in ['it\'s', "C:\dir", "a\tb\/\ud83d\ude00"]"""
    assert default_reader.count(path, query=query) == 3


def test_the_first_hit_counts_even_if_null(reader, write):
    records = [
        '{"name":"top","ts":1,"fname":"/top","args":{"fname":"/args","fhash":7}}',
        '{"name":"null","ts":1,"fname":null,"args":{"fname":"/args","fhash":7}}',
        event("args", fname="/args", fhash=7),
        event("derived", fhash=7),
    ]
    path = write(lines(metadata("FH", "/derived", 7), *records))
    assert reader.column("fname", path) == ["/top", None, "/args", "/derived"]


@pytest.mark.parametrize("field", ['args."x.y"', "args.x.y", '"x.y"', "x.y", '"args.x.y"'])
def test_a_dot_finds_a_key_that_holds_it_or_else_a_nested_key(reader, write, field):
    path = write(
        lines(
            event("flat", **{"x.y": 1}),
            event("nested", x={"y": 1}),
            event("flat first", **{"x.y": 1, "x": {"y": 2}}),
            event("flat last", **{"x": {"y": 2}, "x.y": 1}),
            event("hidden", **{"x": {"y": 1}, "x.y": 2}),
        )
    )
    assert reader.names(path, query=f"{field} == 1") == [
        "flat",
        "nested",
        "flat first",
        "flat last",
    ]
    assert reader.names(path, query=f"{field} == 2") == ["hidden"]


def test_an_escaped_key_is_the_same_key(reader, write):
    path = write(lines('{"n\\u0061me":"a","ts":1}', '{"name":"m","\\u0070h":"\\u004d"}'))
    assert reader.column("name", path) == ["a"]


@pytest.mark.parametrize("key", ["fhash", "cmd_hash", "cwd"])
def test_hashes_compare_as_written(default_reader, write, key):
    hashes = {"number": 1000, "quoted": "1000", "hex": "1e3"}
    path = write(lines(*(event(name, **{key: value}) for name, value in hashes.items())))
    assert default_reader.names(path, query=f'{key} == "1000"') == ["number", "quoted"]
    assert default_reader.names(path, query=f"args.{key} in [1e3]") == ["hex"]
    assert default_reader.names(path, query=f"{key} != 1000") == ["hex"]


@pytest.mark.parametrize(
    "marked",
    [
        "dur > ^",
        "dur ^5",
        "dur ^~ 5",
        "dur > 5 and ^",
        "dur > 5 ^name == 1",
        "(dur > 5^",
        "dur > 5^)",
        "cat == ^POSIX",
        "cat in ^5",
        "cat in [1 ^2]",
        "name like ^5",
        'name == "é" and ^== 1',
    ],
)
def test_a_bad_query_points_at_its_column(default_reader, write, marked):
    query = marked.replace("^", "")
    result = default_reader.run("count", write(lines(event("a"))), query=query, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "expected" in result.stderr
    report = split_lines(result.stderr)
    (row,) = [i for i, line in enumerate(report) if line.strip().startswith("^")]
    assert report[row].index("^") - report[row - 1].index(query.rstrip()) == marked.index("^")


@pytest.mark.parametrize(
    "query", ['cat == "POSIX', "dur > 5parsecs", "v < true", "5 < dur", "args. == 1", "()", "not"]
)
def test_other_bad_queries_are_refused(default_reader, write, query):
    result = default_reader.run("count", write(lines(event("a"))), query=query, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "^" in result.stderr


@pytest.mark.parametrize(
    ("query", "hint"), [("durr > 0", "durr"), ('cat == "posix"', "POSIX"), ('pid == "1"', "quot")]
)
def test_no_match_is_explained(reader, write, query, hint):
    result = reader.run("count", write(lines(event("a"))), query=query)
    assert result.stdout == "0\n"
    assert hint in result.stderr


COMPUTE = ["compute", "comm", "device", "ai_framework", "ai_root"]
DLIO = "data dataloader data_loader checkpoint pipeline dlio_benchmark reader storage config"


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("io", ["pread64", "__xstat", "fflush"]),
        ("compute", [*COMPUTE, "c", "cpp"]),
        ("dlio", COMPUTE + DLIO.split()),
    ],
)
def test_presets(reader, write, preset, expected):
    records = [event(name) for name in ("pread64", "__xstat", "fork")]
    records += [event("fflush", cat="STDIO"), event("read", cat="sys")]
    records += [event(cat, cat=cat) for cat in (*COMPUTE, *DLIO.split(), "MPI")]
    records += [event("c", cat="C_APP"), event("cpp", cat="CPP_APP", comp="cpu")]
    records += [event("load", cat="C_APP", comp="io")]
    assert reader.names(write(lines(*records)), "--preset", preset) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--min-duration 1ms", "bc"),
        ("--max-duration 1000", "ab"),
        ("--min-duration 1000 --max-duration 1ms", "b"),
        ("--min-duration 0 --max-duration 0", "abcd"),
        ("--time-range 20,30", "bc"),
        ("--time-range ,20", "ab"),
        ("--time-range 30us,", "cd"),
    ],
)
def test_time_and_duration_bounds_are_inclusive(reader, write, flags, expected):
    spans = [("a", 10, 999), ("b", 20, 1000), ("c", 30, "1001"), ("d", 40, None)]
    path = write(lines(*(event(*span) for span in spans)))
    assert reader.names(path, *flags.split()) == list(expected)


def test_a_small_time_range_counts_from_the_first_event_of_the_set(reader, write, folder):
    write(lines(event("a", EPOCH + 500_000), event("b", EPOCH + 500_001)), "a.pfw")
    write(lines(event("c", EPOCH + 7), event("first", EPOCH), event("unstamped", 0)), "b.pfw")
    assert reader.names(folder, "--time-range", "0,500ms") == ["a", "c", "first"]
    assert reader.names(folder, "--time-range", "500001,") == ["b"]
    assert reader.names(folder, "--time-range", "0,7", query='name != "first"') == ["c"]
    assert reader.names(folder, "--time-range", f"{EPOCH + 1},{EPOCH + 7}") == ["c"]
    piped = (folder / "b.pfw").read_bytes()
    assert reader.names("-", "--time-range", "1,7", input=piped) == ["c"]


def test_filters_combine_and_survive_in_a_recipe(reader, write, folder):
    path = write(
        lines(
            event("read", 5, 5),
            event("fork", 5, 5),
            event("read", 50, 5),
            event("read", 5, 1),
            event("read", 5, 50),
            event("read", 5, 5, pid=3),
            event("read", 5, 5, tid=2),
        )
    )
    recipe = write(json.dumps({"query": "tid == 1 or tid == 9"}), "in.json")
    flags = ["--preset", "io", "--recipe", recipe, "--time-range", "0,10", "--min-duration", 2]
    flags += ["--max-duration", 10, "--query", "pid == 1 or pid == 2"]
    saved = folder / "out.json"
    assert reader.view(path, *flags, "--save-recipe", saved) == [event("read", 5, 5)]
    assert reader.view(path, "--recipe", saved) == [event("read", 5, 5)]


def test_a_recipe_sets_the_name_and_metadata_and_warns_of_other_keys(reader, write):
    path = write(lines(metadata("thread_name", "1", "main"), event("a")))
    recipe = {"name": "mine", "query": "dur > 0", "include_metadata": False, "colour": "red"}
    result = reader.run("view", path, "--recipe", write(json.dumps(recipe), "r.json"))
    assert result.stdout == lines(event("a"))
    assert "View: mine" in result.stderr
    (warning,) = warnings(result)
    assert "colour" in warning


def test_a_recipe_cannot_repeat_a_key(default_reader, write):
    recipe = write('{"query": "dur > 1", "query": "dur > 2"}', "r.json")
    result = default_reader.run("count", write(lines(event("a"))), "--recipe", recipe, check=False)
    assert (result.returncode, '"query" is given twice' in result.stderr) == (2, True)
