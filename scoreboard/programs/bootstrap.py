"""Healthy: two forked workers refit a regression to resamples of a table, with numpy.

Each task saves its coefficients. The twin has fewer and larger tasks, which gains nothing.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import MODE

ROWS, COLUMNS, RESAMPLES = 12_000, 25, 840


def refit(seeds):
    table = np.load("survey.npy")
    fits = []
    for seed in seeds:
        sample = table[np.random.default_rng(seed).integers(ROWS, size=ROWS)]
        fits.append(np.linalg.lstsq(sample[:, 1:], sample[:, 0])[0])
    name = f"fits-{seeds[0]}.npy"
    np.save(name, fits)
    return name


if MODE == "prepare":
    np.save("survey.npy", np.random.default_rng(7).normal(size=(ROWS, COLUMNS)))
else:
    tasks = np.array_split(np.arange(RESAMPLES), 14 if MODE == "slow" else 6)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        fits = np.concatenate([np.load(name) for name in pool.map(refit, tasks)])
    np.savetxt("intervals.txt", np.percentile(fits, [2.5, 97.5], axis=0).T)
