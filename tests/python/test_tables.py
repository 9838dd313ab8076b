"""The tables behind SQL and data frames, against the models of the tests."""

import math
import pickle
import random
from decimal import Decimal

import pytest
from support import reference, spans
from support.framings import FRAMINGS
from support.package import put
from support.random_traces import random_set
from support.records import EPOCH, Num, event, lines, metadata

import pfwkit

duckdb = pytest.importorskip("duckdb")
polars = pytest.importorskip("polars")
pytest.importorskip("pandas")

pytestmark = pytest.mark.filterwarnings("ignore::pfwkit.TraceWarning")


def opened(folder, *records):
    return pfwkit.open(put(folder / "run" / "trace.pfw", lines(*records)))


def random_job(rng, folder, events=120):
    framing = FRAMINGS["lines"]
    texts = {name: framing.texts(r) for name, r in random_set(rng, 3, events, False).items()}
    for name, own in texts.items():
        put(folder / "run" / name, framing.pack(own, rng))
    records = [record for record in reference.load(texts) if not record.is_metadata]
    return pfwkit.open(folder / "run"), records


def odd_job(rng, folder):
    """Columns of one type each, with the cases in which a query and SQL differ."""

    def record(i):
        args = {
            "ret": rng.choice([-1, 0, 7, 2**40, None]),
            "ratio": Num(
                rng.choice(["0.1", "0.30000000000000004", "7", "1e-9", "0.1000000000000000001"])
            ),
            "mixed": rng.choice([7, "7", "7.0", Num("7.0"), True, "true", "x", [1], "[1]"]),
            "flag": rng.choice([True, False]),
            "fhash": rng.choice([5692, 2**64 - 1]),
        }
        args = {key: value for key, value in args.items() if rng.random() < 0.7}
        if rng.random() < 0.1:
            args |= {"dft_cnt": 3, "dur_sum": 900, "dur_min": 100, "dur_max": 500}
        ts = Num(f"{EPOCH + 1000 * i}.{rng.randrange(1000):03}")
        name, dur = rng.choice(["read", "write", "7", 'é"*']), rng.choice([None, 0, 5, 300, 900])
        return event(name, ts, dur, pid=rng.choice([1, "2"]), **args)

    return opened(folder, *map(record, range(400)))


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 8])
def test_events_are_those_of_the_model(tmp_path, small_chunks, seed):
    job, records = random_job(random.Random(seed), tmp_path)
    for _ in ("from the text", "from the index"):
        rows = job.to_arrow().to_pylist()
        assert len(rows) == len(records)
        for row, record in zip(rows, records, strict=True):
            for column in ("name", "fname", "hostname", "io_kind", "rank", "bytes", "ts", "dur"):
                expected, found = record.get((column,)), row[column]
                if column == "name":
                    expected = record.data.get("name")
                if isinstance(found, str) and not isinstance(expected, str | Num):
                    assert expected is not None
                elif isinstance(found, str):
                    assert found == reference.written(expected) or Decimal(
                        found
                    ) == reference.number(expected)
                elif isinstance(found, bool) or found is None:
                    assert found == expected
                else:
                    assert found == type(found)(reference.number(expected)), column


class Conditions:
    """Random conditions on the values that a table has, as SQL and for polars."""

    def __init__(self, rng, table):
        self.rng = rng
        self.values = {
            name: values
            for name in table.column_names
            if (values := table[name].drop_null().unique().to_pylist())
        }

    def value(self, column):
        value = self.rng.choice(self.values[column])
        if type(value) is float and self.rng.random() < 0.3:
            return math.nextafter(value, self.rng.choice([-math.inf, math.inf]))
        return value

    @staticmethod
    def spelled(value):
        if isinstance(value, str):
            quoted = value.replace("'", "''").replace("\0", "' || chr(0) || '")
            return f"('{quoted}')"
        return f"'{value!r}'::DOUBLE" if isinstance(value, float) else str(value)

    def leaf(self):
        rng = self.rng
        column = rng.choice(list(self.values))
        name, col = '"' + column.replace('"', '""') + '"', polars.col(column)
        a, b = self.value(column), self.value(column)
        x, y = self.spelled(a), self.spelled(b)
        low, high = polars.lit(a), polars.lit(b)
        return rng.choice(
            [
                (f"{name} = {x}", col == a),
                (f"{name} = {x}", low == col),
                (f"{name} <> {x}", col != a),
                (f"{name} < {x}", col < a),
                (f"{name} <= {x}", low >= col),
                (f"{name} > {x}", col > a),
                (f"{name} >= {x}", col >= a),
                (f"{name} BETWEEN {x} AND {y}", col.is_between(low, high)),
                (f"{name} IN ({x}, {y})", col.is_in(polars.Series([a, b], strict=False).implode())),
                (f"{name} IS NULL", col.is_null()),
                (f"{name} IS NOT NULL", col.is_not_null()),
            ]
        )

    def any(self, depth=2):
        if not depth or self.rng.random() < 0.4:
            return self.leaf()
        (a, p), (b, q) = self.any(depth - 1), self.any(depth - 1)
        return self.rng.choice(
            [(f"({a} AND {b})", p & q), (f"({a} OR {b})", p | q), (f"(NOT {a})", ~p)]
        )


