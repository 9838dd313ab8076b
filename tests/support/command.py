"""Runs the `pfw` binary as a user would."""

import os
import re
import shlex
import signal
import subprocess
from contextlib import contextmanager

TIMEOUT_SECONDS = 120
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")


def decode(data):
    return data.decode("utf-8", "surrogateescape")


def encode(text):
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text


class Command:
    """A callable that runs one binary and returns its CompletedProcess.

    Output is decoded without newline translation. A timeout, a sanitizer report or death by a
    signal fails the test even with check=False. `env` adds to the environment; a value of None
    removes that variable. Further keywords go to subprocess.run.
    """

    def __init__(self, path):
        self.path = path

    def __call__(self, *args, input=None, check=True, env=None, cwd=None, **process):
        __tracebackhide__ = True
        argv = [str(self.path), *(decode(a) if isinstance(a, bytes) else str(a) for a in args)]
        added = {name: str(value) for name, value in (env or {}).items() if value is not None}
        kept = {name: value for name, value in os.environ.items() if name not in (env or {})}
        done = subprocess.run(
            argv,
            input=encode(input or b""),
            capture_output=True,
            env=kept | added,
            cwd=cwd,
            timeout=TIMEOUT_SECONDS,
            check=False,
            **process,
        )
        result = subprocess.CompletedProcess(
            argv, done.returncode, decode(done.stdout), decode(done.stderr)
        )
        failure = _failure(result, check)
        if failure:
            line = shlex.join([*(f"{name}={value}" for name, value in added.items()), *argv])
            stderr = done.stderr.decode("utf-8", "backslashreplace")
            raise AssertionError(f"{failure}: {line[:2000]!a}\n{stderr[:8000]}")
        return result

    @contextmanager
    def start(self, *args, env=None):
        """Runs the binary in the background, with pipes, until the block ends at the latest."""
        with subprocess.Popen(
            [str(self.path), *map(str, args)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            bufsize=0,
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def finish(process):
    """Waits for a started command, which must succeed, and returns the rest of its output."""
    stdout, stderr = map(decode, process.communicate(timeout=TIMEOUT_SECONDS))
    result = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
    failure = _failure(result, check=True)
    assert not failure, f"{failure}: {process.args}\n{stderr[:8000]}"
    return result


def _failure(result, check):
    if SANITIZER_REPORT.search(result.stderr):
        return "sanitizer report"
    if result.returncode < 0:
        return f"killed by {signal.Signals(-result.returncode).name}"
    if check and result.returncode != 0:
        return f"exit code {result.returncode}"
    return None
