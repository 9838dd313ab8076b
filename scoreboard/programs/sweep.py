"""A parameter sweep loads its matrix with numpy for every value. The twin loads it once.

Dropping the file from the page cache stands for data that is larger than memory.
"""

import os

import numpy as np
from common import MODE


def load():
    with open("matrix.npy", "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return np.load(file)


if MODE == "prepare":
    with open("matrix.npy", "wb") as file:
        np.save(file, np.random.default_rng(1).random((2048, 4096)))
        file.flush()
        os.fsync(file.fileno())
else:
    matrix = load()
    with open("sweep.csv", "w") as results:
        for row, cutoff in enumerate(np.linspace(0, 1, 30)):
            if MODE == "slow" and row:
                matrix = load()
            print(cutoff, (matrix[::16] > cutoff).mean(), sep=",", file=results)
