"""Call trees: which calls lie inside which, on each thread."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal, Self, TypeAlias, Unpack

from pfwkit import _messages, _native, _source
from pfwkit._commands import layout_of
from pfwkit._source import Query, StrPath
from pfwkit.errors import TraceError, TraceValueError
from pfwkit.runtime import Runtime

__all__ = ["CallTree", "CallTreeNode", "CallTreeStats", "CallTreeThread"]

Format: TypeAlias = Literal["merged", "stats", "folded", "text", "chrome", "binary", "arrow"]
Id: TypeAlias = int | str | None

# In the order of pfw_tree_layout.
_FORMATS = ["merged", "stats", "folded", "text", "chrome", "binary", "arrow"]


@dataclass(frozen=True)
class CallTreeStats:
    """A process is a host and a pid. Unmatched B and E events are no nodes."""

    total_nodes: int
    num_levels: int
    num_leaf_nodes: int
    num_processes: int
    num_threads: int
    max_depth: int
    unmatched_begins: int
    unmatched_ends: int
    avg_time_per_level_us: list[float]
    nodes_per_level: list[int]


@dataclass(frozen=True)
class CallTreeThread:
    """node_ids are those of all its nodes, in depth-first order."""

    host: str | None
    pid: Id
    tid: Id
    node_ids: range


@dataclass(frozen=True)
class CallTreeNode:
    """One call. A root's parent_id is 0. args has the event's own id, and fname."""

    id: int
    name: str
    category: str
    level: int
    parent_id: int
    children_ids: list[int]
    host: str | None
    pid: Id
    tid: Id
    start_ns: int
    duration_ns: int
    self_ns: int
    bytes: int | None
    args: dict[str, Any]

    @property
    def num_children(self) -> int:
        return len(self.children_ids)

    @property
    def start_time_us(self) -> float:
        return _microseconds(self.start_ns)

    @property
    def duration_us(self) -> float:
        return _microseconds(self.duration_ns)

    @property
    def self_time_us(self) -> float:
        """The time that no child covers."""
        return _microseconds(self.self_ns)


def _microseconds(ns: int) -> float:
    """An exact int where it is whole."""
    return ns / 1000 if ns % 1000 else ns // 1000


class _Nodes:
    """A native tree with its threads."""

    def __init__(self, tree: _native.Tree) -> None:
        self.tree = tree

    @cached_property
    def threads(self) -> list[CallTreeThread]:
        found: list[CallTreeThread] = []
        while thread := self.tree.thread(len(found)):
            host, pid, tid, first, count = thread
            name = None if host is None else host.decode(errors="replace")
            ids = range(first, first + count)
            found.append(CallTreeThread(name, json.loads(pid), json.loads(tid), ids))
        return found

    def siblings(self, node_id: int) -> Iterator[int]:
        while fields := self.tree.node(node_id):
            yield node_id
            node_id = fields[6]

    def node(self, node_id: int) -> CallTreeNode:
        fields = self.tree.node(node_id) if 0 <= node_id < 2**64 else None
        if fields is None:
            raise KeyError(f"the tree has no node {node_id}")
        name, category, level, number, parent, child, _, _, start, duration, own, size, args = (
            fields
        )
        thread = self.threads[number]
        return CallTreeNode(
            node_id,
            name.decode(errors="replace"),
            category.decode(errors="replace"),
            level,
            parent,
            list(self.siblings(child)),
            thread.host,
            thread.pid,
            thread.tid,
            start,
            duration,
            own,
            size if size >= 0 else None,
            json.loads(args),
        )


class CallTree:
    """X events and B/E pairs, nested by time. Node ids count from 1 in depth-first order.

    >>> tree = CallTree()
    >>> tree.load_from_directory("traces/", "*.pfw.gz")
    >>> tree.generate()
    >>> tree.print_depth_first(3)

    Failures raise; the methods that return True do so as in dftracer-utils.
    """

    def __init__(self, index_dir: StrPath = "", runtime: Runtime | None = None) -> None:
        self._source = _source.source_of([], index_dir, runtime)
        self._made: _Nodes | None = None

    def load_from_directory(self, directory: StrPath, pattern: str = "*") -> bool:
        """Choose the traces in and under a directory whose names match, or else hold, pattern."""
        return self._choose([directory], _source.path_bytes("pattern", pattern))

    def load_from_files(self, paths: Iterable[StrPath] | StrPath) -> bool:
        """Choose traces by their paths."""
        return self._choose(paths, b"")

    def _choose(self, paths: Iterable[StrPath] | StrPath, pattern: bytes) -> bool:
        encoded = tuple(map(os.fsencode, _source.path_texts("a path", paths)))
        source = self._source._replace(paths=encoded, pattern=pattern)
        _native.describe_index(source, _source.Filter(), False, 0)  # fails if there is no trace
        self._source, self._made = source, None
        return True

    def generate(
        self, query: Query = None, with_args: bool = True, **filters: Unpack[_source.JobFilters]
    ) -> bool:
        """Read the chosen traces. Without args a node takes 64 bytes."""
        if not self._source.paths:
            raise TraceError("no traces are chosen; call load_from_directory or load_from_files")
        _source.check_keywords(filters, _source.JobFilters.__optional_keys__)
        selection = _source.take_job_filters(
            _source.Filter(_source.query_text(query)), dict(filters)
        )
        self._made = _Nodes(_native.Tree(self._source, selection, not with_args, b""))
        return True

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """A tree that was saved as binary or arrow."""
        tree = cls()
        encoded = _source.path_bytes("path", path)
        tree._made = _Nodes(_native.Tree(tree._source, _source.Filter(), False, encoded))
        _messages.warn_of_losses(os.fsdecode(encoded), tree._made.tree.losses())
        return tree

    @property
    def _nodes(self) -> _Nodes:
        if self._made is None:
            raise TraceError("there is no tree yet; call generate")
        return self._made

    def _write(
        self, format: str, max_depth: int = 0, path: bytes = b"", as_json: bool = False
    ) -> bytes:
        if format not in _FORMATS:
            raise TraceValueError(f"unknown format {format!r}; choose one of {', '.join(_FORMATS)}")
        depth = min(_source.not_negative("max_depth", max_depth), 2**32 - 1)
        source = self._source._replace(paths=())
        return self._nodes.tree.write(source, _FORMATS.index(format), depth, as_json, path)

    def save(self, path: StrPath, format: Format | None = None, max_depth: int = 0) -> None:
        """The default format goes by .calltree, .arrow, .txt or .folded, and is else chrome."""
        encoded = _source.path_bytes("path", path)
        if not encoded:
            raise TraceValueError("path is empty")
        self._write(format or _FORMATS[layout_of(Path(path))], max_depth, encoded)

    def get_statistics(self) -> CallTreeStats:
        """Counts, and the nodes and mean duration of each level."""
        return CallTreeStats(**json.loads(self._write("stats", as_json=True)))

    def get_merged(self, max_depth: int = 0) -> list[dict[str, Any]]:
        """The tree merged by call path, in depth-first order and heaviest first."""
        paths: list[dict[str, Any]] = json.loads(self._write("merged", max_depth, as_json=True))
        return paths

    def print_statistics(self, file: IO[str] | None = None) -> None:
        """Print to a stream, or to standard output."""
        (file or sys.stdout).write(self._write("stats").decode())

    def print_depth_first(self, max_depth: int = 0, file: IO[str] | None = None) -> None:
        """Print so many levels of every thread; 0 is all."""
        (file or sys.stdout).write(self._write("text", max_depth).decode())

    def print_depth_first_to_file(self, path: StrPath, max_depth: int = 0) -> None:
        """The same, to a file."""
        self.save(path, "text", max_depth)

    def __len__(self) -> int:
        return self._nodes.threads[-1].node_ids[-1] if self._nodes.threads else 0

    def __iter__(self) -> Iterator[CallTreeNode]:
        return map(self._nodes.node, range(1, len(self) + 1))

    def get_nodes_depth_first(self) -> list[CallTreeNode]:
        """Every node. Iterating over the tree gives the same without holding them."""
        return list(self)

    def get_node_by_id(self, node_id: int) -> CallTreeNode:
        """Raises KeyError if there is none."""
        return self._nodes.node(node_id)

    def get_threads(self) -> list[CallTreeThread]:
        """Sorted by host, pid and tid."""
        return list(self._nodes.threads)

    def get_process_ids(self) -> list[Id]:
        """Each pid once, even if several hosts have it."""
        return list(dict.fromkeys(thread.pid for thread in self._nodes.threads))

    def get_thread_ids(self, pid: Id) -> list[Id]:
        """Each tid of a pid once."""
        return list(dict.fromkeys(t.tid for t in self._nodes.threads if t.pid == pid))

    def get_root_nodes(self, pid: Id, tid: Id) -> list[CallTreeNode]:
        """From every host that has such a thread."""
        nodes = self._nodes
        threads = (thread for thread in nodes.threads if (thread.pid, thread.tid) == (pid, tid))
        return [nodes.node(root) for t in threads for root in nodes.siblings(t.node_ids[0])]