@pytest.mark.parametrize("seed", range(6))
def test_pushdown_changes_no_rows(tmp_path, small_chunks, seed):
    rng = random.Random(f"pushdown {seed}")
    job = odd_job(rng, tmp_path) if seed % 2 else random_job(rng, tmp_path)[0]
    whole = job.to_arrow()
    conditions, frame = Conditions(rng, whole), polars.DataFrame(whole)
    plain = duckdb.connect()
    plain.register("everything", whole)
    plain.execute("CREATE TABLE events AS FROM everything")
    for _ in range(40):
        where, predicate = conditions.any()
        statement = f"SELECT name, ts, dur, pid FROM events WHERE {where}"
        expected = plain.sql(statement).fetchall()
        assert job.sql(statement).fetchall() == expected, where
        assert job.sql(statement, pushdown=False).fetchall() == expected, where
        found = job.to_polars().filter(predicate).select("name", "ts").collect()
        assert found.equals(frame.filter(predicate).select("name", "ts")), where


@pytest.fixture
def asked(monkeypatch):
    """The query and the number of columns of each read of rows."""
    from pfwkit._tables.scans import Scan

    reads, parts = [], Scan.parts

    def spy(scan, places, condition=None):
        reads.append((None if condition is None else str(condition), len(places)))
        return parts(scan, places, condition)

    monkeypatch.setattr(Scan, "parts", spy)
    return reads


def test_conditions_and_columns_reach_the_scan(tmp_path, asked):
    job = opened(tmp_path, event("read", 1, 5, ret=3), event("write", 2, 9, ret=4))
    assert job.sql("SELECT ret FROM events WHERE dur > 6").fetchall() == [(4,)]
    assert job.sql("SELECT ret FROM events WHERE dur > 6", pushdown=False).fetchall() == [(4,)]
    assert job.sql("SELECT dur FROM events WHERE name = ?", ["read"]).fetchall() == [(5,)]
    lazy = job.to_polars()
    assert lazy.filter(polars.col("ret").is_in([3, 8])).select("dur").collect().rows() == [(5,)]
    assert lazy.filter(polars.col("dur").is_between(6, 9)).select("ret").collect().rows() == [(4,)]
    assert asked == [
        ("dur > 6", 2),
        (None, 2),
        ('name in ["read"]', 2),
        ("args.ret in [3, 8]", 2),
        ("(dur >= 6 and dur <= 9)", 2),
    ]


def test_a_limit_comes_before_or_after_a_filter(tmp_path):
    lazy = opened(tmp_path, *(event("read", i, i) for i in range(1, 10))).to_polars()
    long = polars.col("dur") > 2
    assert lazy.head(4).filter(long).collect()["dur"].to_list() == [3, 4]
    assert lazy.filter(long).head(4).collect()["dur"].to_list() == [3, 4, 5, 6]
    assert lazy.select(polars.len()).collect().item() == 9
    by_hand = polars.col("dur").map_elements({4, 8}.__contains__, polars.Boolean)
    assert lazy.filter(by_hand).collect()["dur"].to_list() == [4, 8]


def test_a_join_of_events_with_themselves_prunes_each_side_apart(tmp_path):
    job = opened(tmp_path, event("write", 1, 1, fname="/a"), event("read", 2, 3, fname="/a"))
    both = "FROM events w JOIN events r USING (path) WHERE w.name = 'write' AND r.name = 'read'"
    assert job.sql(f"SELECT w.dur, r.dur {both}").fetchall() == [(1, 3)]


