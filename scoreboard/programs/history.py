"""Saves all frames so far to a new HDF5 file, durably, after each. The twin saves once."""

import os

import h5py
import numpy as np
from common import MODE, compute

FRAMES, SHAPE = 24, (768, 1024)


def sync(path):
    fd = os.open(path, os.O_RDONLY)
    os.fsync(fd)
    os.close(fd)


if MODE != "prepare":
    frames = np.ones((FRAMES, *SHAPE), np.float32)
    for done in range(1, FRAMES + 1):
        compute(0.005)
        if MODE == "slow" or done == FRAMES:
            with h5py.File("history.h5", "w") as file:
                file["frames"] = frames[:done]
            sync("history.h5")
