"""Building one index with many workers."""

import os
from typing import Any

from distributed import Client

from pfwkit import _native, _source
from pfwkit._source import IndexMode, Paths, Source, StrPath
from pfwkit._upstream.indexer import _index_path
from pfwkit.dask._job import EachWarningOnce, Job, directory_and_files


def _index_part(
    source: Source, part: int, parts: int, mode: IndexMode, force: bool
) -> tuple[bytes, int]:
    return _native.index_part(source._replace(index_mode=mode), part, parts, force)


def build(job: Job, source: Source, force: bool = False) -> list[int]:
    """Builds the job's index as `source` says. Returns how many files each task indexed."""
    due = force or not all(file["fresh"] for file in _source.describe(source))
    uncommitted = job.map_parts(_index_part, source.index_mode, force) if due else []
    # A commit moves the segments, so it must not be a task, which Dask might repeat.
    if uncommitted:
        _native.index_commit(source, tuple(work for work, _ in uncommitted))
    return [count for _, count in uncommitted]


def distributed_index(
    directory: StrPath = "",
    files: Paths | None = None,
    index_path: StrPath = "",
    local_staging: StrPath = "",
    lustre_staging: StrPath = "",
    client: Client | None = None,
    *,
    force_rebuild: bool = False,
    npartitions: int | None = None,
    aggregation_config: object = None,
) -> dict[str, Any]:
    """Index what is new or changed, as Indexer.build does. Workers parse, and the caller commits.

    Args:
        directory, files: The traces. The directory is searched recursively.
        index_path: The .dftindex, or the directory that holds it; by default, the traces' root.
        local_staging, lustre_staging: Hints with no effect: segments are written inside the index.
        force_rebuild: Replace entries that are fresh.
        npartitions: The most tasks; by default, two for each thread of the cluster.
        aggregation_config: Refused unless it is None or false: the index holds no aggregates.

    Returns:
        total_files, index_path, per_worker (the files that each task indexed) and
        artifact_batches (the tasks that indexed any).
    """
    if aggregation_config:
        raise NotImplementedError("pfwkit's index holds no aggregates; use distributed_aggregate")
    with EachWarningOnce():
        job = Job(directory_and_files(directory, files), index_path, client, parts=npartitions)
        source = job.source._replace(index_mode=IndexMode.CREATE)
        counts = build(job, source, bool(force_rebuild))
        _source.build_index(source)
    first = os.fsdecode(job.source.paths[0])
    root = first if os.path.isdir(first) else os.path.dirname(first)
    return {
        "total_files": len(job.files),
        "per_worker": counts,
        "index_path": _index_path(
            os.fsdecode(job.source.index_dir) or root, _source.describe(source)
        ),
        "artifact_batches": sum(map(bool, counts)),
    }
