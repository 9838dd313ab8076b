"""Exceptions and warnings.

Every exception is a RuntimeError, as in dftracer-utils, and also the built-in that fits it.
Notes, such as why a query matched nothing, go to the "pfwkit" logger at level INFO.
"""

import errno
import os
from typing import Self

__all__ = [
    "QueryError",
    "TraceError",
    "TraceExistsError",
    "TraceFormatError",
    "TraceIOError",
    "TraceMemoryError",
    "TraceNotFoundError",
    "TracePartialError",
    "TracePermissionError",
    "TraceValueError",
    "TraceWarning",
]


class TraceWarning(UserWarning):
    """Part of a trace is damaged, a file was left out, or a result may mislead."""


class TraceError(RuntimeError):
    """The base of pfwkit's exceptions."""


class TraceValueError(TraceError, ValueError):
    """An argument is not valid."""


class QueryError(TraceValueError):
    """A query or a field name is not valid. The message points at the column."""


class TraceFormatError(TraceError, ValueError):
    """A file is no trace, or is too damaged to use."""


class TraceMemoryError(TraceError, MemoryError):
    """The library ran out of memory."""


# OSError comes first, since only its constructor sets up errno.
class TraceIOError(OSError, TraceError):
    """A read or a write failed."""

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...], dict[str, object]]:
        """OSError keeps errno only if it is among the arguments."""
        return type(self), self.args, {**vars(self), "errno": self.errno}


class TraceNotFoundError(TraceIOError, FileNotFoundError):
    """A path does not exist."""


class TracePermissionError(TraceIOError, PermissionError):
    """The system refused a read or a write."""


class TraceExistsError(TraceIOError, FileExistsError):
    """An output is there already, and force was not given."""


class TracePartialError(TraceIOError):
    """Some files could not be read. An iterator raises it after all that the others hold."""


class _NamesNeededError(TraceError):
    """A task met a hash or a rank that only the other files can resolve."""


_IO_STATUS = 3
# The keys are values of pfw_status.
_BY_STATUS: dict[int, type[TraceError]] = {
    1: TraceValueError,
    2: TraceMemoryError,
    _IO_STATUS: TraceIOError,
    4: TraceFormatError,
    5: QueryError,
    6: TraceNotFoundError,
    7: TraceFormatError,
    9: TracePartialError,
    11: _NamesNeededError,
}
_BY_ERRNO: dict[int, type[TraceError]] = {
    errno.ENOENT: TraceNotFoundError,
    errno.EEXIST: TraceExistsError,
    errno.EACCES: TracePermissionError,
    errno.EPERM: TracePermissionError,
}


def _from_status(status: int, os_errno: int, message: bytes) -> TraceError:
    """The exception for a pfw_error."""
    kind = _BY_STATUS.get(status, TraceError)
    if kind is TraceIOError:
        kind = _BY_ERRNO.get(os_errno, kind)
    error = kind(message.decode(errors="replace"))
    if isinstance(error, OSError):
        error.errno = os_errno or (errno.ENOENT if kind is TraceNotFoundError else None)
    return error


def _from_os_error(error: OSError, message: str) -> TraceError:
    """The exception that the library would raise for a failed read or write."""
    return _from_status(_IO_STATUS, error.errno or 0, os.fsencode(message))
