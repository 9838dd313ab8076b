"""The viewer's URLs. None takes a path, so only the traces that it was given can be read."""

import json
import re
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

import anyio
from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Scope

from pfwkit import _native
from pfwkit._http.endpoint import Endpoint
from pfwkit._http.guard import guarded
from pfwkit._viewer.run import Question, Run, Window, tell
from pfwkit._viewer.session import Session
from pfwkit._viewer.work import Stopped, Work
from pfwkit.errors import QueryError, TraceError, TraceValueError

LONGEST_PARAMETERS = 60_000
_JSON, _BYTES = "application/json", "application/octet-stream"
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",  # the URL has the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_GROUPINGS = ("name", "path", "rank", "pid")


def _reply(content: object, kind: str = _JSON, status: int = 200) -> Response:
    body = content if isinstance(content, bytes) else json.dumps(content).encode()
    return Response(body, status, _HEADERS, kind)


def _refuse(status: int, cause: object) -> Response:
    return _reply({"error": str(cause)}, status=status)


class _Asked:
    """A question about one run. Its methods in QUESTIONS run on a worker thread."""

    QUESTIONS = (
        "summary",
        "tracks",
        "matches",
        "picture",
        "span",
        "same",
        "find",
        "next",
        "previous",
        "records",
        "totals",
        "flame",
        "export",
    )

    def __init__(self, run: Run, parameters: QueryParams) -> None:
        self.work = Work()
        self._run, self._parameters = run, parameters
        self._query = parameters.get("query", "").strip()
        if "\0" in self._query:
            raise TraceValueError("the query holds a null character")

    def _numbers(self, name: str, least: int = 0, most: int = 2**32 - 1) -> list[int]:
        words = self._parameters.get(name, "").split(",")
        if not all(
            re.fullmatch(r"-?[0-9]{1,19}", word) and least <= int(word) <= most for word in words
        ):
            raise TraceValueError(f"{name} must be whole numbers from {least} to {most}")
        return [int(word) for word in words]

    def _window(self) -> Window:
        return Window(*(self._numbers(name, -(2**62), 2**62)[0] for name in ("from", "to")))

    def _timeline(self) -> _native.Timeline:
        return (
            self._run.selection(self._query, self.work).timeline
            if self._query
            else self._run.timeline
        )

    def _span(self, question: Question) -> bytes:
        return tell(self._timeline(), question, self._window(), self._numbers("lanes"))

    def summary(self) -> Response:
        return _reply(self._run.summary)

    def tracks(self) -> Response:
        return _reply(tell(self._run.timeline, Question.TRACKS, numbers=self._numbers("processes")))

    def matches(self) -> Response:
        """A mistake in the query is an answer here, since typing one is no failure."""
        try:
            found = self._run.selection(self._query, self.work)
        except QueryError as error:
            return _reply({"mistake": str(error)})
        return _reply(
            json.loads(tell(found.timeline, Question.SUMMARY)) | {"messages": found.messages}
        )

    def picture(self) -> Response:
        lanes, columns = self._numbers("lanes"), self._numbers("columns")[0]
        return _reply(
            tell(self._timeline(), Question.PICTURE, self._window(), lanes, columns), _BYTES
        )

    def span(self) -> Response:
        return _reply(self._span(Question.SPAN))

    def same(self) -> Response:
        return _reply(self._span(Question.SAME))

    def find(self) -> Response:
        try:
            tid = json.loads(self._parameters.get("tid", ""))
        except (ValueError, RecursionError):
            raise TraceValueError("tid must be JSON") from None
        label = {key: self._parameters.get(key, "") for key in ("name", "cat")}
        process, nth = (self._numbers(name)[0] for name in ("process", "nth"))
        return _reply(self._run.find(process, tid, self._window(), nth, label))

    def next(self) -> Response:
        return _reply(self._span(Question.NEXT))

    def previous(self) -> Response:
        return _reply(self._span(Question.PREVIOUS))

    def records(self) -> Response:
        span = json.loads(self._span(Question.SAME))
        return _reply(self._run.records(span) if isinstance(span, dict) else [])

    def totals(self) -> Response:
        by = self._parameters.get("by", "")
        if by not in _GROUPINGS:
            raise TraceValueError(f"by must be one of {', '.join(_GROUPINGS)}")
        return _reply(self._run.totals(self._window(), self._query, by))

    def flame(self) -> Response:
        return _reply(self._run.call_paths(self._window(), self._query))

    def export(self) -> Response:
        with tempfile.TemporaryDirectory(prefix="pfw-serve-") as folder:
            path = Path(folder, "range.json.gz")
            self._run.export(self._window(), self._query, path)
            return _reply(path.read_bytes(), _BYTES)


async def _while_wanted(request: Request, work: Work, answer: Callable[[], Response]) -> Response:
    """The page hangs up on a request that has become stale, which stops the library's call."""

    async def watch() -> None:
        try:
            while (await request.receive())["type"] != "http.disconnect":
                pass
        finally:
            work.stop.set()

    def attempt() -> Response:
        try:
            return work.do(answer)
        except Stopped:
            return _refuse(499, "the request was withdrawn")
        except (TraceValueError, QueryError) as error:
            return _refuse(400, error)
        except (TraceError, OSError) as error:
            return _refuse(500, error)

    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        response = await anyio.to_thread.run_sync(attempt)
        group.cancel_scope.cancel()
    return response


async def _ask(session: Session, request: Request) -> Response:
    load, number, question = (
        session.load,
        request.path_params["run"],
        request.path_params["question"],
    )
    if len(request.scope["query_string"]) > LONGEST_PARAMETERS:
        return _refuse(414, f"the parameters may have {LONGEST_PARAMETERS:,} characters")
    if request.path_params["load"] != load.number:
        return _refuse(409, "the traces were reloaded; reload this page too")
    if number >= len(load.runs) or question not in _Asked.QUESTIONS:
        return _refuse(404, "there is no such run or question")
    try:
        asked = _Asked(load.runs[number], request.query_params)
    except TraceValueError as error:
        return _refuse(400, error)
    return await _while_wanted(request, asked.work, getattr(asked, question))


def _token_in_path(scope: Scope) -> str:
    """A cookie would also go to other users' servers on this host, whatever their ports."""
    return str(scope["path"]).removeprefix("/").partition("/")[0]


def make_app(session: Session, endpoint: Endpoint, port: int) -> ASGIApp:
    page = {
        file.name: _reply(file.read_bytes(), kind)
        for file in (files("pfwkit._viewer") / "page").iterdir()
        if (kind := _TYPES.get(Path(file.name).suffix))
    }

    async def file(request: Request) -> Response:
        return page.get(request.path_params.get("name", "index.html")) or _refuse(
            404, "there is no such file"
        )

    async def state(request: Request) -> Response:
        if request.method == "POST":
            session.reload()
        return _reply(session.state())

    routes = [
        Route("/{token}/", file),
        Route("/{token}/state", state, methods=["GET", "POST"]),
        Route("/{token}/{name}", file),
        Route("/{token}/{load:int}/{run:int}/{question}", partial(_ask, session)),
    ]
    refusal = PlainTextResponse("use the whole URL that pfw serve printed; it has the token\n", 401)
    return guarded(Starlette(routes=routes), endpoint, port, _token_in_path, refusal)
