"""Errors, concurrency, progress, cancellation, the size cap and the transports."""

import fcntl
import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from support.command import TIMEOUT_SECONDS
from support.index import STORE
from support.package import job, put
from support.records import EPOCH, event, lines

from pfwkit._http.endpoint import Endpoint
from pfwkit._mcp import results

pytestmark = pytest.mark.xdist_group("mcp")  # one worker, so the servers start once

CAP = 24000


def size(value):
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def test_the_list_of_tools(stdio):
    tools = {tool.name: tool for tool in stdio.portal.call(stdio.client.list_tools).tools}
    assert stdio.client.server_info.name == "dftracer"
    manual = (Path(__file__).resolve().parents[3] / "docs" / "mcp.md").read_text()
    tables = re.findall(r"^\| Tool \|.*?\n\n", manual, re.M | re.S)
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", "".join(tables), re.M))
    assert sorted(tools) == sorted(re.findall(r"`(\w+)`", first_cells))
    assert tools["view"].input_schema["properties"]["no_metadata"]["default"] is True
    for tool in tools.values():
        parameters = tool.input_schema["properties"]
        assert all("type" in each or "anyOf" in each for each in parameters.values())
        writes = any(name.startswith("output_") and name != "output_format" for name in parameters)
        assert not (writes and tool.annotations.read_only_hint)
    assert tools["comparator"].annotations.read_only_hint


def test_errors_name_their_cause_and_the_server_carries_on(either, folder):
    trace = put(folder / "a.pfw", job(10))
    for tool, arguments, cause in [
        ("view", {"files": trace, "query": "dur >"}, "column 6"),
        ("view", {"files": trace, "query": "a\0"}, "null character"),
        ("view", {"files": folder / "missing.pfw"}, "missing.pfw does not exist"),
        ("view", {"files": "-"}, "does not exist"),
        ("view", {"files": trace, "querry": "x"}, "no parameter querry"),
        ("view", {"files": trace, "limit": "many"}, "limit"),
        ("view", {"files": trace, "preset": "none"}, "preset"),
        ("view", {"files": trace, "output_file": trace}, "is an input"),
        ("view", {"directory": folder, "save_recipe": trace}, "name of a trace"),
        ("info", {"files": trace, "query_type": "all"}, "'summary' or 'detailed'"),
        ("info", {"files": trace, "part": "/none"}, "no part /none"),
        ("chains", {"files": trace, "pattern": "*"}, "pattern"),
        ("comparator", {"baseline": trace}, "variant"),
        ("diagnose", {}, "trace_path"),
    ]:
        assert cause in either.error(tool, **arguments), arguments
    assert either.event_count(files=trace)["count"] == 10


def test_a_file_that_is_no_trace_fails_the_call_but_keeps_the_rest(stdio, folder):
    put(folder / "a.pfw", job(10))
    (folder / "b.pfw").write_bytes(b"PK\x03\x04" + bytes(100))
    result = stdio.call("event_count", directory=folder)
    assert result.is_error
    assert result.structured_content["count"] == 10
    assert "b.pfw" in result.structured_content["error"]
    found = stdio.validate(directory=folder)
    assert (found["damaged_files"], found["files"][0]["path"]) == (1, str(folder / "b.pfw"))


def test_twenty_calls_at_once_each_get_their_own_warnings(either, folder):
    for i in range(20):
        put(folder / f"t{i}.pfw", job(100 + i) + ("{broken\n" if i % 2 else ""))
    tools = [("view", "files", "matched"), ("analyze", "trace_path", "events")]
    tools += [("event_count", "files", "count")]
    calls = [
        either.start(tools[i % 3][0], **{tools[i % 3][1]: folder / f"t{i}.pfw"}) for i in range(20)
    ]
    for i, call in enumerate(calls):
        result = call.result()
        assert not result.is_error
        assert result.structured_content[tools[i % 3][2]] == 100 + i
        warnings = [w for w in result.structured_content.get("warnings", []) if ".pfw" in w]
        assert len(warnings) == i % 2
        assert all(f"/t{i}.pfw" in warning for warning in warnings)


@pytest.fixture(scope="session")
def endless(places):
    """About 16 GB of text, of which a test reads only the start."""
    member = gzip.compress(lines(event("read", EPOCH, 5)).encode() * 100_000)
    path = places.root / "endless.pfw.gz"
    path.write_bytes(member * 2000)
    yield path
    path.unlink()


