"""pfw sql, and the worked questions of its page."""

import csv
import gzip
import io
import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.package import put
from support.records import event, gz, lines, metadata

pytest.importorskip("duckdb")
parquet = pytest.importorskip("pyarrow.parquet")
ipc = pytest.importorskip("pyarrow.ipc")

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "sql.md").read_text()
NAMES = ["read", "=cmd()", 'a,"b"\n', "\x1b[2J", "-1"]
ALL = "SELECT name, dur FROM events"
SECOND = 10**6


@pytest.fixture
def run(tmp_path):
    records = [event(name, 1, dur) for dur, name in enumerate(NAMES)]
    return put(tmp_path / "run" / "trace.pfw", lines(*records)).parent


def test_every_format_has_the_same_rows(pfw, run, tmp_path):
    rows = [{"name": name, "dur": dur} for dur, name in enumerate(NAMES)]
    readers = {
        "json": lambda path: json.loads(path.read_text()),
        "ndjson.gz": lambda path: [
            *map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        ],
        "arrow": lambda path: ipc.open_file(path).read_all().to_pylist(),
        "parquet": lambda path: parquet.read_table(path).to_pylist(),
    }
    for ending, read in readers.items():
        pfw("sql", ALL, run, "-o", tmp_path / f"out.{ending}")
        assert read(tmp_path / f"out.{ending}") == rows


def test_text_stays_text(pfw, run):
    written = pfw("sql", 'SELECT name AS "@x", dur, dur FROM events', run, "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(written))) == [
        ["'@x", "dur", "dur_1"],
        *([name.replace("=", "'="), str(dur), str(dur)] for dur, name in enumerate(NAMES)),
    ]
    assert pfw("sql", ALL, run).stdout.splitlines() == [
        "name     dur",
        "read       0",
        "=cmd()     1",
        'a,"b"\\n    2',
        "\\x1b[2J    3",
        "-1         4",
    ]


@pytest.mark.parametrize(
    ("form", "text"), [("table", "name  dur\n"), ("csv", "name,dur\n"), ("json", "[]\n")]
)
def test_no_rows(pfw, run, form, text):
    done = pfw("sql", f"{ALL} WHERE name = 'Read'", run, "--format", form)
    assert (done.stdout, done.stderr) == (text, "")


def test_statements_from_a_file_and_from_a_pipe(pfw, run, tmp_path):
    script = (
        "-- é\r\nCREATE VIEW long AS FROM events WHERE dur > 2;\r\nSELECT count(*) AS n FROM long;"
    )
    (tmp_path / "q.sql").write_text(script, encoding="utf-8-sig")
    assert pfw("sql", "--file", tmp_path / "q.sql", run).stdout == "n\n2\n"
    assert pfw("sql", run, input=script).stdout == "n\n2\n"
    (tmp_path / "q.sql").write_text(script, encoding="utf-16")
    assert "not UTF-8" in pfw("sql", "--file", tmp_path / "q.sql", run, check=False).stderr


def test_the_prompt_goes_on_after_a_mistake(pfw, run):
    ours, theirs = pty.openpty()
    os.write(
        ours,
        b"SELECT nam FROM events;\n.schema files\nSELECT sum(dur) + 990\nFROM events;\n.quit\n",
    )
    done = subprocess.run(
        [pfw.path, "sql", run], stdin=theirs, capture_output=True, timeout=60, check=True
    )
    os.close(ours)
    os.close(theirs)
    assert b"nam" in done.stderr
    assert b"bytes_read" in done.stdout
    assert b"1000" in done.stdout


def test_json_has_no_nan(pfw, run):
    statement = "SELECT ['nan'::DOUBLE] AS a, '-inf'::DOUBLE AS b, '\"NaN' AS c"
    written = pfw("sql", statement, run, "--format", "ndjson").stdout
    assert json.loads(written) == {"a": [None], "b": None, "c": '"NaN'}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_statement(pfw, run, tmp_path, number):
    endless = "SELECT 1 AS ready; SELECT max(hash(range)) FROM range(1000000000000000)"
    (tmp_path / "tmp").mkdir()
    with pfw.start("sql", endless, run, env={"TMPDIR": tmp_path / "tmp"}) as process:
        assert process.stdout.readline() == b"ready\n"
        time.sleep(0.2)
        process.send_signal(number)
        assert process.communicate(timeout=60)[1] == b""
        assert process.returncode == -number
    assert list((tmp_path / "tmp").iterdir()) == []


def test_the_schema(pfw, run):
    rows = json.loads(pfw("sql", "--schema", run, "--format", "json").stdout)
    assert {row["table"] for row in rows} == {"events", "spans", "processes", "files", "steps"}
    assert {"table": "events", "column": "t", "type": "DOUBLE"} in rows
    for row in rows:
        assert row["table"] != "spans" or f"`{row['column']}`" in PAGE


def test_bad_usage(pfw, run):
    for args, cause in [
        (["SELECT nam FROM events", run], "nam"),
        ([ALL], "no trace"),
        ([ALL, "-"], "many times"),
        ([ALL, run, "-o", "out.xlsx"], "--format"),
        ([ALL, run, "-q", "dur >"], "expected"),
    ]:
        done = pfw("sql", *args, check=False)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr


