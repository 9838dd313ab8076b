"""What organizing would do, and where organized events came from."""

import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pfwkit import _native, _source
from pfwkit._source import StrPath
from pfwkit._upstream.base import Utility
from pfwkit.errors import TraceFormatError, TraceNotFoundError, TraceWarning
from pfwkit.reshape import Groups, group_texts

_PROVENANCE_VERSION = 1
_SIGNS_OF_DAMAGE = (
    FileNotFoundError,
    json.JSONDecodeError,
    UnicodeDecodeError,
    LookupError,
    TypeError,
    ZeroDivisionError,
)


def _listed(name: str, files: Sequence[StrPath]) -> list[str]:
    if not isinstance(files, list | tuple):
        raise TypeError(f"{name} must be a list, not {type(files).__name__}")
    return [_source.path_text(name, path) for path in files]


class ReorganizationPlannerUtility(Utility):
    """Plans what pfwkit.organize does."""

    def process(
        self,
        source_files: Sequence[StrPath],
        groups: Groups | None = None,
        index_dir: StrPath = "",
        *,
        checkpoint_size: int = 33554432,
    ) -> dict[str, Any]:
        """Returns groups, source_files, total_events and tasks: one for each group with events in
        a checkpoint of an indexed file, or anywhere in another file. It builds no index.
        """
        source = self._source(_listed("source_files", source_files), index_dir, builds_index=False)
        size = _source.positive("checkpoint_size", checkpoint_size)
        plan: dict[str, Any] = json.loads(
            _native.plan_organize(source, group_texts(groups or ()), size)
        )
        return plan

    __call__ = process


def _add_segments(plan: dict[str, Any], folder: Path, pieces: dict[str, str]) -> set[str]:
    """pieces maps names under the folder to the caller's paths. Returns the names it knows."""
    if not (folder / "manifest.json").is_file():
        return set()
    manifest = json.loads((folder / "manifest.json").read_bytes())
    if not isinstance(manifest, dict) or "provenance" not in manifest:
        return set()
    provenance = manifest["provenance"]
    if provenance["version"] > _PROVENANCE_VERSION:
        raise TraceFormatError(f"{folder} has a newer provenance version; upgrade pfwkit")
    for segment in map(json.loads, (folder / "segments.ndjson").read_bytes().splitlines()):
        if segment["piece"] not in pieces:
            continue
        source = provenance["sources"][segment["source"]]
        original = {
            "original_path": source["path"],
            "num_checkpoints": max(-(-source["bytes"] // manifest["checkpoint_size"]), 1),
            "event_hash": source["digest"],
            "checkpoint_segments": {},
        }
        by_checkpoint = plan["files"].setdefault(source["path"], original)["checkpoint_segments"]
        by_checkpoint.setdefault(segment["checkpoint"], []).append(
            {
                "reorg_file": pieces[segment["piece"]],
                "output_line_start": segment["first_line"],
                "output_line_end": segment["last_line"],
                "source_checkpoint": segment["checkpoint"],
                "event_count": segment["events"],
            }
        )
        plan["total_segments"] += 1
        plan["total_events"] += segment["events"]
    return {piece["name"] for piece in provenance["pieces"]}


class ReconstructionPlannerUtility(Utility):
    """Tells from their provenance where the events of organized pieces came from."""

    def process(
        self, reorganized_files: Sequence[StrPath], index_dir: StrPath = ""
    ) -> dict[str, Any]:
        """Returns files, total_segments and total_events. A segment's lines count from 1 and
        include both ends. A file without provenance gives a TraceWarning.

        index_dir is a hint with no effect: provenance is in ordinary files.
        """
        _source.path_text("index_dir", index_dir)
        folders: dict[Path, dict[str, str]] = {}
        for path in _listed("reorganized_files", reorganized_files):
            if not os.path.isfile(path):
                raise TraceNotFoundError(f"cannot read {path}: no such file")
            piece = Path(os.path.abspath(path))
            folders.setdefault(piece.parent.parent, {})[f"{piece.parent.name}/{piece.name}"] = path
        plan: dict[str, Any] = {"files": {}, "total_segments": 0, "total_events": 0}
        for folder, pieces in folders.items():
            try:
                known = _add_segments(plan, folder, pieces)
            except _SIGNS_OF_DAMAGE as error:
                raise TraceFormatError(f"the provenance in {folder} is damaged: {error}") from error
            for name in sorted(pieces.keys() - known):
                warnings.warn(f"{pieces[name]} has no provenance", TraceWarning, stacklevel=2)
        return plan

    __call__ = process
