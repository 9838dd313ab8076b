"""How much of a workspace's annotated source is annotated."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pfwkit._mcp import annotations
from pfwkit._mcp.annotations import Function
from pfwkit._mcp.call import Call

Log = dict[str, list[tuple[str, dict[str, str]]]]  # for a function: its files, and their rows

_LOGGED = {"skip": "skipped", "fail": "failed", "error": "failed", "pending": "pending"}


def _read_log(text: str) -> Log:
    """Rows of a Markdown table: file, function, status, comp, and perhaps a reason."""
    log: Log = {}
    for line in text.splitlines():
        cells = [cell.strip(" `\t") for cell in line.strip().strip("|").split("|")]
        if line.lstrip().startswith("|") and len(cells) >= 3:
            row = dict(zip(("status", "comp", "reason"), cells[2:], strict=False))
            log.setdefault(cells[1].removesuffix("()"), []).append((cells[0], row))
    return log


def _logged(log: Log, file: Path, name: str) -> dict[str, str]:
    short = name.replace("::", ".").rpartition(".")[2]
    for key in (name, short):
        for logged, row in reversed(log.get(key, [])):
            parts = Path(logged).parts
            shared = min(len(parts), len(file.parts))
            if shared and parts[-shared:] == file.parts[-shared:]:
                return row
    return {}


def _entry(function: Function, row: dict[str, str]) -> dict[str, Any]:
    """The source decides whether a function is annotated; the log only says why not."""
    said = row.get("status", "").lower()
    status = next((status for word, status in _LOGGED.items() if word in said), "not_annotated")
    reason = row.get("reason") or None
    if function.annotated:
        status = "annotated"
    elif status == "not_annotated" and said:
        reason = f"the log says {row['status']!r}, but the source has no annotation"
    comp = function.comp or row.get("comp", "").strip("-") or None
    return {
        "function": function.name,
        "line": function.line,
        "status": status,
        "comp": comp,
        "reason": reason,
    }


def _figures(entries: list[dict[str, Any]], with_missing: bool) -> dict[str, Any]:
    counts = Counter(entry["status"] for entry in entries)
    due = len(entries) - counts["skipped"]
    failed = (
        {"failed_or_missing": counts["failed"] + counts["not_annotated"]}
        if with_missing
        else {"failed": counts["failed"]}
    )
    return {
        "total_functions": len(entries),
        "annotated": counts["annotated"],
        "skipped": counts["skipped"],
        **failed,
        "pending": counts["pending"],
        "coverage_pct": round(100 * counts["annotated"] / due, 1) if due else None,
    }


def _sources(call: Call, folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        call.carry_on()
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in folders:
            if Path(parent, name).is_symlink():
                call.message(f"the link {Path(parent, name)} was not followed")
        for name in sorted(names):
            if name.lower().endswith((".py", *annotations.C_ENDINGS)):
                yield Path(parent, name).relative_to(folder)


def _functions(call: Call, file: Path, content: bytes) -> list[Function]:
    text = content.decode(errors="replace")
    if file.suffix.lower() != ".py":
        return annotations.scan_c(text)
    found = annotations.scan_python(content)
    if found is None:
        call.message(f"{file} does not parse as Python, so its text was scanned instead")
    return annotations.scan_python_text(text) if found is None else found


def report(call: Call, workspace: Path) -> dict[str, Any]:
    """Covers the files of annotated/ that are not the same in source/."""
    source = call.roots.readable(workspace / "source")
    annotated = call.roots.readable(workspace / "annotated")
    log_path = workspace / "annotation_logs" / "annotation_status.md"
    has_log = os.path.lexists(log_path)
    log = _read_log(call.read(log_path).decode(errors="replace")) if has_log else {}
    files, everything = [], []
    for file in _sources(call, annotated):
        content = call.read(annotated / file)
        if os.path.lexists(source / file) and call.read(source / file) == content:
            continue
        entries = [_entry(f, _logged(log, file, f.name)) for f in _functions(call, file, content)]
        files.append({"file": str(file), **_figures(entries, False), "functions": entries})
        everything += entries
    if not files:
        call.message("no C, C++ or Python file differs between source and annotated", is_note=True)
    return {
        "annotation_log_present": has_log,
        "summary": {"relevant_files": len(files), **_figures(everything, True)},
        "files": files,
    }
