"""How many threads a read uses, and a pool for running Python functions beside it."""

import logging
import operator
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from types import TracebackType
from typing import Any, Generic, Self, TypeVar

from pfwkit import _native

__all__ = ["Runtime", "TaskHandle", "get_default_runtime", "set_default_runtime"]

T = TypeVar("T")
_ErrorCallback = Callable[["TaskHandle[Any]", BaseException], object]


def _count(name: str, value: int) -> int:
    value = operator.index(value)
    if value < 0:
        raise ValueError(f"{name} must be 0 or more, not {value}")
    return value


class TaskHandle(Generic[T]):
    """A function that was given to `Runtime.submit`."""

    def __init__(self, name: str, task_id: int) -> None:
        self._name = name
        self._task_id = task_id
        self._future: Future[T] = Future()

    @property
    def name(self) -> str:
        """The name given to `submit`, else the function's."""
        return self._name

    @property
    def task_id(self) -> int:
        """Its number within its runtime, from 0."""
        return self._task_id

    @property
    def exception(self) -> BaseException | None:
        """What the function raised; None if it returned or has not finished."""
        return self._future.exception() if self.done() else None

    def done(self) -> bool:
        """Whether the function has returned or raised."""
        return self._future.done()

    def get(self) -> T:
        """Waits for the function, and returns its result or raises its exception."""
        return self._future.result()

    def wait(self) -> None:
        """Waits for the function, and raises its exception if it had one."""
        self.get()

    def __repr__(self) -> str:
        state = "pending" if not self.done() else "done" if self.exception is None else "failed"
        return f"<TaskHandle {self._task_id} {self._name!r}: {state}>"


