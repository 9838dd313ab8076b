"""dftracer_view with --duql, --group-by and --agg."""

import gzip
import json
import random
import statistics

import pytest


def call(name, cat, ts, dur, pid=1, **args):
    head = {"name": name, "cat": cat, "pid": pid, "tid": 1, "ts": ts, "dur": dur, "ph": "X"}
    return head | {"args": {"hhash": "h1", **args}}


def definition(kind, name, value):
    args = {"hhash": "h1", "name": name, "value": value}
    return {"name": kind, "cat": "dftracer", "pid": 1, "tid": 1, "ph": "M", "args": args}


RECORDS = [
    definition("HH", "node1", "h1"),
    definition("FH", "/d/a.txt", "f1"),
    definition("PR", "rank", "3"),
    call("read", "POSIX", 1000, 10, fhash="f1", ret=100, k="x"),
    call("read", "POSIX", 2000, 31, fhash="f1", ret=-1, f=1.5),
    call("read", "POSIX", 2500, 7, fhash="f1", ret=50, bytes=3),
    call("open", "POSIX", 3000, 5, fhash="f1", ret=3, k=7),
    call("Step", "APP", 4000, 500, pid=2),
]

# The lines are those that dftracer-utils 0.0.14 prints for RECORDS.
RECORDED = {
    "--group-by cat,pid": [
        '{"cat":"app","pid":"2","count":1}',
        '{"cat":"posix","pid":"1","count":4}',
    ],
    "--group-by name --agg sum:dur,min:dur,max:dur,mean:dur,var:dur,std:dur": [
        '{"name":"Step","sum_dur":500,"min_dur":500,"max_dur":500,"mean_dur":500,"var_dur":null,'
        '"std_dur":null}',
        '{"name":"open","sum_dur":5,"min_dur":5,"max_dur":5,"mean_dur":5,"var_dur":null,'
        '"std_dur":null}',
        '{"name":"read","sum_dur":48,"min_dur":7,"max_dur":31,"mean_dur":16,"var_dur":171,'
        '"std_dur":13.076697}',
    ],
    "--group-by cat --agg sum:ret,mean:ret,std:args.f,sum:size": [
        '{"cat":"app","sum_ret":0,"mean_ret":null,"std_args.f":null,"sum_size":0}',
        '{"cat":"posix","sum_ret":152,"mean_ret":38,"std_args.f":null,"sum_size":150}',
    ],
    "--agg count,min:ret,sum:f,sum:bytes,min:ts,max:te": [
        '{"count":5,"min_ret":-1,"sum_f":1.500000,"sum_bytes":3,"min_ts":1000,"max_te":4500}'
    ],
    "--group-by file_path,host_name,rank,fhash": [
        '{"file_path":"","host_name":"node1","rank":"","fhash":null,"count":1}',
        '{"file_path":"/d/a.txt","host_name":"node1","rank":"3","fhash":"f1","count":4}',
    ],
    "--group-by arg:k": ['{"k":"7","count":1}', '{"k":"x","count":1}', '{"k":null,"count":3}'],
    "--duql dur>9 --group-by cat": ['{"cat":"app","count":1}', '{"cat":"posix","count":2}'],
    "--duql dur>1000 --agg count": [],
}


@pytest.fixture
def view(named, tmp_path):
    def run(*flags, records=RECORDS, **options):
        (tmp_path / "a.pfw").write_text("".join(json.dumps(r) + "\n" for r in records))
        return named("dftracer_view")("-d", tmp_path, *flags, **options)

    return run


@pytest.mark.parametrize("flags", RECORDED)
def test_rows_are_those_of_upstream(view, flags):
    result = view(*flags.split())
    assert sorted(result.stdout.splitlines()) == RECORDED[flags]
    assert result.stderr.endswith(f"View: custom | Events/rows: {len(RECORDED[flags])}\n")


def test_figures_are_those_of_the_statistics_module(view):
    rng = random.Random(1)
    names = ['a"b', "c,}", "d\\", "é", "null"]
    records = [call(rng.choice(names), "C", i, 1, v=rng.randint(-99, 9999)) for i in range(500)]
    reducers = {"sum": sum, "min": min, "max": max, "mean": statistics.mean}
    reducers |= {"var": statistics.variance, "std": statistics.stdev}
    text = view("--group-by=name", "--agg", ",".join(f"{r}:v" for r in reducers), records=records)
    rows = {row.pop("name"): row for row in map(json.loads, text.stdout.splitlines())}
    assert set(rows) == set(names)
    for name, row in rows.items():
        values = [record["args"]["v"] for record in records if record["name"] == name]
        expected = {f"{word}_v": reduce(values) for word, reduce in reducers.items()}
        assert row == pytest.approx(expected, abs=1e-6)


def test_an_object_as_a_key_is_its_text(view):
    value = {"a": ['}"', 1]}
    row = json.loads(view("--group-by", "o", records=[call("x", "C", 1, 1, o=value)]).stdout)
    assert (json.loads(row["o"]), row["count"]) == (value, 1)


def test_duql_is_one_more_filter(view):
    result = view("--duql", 'name != "a|b like" and dur > 9', "-q", "pid == 1", "--no-metadata")
    assert [json.loads(line)["dur"] for line in result.stdout.splitlines()] == [10, 31]
    assert "warning" not in view("--duql", "ret not in [3] or not exists(ret)").stderr
    assert "lack the field" in view("--duql", "not ret == 3").stderr


@pytest.mark.parametrize(
    "flags",
    [
        ("--duql", 'cat == "POSIX" | take 5'),
        ("--query", r'name == "\"" | take 5'),
        ("--duql", 'name like "re%"'),
        *(("--agg", a) for a in ("p99:dur", "pct:dur:0.5", "skew:dur", "count:ret", "sum")),
        *(("--group-by", g) for g in ("file_name", "io_cat", "acc_pat", "time_bucket")),
        ("--group-by", "cat", "--sort", "dur"),
        ("--group-by", "cat", "--format", "csv"),
    ],
)
def test_the_rest_is_refused(view, flags):
    result = view(*flags, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "pfw sql" in result.stderr


@pytest.mark.parametrize("groups", ["nope", "cat,", "cat,cat", 'a"b', "x" * 300, "a," * 40 + "a"])
def test_a_bad_group_is_an_error(view, groups):
    result = view("--group-by", groups, check=False)
    assert (result.returncode, result.stdout) == (2, "")


def test_groups_that_are_spelled_alike_are_an_error(view):
    records = [call("x", cat, 1, 1) for cat in ("IO", "MPI", "io")]
    result = view("--group-by", "cat", "--limit", 1, records=records, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert '{"cat":"io"}' in result.stderr


def test_output_goes_to_a_file_but_never_over_a_trace(view, tmp_path):
    view("--group-by", "cat", "--limit", 1, "-o", tmp_path / "rows.gz")
    assert gzip.decompress((tmp_path / "rows.gz").read_bytes()) == b'{"cat":"app","count":1}\n'
    for force in [], ["--force"]:
        assert view("--agg", "count", "-o", tmp_path / "a.pfw", *force, check=False).returncode
        assert len((tmp_path / "a.pfw").read_text().splitlines()) == len(RECORDS)
