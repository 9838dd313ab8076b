"""h5py reads one gauge's series at a time from a dataset that is stored by day.

So each series reads the whole file, which is in the page cache. The twin reads the dataset once.
"""

import h5py
import numpy as np
from common import MODE

DAYS, GAUGES, CHOSEN = 3650, 6000, range(0, 6000, 50)

if MODE == "prepare":
    with h5py.File("rainfall.h5", "w") as file:
        file["rain"] = np.random.default_rng(3).random((DAYS, GAUGES), np.float32)
else:
    with h5py.File("rainfall.h5") as file, open("extremes.csv", "w") as extremes:
        rain = file["rain"] if MODE == "slow" else file["rain"][:]
        for gauge in CHOSEN:
            wettest = rain[:, gauge].reshape(-1, 365).max(axis=1)
            print(gauge, wettest.mean(), wettest.std(), sep=",", file=extremes)
