"""Small traces and other ways to start the command, for the tests of its front."""

import json
import subprocess
from contextlib import ExitStack

import pytest
from support.command import Command

RECORDS = [
    {"name": "FH", "cat": "dftracer", "ph": "M", "args": {"name": "/data/a.h5", "value": "ab"}},
    {"name": "read", "cat": "POSIX", "ph": "X", "ts": 10, "dur": 5, "args": {"fhash": "ab"}},
    {"name": "write", "cat": "POSIX", "ph": "X", "ts": 20, "dur": 2000, "args": {"fhash": "ab"}},
    {"name": "read", "cat": "POSIX", "ph": "X", "ts": 3000, "dur": 50, "args": {"fhash": "ab"}},
    {"name": "step", "cat": "compute", "ph": "X", "ts": 4000, "dur": 700},
]


@pytest.fixture
def trace(tmp_path):
    """One metadata record and four events, alone in a directory."""
    path = tmp_path / "run" / "a.pfw"
    path.parent.mkdir()
    lines = [json.dumps({**record, "pid": 1, "tid": 1}) for record in RECORDS]
    path.write_text("\n".join(["[", *lines, "]", ""]))
    return path


@pytest.fixture
def damaged(trace):
    trace.write_text(trace.read_text().replace("\n]", '\n{"name":"cut","ph":"X","ts\n]'))
    return trace


@pytest.fixture(scope="session")
def large(pfw, tmp_path_factory):
    """A directory with more text than any pipe holds."""
    path = tmp_path_factory.mktemp("large")
    pfw("generate", path, 2, 20000)
    return path


@pytest.fixture(scope="session")
def named(pfw):
    """named("dftracer_view") is like the pfw fixture, for that link."""
    return lambda name: Command(pfw.path.with_name(name))


@pytest.fixture
def start(pfw):
    """start(*args, **popen_options) starts pfw, and kills it if it outlives the test."""
    with ExitStack() as stack:

        def launch(*args, **options):
            defaults = {
                "stdin": subprocess.DEVNULL,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
            }
            process = subprocess.Popen([pfw.path, *map(str, args)], **defaults | options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield launch
