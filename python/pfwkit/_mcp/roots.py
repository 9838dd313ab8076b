"""Which paths the tools may touch.

A path is checked with its links resolved, just before it is used. That binds what a client can
ask for, but not another program that changes the links in between.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

INDEX_FOLDER = ".dftindex"
TRACE_ENDINGS = (".pfw", ".pfw.gz")


class Refusal(Exception):
    """A call cannot be done. The message goes to the client."""


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Nothing for a folder that cannot be listed: the library cannot list it either."""
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except OSError:
        return


def _is_own(path: Path) -> bool:
    try:
        return not path.is_symlink() and path.stat().st_uid == os.geteuid()
    except OSError:
        return False


class Roots:
    """The --root folders, and what this server has made in the temporary directory."""

    def __init__(self, folders: Iterable[str | Path]) -> None:
        self.folders = [real(folder) for folder in folders]
        self._temporary = {real(tempfile.gettempdir()), real("/tmp")}
        self._made: set[Path] = set()
        self._lock = threading.Lock()

    def holds(self, resolved: Path) -> bool:
        if any(resolved.is_relative_to(folder) for folder in self.folders):
            return True
        with self._lock:
            return any(p in self._made and _is_own(p) for p in (resolved, *resolved.parents))

    def adopt(self, path: Path) -> None:
        """From now on, treat something that this server made like a root."""
        if _is_own(path):
            with self._lock:
                self._made.add(path)

    def _outside(self, what: str, more: str = "") -> Refusal:
        folders = ", ".join(map(str, self.folders))
        return Refusal(
            f"{what} is outside the server's roots ({folders}){more}; "
            "start the server with another --root to allow it"
        )

    @staticmethod
    def _place(given: str | Path) -> Path:
        """The absolute path with its own last name, which may tell a rank or a format."""
        if not str(given) or "\0" in str(given):
            raise Refusal("a path is empty or holds a null character")
        path = Path(given)
        return real(path) if path.name in ("", "..") else real(path.parent) / path.name

    def readable(self, given: str | Path) -> Path:
        """A file or a folder that exists."""
        path = self._place(given)
        if not self.holds(real(path)):
            is_link = self.holds(path)
            raise self._outside(f"the target of the link {given}" if is_link else str(given))
        if not path.exists():
            raise Refusal(f"{path} does not exist")
        if not path.is_file() and not path.is_dir():
            raise Refusal(f"{path} is neither a regular file nor a directory")
        return path

    def writable(self, given: str | Path) -> tuple[Path, Path | None]:
        """The path, and what to adopt once it is written, if it is new and temporary."""
        path = self._place(given)
        target = real(path)
        if self.holds(path) and self.holds(target):
            if target.exists() and not target.is_file() and not target.is_dir():
                raise Refusal(f"{path} is neither a regular file nor a directory")
            return path, None
        if self.holds(path):
            raise self._outside(f"the target of the link {given}")
        for top in (path, *path.parents):
            if top.parent in self._temporary and not os.path.lexists(top):
                return path, top
        raise self._outside(str(given), ", and is no new name in the temporary directory")

    def check_search(
        self, folder: Path, recursive: bool, with_json: bool, carry_on: Callable[[], None]
    ) -> None:
        """Refuse a folder in which the library's search would follow a link out of the roots."""
        endings = TRACE_ENDINGS + ((".json", ".json.gz") if with_json else ())
        pending, seen = [folder], {real(folder)}
        while pending:
            carry_on()
            for entry in _entries(pending.pop()):
                is_link = entry.is_symlink()
                is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
                if is_folder and (not recursive or entry.name.startswith(".")):
                    continue
                if not is_folder and not (is_link and entry.name.lower().endswith(endings)):
                    continue
                target = real(entry.path)
                if not self.holds(target):
                    raise self._outside(f"the target of the link {entry.path}")
                if is_folder and target not in seen:
                    seen.add(target)
                    pending.append(Path(entry.path))

    def check_output_folder(self, folder: Path) -> None:
        for entry in _entries(folder):
            if entry.is_symlink() and not self.holds(real(entry.path)):
                raise self._outside(f"the target of the link {entry.path}")

    def holds_index(self, home: Path) -> bool:
        """Whether an index in `home` lies within the roots. The library puts no link in one."""
        folder = real(home / INDEX_FOLDER)
        pending = [folder]
        while pending:
            for entry in _entries(pending.pop()):
                if entry.is_symlink():
                    return False
                if entry.is_dir():
                    pending.append(Path(entry.path))
        return self.holds(folder)

    def holds_indexes_above(self, home: Path) -> bool:
        """The same for each index further up, which the library may choose instead."""
        return all(
            self.holds_index(parent)
            for parent in home.parents
            if os.path.lexists(parent / INDEX_FOLDER)
        )
