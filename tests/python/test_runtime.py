"""Runtime and TaskHandle."""

import multiprocessing
import os
import pickle
import threading

import pytest

from pfwkit.runtime import Runtime, get_default_runtime, set_default_runtime


def fail():
    raise KeyError("lost")


def test_thread_counts():
    assert 1 <= Runtime().threads <= len(os.sched_getaffinity(0))
    with Runtime(40, io_threads=3) as runtime:
        assert (runtime.threads, runtime.io_threads, runtime.python_threads) == (40, 3, 0)
        runtime.submit(int)
        assert runtime.python_threads == 32
        copy = pickle.loads(pickle.dumps(runtime))
        assert (copy.threads, copy.io_threads, copy.python_threads) == (40, 3, 0)


def test_the_default_follows_the_affinity():
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(allowed)})
        assert Runtime().threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize("name", ["threads", "io_threads", "python_threads"])
def test_bad_counts(name):
    with pytest.raises(ValueError, match=name):
        Runtime(**{name: -1})
    with pytest.raises(TypeError):
        Runtime(**{name: 1.5})


def test_results_and_names():
    with Runtime(2) as runtime:
        first = runtime.submit(int, "ff", base=16)
        second = runtime.submit(dict, fn=1, name="mine")
        assert (first.get(), first.name, first.task_id) == (255, "int", 0)
        assert (second.get(), second.name, second.task_id) == ({"fn": 1}, "mine", 1)
        assert first.done() and first.exception is None
        with pytest.raises(TypeError):
            runtime.submit(3)


def test_tasks_run_side_by_side():
    barrier = threading.Barrier(3, timeout=30)
    with Runtime(1, python_threads=3) as runtime:
        handles = [runtime.submit(barrier.wait) for _ in range(3)]
        assert sorted(handle.get() for handle in handles) == [0, 1, 2]


def test_failures():
    seen = []
    with Runtime(2) as runtime:
        runtime.set_error_callback(lambda *report: seen.append(report))
        handle = runtime.submit(fail)
        for call in (handle.get, handle.wait, lambda: runtime.wait(handle)):
            with pytest.raises(KeyError):
                call()
        assert seen == [(handle, handle.exception)]
        runtime.wait_all()
        assert runtime.get_failed() == [handle]
        runtime.clear_failed()
        runtime.submit(fail)
        runtime.submit(fail)
        with pytest.raises(RuntimeError, match=r"^2 task\(s\) failed"):
            runtime.wait_all(raise_on_error=True)
        runtime.wait_all(raise_on_error=True)


def test_a_failing_callback_is_logged(caplog):
    with Runtime(1) as runtime:
        runtime.set_error_callback(lambda *_: 1 / 0)
        handle = runtime.submit(fail)
    assert isinstance(handle.exception, KeyError)
    assert "ZeroDivisionError" in caplog.text


def test_leaving_waits_for_the_tasks_of_tasks():
    def countdown(left):
        seen.append(left)
        if left:
            runtime.submit(countdown, left - 1)

    seen = []
    with Runtime(1) as runtime:
        runtime.submit(countdown, 50)
    assert seen == list(range(50, -1, -1))


def test_a_task_cannot_wait_for_itself():
    with Runtime(1) as runtime:
        for method in (runtime.wait_all, runtime.shutdown):
            with pytest.raises(RuntimeError, match="its own runtime"):
                runtime.submit(method).get()


def test_shutdown():
    gate = threading.Event()
    runtime = Runtime(1)
    handle = runtime.submit(gate.wait, 30)
    runtime.shutdown(wait=False)
    assert not handle.done() and handle.exception is None
    with pytest.raises(RuntimeError, match="shut down"):
        runtime.submit(int)
    gate.set()
    runtime.shutdown()
    assert handle.done() and handle.get()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork():
    def in_child():
        assert "forked" in str(blocked.exception)
        assert runtime.submit(abs, -2).get() == 2
        runtime.wait_all(raise_on_error=True)
        runtime.shutdown()

    gate = threading.Event()
    with Runtime(1) as runtime:
        blocked = runtime.submit(gate.wait, 60)
        child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
        child.start()
        child.join(30)
        gate.set()
    assert child.exitcode == 0
    assert blocked.get()


def test_the_default():
    before, mine = get_default_runtime(), Runtime(3)
    try:
        set_default_runtime(mine)
        assert get_default_runtime() is mine
        set_default_runtime(None)
        assert get_default_runtime() not in (before, mine)
        with pytest.raises(TypeError):
            set_default_runtime(3)
    finally:
        set_default_runtime(before)