def test_progress_and_cancellation(either, sdk, endless, folder):
    steps, has_moved = [], threading.Event()

    async def note(done, total, message):
        if total:
            steps.append((done, total))
            has_moved.set()

    arguments = {"files": endless, "query": "dur > 5", "no_auto_index": True}
    call = either.start("view", note, **arguments, output_file=folder / "out", executor_threads=1)
    assert has_moved.wait(TIMEOUT_SECONDS)
    assert 0 < steps[0][0] < steps[0][1] == endless.stat().st_size
    (draft,) = folder.iterdir()
    call.cancel()
    sdk.eventually(lambda: not draft.exists())
    assert list(folder.iterdir()) == []
    assert either.event_count(files=put(folder / "a.pfw", job(3)))["count"] == 3


def test_a_call_that_reads_nothing_meanwhile_still_shows_life(stdio, folder):
    put(folder / "a.pfw", job(3))
    is_alive = threading.Event()

    async def note(done, total, message):
        is_alive.set()

    with put(folder / STORE / "lock", "").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        call = stdio.start("index", note, directory=folder)
        assert is_alive.wait(TIMEOUT_SECONDS)
    assert call.result().structured_content["events_indexed"] == 3


def test_stdout_has_only_protocol_and_a_signal_leaves_nothing(sdk, pfw, endless, folder):
    damaged = put(endless.parent / f"{folder.name}.pfw", job(3) + "{broken\n")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    slow = {"files": str(endless), "query": "dur > 5", "output_file": str(folder / "out")}
    slow["no_auto_index"] = True
    with subprocess.Popen(
        [pfw.path, "mcp"], cwd=endless.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def send(method, params, **identity):
            request = {"jsonrpc": "2.0", "method": method, "params": params, **identity}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()

        try:
            send("initialize", hello, id=1)
            assert json.loads(server.stdout.readline())["id"] == 1
            send("notifications/initialized", {})
            send("tools/call", {"name": "view", "arguments": {"files": str(damaged)}}, id=2)
            assert json.loads(server.stdout.readline())["result"]["structuredContent"]["warnings"]
            send("tools/call", {"name": "view", "arguments": slow}, id=3)
            sdk.eventually(lambda: any(folder.iterdir()))
            server.terminate()
            server.wait(TIMEOUT_SECONDS)
            rest, _ = server.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            server.kill()
    assert server.returncode == -signal.SIGTERM
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in rest.splitlines())
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("no_metadata", [True, False])
def test_pages_add_up_to_the_whole(stdio, pfw, folder, no_metadata):
    trace = put(folder / "a.pfw", job(600))
    expected = pfw("view", trace, *["--no-metadata"] * no_metadata).stdout
    pages = [stdio.view(files=trace, no_metadata=no_metadata)]
    while "left_out" in pages[-1]:
        assert pages[-1]["left_out"]["total"] == expected.count("\n")
        offset = pages[-1]["left_out"]["next_offset"]
        pages.append(stdio.view(files=trace, no_metadata=no_metadata, offset=offset))
    assert len(pages) > 2 and max(map(size, pages)) <= CAP
    assert "".join(page["text"] for page in pages) == expected


def test_a_record_past_the_cap_and_a_flood_of_warnings(stdio, folder):
    trace = put(folder / "a.pfw", lines(event("x" * CAP, EPOCH, 1), event("short", EPOCH, 1)))
    found = stdio.view(files=trace)
    assert (found["text"], found["left_out"]["next_offset"]) == ("", 1)
    assert json.loads(stdio.view(files=trace, offset=1)["text"])["name"] == "short"
    for i in range(60):
        put(folder / "many" / f"{i}.pfw", job(1) + "{broken\n")
    found = stdio.event_count(directory=folder / "many")
    assert size(found) <= CAP and "left out" in found["more_warnings"]


def test_odd_text_and_exact_times_reach_the_client(stdio, folder):
    line = '{"name":"\\ud800\u2028","ph":"X","pid":1,"tid":1,"ts":1700000000000000.001,"dur":1}\n'
    with open(os.fsencode(folder) + b"/\xff.pfw", "w", encoding="utf-8") as file:
        file.write(line)
    assert stdio.view(directory=folder)["text"] == line
    assert stdio.aggregator(directory=folder, by="name")["rows"][0]["ts"] == "1700000000000000.001"
    assert stdio.validate(directory=folder)["files"][0]["events"] == 1


