"""The viewer's server: its command, whom it lets in, and what it refuses."""

import http.client
import json
import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from support.jobs import save
from support.package import run_python
from support.plots import training_job

import pfwkit

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")


def fetch(url, path="", method="GET", **headers):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request(
            method, path if path.startswith("/") else parts.path + path, headers=headers
        )
        response = connection.getresponse()
        return response.status, response.read()


def loaded(url):
    while not (state := json.loads(fetch(url, "state")[1]))["has_ended"]:
        time.sleep(0.01)
    return state


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    return save(tmp_path_factory.mktemp("traces"), training_job())


@pytest.fixture(scope="module")
def url(traces):
    with pfwkit.serve(traces, port=0) as viewer:
        loaded(viewer.url)
        yield viewer.url


def test_the_command(pfw, traces, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/x && mv {tmp_path}/x {tmp_path}/opened\n'
    )
    browser.chmod(0o755)
    line = [pfw.path, "serve", traces, "--port", "0", "--baseline", traces, "-q", "rank < 2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=os.environ | {"BROWSER": str(browser)}, **pipes) as server:
        try:
            url = server.stdout.readline().strip()
            assert "About as fast" in loaded(url)["comparison"]["speedup_headline"]
            assert len(json.loads(fetch(url, "1/1/summary")[1])["processes"]) == 2
            while not (tmp_path / "opened").exists():
                time.sleep(0.01)
            page = urlsplit((tmp_path / "opened").read_text().strip()).path
            assert urlsplit(url).path not in page
            assert os.stat(os.path.dirname(page)).st_mode & 0o077 == 0
            with open(page) as file:
                assert url in file.read()
        finally:
            server.send_signal(signal.SIGINT)
        port = urlsplit(url).port
        assert f"ssh -N -L {port}:127.0.0.1:{port} " in server.communicate()[1]
    assert (urlsplit(url).hostname, server.returncode) == ("127.0.0.1", -signal.SIGINT)
    assert not os.path.exists(page)


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["missing"], 1, "cannot read missing"),
        (["-"], 2, "must be a file or a directory"),
        (["."], 1, "no .pfw"),
        ([".", "-q", "dur >> 1"], 2, "bad query at column 6"),
        ([".", "--port", "70000"], 2, "from 0 to 65535"),
        ([".", "--run", "first"], 2, "run"),
    ],
)
def test_the_command_says_why_it_cannot_start(pfw, tmp_path, words, code, cause):
    result = pfw("serve", "--no-browser", "--port=0", *words, cwd=tmp_path, check=False)
    assert (result.returncode, cause in result.stderr) == (code, True)


@pytest.mark.parametrize(
    "words",
    [
        ["--compute", "fsync"],
        ["--waits", "dur >"],
        ["--steps", "("],
        ["--settings", '{"nothing": 1}'],
        ["--config", "missing.json"],
    ],
)
def test_a_bad_setting_is_refused_as_by_diagnose_before_the_url(pfw, traces, words):
    result = pfw("serve", "--no-browser", "--port=0", traces, *words, check=False)
    expected = pfw("diagnose", traces, *words, check=False)
    assert (result.stdout, result.returncode) == ("", expected.returncode)
    assert result.stderr.splitlines()[0] == expected.stderr.splitlines()[0]
    assert "\\n" not in result.stderr


def test_reload_makes_a_damaged_timeline_again(pfw, tmp_path, cache):
    traces = save(tmp_path, training_job())
    for path in traces.iterdir():
        os.utime(path, (1e9, 1e9))
    question = "0/picture?from=0&to=90000000&columns=9&lanes=4,5,6"
    with pfwkit.serve(traces, port=0) as viewer:
        loaded(viewer.url)
        sound = fetch(viewer.url, f"1/{question}")
    (stored,) = cache.glob("*/timeline-*")
    with stored.open("r+b") as file:
        file.write(b"damage")
    with pfwkit.serve(traces, port=0) as viewer:
        loaded(viewer.url)
        status, body = fetch(viewer.url, f"1/{question}")
        assert (status, b"Reload" in body) == (500, True)
        fetch(viewer.url, "state", "POST")
        loaded(viewer.url)
        assert fetch(viewer.url, f"2/{question}") == sound


