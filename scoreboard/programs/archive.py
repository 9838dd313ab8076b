"""Healthy: compresses logs with xz. The twin reads them in larger pieces, which gains nothing."""

import lzma

from common import MODE, make_files

LOGS = 6

if MODE == "prepare":
    make_files("day{}.log", LOGS, 900_000)
else:
    piece = 1 << 16 if MODE == "slow" else 1 << 20
    for day in range(LOGS):
        with open(f"day{day}.log", "rb") as log, lzma.open(f"day{day}.xz", "wb") as packed:
            while data := log.read(piece):
                packed.write(data)
