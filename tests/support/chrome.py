"""A naive model of the pids in Chrome output."""

import itertools


def chrome_pids(processes):
    """The pid of each tuple. Each ends in its own pid, and the first to have one keeps it."""
    given = {}
    spares = itertools.count(10_000_000)
    for process in processes:
        if process not in given:
            pid = process[-1]
            while pid in given.values():
                pid = next(spares)
            given[process] = pid
    return [given[process] for process in processes]
