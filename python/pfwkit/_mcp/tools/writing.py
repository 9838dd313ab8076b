"""split, merge and index."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from pfwkit import _native, reshape
from pfwkit._commands import run
from pfwkit._mcp.call import Call
from pfwkit._mcp.results import Reply
from pfwkit._mcp.roots import TRACE_ENDINGS, real
from pfwkit._mcp.tool import Effect, Input, Replacing, Tool, about, with_options
from pfwkit._mcp.tools.analysis import gzipped
from pfwkit._source import Filter, IndexMode, Source, path_bytes


class Reshaping(Replacing, Input):
    force: bool = about("Replace earlier output", False)
    verify: bool = about("Read the output back first", False)

    def source(self, call: Call, pattern: str = "") -> Source:
        return super().source(call, pattern)._replace(index_mode=IndexMode.USE_ONLY)

    def writing(self, plain: bool = False) -> reshape.Writing:
        return reshape.Writing(self.force, self.verify, 0, plain)


class Split(Reshaping):
    output_dir: str = "split"
    app_name: str = about("The start of the chunks' names", "app")
    chunk_size_mb: Annotated[float, Field(gt=0)] = 4
    compress: bool = True


def other_traces(paths: Iterable[Path], written: Iterable[str | Path]) -> list[Path]:
    """The traces among the paths that are not among those written."""
    ours = set(map(real, written))
    return sorted(
        path
        for path in paths
        if path.name.lower().endswith(TRACE_ENDINGS) and real(path) not in ours
    )


def split(call: Call, a: Split) -> Reply:
    """Cut traces into chunks that can each be read alone. No other tool needs this first."""
    source = a.source(call)
    folder = call.output_folder(a.output_dir)
    summary = _native.split(
        source,
        a.writing(plain=not a.compress),
        path_bytes("output_dir", folder),
        path_bytes("app_name", a.app_name),
        reshape._bytes_of("chunk_size_mb", a.chunk_size_mb),
    )
    data = {"message": f"Split trace files → {folder}", "output_dir": str(folder)}
    written = reshape._written(summary)
    if others := other_traces(folder.glob("*"), written["files"]):
        call.message(
            f"{folder} holds traces that this call did not write ({len(others)}, such as "
            f"{others[0].name}); whatever reads the folder counts them too"
        )
    return Reply(data | written, rest="All the chunks are in output_dir.")


class Merge(Reshaping):
    output_file: str = "combined.pfw"
    compress: bool = about("Gzip it, and add .gz to the name", False)
    sort: bool = about("Order the events by time", False)
    output_format: Literal["pfw", "chrome"] = about("chrome is for Perfetto", "pfw")
    gzip_only: bool = about("Read only the inputs named *.gz", False)


def merge(call: Call, a: Merge) -> Reply:
    """Join traces into one file."""
    source = a.source(call)
    target = call.output(gzipped(a.output_file, a.compress))
    options = a.output_format == "chrome", a.sort, a.gzip_only
    summary = _native.merge(source, a.writing(), path_bytes("output_file", target), *options)
    data = {"message": f"Merged trace files → {target}", "output_file": str(target)}
    return Reply(data | reshape._written(summary))


@with_options("index")
class Index(Input):
    creates_index: ClassVar[bool] = True


def index(call: Call, a: Index) -> Reply:
    """Build or update the index ahead of time. It covers every field, and only adds speed."""
    return Reply(run("index", a.source(call), Filter(), a.options(call))[0])


TOOLS = [
    Tool(split, Effect.MAY_REPLACE),
    Tool(merge, Effect.MAY_REPLACE),
    Tool(index, Effect.ADDS),
]
