"""Runs the library's calls on the parts of a trace set, as Dask tasks."""

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from dask.base import compute
from dask.delayed import delayed
from distributed import Client, get_client

from pfwkit import _messages, _native, _source, errors
from pfwkit._source import Columns, Filter, Paths, Source, StrPath
from pfwkit.dask._plugin import for_task
from pfwkit.errors import TraceNotFoundError, TraceValueError

Merge: TypeAlias = Callable[[Source, tuple[bytes, ...]], bytes]

_FAN_IN = 8
_PARTS_PER_THREAD = 2
_NO_SOURCE = Source((), b"", 1)


def absolute(name: str, path: StrPath) -> str:
    """Workers have working directories of their own. An empty path stays empty."""
    text = _source.path_text(name, path)
    return os.path.join(os.getcwd(), text) if text else text


def listed(paths: Paths | None) -> list[StrPath]:
    return [] if paths is None else [*_source.path_texts("a path", paths)]


def directory_and_files(directory: StrPath, files: Paths | None) -> list[StrPath]:
    return ([directory] if _source.path_text("directory", directory) else []) + listed(files)


class EachWarningOnce:
    """Several passes meet the same damage. Gives the warnings at the end, also after a failure."""

    def __enter__(self) -> list[str]:
        self._holding = _messages.holding_warnings()
        self._held = self._holding.__enter__()
        return self._held

    def __exit__(self, *exc_info: object) -> None:
        self._holding.__exit__(None, None, None)
        for text in dict.fromkeys(self._held):
            _messages.warn(text)


class _Call:
    """What the tasks of one step share. Dask sends it to each worker once, and leaves it whole."""

    def __init__(self, function: Callable[..., Any], source: Source, shared: Sequence[Any]) -> None:
        self.function, self.source, self.shared = function, source, shared


# A task's result and its warnings; None if it needs names that it was not given.
_Result: TypeAlias = tuple[Any, list[str]] | None


def _run(call: _Call, own: Sequence[Any]) -> _Result:
    with _messages.holding_warnings() as held, suppress(errors._NamesNeededError):
        return call.function(for_task(call.source), *own, *call.shared), held
    return None


def _merge(merge: Merge, *results: _Result) -> _Result:
    found = [result for result in results if result]
    if len(found) < len(results):
        return None
    texts = dict.fromkeys(text for _, held in found for text in held)
    return merge(_NO_SOURCE, tuple(partial for partial, _ in found)), list(texts)


class Job:
    """A trace set as it is now. Tasks that find other files refuse to work.

    A lone directory with no trace gives a warning and no files, if may_be_empty.
    """

    def __init__(
        self,
        paths: Sequence[StrPath],
        index_dir: StrPath,
        client: Client | None,
        *,
        parts: int | None = None,
        may_be_empty: bool = True,
        names_with_records: bool = False,
    ) -> None:
        if client is not None and not isinstance(client, Client):
            raise TypeError(f"client must be a Dask Client or None, not {type(client).__name__}")
        texts = [absolute("a path", path) for path in paths]
        if not texts:
            raise TraceValueError("no trace given; name a directory or files")
        for text in texts:
            if os.path.exists(text) and not (os.path.isfile(text) or os.path.isdir(text)):
                raise TraceValueError(f"{text} is a stream, which workers cannot share")
        self._client = client
        self._with_records = names_with_records
        self.names = b""  # gathered once a task asks for them
        self.source = _source.make_source(texts, absolute("index_dir", index_dir), None)
        self.files: list[dict[str, Any]] = []
        try:
            self.source = self.source._replace(fingerprint=_native.fingerprint(self.source))
            self.files = _source.describe(self.source)
        except TraceNotFoundError as error:
            if not (may_be_empty and len(texts) == 1 and os.path.isdir(texts[0])):
                raise
            _messages.warn(str(error))
        wanted = self._default_parts() if parts is None else _source.positive("npartitions", parts)
        self.parts = min(wanted, len(self.files))

    def _default_parts(self) -> int:
        try:
            client: Any = self._client or get_client()
        except ValueError:
            return self.source.threads
        # A cluster may still be waiting for its workers.
        return max(_PARTS_PER_THREAD * int(sum(client.nthreads().values())), self.source.threads)

    def _attempt(
        self, call: _Call, arguments: Iterable[Sequence[Any]], merge: Merge | None
    ) -> list[_Result]:
        shared = delayed(call, traverse=False)
        step = f"pfwkit-{call.function.__name__.strip('_')}-{uuid.uuid4().hex}"
        tasks = [
            delayed(_run)(shared, own, dask_key_name=(step, number))
            for number, own in enumerate(arguments)
        ]
        while merge and len(tasks) > 1:
            runs = [tasks[at : at + _FAN_IN] for at in range(0, len(tasks), _FAN_IN)]
            tasks = [delayed(_merge, pure=False)(merge, *run) for run in runs]
        return list(compute(*tasks, scheduler=self._client))

    def map(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Sequence[Any]],
        *shared: Any,
        merge: Merge | None = None,
    ) -> list[Any]:
        """function(source, *own, *shared) for each of arguments, or the merger of those results.

        Most files define all their names, so the pass for those of the set waits until a task
        needs them. Then the step starts again.
        """
        while True:
            call = _Call(function, self.source._replace(names=self.names), shared)
            results = self._attempt(call, arguments, merge)
            found = [result for result in results if result]
            if len(found) == len(results):
                break
            (self.names,) = self.map_parts(
                _native.names_part, self._with_records, merge=_native.names_merge
            )
        for _, held in found:
            for text in held:
                _messages.warn(text)
        return [value for value, _ in found]

    def map_parts(
        self, function: Callable[..., Any], *shared: Any, merge: Merge | None = None
    ) -> list[Any]:
        """The same, with the number of a part and that of all parts as its own arguments."""
        arguments = [(part, self.parts) for part in range(self.parts)]
        return self.map(function, arguments, *shared, merge=merge)

    def with_names(self) -> Source:
        """For work that cannot ask for names, and so finds for itself any that are not here."""
        return self.source._replace(names=self.names or None)

    def infer_schema(self, selection: Filter, columns: Columns, *, as_view: bool = False) -> bytes:
        """The schema of the set. Gives the warnings and the errors of a read."""
        partials = self.map_parts(_native.inference_part, selection, columns, as_view)
        return _native.inference_finish(self.source, tuple(partials), selection, columns, as_view)