@pytest.mark.parametrize("seed", range(5))
def test_spans_are_those_of_the_model(tmp_path, small_chunks, seed):
    rng = random.Random(seed)
    records = spans.random_records(rng, 300)
    folder = spans.spread(rng, records, lambda text, name: put(tmp_path / "run" / name, text))
    rows = pfwkit.open(folder).to_arrow("spans").to_pylist()
    assert [row["id"] for row in rows] == list(range(1, len(rows) + 1))
    nodes, origin = spans.nodes_of(records), min(record["ts"] for record in records)
    places = sorted(rows, key=lambda row: (row["hostname"], row["pid"], row["tid"], row["id"]))
    number = {None: 0} | {row["id"]: place for place, row in enumerate(places, 1)}
    assert [
        (
            (r["hostname"], r["pid"], r["tid"]),
            r["name"],
            r["depth"],
            number[r["parent_id"]],
            r["t"],
            r["dur"],
            r["self"],
            r["bytes"],
            r["is_unfinished"],
        )
        for r in places
    ] == [
        (
            thread,
            s.name,
            level,
            parent,
            float((s.start - origin) / 10**6),
            s.end - s.start,
            s.self_time,
            s.size,
            s.unfinished,
        )
        for thread, s, level, parent in nodes
    ]
    assert len({(row["track"], row["hostname"], row["pid"], row["tid"]) for row in rows}) == len(
        {row["track"] for row in rows}
    )


def test_a_pair_has_the_args_of_both_halves(tmp_path):
    job = opened(
        tmp_path,
        event("load", 1, None, ph="B", step=3, fname="/data/a"),
        event("load", 9, None, ph="E", rows=5),
        event("bare", 10, 1),
    )
    found = job.sql("SELECT name, dur, path, args->>'step', args->>'rows' FROM spans").fetchall()
    assert found == [("load", 8, "/data/a", "3", "5"), ("bare", 1, None, None, None)]


def test_frames_hold_events_with_names_and_plain_types(tmp_path):
    job = opened(
        tmp_path,
        metadata("FH", "/data/a", "f1"),
        event("read", EPOCH, 5, fhash="f1", ret=7),
        event("read", EPOCH + 2_500_000, 6, fhash="f1", ret=8),
    )
    frame = job.to_pandas()
    assert (frame.ts + frame.dur).tolist() == [EPOCH + 5, EPOCH + 2_500_006]
    assert frame.ts.dtype == "int64"
    assert frame[["t", "path", "bytes"]].to_numpy().tolist() == [
        [0, "/data/a", 7],
        [2.5, "/data/a", 8],
    ]
    fractions = opened(tmp_path, event("op", Num(f"{EPOCH}.5"), Num("0.25"))).to_pandas()
    assert (fractions.ts + fractions.dur).tolist() == [EPOCH + 0.75]


@pytest.mark.parametrize(
    "records",
    [
        [metadata("PR", "rank", "first"), event("read")],
        [metadata("PR", "rank", Num("1.5")), event("read")],
        [metadata("PR", "rank", 2**70), event("read")],
        [event("read", ret=Num("1.5"))],
        [event("read", ret=2**70)],
        [event("read", ret="12")],
        [event("fread", ret=2**62, size=2**62)],
        [event("read", ph="A", dft_cnt=2, ret_sum=Num("2.5"), dur_sum=Num("0.5"))],
        [event("read", 2**62, 2**62), event("read", 2**63 + 5, 1)],
        [event("start", cat="dftracer", ppid=1), event("read", pid="main", tid=None)],
        [event("read", run="nightly", rank=True, bytes=[1], te="soon", path=5)],
    ],
)
def test_odd_values_fit_their_columns(tmp_path, records):
    job = opened(tmp_path, *records)
    assert job.to_arrow().num_rows == job.count()
    assert job.to_arrow("spans").num_rows == len(job.call_tree())


def test_names_that_clash(tmp_path):
    record = '{"name":"a","ph":"X","ts":5,"dur":1,"pid":1,"t":"top","args":%s}'
    job = opened(tmp_path, record % '{"name":"b","Name":"c","t":99,"K":1,"k":2,"":3}')
    columns = 'name, "args.name", "args.Name_", t, "args.t", "recorded.t", K, "args.k", "args."'
    row = ("a", "b", "c", 0, 99, "top", 1, 2, 3)
    assert job.sql(f"SELECT {columns} FROM events WHERE t < 1").fetchall() == [row]


def test_the_small_tables_are_those_of_the_operations(pfw, tmp_path):
    pfw("generate", tmp_path / "run", 2, 1500)
    job = pfwkit.open(tmp_path / "run")
    assert job.to_arrow("files").to_pylist() == job.files()
    assert job.to_polars("processes").collect().to_dicts() == job.processes()
    steps = job.analyze(table="by_step")
    assert job.sql("SELECT count(*), max(start_s) FROM steps").fetchall() == [
        (len(steps), steps[-1]["start_s"])
    ]


