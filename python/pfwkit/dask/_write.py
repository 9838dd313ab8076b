"""Writing a view as Arrow IPC files with many workers."""

import os
from collections.abc import Mapping
from typing import Any

from distributed import Client

from pfwkit import _native, _source, _views
from pfwkit._source import Columns, Filter, Source, StrPath
from pfwkit._views import Encoding, View, ViewSpec
from pfwkit.dask import _index as index
from pfwkit.dask._job import EachWarningOnce, Job, absolute


def _write(
    source: Source,
    chunks: list[Mapping[str, Any]],
    folder: str,
    view: View,
    how: Encoding,
    schema: bytes,
    readership: bytes,
) -> list[int]:
    """Returns the rows of each chunk."""
    like = _native.inference_batch(schema)
    rows = []
    for chunk in chunks:
        path = _views.chunk_path(folder, chunk["checkpoint_idx"])
        span = Filter(start_byte=chunk["start_byte"], end_byte=chunk["end_byte"])
        file = {"only_path": os.fsencode(chunk["path"])} if "path" in chunk else {}
        _views.refuse_input(source, path)
        written = _views.write_chunk(source, path, span, view, how, readership, like=like, **file)
        rows.append(written["rows_written"])
    return rows


def distributed_write_arrow(
    file_path: StrPath,
    output_dir: StrPath,
    view: ViewSpec | None = None,
    index_dir: StrPath = "",
    checkpoint_size: int = 33554432,
    compression: str = "zstd",
    batch_size: int = 10000,
    chunks_per_task: int = 0,
    *,
    client: Client | None = None,
) -> dict[str, Any]:
    """Write the files that pfwkit.write_arrow does, and return what it returns.

    The workers first build what the index lacks. A task writes chunks_per_task files; 0 is one.
    """
    folder = _source.path_text("output_dir", output_dir)
    checkpoint_size = _source.positive("checkpoint_size", checkpoint_size)
    step = _source.not_negative("chunks_per_task", chunks_per_task) or 1
    how = _views.parse_encoding(compression, batch_size)
    parsed = _views.parse_view(view)
    rows: list[int] = []
    with EachWarningOnce():
        job = Job([file_path], index_dir, client, names_with_records=True)
        index.build(job, _source.building(job.source))
        plan = _views.plan_chunks(job.source, parsed, checkpoint_size)
        chunks = plan["chunks"]
        _views.check_previous(job.source, folder, _views.CHUNK_NAME)
        _views._make_folder(folder)
        if job.files:  # Even with no chunk to write, schema inference says why nothing matched.
            schema = job.infer_schema(parsed.selection, Columns(), as_view=True)
            runs = [(chunks[at : at + step],) for at in range(0, len(chunks), step)]
            target = absolute("output_dir", folder or ".")
            shared = target, parsed, how, schema, _views.readership_in(folder, job.source)
            rows = [n for run in job.map(_write, runs, *shared) for n in run]
    paths = [_views.chunk_path(folder, chunk["checkpoint_idx"]) for chunk in chunks]
    _views.remove_other_chunks(folder, paths)
    return {
        "files": [path for path, count in zip(paths, rows, strict=True) if count],
        "total_chunks": len(chunks),
        "skipped_chunks": plan["skipped_checkpoints"],
        "total_rows": sum(rows),
        "total_events_matched": sum(rows),
    }
