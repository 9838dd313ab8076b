"""Serving over standard input and output, or over streamable HTTP."""

import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Scope

from pfwkit._http.endpoint import Endpoint
from pfwkit._http.guard import QuietServer, guarded
from pfwkit._mcp.call import Settings
from pfwkit._mcp.server import make_server

_GRACE_SECONDS = 2


async def _over_stdio(server: Server[Any]) -> None:
    """Meanwhile the SDK points descriptor 1 at standard error, so nothing strays onto the wire."""
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _bearer_token(scope: Scope) -> str:
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


async def _over_http(
    server: Server[Any], endpoint: Endpoint, listener: socket.socket, greeting: str
) -> None:
    app = server.streamable_http_app(
        streamable_http_path=endpoint.path,
        # The guard checks Host and Origin.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    refusal = PlainTextResponse(
        "send the header Authorization: Bearer TOKEN\n", 401, {"WWW-Authenticate": "Bearer"}
    )
    port = listener.getsockname()[1]
    print(greeting, file=sys.stderr, flush=True)
    await QuietServer(guarded(app, endpoint, port, _bearer_token, refusal)).serve([listener])


async def _stop_on_signal(settings: Settings, stop_calls: Callable[[], bool]) -> None:
    """As the commands do: removes what is unfinished, and then dies by that signal."""
    wanted = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    heeded = [number for number in wanted if signal.getsignal(number) != signal.SIG_IGN]
    with anyio.open_signal_receiver(*heeded) as signals:
        async for number in signals:
            with anyio.move_on_after(_GRACE_SECONDS):
                while not stop_calls():
                    await anyio.sleep(0.02)
            settings.close()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


def _serve(settings: Settings, transport: Callable[[Server[Any]], Awaitable[None]]) -> None:
    async def main() -> None:
        server, stop_calls = make_server(settings)
        async with anyio.create_task_group() as group:
            group.start_soon(_stop_on_signal, settings, stop_calls)
            await transport(server)
            group.cancel_scope.cancel()

    try:
        anyio.run(main)
    finally:
        settings.close()


def serve_stdio(settings: Settings) -> None:
    _serve(settings, _over_stdio)


def serve_http(
    settings: Settings, endpoint: Endpoint, listener: socket.socket, greeting: str
) -> None:
    """The greeting goes to standard error once the server is ready."""
    _serve(settings, lambda server: _over_http(server, endpoint, listener, greeting))
