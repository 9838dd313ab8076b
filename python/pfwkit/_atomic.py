"""Replaces a file so that readers see the old one or the new one, whole."""

import contextlib
import os
import secrets
from pathlib import Path

from pfwkit.errors import TraceError, _from_os_error


def cannot_write(path: Path, error: OSError) -> TraceError:
    return _from_os_error(error, f"cannot write {path}: {error.strerror}")


def replace(path: Path, data: bytes) -> None:
    temporary = path.with_name(f".pfw-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
