"""pfw-serve."""

import argparse
import getpass
import html
import os
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from pathlib import Path

from pfwkit import _options, _program, viewer


def _arguments() -> argparse.Namespace:
    parser = _program.Parser(
        "serve",
        "Shows a job on a timeline in your browser, with its diagnosis beside it.\n"
        "The first line of output is the URL.",
        "Examples:\n  pfw serve traces\n  pfw serve after --baseline before --no-browser",
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a trace, or a directory to search")
    add(
        "--baseline",
        action="append",
        metavar="RUN",
        help="show this run too; repeat it for several files",
    )
    add(
        "--port",
        type=int,
        metavar="N",
        help=f"0 takes a free one (default: {viewer.DEFAULT_PORT} if it is free)",
    )
    add("--no-browser", action="store_true", help="only print the URL")
    for name in viewer.SETTINGS:
        option = _options.DECLARED["timeline"][name]
        add(f"--{option.flag}", metavar=option.placeholder, help=option.help)
    _program.add_input_options(parser, "the latest")
    return parser.parse_intermixed_args()


def _open_browser(url: str, folder: str) -> None:
    """Through a private file, since every user can read a browser's command line."""
    page = Path(folder, "open.html")
    page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">')
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


def _say_how_to_tunnel(port: int) -> None:
    try:
        user = f"{getpass.getuser()}@"
    except (KeyError, OSError):  # a container may give a uid no name
        user = ""
    print(
        "If this is a cluster, run this on your own machine, and open the URL there:\n"
        f"  ssh -N -L {port}:127.0.0.1:{port} {user}{socket.gethostname()}\n"
        "For a compute node, add -J LOGIN-NODE. Ctrl-C stops the viewer.",
        file=sys.stderr,
        flush=True,
    )


def _serve() -> int:
    args = _arguments()
    selection = _program.selection_of(args)
    sources = [_program.source_of(paths, args) for paths in (args.paths, args.baseline) if paths]
    settings = {name: getattr(args, name) for name in viewer.SETTINGS}
    with (
        viewer.Viewer(sources, selection, settings, args.port) as shown,
        tempfile.TemporaryDirectory(prefix="pfw-serve-") as folder,
    ):
        print(shown.url, flush=True)
        _say_how_to_tunnel(shown.port)
        # Without a display, webbrowser would start one for the terminal.
        if not args.no_browser and any(
            map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
        ):
            _open_browser(shown.url, folder)
        load = shown._session.load
        load.ended.wait()
        for message in load.work.messages:
            _program.say("warning", message)
        if load.error and not load.runs:
            raise load.error
        del load  # a reload is to free it
        while True:
            time.sleep(3600)


def serve() -> int:
    return _program.run(_serve)