class Runtime:
    """Sets the threads of the readers that are given it, and runs functions in the background.

    A runtime keeps working in a forked child, where the parent's unfinished tasks raise.
    Pickling keeps its settings and none of its tasks.

    Args:
        threads: Threads for each read; 0 means every CPU that this process may use.
        io_threads: A hint with no effect, since the threads that parse also read.
        python_threads: Threads for `submit`; 0 means `threads`, up to 32.
    """

    def __init__(self, threads: int = 0, io_threads: int = 0, python_threads: int = 0) -> None:
        self._threads = _count("threads", threads)
        self._io_threads = _count("io_threads", io_threads)
        self._python_threads = _count("python_threads", python_threads)
        self._lock = threading.RLock()
        self._pool: ThreadPoolExecutor | None = None
        self._pool_size = 0
        self._in_task = threading.local()
        self._closed = False
        self._submitted = 0
        self._pending: dict[int, TaskHandle[Any]] = {}
        self._failed: list[TaskHandle[Any]] = []
        self._on_error: _ErrorCallback | None = None
        _runtimes.add(self)

    @property
    def threads(self) -> int:
        """How many threads a read uses."""
        return self._threads or _native.default_threads()

    @property
    def io_threads(self) -> int:
        """The hint that was given, else `threads`."""
        return self._io_threads or self.threads

    @property
    def python_threads(self) -> int:
        """How many tasks can run at once; 0 before the first `submit`."""
        return self._pool_size

    def submit(
        self, fn: Callable[..., T], /, *args: Any, name: str | None = None, **kwargs: Any
    ) -> TaskHandle[T]:
        """Runs `fn(*args, **kwargs)` on one of the runtime's Python threads.

        A task that waits for another holds its thread meanwhile.
        """
        if not callable(fn):
            raise TypeError(f"expected a function to call, not {type(fn).__name__}")
        if name is None:
            name = str(getattr(fn, "__qualname__", type(fn).__name__))
        with self._lock:
            if self._closed:
                raise RuntimeError("the runtime is shut down")
            if self._pool is None:
                self._pool_size = self._python_threads or min(32, self.threads)
                self._pool = ThreadPoolExecutor(self._pool_size, thread_name_prefix="pfwkit")
            handle: TaskHandle[T] = TaskHandle(name, self._submitted)
            self._submitted += 1
            self._pool.submit(self._run, handle, lambda: fn(*args, **kwargs))
            self._pending[handle.task_id] = handle
        return handle

    def _run(self, handle: TaskHandle[T], call: Callable[[], T]) -> None:
        self._in_task.active = True
        try:
            result = call()
        except BaseException as error:
            self._report(handle, error)
            with self._lock:
                self._failed.append(handle)
                self._pending.pop(handle.task_id, None)
                handle._future.set_exception(error)
        else:
            with self._lock:
                self._pending.pop(handle.task_id, None)
                handle._future.set_result(result)

    def _report(self, handle: TaskHandle[Any], error: BaseException) -> None:
        callback = self._on_error
        try:
            if callback is not None:
                callback(handle, error)
        except BaseException:
            logging.getLogger("pfwkit").exception("the error callback of %r failed", handle.name)

    def _refuse_in_task(self, action: str) -> None:
        if getattr(self._in_task, "active", False):
            raise RuntimeError(f"a task cannot call {action} on its own runtime: it would hang")

    def wait(self, handle: TaskHandle[Any]) -> None:
        """Waits for one task, and raises its exception if it had one."""
        handle.wait()

    def wait_all(self, raise_on_error: bool = False) -> None:
        """Waits for every task, also those that tasks submit meanwhile.

        With `raise_on_error`, the failures in `get_failed` become one `RuntimeError`, and are
        cleared.
        """
        self._refuse_in_task("wait_all()")
        while True:
            with self._lock:
                pending = list(self._pending.values())
                if not pending:
                    if not raise_on_error or not self._failed:
                        return
                    failed, self._failed = self._failed, []
                    break
            for handle in pending:
                handle._future.exception()
        shown = "; ".join(f"{handle.name}: {handle.exception!r}" for handle in failed[:5])
        raise RuntimeError(f"{len(failed)} task(s) failed: {shown}") from failed[0].exception

    def get_failed(self) -> list[TaskHandle[Any]]:
        """The tasks that raised, in the order in which they did."""
        with self._lock:
            return list(self._failed)

    def clear_failed(self) -> None:
        """Forgets the tasks that raised."""
        with self._lock:
            self._failed.clear()

    def set_error_callback(self, callback: _ErrorCallback | None) -> None:
        """Has `callback(handle, exception)` called when a task raises, before it is done."""
        if callback is not None and not callable(callback):
            raise TypeError(f"expected a function or None, not {type(callback).__name__}")
        self._on_error = callback

    def shutdown(self, wait: bool = True) -> None:
        """Refuses new tasks; those already submitted still run. It may be called again."""
        if wait:
            self._refuse_in_task("shutdown(wait=True)")
            self.wait_all()
        with self._lock:
            self._closed = True
            pool = self._pool
        if pool is not None:
            pool.shutdown(wait)

    def _after_fork(self) -> None:
        """Drops the threads that did not come along, and the locks that they may have held."""
        self._lock = threading.RLock()
        self._in_task = threading.local()
        self._pool, self._pool_size = None, 0
        lost, self._pending = self._pending, {}
        for handle in lost.values():
            handle._future = Future()
            handle._future.set_exception(
                RuntimeError(f"task {handle.name!r} belongs to the process that forked this one")
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc_val: BaseException | None,
        exc_tb: TracebackType | None,
    ) -> None:
        self.shutdown()

    def __reduce__(self) -> tuple[type[Self], tuple[int, int, int]]:
        return type(self), (self._threads, self._io_threads, self._python_threads)

    def __repr__(self) -> str:
        return f"Runtime(threads={self.threads})"


_runtimes: weakref.WeakSet[Runtime] = weakref.WeakSet()
_default = Runtime()


def _after_fork() -> None:
    for runtime in list(_runtimes):
        runtime._after_fork()


os.register_at_fork(after_in_child=_after_fork)


def get_default_runtime() -> Runtime:
    """The runtime of readers that are given none."""
    return _default


def set_default_runtime(runtime: Runtime | None) -> None:
    """Replaces the default runtime, without shutting it down. None gives a new one."""
    global _default
    if runtime is not None and not isinstance(runtime, Runtime):
        raise TypeError(f"expected a Runtime or None, not {type(runtime).__name__}")
    _default = Runtime() if runtime is None else runtime
