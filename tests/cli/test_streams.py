"""Pipes, full disks, terminals and signals. A timeout here only stops a hang."""

import os
import resource
import select
import signal
import subprocess
import time

import pytest

TIMEOUT = 60
EVENT = b'{"name":"read","cat":"POSIX","ph":"X","pid":1,"tid":1,"ts":1,"dur":1}\n'
WRITERS = [
    "view .",
    "count .",
    "count . --by name",
    "index .",
    "info .",
    "validate .",
    "help",
    "man",
]
STOPS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_data(stream, timeout=TIMEOUT):
    return bool(select.select([stream], [], [], timeout)[0])


def heed_signals():
    """The tests may themselves run under nohup, or in the background."""
    for number in STOPS:
        signal.signal(number, signal.SIG_DFL)


def test_standard_input(pfw, trace):
    assert pfw("count", "-", input=trace.read_text()).stdout == "4\n"


def test_stream_passes_an_event_on_before_the_input_ends(start):
    process = start("view", "-", "--stream", stdin=subprocess.PIPE, bufsize=0)
    process.stdin.write(b"[\n" + EVENT)
    assert has_data(process.stdout)
    assert process.stdout.readline() == EVENT


def test_a_reader_that_leaves_early_ends_the_run_quietly(start, large):
    process = start("view", large)
    assert process.stdout.readline().startswith(b"{")
    process.stdout.close()
    assert (process.wait(TIMEOUT), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("line", WRITERS)
def test_a_closed_pipe_is_no_error(start, trace, line):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*line.split(), stdout=writer, cwd=trace.parent)
    os.close(writer)
    assert (process.wait(TIMEOUT), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("line", WRITERS)
def test_a_full_disk_is_an_error(start, trace, line):
    with open("/dev/full", "wb") as full:
        process = start(*line.split(), stdout=full, cwd=trace.parent)
    assert process.wait(TIMEOUT) == 1
    assert b"No space left on device" in process.stderr.read()


@pytest.mark.parametrize("command", ["view", "count"])
def test_a_closed_standard_output_is_an_error(start, trace, command):
    process = start(command, trace, preexec_fn=lambda: os.close(1))
    assert process.wait(TIMEOUT) == 1
    assert b"Bad file descriptor" in process.stderr.read()


def test_a_file_size_limit_leaves_no_partial_output(start, large, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    process = start("view", large, "--no-index", "-o", tmp_path / "out", preexec_fn=limit)
    assert process.wait(TIMEOUT) == 1
    assert b"File too large" in process.stderr.read()
    assert list(tmp_path.iterdir()) == []


def test_a_non_blocking_pipe_gets_everything(pfw, start, large):
    process = start("view", large, preexec_fn=lambda: os.set_blocking(1, False))
    output, _ = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 0
    assert output.splitlines() == pfw("view", large).stdout.encode().splitlines()


def test_redirecting_into_the_searched_directory_does_not_loop(pfw, start, trace):
    expected = pfw("view", trace).stdout
    with open(trace.with_name("out.pfw"), "wb") as out:
        process = start("view", trace.parent, stdout=out)
    assert process.wait(TIMEOUT) == 0
    assert trace.with_name("out.pfw").read_text() == expected


@pytest.mark.parametrize("number", STOPS)
def test_a_signal_keeps_the_old_output_and_leaves_nothing_else(start, tmp_path, number):
    out = tmp_path / "out"
    out.write_text("old")
    process = start("view", "-", "-o", out, stdin=subprocess.PIPE, preexec_fn=heed_signals)
    process.stdin.write(EVENT * 20_000)  # more than a pipe holds, so pfw has begun to read
    process.stdin.flush()
    process.send_signal(number)
    assert (process.wait(TIMEOUT), process.stderr.read()) == (-number, b"")
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_text() == "old"


def test_a_signal_ends_a_blocked_write(start, large):
    process = start("view", large, preexec_fn=heed_signals)
    assert has_data(process.stdout)
    process.send_signal(signal.SIGTERM)
    assert process.wait(TIMEOUT) == -signal.SIGTERM


def test_a_signal_ends_generate_without_leftovers(start, tmp_path):
    out = tmp_path / "out"
    process = start("generate", out, 1, 10**9, preexec_fn=heed_signals)
    wait_until(out.exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT) == -signal.SIGINT
    assert list(out.glob("*")) == []


def test_nohup_is_respected(start):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    process = start("count", "-", stdin=subprocess.PIPE, preexec_fn=nohup)
    process.stdin.write(EVENT * 20_000)
    process.send_signal(signal.SIGHUP)
    assert process.communicate(EVENT, timeout=TIMEOUT) == (b"20001\n", b"")


def test_progress_shows_only_on_a_terminal_and_is_erased_before_the_result(start):
    terminal, device = os.openpty()
    options = {"stdin": subprocess.PIPE, "bufsize": 0, "env": os.environ | {"TERM": "xterm"}}
    piped = start("count", "-", **options)
    shown = start("count", "-", stdout=device, stderr=device, **options)
    events = 0

    def feed():
        nonlocal events
        events += 1000
        for process in (piped, shown):
            process.stdin.write(EVENT * 1000)
        return has_data(terminal, timeout=0)

    wait_until(feed)
    assert piped.communicate(timeout=TIMEOUT) == (b"%d\n" % events, b"")
    shown.stdin.close()
    screen = b""
    while not screen.endswith(b"\n"):
        assert has_data(terminal)
        screen += os.read(terminal, 4096)
    os.close(device)
    os.close(terminal)
    assert b"MB read" in screen
    assert screen.endswith(b"\r\x1b[K%d\r\n" % events)
