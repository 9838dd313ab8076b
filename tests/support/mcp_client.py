"""The SDK's own client, for tests that are not async."""

import json
import time
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support.command import TIMEOUT_SECONDS


class Assistant:
    """assistant.view(query=...) gives the structured result of a call that must succeed."""

    def __init__(self, portal, client):
        self.portal = portal
        self.client = client

    def start(self, tool, progress=None, /, **arguments):
        """A future of the whole result."""
        plain = json.loads(json.dumps(arguments, default=str))
        call = partial(self.client.call_tool, tool, plain, TIMEOUT_SECONDS, progress)
        return self.portal.start_task_soon(call)

    def call(self, tool, /, **arguments):
        return self.start(tool, **arguments).result()

    def error(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text

    def __getattr__(self, tool):
        def succeed(**arguments):
            result = self.call(tool, **arguments)
            assert not result.is_error, result.content
            return result.structured_content

        return succeed


@contextmanager
def connected(server, **options):
    """server is StdioServerParameters or a transport."""
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **options)) as client,
    ):
        yield Assistant(portal, client)


@asynccontextmanager
async def over_http(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=TIMEOUT_SECONDS, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