def test_an_output_is_as_private_as_its_traces_and_replaces_none(pfw, run, tmp_path):
    trace = run / "trace.pfw"
    trace.chmod(0o600)
    before = trace.read_bytes()
    pfw("sql", ALL, run, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").stat().st_mode & 0o077 == 0
    assert pfw("sql", ALL, run, "-o", trace, "--format", "csv", check=False).returncode != 0
    assert trace.read_bytes() == before


def test_a_failed_checksum_gives_the_rows_and_fails(pfw, tmp_path):
    data = bytearray(gz(lines(event("read"))))
    data[-8] ^= 1
    (tmp_path / "bad.pfw.gz").write_bytes(data)
    done = pfw("sql", "SELECT name FROM events", tmp_path / "bad.pfw.gz", check=False)
    assert (done.returncode, done.stdout) == (1, "name\nread\n")
    assert "bad.pfw.gz" in done.stderr
    kept = put(tmp_path / "kept.csv", "earlier")
    assert pfw("sql", ALL, tmp_path / "bad.pfw.gz", "-o", kept, check=False).returncode == 1
    assert kept.read_text() == "earlier"


def two_stages(read_seconds):
    def call(name, start, seconds, pid, cat="POSIX", **args):
        return event(name, start * SECOND, seconds * SECOND, cat=cat, pid=pid, tid=pid, **args)

    return lines(
        metadata("PR", "rank", "0", pid=1),
        metadata("PR", "rank", "1", pid=2),
        call("start", 1, 0, 1, "dftracer", cmd="make"),
        call("write", 1, 1, 1, fname="/data/a", ret=4096),
        call("start", 3, 0, 2, "dftracer", cmd="train"),
        call("step", 10, 9, 2, "pipeline"),
        call("fetch", 10, 8, 2, "loader"),
        call("open", 10, 1, 2, fname="/data/none", ret=-1),
        call("decode", 11, 6, 2, "loader"),
        call("read", 11, read_seconds, 2, fname="/data/a", ret=3000),
        call("step", 19, 2, 2, "pipeline"),
        call("read", 19, 1, 2, fname="/data/b", ret=10),
    )


# Worked out from two_stages: the first rows of each answer.
ANSWERS = [
    [[1, 10, 3000], [1, 18, 10]],
    [[1, 2, "step", 9, 7]],
    [[1, 3000, 2]],
    [["/data/a", "make", "train", 10]],
    [["decode", 1, 4, 3], ["read", 6, 3, -3]],
    [["loader", "decode", 1, 4], ["POSIX", "read", 2, 3]],
    [["read", 2, 1.5 * SECOND, 2 * SECOND, 2 * SECOND]],
    [["read", 8, 1, 1], ["read", 2048, 1, 2], ["write", 4096, 1, 1]],
    [["open", "/data/none", 1]],
    [["fetch", 1, 1]],
    [[1, "/data/a", 2], [2, "/data/b", 1]],
    [["/data", 3, 3010, 5]],
]


@pytest.mark.parametrize(
    ("statement", "expected"),
    list(zip(re.findall(r"^```sql\n(.*?)^```$", PAGE, re.M | re.S), ANSWERS, strict=True)),
    ids=range(len(ANSWERS)),
)
def test_worked_questions(pfw, tmp_path, statement, expected):
    before = put(tmp_path / "before" / "trace.pfw", two_stages(5))
    after = put(tmp_path / "after" / "trace.pfw", two_stages(2))
    done = pfw("sql", statement, after, "--baseline", before, "--format", "json")
    assert [list(row.values()) for row in json.loads(done.stdout)][: len(expected)] == expected


@pytest.mark.parametrize("ending", [";\n-- end\n", " /* é; */ ;; /* end */", " -- end"])
def test_a_comment_may_end_a_script(pfw, run, ending):
    assert pfw("sql", f"SELECT 'é;' AS a{ending}", run).stdout == "a\né;\n"


@pytest.mark.parametrize("kind", ["TABLE", "TEMP TABLE", "VIEW", "TEMP VIEW"])
def test_a_table_cannot_take_the_name_of_the_traces(pfw, run, kind):
    create, count = f"CREATE {kind} Events AS SELECT 1 AS dur;", "SELECT count(*) AS n FROM events"
    result = pfw("sql", create + count, run, check=False)
    assert (result.stdout, "yours needs another name" in result.stderr) == ("", True)
    rename = f"ALTER {kind.removeprefix('TEMP ')} events RENAME TO mine;"
    assert pfw("sql", create + rename + count, run).stdout.split() == ["n", str(len(NAMES))]


def test_a_join_holds_the_other_table_in_memory(pfw, run):
    join = "SELECT * FROM range(90) AS small(dur) JOIN events USING (dur)"
    plan = pfw("sql", f"EXPLAIN (FORMAT json) {join}", run, "--format", "json").stdout
    (node,) = json.loads(json.loads(plan)[0]["explain_value"])
    while len(node["children"]) < 2:
        (node,) = node["children"]
    assert "RANGE" in json.dumps(node["children"][1]).upper()  # the build side