def test_a_dataset_follows_its_files(tmp_path):
    job = opened(tmp_path, event("read", 1, 5, ret=3, fname="/a"))
    statement = "SELECT ret, (SELECT list(path) FROM files) FROM events"
    assert job.sql(statement).fetchall() == [(3, ["/a"])]
    opened(tmp_path, event("read", 1, 5, ret="no number", fname="/b"))
    assert job.sql(statement).fetchall() == [("no number", ["/b"])]


def test_a_relation_keeps_its_own_tables(tmp_path):
    job = opened(tmp_path, event("read"), event("write"))
    reads, writes = (
        job.sql("SELECT name FROM events", query=f'name == "{n}"') for n in ("read", "write")
    )
    del job
    assert (reads.fetchall(), writes.fetchall()) == ([("read",)], [("write",)])


def test_open_takes_a_path_a_list_or_a_pattern(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for pid, name in enumerate(["a/1.pfw", "a/2.pfw", "b[1]/3.pfw"]):
        put(tmp_path / name, lines(event("read", pid=pid)))
    jobs = [pfwkit.open(paths) for paths in ("a", "*/*.pfw", ["a/1.pfw", "b[1]"], "b[1]/3.pfw")]
    monkeypatch.chdir("/")
    assert [job.count() for job in jobs] == [2, 3, 2, 1]
    assert pickle.loads(pickle.dumps(jobs[1])).info()["events"] == 3
    with pytest.raises(pfwkit.TraceNotFoundError, match="pattern"):
        pfwkit.open(tmp_path / "*.none")
    with pytest.raises(pfwkit.TraceValueError, match="empty"):
        pfwkit.open([])


def test_every_operation_is_a_method(pfw, tmp_path):
    pfw("generate", tmp_path / "<run>", 2, 300)
    job = pfwkit.open(tmp_path / "<run>", index_dir=tmp_path / "index")
    events = int(pfw("count", tmp_path / "<run>").stdout)
    assert job.count() == job.stats()["total_events"] == len(job.to_pandas()) == events
    assert job.diagnose(job)["speedup"] == 1
    assert job.compare(job).num_rows == pfwkit.compare(job.paths, job.paths).num_rows > 0
    assert len(job.call_tree()) == job.sql("SELECT count(*) FROM spans").fetchall()[0][0]
    assert job.merge(tmp_path / "all.pfw")["events"] == events
    assert len(job.validate()) == 2
    assert job.reader().read_arrow().num_rows > events
    assert (tmp_path / "index" / ".dftindex").is_dir()
    assert f"<td>{events:,}</td>" in job._repr_html_()
    assert "&lt;run&gt;" in job._repr_html_()
    with pytest.raises(pfwkit.TraceValueError, match="run of its own"):
        pfwkit.open(tmp_path / "<run>" / "*.gz").compare(job)


def test_mistakes_are_named(tmp_path):
    job = opened(tmp_path, event("read"))
    for statement, cause in [
        ("SELEC 1", "syntax"),
        ("SELECT nam FROM events", "name"),
        ("FROM event", "there are events, spans"),
        ("FROM baseline_events", "no baseline"),
        (" -- nothing", "empty"),
    ]:
        with pytest.raises(pfwkit.TraceValueError, match=cause):
            job.sql(statement)
    with pytest.raises(pfwkit.TraceValueError, match="t_end"):
        job.to_pandas(columns=["nam"])
    with pytest.raises(TypeError, match="quer"):
        job.to_polars(quer="dur > 1")


def test_quoted_integers_are_numbers(tmp_path):
    job = opened(
        tmp_path,
        event("read", ret="958741", version="1.10", fhash="12"),
        event("read", ret=4194304, version="1.1", fhash="13"),
    )
    statement = (
        "SELECT max(ret), count(DISTINCT version), min(fhash) FROM events WHERE ret > 100000"
    )
    assert job.sql(statement).fetchall() == [(4194304, 2, "12")]


def test_every_statement_of_a_script_runs(tmp_path):
    job = opened(tmp_path, event("read"))
    with pytest.raises(pfwkit.QueryError, match="guard"):
        job.sql("SELECT error('guard') FROM events; SELECT 1")
    assert ("spans",) in job.sql("show tables;").fetchall()
