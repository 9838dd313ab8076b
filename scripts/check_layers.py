"""Checks that each C file includes only its own folder and those before it.

Usage: check_layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# The folders of src/, in order. Those on one line may not include each other.
LAYERS = [
    ["base"],
    ["json"],
    ["input"],
    ["chunk"],
    ["parse"],
    ["event"],
    ["query"],
    ["stats"],
    ["index"],
    ["scan"],
    ["model"],
    ["table"],
    ["output"],
    ["exec"],
    ["ops", "reshape", "generate"],
]
RANK = {folder: rank for rank, folders in enumerate(LAYERS) for folder in folders}

# These see only include/pfw/ and their own files, and mpi/ those of cli/ too.
FRONTS = ["cli", "mpi", "python"]

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def library_fault(root: Path, folder: str, header: PurePosixPath) -> str | None:
    """Says why a file in src/<folder>/ may not include a header of the project."""
    used = header.parts[0]
    if used not in RANK or not (root / "src" / header).is_file():
        return 'name a header by its path under src/, as in "base/error.h"'
    if used != folder and RANK[used] >= RANK[folder]:
        return f"src/{used}/ does not come before src/{folder}/"
    return None


def include_fault(root: Path, file: Path, header: PurePosixPath, quoted: bool) -> str | None:
    """Says why file, which is relative to root, may not include header."""
    if ".." in header.parts or header.is_absolute():
        return "the path leaves the include directories"
    is_public = (root / "include" / header).is_file()
    is_system = not quoted and not (root / "src" / header).is_file()
    if is_public or is_system:
        return None
    top = file.parts[0]
    if top == "src":
        return library_fault(root, file.parts[1], header)
    own = [top, str(file.parent), *(["cli"] if top == "mpi" else [])]
    if any((root / folder / header).is_file() for folder in own):
        return None
    return f"{top}/ sees only include/pfw/ and its own files"


def faults(root: Path) -> Iterator[str]:
    for top in ["include", "src", *FRONTS]:
        for path in sorted((root / top).rglob("*.[ch]")):
            file = path.relative_to(root)
            if top == "src" and file.parts[1] not in RANK:
                yield f"{file}: its folder is not listed in scripts/check_layers.py"
                continue
            for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
                match = INCLUDE.match(line)
                if not match:
                    continue
                fault = include_fault(root, file, PurePosixPath(match[2]), match[1] == '"')
                if fault:
                    yield f"{file}:{number}: {match[2]}: {fault}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    found = list(faults(root))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
