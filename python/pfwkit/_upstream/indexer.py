"""Building the index, and asking what it holds."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from pfwkit import _commands, _native, _source
from pfwkit._source import Cut, Filter, IndexMode, Mode, Source, StrPath
from pfwkit.errors import TraceValueError
from pfwkit.runtime import Runtime

_FOLDER = ".dftindex"


def _in_dftindex(paths: list[str], index_dir: str, runtime: Runtime | None) -> Source:
    """What only the cache holds is not in the index that these classes are about."""
    return _source.make_source(paths, index_dir, runtime)._replace(index_mode=IndexMode.CREATE)


def _index_path(home: str, files: list[dict[str, Any]]) -> str:
    """The .dftindex of home, spelled as given, unless another one serves the first file."""
    path = home if os.path.basename(home.rstrip("/")) == _FOLDER else os.path.join(home, _FOLDER)
    store = files[0]["store"] if files else None
    if store is None or store == os.path.realpath(os.path.dirname(path.rstrip("/"))):
        return path
    return os.path.join(store, _FOLDER)


@dataclass
class IndexStatus:
    """Which files have a fresh entry in the index, and which do not.

    index_path is the .dftindex that serves the first file: that of index_dir, else of a directory
    further up that already has its neighbours, else of the directory or beside the file.
    """

    total_files: int
    ready: list[str] = field(default_factory=list)
    needs_work: list[str] = field(default_factory=list)
    index_path: str = ""


@dataclass(frozen=True)
class IndexerCheckpoint:
    """A run of lines: uc_size bytes from uc_offset in the uncompressed text.

    The index holds the text itself, not places to resume in the gzip stream. So c_offset, c_size
    and bits, which describe such a place in dftracer-utils, are 0.
    """

    checkpoint_idx: int
    uc_offset: int
    uc_size: int
    c_offset: int
    c_size: int
    bits: int
    num_lines: int


class _HoldsNothingOpen:
    def close(self) -> None:
        """Does nothing, since the index is open only during a call."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


class CheckpointIndexer(_HoldsNothingOpen):
    """The index entry of one file, compressed or not.

    Args:
        gz_path: The trace, which must exist.
        index_path: The .dftindex, or the directory that holds it; by default, beside the trace.
        checkpoint_size: The least text in a checkpoint, but for the last.
        force_rebuild: Have the first build() replace an entry that is fresh.
        build_bloom, build_manifest: Tuning hints, with no effect: an entry is always complete.
        runtime: Gives the number of threads.
    """

    def __init__(
        self,
        gz_path: StrPath,
        index_path: StrPath | None = None,
        checkpoint_size: int = 1048576,
        force_rebuild: bool = False,
        build_bloom: bool = False,
        build_manifest: bool = False,
        runtime: Runtime | None = None,
    ) -> None:
        self._path = _source.path_text("gz_path", gz_path)
        self._index_dir = _source.path_text("index_path", "" if index_path is None else index_path)
        self._checkpoint_size = _source.positive("checkpoint_size", checkpoint_size)
        self._force = bool(force_rebuild)
        self._runtime = _source.checked_runtime(runtime)
        if os.path.isdir(self._path):
            raise TraceValueError(f"{self._path} is a directory; use Indexer for it")
        self._entry()

    def _trace(self) -> Source:
        return _in_dftindex([self._path], self._index_dir, self._runtime)

    def _entry(self, checkpoint_size: int = 0) -> dict[str, Any]:
        return _source.describe(self._trace(), checkpoint_size=checkpoint_size)[0]

    @property
    def gz_path(self) -> str:
        """The trace, as given."""
        return self._path

    @property
    def index_path(self) -> str:
        """The .dftindex that serves the trace; see IndexStatus."""
        return _index_path(self._index_dir or os.path.dirname(self._path), [self._entry()])

    @property
    def checkpoint_size(self) -> int:
        """The least text in a checkpoint."""
        return self._checkpoint_size

    @property
    def has_bloom(self) -> bool:
        """Whether queries can skip chunks, as they can with every fresh entry."""
        return self.exists()

    @property
    def has_manifest(self) -> bool:
        """Whether the chunks are listed, as they are in every fresh entry."""
        return self.exists()

    def build(self) -> None:
        """Index the file, if need_rebuild()."""
        _source.build_index(self._trace(), self._force)
        self._force = False

    def exists(self) -> bool:
        """Whether the index has a fresh entry for the file."""
        return bool(self._entry()["fresh"])

    def need_rebuild(self) -> bool:
        """Whether the entry is missing or stale, or a forced rebuild is still to come."""
        return self._force or not self.exists()

    def get_max_bytes(self) -> int:
        """The size of the uncompressed text; 0 without an entry."""
        return int(self._entry().get("bytes", 0))

    def get_num_lines(self) -> int:
        """The number of lines; 0 without an entry."""
        return int(self._entry().get("lines", 0))

    def get_checkpoints(self) -> list[IndexerCheckpoint]:
        """The checkpoints, which cover the text in order; none without an entry."""
        return [
            IndexerCheckpoint(
                number, c["start_byte"], c["end_byte"] - c["start_byte"], 0, 0, 0, c["lines"]
            )
            for number, c in enumerate(self._entry(self._checkpoint_size).get("checkpoints", ()))
        ]

    def find_checkpoint(self, offset: int) -> IndexerCheckpoint | None:
        """The last checkpoint that starts at or before offset. Offset 0 needs none: None."""
        if _source.not_negative("offset", offset) == 0:
            return None
        return next((c for c in reversed(self.get_checkpoints()) if c.uc_offset <= offset), None)

    def __repr__(self) -> str:
        return f"CheckpointIndexer({self._path!r}, index_path={self._index_dir or None!r})"