def test_a_port_that_is_taken(traces):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(pfwkit.TraceError, match="in use"),
    ):
        pfwkit.serve(traces, port=taken.getsockname()[1])


def test_without_the_extra(traces):
    script = "sys.modules['uvicorn'] = None; pfwkit.serve(sys.argv[1])"
    assert "pfwkit[serve]" in run_python(script, traces, check=False).stderr


def test_a_notebook_gets_a_frame(traces, monkeypatch):
    monkeypatch.setenv("PFW_SERVE_TOKEN", "the-same-each-time")
    with pfwkit.serve(traces, port=0) as viewer:
        assert (
            f'<iframe src="http://127.0.0.1:{viewer.port}/the-same-each-time/"'
            in viewer._repr_html_()
        )
    with pytest.raises(ConnectionRefusedError):
        fetch(viewer.url)


@pytest.mark.parametrize("path", ["/", "/state", "/main.js", "/" + "0" * 32 + "/state", "/%ff/"])
def test_nothing_is_served_without_the_token(url, path):
    assert fetch(url, path)[0] == 401


def test_host_and_origin(url):
    assert fetch(url, "state", Host="example.org")[0] == 421
    assert fetch(url, "state", "POST", Origin="http://example.org")[0] == 403
    assert fetch(url, "state", "POST", Origin="http://127.0.0.1:1")[0] == 403
    assert fetch(url, "state", Host="localhost:9000", Origin="http://localhost:9000")[0] == 200
    assert loaded(url)["load"] == 1


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("..%2frun.py", 404, ""),
        ("tsconfig.json", 404, "no such file"),
        ("1/1/summary", 404, "no such run"),
        ("1/0/_window", 404, "no such run or question"),
        ("2/0/summary", 409, "reloaded"),
        ("1/0/picture?from=0&to=9&columns=9", 400, "lanes must be"),
        ("1/0/picture?from=0&to=1e9&columns=9&lanes=0", 400, "to must be"),
        ("1/0/picture?from=9&to=9&columns=9&lanes=0", 400, "end after"),
        ("1/0/picture?from=0&to=9&columns=9&lanes=9999", 400, "no lane 9999"),
        ("1/0/picture?from=0&to=9&columns=9000&lanes=0", 400, "8192 columns"),
        ("1/0/picture?from=0&to=9&columns=8000&lanes=" + "0," * 300 + "0", 400, "in all its lanes"),
        ("1/0/picture?from=0&to=9&columns=9&lanes=0&query=a%00", 400, "null"),
        ("1/0/picture?from=0&to=9&columns=9&lanes=0&query=dur+>", 400, "bad query"),
        ("1/0/span?from=0&to=9&lanes=0", 400, "no lane of spans"),
        ("1/0/find?from=0&to=9&process=0&nth=0&tid=[", 400, "tid must be"),
        ("1/0/find?from=0&to=9&process=4&nth=0&tid=1", 400, "no process 4"),
        ("1/0/tracks?processes=4", 400, "no process 4"),
        ("1/0/totals?from=0&to=9&by=ts", 400, "by must be"),
        ("1/0/matches?query=" + "a" * 61_000, 414, "60,000 characters"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_bad_request(url, path, status, cause):
    found, body = fetch(url, path)
    assert (found, cause.encode() in body) == (status, True)


def test_the_widest_window(url):
    times = f"from={-(2**62)}&to={2**62}"
    assert fetch(url, f"1/0/picture?{times}&columns=3&lanes=0,1,2,3,4,5,6")[0] == 200
    rows = json.loads(fetch(url, f"1/0/totals?{times}&by=name")[1])
    assert {row["name"]: row["count"] for row in rows}["epoch"] == 8


def test_a_request_that_is_withdrawn_stops_its_work(url, monkeypatch):
    from pfwkit._viewer.run import Run
    from pfwkit._viewer.work import Stopped

    begun, stopped, select = threading.Event(), threading.Event(), Run.selection

    def slowly(run, query, work):
        begun.set()
        work.stop.wait(60)
        try:
            return select(run, query, work)
        except Stopped:
            stopped.set()
            raise

    monkeypatch.setattr(Run, "selection", slowly)
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", urlsplit(url).path + "1/0/matches?query=dur>1")
        assert begun.wait(60)
    assert stopped.wait(60)
