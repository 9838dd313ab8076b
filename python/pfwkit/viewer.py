"""The interactive timeline. Serving needs the `serve` extra; importing does not."""

import errno
import html
import os
import re
import secrets
import socket
import threading
from collections.abc import Mapping
from typing import Any, Self, cast

from pfwkit import _extras, _native, _source, diagnosis
from pfwkit._http.endpoint import Endpoint
from pfwkit._source import Filter, Paths, Query, Source, StrPath
from pfwkit.errors import TraceValueError, _from_os_error
from pfwkit.runtime import Runtime

__all__ = ["Viewer", "serve"]

DEFAULT_PORT = 8350
TOKEN_VARIABLE = "PFW_SERVE_TOKEN"
SETTINGS = ("config", "settings", "compute", "waits", "steps")


def _listen(port: int | None) -> tuple[Endpoint, socket.socket]:
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_hex(16)
    if not re.fullmatch(r"[\w-]+", token, re.ASCII):
        raise TraceValueError(f"{TOKEN_VARIABLE} may have only letters, digits, - and _")
    try:
        endpoint = Endpoint(
            port=DEFAULT_PORT if port is None else port, path=f"/{token}/", token=token
        )
        return endpoint, endpoint.listen()
    except ValueError as error:
        raise TraceValueError(str(error)) from None
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        raise _from_os_error(
            error,
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; "
            "port 0 takes a free one",
        ) from None


class Viewer:
    """A server on this machine's loopback, which runs until it is closed or Python ends.

    A notebook shows it as a frame. Whoever has its `url` can see the traces.
    """

    def __init__(
        self,
        sources: list[Source],
        selection: Filter,
        settings: Mapping[str, Any],
        port: int | None,
    ) -> None:
        _extras.require("serve", "the viewer needs")
        from pfwkit._http.guard import QuietServer
        from pfwkit._viewer.app import make_app
        from pfwkit._viewer.session import Session, check_settings

        for source in sources:
            _source.check_rereadable(source, "the viewer")
        _native.check_filter(selection)
        check_settings(settings)
        endpoint, listener = _listen(port)
        self.port: int = listener.getsockname()[1]
        self._listener = listener
        self.url = endpoint.url(self.port)
        self._session = Session(sources, selection, settings)
        self._server = QuietServer(make_app(self._session, endpoint, self.port))
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._session.close()
        self._thread.join()
        self._listener.close()  # an older uvicorn does not, if it had not started yet

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Viewer at {self.url}>"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return (
            f'<iframe src="{url}" title="Timeline" '
            'style="width:100%;height:720px;border:0"></iframe>'
            f'<a href="{url}" target="_blank" rel="noreferrer">Open in a tab</a>. '
            f"If the kernel is on another machine, forward port {self.port} to it."
        )


def serve(
    paths: Paths,
    baseline: Paths | None = None,
    *,
    query: Query = None,
    run: int | str | None = None,
    port: int | None = None,
    index_dir: StrPath = "",
    runtime: Runtime | None = None,
    **settings: Any,
) -> Viewer:
    """Start the timeline viewer, and return at once. A notebook shows the result.

    Args:
        baseline: An earlier run, to show on the same axis.
        query: Show only the events that match.
        run: Which of several runs: a number from 1, "latest" (the default) or "all".
        port: Default: 8350, or any free one if that is taken.
        settings: config, settings, compute, waits and steps, as for pfwkit.diagnose.
    """
    _source.check_keywords(settings, frozenset(SETTINGS))
    runs = [paths] if baseline is None else [paths, baseline]
    sources = [_source.building(_source.source_of(each, index_dir, runtime)) for each in runs]
    selection = _source.take_job_filters(Filter(_source.query_text(query)), {"run": run})
    return Viewer(
        sources, selection, diagnosis.options_of(cast(diagnosis.Keywords, settings)), port
    )