class Indexer(_HoldsNothingOpen):
    """The index of a directory of traces, of a list of files, or of both.

    Args:
        directory: Searched recursively.
        files: Further traces.
        index_dir: Where .dftindex is; by default, at the root of the traces.
        require_checkpoint, require_bloom, require_manifest: Tuning hints, with no effect: an
            entry is always complete.
        require_aggregation: Refused unless it is None or false: the index holds no aggregates.
        checkpoint_size: Passed on by get_checkpoint_indexer.
        parallelism: The number of threads; 0 takes it from the runtime.
        force_rebuild: Have the first build replace entries that are fresh.
        runtime: By default, get_default_runtime().
    """

    def __init__(
        self,
        directory: StrPath = "",
        files: Iterable[StrPath] | None = None,
        index_dir: StrPath = "",
        require_checkpoint: bool = True,
        require_bloom: bool = True,
        require_manifest: bool = True,
        require_aggregation: object = None,
        checkpoint_size: int = 33554432,
        parallelism: int = 0,
        force_rebuild: bool = False,
        runtime: Runtime | None = None,
    ) -> None:
        self._directory = _source.path_text("directory", directory)
        self._paths = [self._directory] if self._directory else []
        self._paths += _source.path_texts("a file", () if files is None else files)
        if not self._paths:
            raise TraceValueError("an Indexer needs a directory or files")
        if require_aggregation:
            raise NotImplementedError("pfwkit's index holds no aggregates")
        self._index_dir = _source.path_text("index_dir", index_dir)
        self._checkpoint_size = _source.positive("checkpoint_size", checkpoint_size)
        self._force = bool(force_rebuild)
        self._runtime = _source.checked_runtime(runtime)
        if _source.not_negative("parallelism", parallelism):
            self._runtime = Runtime(parallelism)

    def _trace(self) -> Source:
        return _in_dftindex(self._paths, self._index_dir, self._runtime)

    def _files(self) -> list[dict[str, Any]]:
        return _source.describe(self._trace())

    def resolve(self) -> IndexStatus:
        """Say which files need work, without doing any."""
        files = self._files()
        home = self._index_dir or self._directory or os.path.dirname(self._paths[0])
        status = IndexStatus(len(files), index_path=_index_path(home, files))
        for file in files:
            ready = file["fresh"] and not self._force
            (status.ready if ready else status.needs_work).append(file["path"])
        return status

    def build(self) -> None:
        """Index the files that need work."""
        _source.build_index(self._trace(), self._force)
        self._force = False

    def ensure_indexed(self) -> IndexStatus:
        """Build, and then resolve."""
        self.build()
        return self.resolve()

    def get_checkpoint_indexer(self, file_path: StrPath) -> CheckpointIndexer:
        """The entry of one file in this index."""

        def entry_in(home: str) -> CheckpointIndexer:
            return CheckpointIndexer(file_path, home, self._checkpoint_size, runtime=self._runtime)

        entry = entry_in(self._index_dir)
        if self._index_dir or not self._directory or entry.exists():
            return entry
        # A new entry must go where build() would put it, which may not be beside the file.
        wanted = os.path.realpath(entry.gz_path)
        stores = (f["store"] for f in self._files() if os.path.realpath(f["path"]) == wanted)
        return entry_in(next(stores, None) or "")

    def get_hash_table(self, hash_type: str) -> dict[str, str]:
        """The first name of every hash of a kind: "file", "host", "string" or "proc"."""
        if hash_type not in ("file", "host", "string", "proc"):
            raise TraceValueError(f"hash_type must be file, host, string or proc: {hash_type!r}")
        if not self._files():
            return {}
        if hash_type != "proc":
            return dict(json.loads(_native.hash_tables(self._trace()))[hash_type])
        definitions = Filter('ph == "M" and name == "PR" and exists(args.value)')
        table: dict[str, str] = {}
        for record in _native.Reader(self._trace(), definitions, Mode.RECORDS, Cut.RECORDS):
            table.setdefault(str(record["args"]["value"]), str(record["args"].get("name", "")))
        return table

    def _pids(self, file: dict[str, Any]) -> set[int | str]:
        source = _source.make_source([file["path"]], file["store"] or "", self._runtime)
        counts = _commands.report("count", source, {"by": "pid"}, format=_commands.Format.NDJSON)
        pids = (json.loads(line).get("pid") for line in counts.splitlines())
        return {
            int(pid) if isinstance(pid, str) and pid.isdecimal() else pid
            for pid in pids
            if pid is not None
        }

    def query_file_pids(self, file_id: int) -> set[int | str]:
        """The pids of a file's events; none for an id that query_file_info does not list."""
        files = self._files()
        return self._pids(files[file_id]) if 0 <= file_id < len(files) else set()

    def query_all_file_pids(self) -> dict[int, set[int | str]]:
        """The pids of every file, by its id."""
        return self.query_file_info()[1]

    def query_file_info(self) -> tuple[dict[int, str], dict[int, set[int | str]]]:
        """The paths and the pids of the files, by id. Ids count from 0 in the order of reading."""
        files = self._files()
        paths = {file_id: file["path"] for file_id, file in enumerate(files)}
        return paths, dict(enumerate(map(self._pids, files)))

    def __repr__(self) -> str:
        return f"<Indexer of {self._paths[0]!r}{' and more' if self._paths[1:] else ''}>"
