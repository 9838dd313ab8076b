"""The command line of `pfw mcp` and dftracer-mcp-server."""

import argparse
import logging
import os
import shlex
import stat
import sys
from pathlib import Path

import pfwkit
from pfwkit._http.endpoint import Endpoint
from pfwkit._mcp.call import Settings
from pfwkit._mcp.results import SMALLEST_CAP
from pfwkit._mcp.roots import Roots, real

TOKEN_VARIABLE = "PFW_MCP_TOKEN"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pfw mcp",
        description="Serves the trace tools to an assistant, over the Model Context Protocol.",
        epilog="Example: claude mcp add dftracer -- pfw mcp --root /scratch/me/runs",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"pfw {pfwkit.__version__}")
    add(
        "--root",
        action="append",
        metavar="DIR",
        help="a folder that tools may read and write; repeat it for more (default: .)",
    )
    add("--index-dir", metavar="DIR", help="where indexes go (default: beside the traces)")
    add(
        "--workspaces",
        metavar="DIR",
        help="of the session tools (default: $DFTRACER_WORKSPACES, or workspaces)",
    )
    add(
        "--max-result-bytes",
        type=int,
        default=24000,
        metavar="N",
        help="the size cap of a result (default: %(default)s)",
    )
    add("-t", "--threads", type=int, default=0, metavar="N", help="of a call (default: all CPUs)")
    add(
        "--transport",
        choices=["stdio", "http", "streamable-http"],
        default="stdio",
        help="the last two are the same (default: stdio)",
    )
    add = parser.add_argument_group("HTTP").add_argument
    add("--host", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=int, help="0 takes a free one (default: 5000)")
    add("--path", help="default: /mcp")
    add(
        "--token-file",
        metavar="FILE",
        help=f"holds the bearer token (default: ${TOKEN_VARIABLE}, or else a new one, printed)",
    )
    add("--allow-host", action="append", metavar="NAME", help="a further name of this server")
    add = parser.add_argument_group("For scripts that started dftracer's own server").add_argument
    add("action", nargs="?", metavar="run", help="no effect: it always stays in the foreground")
    add("--service", choices=["both"], help="no effect: every tool is served")
    add("--skip-setup", action="store_true", help="no effect: there is no setup")
    return parser


def _given_token(args: argparse.Namespace) -> str | None:
    if args.token_file is None:
        return os.environ.get(TOKEN_VARIABLE)
    with open(args.token_file) as file:
        mode = os.fstat(file.fileno()).st_mode
        if stat.S_ISREG(mode) and mode & stat.S_IROTH:
            raise ValueError(
                f"every user can read the token in {args.token_file}; "
                "run chmod 600 on it, and put a new token in it"
            )
        return file.read().strip()


def _make_log_private() -> bool:
    """Whether standard error was a file that others could read. Batch jobs often have one."""
    mode = os.fstat(sys.stderr.fileno()).st_mode
    if not stat.S_ISREG(mode) or not mode & (stat.S_IRGRP | stat.S_IROTH):
        return False
    os.fchmod(sys.stderr.fileno(), mode & stat.S_IRWXU)
    return True


def _greeting(url: str, new_token: str | None) -> str:
    """The commands pass the token in a variable, since every user can see process arguments."""
    lines = [f"pfw mcp: serving {url}"]
    if new_token and _make_log_private():
        lines.append("pfw mcp: this file holds the token, so now only its owner can read it")
    if new_token:
        lines.append("pfw mcp: made up a token; in the shell that starts the assistant, run:")
        lines.append(f"  export {TOKEN_VARIABLE}={new_token}")
    else:
        lines.append(f"pfw mcp: with the token in the assistant's ${TOKEN_VARIABLE}, run:")
    command = ["claude", "mcp", "add", "--scope", "project", "--transport", "http", "dftracer", url]
    header = f"Authorization: Bearer ${{{TOKEN_VARIABLE}}}"
    return "\n".join([*lines, "  " + shlex.join([*command, "--header", header])])


def _endpoint(args: argparse.Namespace, token: str | None) -> Endpoint | None:
    given = {"host": args.host, "port": args.port, "path": args.path}
    given = {name: value for name, value in given.items() if value is not None}
    if args.transport == "stdio":
        if given or args.token_file or args.allow_host:
            raise ValueError("the options for HTTP need --transport http")
        return None
    if token is not None:
        given["token"] = token
    return Endpoint(**given, other_names=args.allow_host or ())


def _settings(args: argparse.Namespace) -> Settings:
    """Also moves into the first root, unless the working directory lies in one."""
    if args.action not in (None, "run"):
        raise ValueError(f"there is no {args.action!r}: the server only runs in the foreground")
    if args.max_result_bytes < SMALLEST_CAP:
        raise ValueError(f"--max-result-bytes must be at least {SMALLEST_CAP}")
    if not 0 <= args.threads <= 1024:
        raise ValueError("--threads must be from 0 to 1024")
    for folder in args.root or ():
        if not os.path.isdir(folder):
            raise ValueError(f"the root {folder!r} is not a directory")
    if not args.root and os.getcwd() == "/":
        raise ValueError("the working directory is /, which would expose every file; pass --root")
    roots = Roots(args.root or ["."])
    index_dir = real(args.index_dir) if args.index_dir else None
    named = args.workspaces or os.environ.get("DFTRACER_WORKSPACES")
    workspaces = real(named) if named else None
    if not roots.holds(Path.cwd()):
        os.chdir(roots.folders[0])
    workspaces = workspaces or Path.cwd() / "workspaces"
    return Settings(roots, workspaces, args.max_result_bytes, args.threads, index_dir)


def _fail(message: str) -> int:
    print(f"pfw mcp: error: {message}", file=sys.stderr)
    return 1


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    try:
        token = None if args.transport == "stdio" else _given_token(args)
        endpoint, settings = _endpoint(args, token), _settings(args)
    except ValueError as error:
        parser.error(str(error))
    except OSError as error:
        return _fail(str(error))
    try:
        from pfwkit._mcp import transports
    except ImportError as error:
        return _fail(f"{error}; the server needs: pip install 'pfwkit[mcp]'")

    logging.basicConfig(level=logging.WARNING, format="pfw mcp: %(message)s")
    if endpoint is None:
        transports.serve_stdio(settings)
        return 0
    try:
        listener = endpoint.listen()
    except OSError as error:
        return _fail(f"cannot listen on {endpoint.url(endpoint.port)}: {error.strerror}")
    url = endpoint.url(listener.getsockname()[1])
    try:
        greeting = _greeting(url, None if token else endpoint.token)
    except OSError as error:
        return _fail(
            "standard error is a file that others can read, and its mode cannot be changed "
            f"({error.strerror}), so no token is printed; set {TOKEN_VARIABLE} or --token-file"
        )
    transports.serve_http(settings, endpoint, listener, greeting)
    return 0
