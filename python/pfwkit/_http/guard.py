"""Lets a request in only if it has the token, and names this server as its Host and Origin."""

import contextlib
import hmac
import re
from collections.abc import Callable, Iterator

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pfwkit._http.endpoint import Endpoint


def guarded(
    app: ASGIApp, endpoint: Endpoint, port: int, token_of: Callable[[Scope], str], refusal: Response
) -> ASGIApp:
    """`refusal` answers a request without the token."""
    names = endpoint.host_names()
    origins = [f"http://{name}:{port}" for name in names]

    def judge(scope: Scope) -> ASGIApp:
        if not hmac.compare_digest(
            token_of(scope).encode(errors="replace"), endpoint.token.encode()
        ):
            return refusal
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if re.sub(r":\d+$", "", host) not in names:  # a tunnel has a port of its own
            return PlainTextResponse("the Host header does not name this server\n", 421)
        if headers.get("origin") not in (None, f"http://{host}", *origins):
            return PlainTextResponse("pages of other sites may not use this server\n", 403)
        return app

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if scope["type"] == "lifespan" else judge(scope))(scope, receive, send)

    return guard


class QuietServer(uvicorn.Server):
    """Logs no request, since that may hold the token, and leaves signals to its owner."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                ws="none",
                proxy_headers=False,
                timeout_graceful_shutdown=1,
            )
        )

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