def fetch(document, cap, part=None, offset=0):
    """A part of a document, put together by following left_out."""
    result = results.fit(results.Reply(document, part=part, offset=offset), {}, cap)
    assert size(result) <= cap
    cuts = result.pop("left_out", {"parts": []})["parts"]
    top = {"": result if part is None else result["value"]}
    for cut in cuts:
        holder, key, shift = top, "", offset
        for step in filter(None, cut["part"].removeprefix((part or "").rstrip("/")).split("/")):
            holder, key = holder[key], step.replace("~1", "/").replace("~0", "~")
            key, shift = int(key) - shift if isinstance(holder, list) else key, 0
        rest = fetch(document, cap, cut["part"], cut["next_offset"])
        holder[key] = holder[key] | rest if isinstance(rest, dict) else holder[key] + rest
        assert len(holder[key]) + (shift or 0) == cut["total"]
    return top[""]


@pytest.mark.parametrize("cap", [results.SMALLEST_CAP, 12000])
def test_every_piece_of_a_capped_document_can_be_had(cap):
    table = {f"/data/~{i}": {"sizes": list(range(i))} for i in range(70)}
    nodes = [{"name": 'é"' * 2000, "children": [{"n": i} for i in range(500)]}] * 2
    document = {"verdict": "ok", "table": table, "nodes": nodes, "rows": list(range(3000))}
    assert fetch(document, cap) == document


def test_http_checks_the_token_host_and_origin(http_server):
    import httpx2

    own = http_server.url.removesuffix("/mcp")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    usual = {"Authorization": f"Bearer {http_server.token}"}
    usual["Accept"] = "application/json, text/event-stream"
    with httpx2.Client(trust_env=False) as client:
        for headers, status in [
            ({}, 200),
            ({"Origin": own}, 200),
            ({"Authorization": ""}, 401),
            ({"Authorization": "Bearer wrong"}, 401),
            ({"Host": "other.invalid"}, 421),
            ({"Origin": "http://other.invalid"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            reply = client.post(http_server.url, json=request, headers=usual | headers)
            assert reply.status_code == status, headers


def test_every_address_has_a_token():
    """Making an Endpoint opens no socket."""
    local = ("127.0.0.1", "localhost", "::1")
    hosts = (*local, "0.0.0.0", "::", "", "192.0.2.1", "other.invalid", "127.0.0.1.invalid")
    for host in hosts:
        with pytest.raises(ValueError, match="at least 16"):
            Endpoint(host, token="")
        assert Endpoint(host).is_loopback() == (host in local)
    tokens = {Endpoint(host).token for host in hosts}
    assert len(tokens) == len(hosts) and min(map(len, tokens)) >= 32


@pytest.mark.parametrize("given", [None, "0123456789-given-token"])
def test_a_token_is_made_up_unless_given_and_stays_private(sdk, pfw, tmp_path, given):
    import httpx2

    log, token_file = tmp_path / "log", tmp_path / "token"
    words = [pfw.path, "mcp", "--transport", "http", "--port", "0", "--root", tmp_path]
    if given:
        token_file.touch(0o600)
        token_file.write_text(given)
        words += ["--token-file", token_file]
    environment = {name: value for name, value in os.environ.items() if name != "PFW_MCP_TOKEN"}
    log.touch()
    log.chmod(0o644)
    with log.open("w") as file, subprocess.Popen(words, stderr=file, env=environment) as server:
        try:
            sdk.eventually(lambda: "--header" in log.read_text())
            first, *_, export, add = log.read_text().splitlines()
            url, token = first.split()[-1], given or export.partition("export PFW_MCP_TOKEN=")[2]
            assert shlex.split(add)[:3] == ["claude", "mcp", "add"]
            assert shlex.split(add)[-3:] == [
                url,
                "--header",
                "Authorization: Bearer ${PFW_MCP_TOKEN}",
            ]
            assert log.read_text().count(token) == (0 if given else 1)
            assert log.stat().st_mode & 0o777 == (0o644 if given else 0o600)
            assert token not in Path(f"/proc/{server.pid}/cmdline").read_text()
            assert httpx2.post(url, json={}, trust_env=False).status_code == 401
            put(tmp_path / "a.pfw", lines(event("read")))
            with sdk.connected(sdk.over_http(url, token), mode="legacy") as assistant:
                assert assistant.event_count(directory=tmp_path)["count"] == 1
        finally:
            server.terminate()


def test_a_token_file_that_all_can_read_is_refused(pfw, tmp_path):
    path = put(tmp_path / "token", "x" * 32)
    path.chmod(0o644)
    done = pfw("mcp", "--transport", "http", "--port", 0, "--token-file", path, check=False)
    assert done.returncode == 2 and "chmod 600" in done.stderr


def test_bad_usage(pfw, tmp_path):
    for arguments, cause in [
        (["--port", 0], "need --transport http"),
        (["--root", tmp_path / "missing"], "not a directory"),
        (["stop"], "foreground"),
    ]:
        done = pfw("mcp", *arguments, check=False)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
