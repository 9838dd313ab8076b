"""One call of a tool: its paths, its messages, its progress and its cancellation."""

import json
import os
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pfwkit import _outputs, _source
from pfwkit._mcp.roots import INDEX_FOLDER, TRACE_ENDINGS, Refusal, Roots, real

LARGEST_DOCUMENT = 64 * 2**20


@dataclass
class Settings:
    """What all calls share."""

    roots: Roots
    workspaces: Path
    max_result_bytes: int
    threads: int = 0
    index_dir: Path | None = None
    _scratch: tempfile.TemporaryDirectory[str] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def scratch(self) -> Path:
        """A private folder, which lasts until close()."""
        with self._lock:
            if self._scratch is None:
                self._scratch = tempfile.TemporaryDirectory(prefix="pfw-mcp-index-")
            return real(self._scratch.name)

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()


class Call:
    """An _messages.Observer. The event loop only reads `position` and sets `cancelled`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.roots = settings.roots
        self.cancelled = False
        self.force = False  # the client lets it replace files that pfwkit did not write
        self.deadline: float | None = None
        self.position = (0, 0)  # the bytes done and known of, over all passes
        self.warnings: dict[str, None] = {}  # in order, and once however many passes say it
        self.notes: dict[str, None] = {}
        self.incomplete: str | None = None
        self._earlier_passes = 0
        self._inputs: list[Path] = []
        self._traces: list[Path] = []
        self._outputs: list[Path] = []
        self._new: list[Path] = []

    # ---- What the library reports ----

    def message(self, text: str, is_note: bool = False) -> None:
        (self.notes if is_note else self.warnings)[text] = None

    def partial(self, cause: bytes) -> None:
        self.incomplete = self.incomplete or cause.decode(errors="replace")

    def progress(self, bytes_done: int, bytes_total: int) -> None:
        self.carry_on()
        if self._earlier_passes + bytes_done < self.position[0]:
            self._earlier_passes = self.position[0]
        earlier = self._earlier_passes
        self.position = (earlier + bytes_done, earlier + bytes_total)

    def carry_on(self) -> None:
        if self.cancelled:
            raise Refusal("the call was cancelled")
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise Refusal("the call ran out of time; raise timeout, or leave it out")

    # ---- Inputs. A tool names them before its outputs. ----

    def traces(
        self, paths: Iterable[str | Path], recursive: bool = True, pattern: str = ""
    ) -> list[Path]:
        found = [self.roots.readable(path) for path in paths]
        for path in found:
            if path.is_dir():
                self.roots.check_search(path, recursive, "json" in pattern, self.carry_on)
        self._inputs += found
        self._traces += found
        return found

    def file(self, given: str | Path) -> Path:
        path = self.roots.readable(given)
        if not path.is_file():
            raise Refusal(f"{path} is a directory, not a file")
        self._inputs.append(path)
        return path

    def read(self, given: str | Path) -> bytes:
        path = self.file(given)
        if path.stat().st_size > LARGEST_DOCUMENT:
            raise Refusal(f"{path} is larger than the limit of {LARGEST_DOCUMENT >> 20} MiB")
        return path.read_bytes()

    def read_json(self, given: str | Path) -> Any:
        try:
            return json.loads(self.read(given))
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{given} is not valid JSON: {error}") from None

    def index_dir(self, traces: Sequence[Path], given: str | None, creates: bool = False) -> str:
        """Where the index of these traces goes; empty for the library's own choice."""
        if given:
            home = self.output_folder(given, check_links=False)
            home = home.parent if home.name == INDEX_FOLDER else home
            if not self.roots.holds_index(home) and home.exists():
                raise Refusal(f"{home / INDEX_FOLDER} leads outside the server's roots")
            return str(home)
        if self.settings.index_dir:
            return str(self.settings.index_dir)
        homes = sorted({real(path) if path.is_dir() else path.parent for path in traces})
        if not all(map(self.roots.holds_index, homes)):
            self.message(
                "the traces' own index would lie outside the roots, so a temporary one is used",
                is_note=True,
            )
            return str(self.settings.scratch())
        if all(map(self.roots.holds_indexes_above, homes)):
            return ""
        is_wanted = creates or (homes[0] / INDEX_FOLDER).exists()
        return str(homes[0] if is_wanted else self.settings.scratch())

    def source(
        self,
        traces: Sequence[Path],
        index_dir: str | None = None,
        threads: int | None = None,
        creates_index: bool = False,
    ) -> _source.Source:
        return _source.Source(
            tuple(map(os.fsencode, traces)),
            os.fsencode(self.index_dir(traces, index_dir, creates_index)),
            threads or self.settings.threads,
            _source.IndexMode.AUTO,
        )

    # ---- Outputs ----

    def _writable(self, given: str | Path) -> Path:
        path, new = self.roots.writable(given)
        if new:
            self._new.append(new)
        return path

    def check_replaceable(self, path: Path) -> None:
        if not self.force and _outputs.is_foreign(path):
            raise Refusal(
                f"{path} exists, and pfw did not write it; choose another name, or pass force=true"
            )

    def lock_file(self, given: Path) -> Path:
        """A file to open, but not to change."""
        return self._writable(given)

    def output(self, given: str | Path, may_be_trace: bool = True) -> Path:
        """A file to write. Only the library knows which traces it found, so only it writes any."""
        path = self._writable(given)
        target = real(path)
        if path.is_dir():
            raise Refusal(f"{path} is a directory; name a file")
        if any(real(other) == target for other in self._inputs):
            raise Refusal(f"{path} is an input of this call; choose another name")
        if target in self._outputs:
            raise Refusal(f"{path} is named for two outputs")
        if not may_be_trace and target.name.lower().endswith(TRACE_ENDINGS):
            raise Refusal(f"{path} has the name of a trace; choose another name")
        self.check_replaceable(path)
        self._outputs.append(target)
        return path

    def output_folder(self, given: str | Path, check_links: bool = True) -> Path:
        path = self._writable(given)
        if check_links:
            self.roots.check_output_folder(path)
        return path

    def temporary_output(self, ending: str) -> Path:
        name = f"pfw-{uuid.uuid4().hex[:12]}{ending}"
        return self.output(Path(tempfile.gettempdir(), name))

    def write_json(self, given: Path, value: object) -> Path:
        """Replace a file atomically, making its folders. It may be one that this call has read."""
        path = real(self._writable(given))
        if path.name.lower().endswith(TRACE_ENDINGS):
            raise Refusal(f"{given} is a link to a trace; remove it")
        if path not in map(real, self._inputs):
            self.check_replaceable(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        _outputs.replace(path, f"{json.dumps(value, indent=1)}\n".encode(), self._traces)
        return path

    def finish(self) -> None:
        for path in self._new:
            self.roots.adopt(path)
