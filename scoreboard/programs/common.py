"""What the Python programs share. Each is run with the word `prepare`, `slow` or `fixed`."""

import os
import sys
import time

MODE = sys.argv[1]


def compute(seconds):
    """Keeps a CPU busy for this much of the thread's own time."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(5000))


def make_files(pattern, count, size):
    for number in range(count):
        with open(pattern.format(number), "wb") as file:
            file.write(os.urandom(size))


def read(path):
    with open(path, "rb") as file:
        return file.read()
