"""Two servers for all the tests: one on stdio, and one on HTTP with the older handshake."""

import os
import shutil
import signal
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.command import Command
from support.package import put
from support.records import event, lines

TRACER = Path(__file__).resolve().parents[2] / "fixtures" / "tracer"


@pytest.fixture(scope="session")
def sdk():
    pytest.importorskip("mcp", reason="the mcp extra is not installed; run `make extras`")
    from support import mcp_client

    return mcp_client


@pytest.fixture(scope="session")
def places(tmp_path_factory):
    """The servers' root and temporary directory, and a folder that is neither."""
    base = tmp_path_factory.mktemp("mcp").resolve()
    folders = {name: base / name for name in ("root", "temporary", "outside")}
    for folder in folders.values():
        folder.mkdir()
    return SimpleNamespace(**folders)


@pytest.fixture(scope="session")
def stdio(sdk, pfw, places):
    from mcp import StdioServerParameters

    strays = []

    async def note_stray(message):
        if isinstance(message, Exception):
            strays.append(message)

    server = StdioServerParameters(
        command=str(pfw.path),
        args=["mcp"],
        cwd=places.root,
        env={"TMPDIR": str(places.temporary)}
        | {
            name: os.environ[name] for name in ("PFW_CACHE_DIR", "PYTHONPATH") if name in os.environ
        },
    )
    with sdk.connected(server, message_handler=note_stray) as assistant:
        yield assistant
    assert not strays, "something other than protocol reached standard output"


@pytest.fixture(scope="session")
def http_server(sdk, pfw, places):
    token = uuid.uuid4().hex
    command = Command(pfw.path.with_name("dftracer-mcp-server"))
    arguments = ["run", "--transport", "http", "--port", 0, "--root", places.root]
    environment = {"TMPDIR": places.temporary, "PFW_MCP_TOKEN": token}
    with command.start(*arguments, env=environment) as process:
        url = process.stderr.readline().decode().split()[-1]
        assert url.startswith("http://127.0.0.1:")
        yield SimpleNamespace(url=url, token=token)
        process.terminate()
        assert process.communicate()[0] == b""
        assert process.returncode == -signal.SIGTERM


@pytest.fixture(scope="session")
def http(sdk, http_server):
    with sdk.connected(sdk.over_http(http_server.url, http_server.token), mode="legacy") as client:
        yield client


@pytest.fixture(params=["stdio", "http"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def folder(places):
    """A new one within the root."""
    path = places.root / uuid.uuid4().hex[:8]
    path.mkdir()
    return path


def _copy(sources, target):
    target.mkdir()
    for source in sources:
        for path in source.glob("*.pfw*"):
            shutil.copyfile(path, target / path.name)
    return target


@pytest.fixture(scope="session")
def tracer_runs(places):
    """Two runs of the real tracer. The first has some made-up C_APP spans too."""
    first = _copy([TRACER / "posix", TRACER / "stdio", TRACER / "python"], places.root / "first")
    start = 1798179280815474  # that of the first real one, so that they are of one run
    spans = [
        event(comp, start + 50_000 * i, 20_000, cat="C_APP", pid=7, hhash="h", comp=comp)
        for i, comp in enumerate(["io", "cpu", "io"])
    ]
    put(first / "app.pfw", lines(*spans))
    return first, _copy([TRACER / "threads", TRACER / "v2.0-stdio"], places.root / "second")


@pytest.fixture(scope="session")
def corpus_runs(places, corpus):
    names = ("dft-dlio-8", "dft-2025-10-single")
    return tuple(_copy([corpus / name], places.root / name) for name in names)


@pytest.fixture(scope="session")
def runs(request):
    """The large real runs, or else the small ones."""
    try:
        return request.getfixturevalue("corpus_runs")
    except pytest.skip.Exception:
        return request.getfixturevalue("tracer_runs")
