"""Healthy: an annotated trainer whose thread reads ahead in small pieces, hidden behind the steps.

The twin reads whole files, which gains nothing. A sleep stands for the GPU.
"""

import os
import queue
import threading
import time

from common import MODE, make_files
from dftracer.python import ai, dftracer

SHARDS, SIZE = 16, 1 << 16


def read_ahead(ready, epochs):
    piece = 4096 if MODE == "slow" else SIZE
    for shard in list(range(SHARDS)) * epochs:
        fd = os.open(f"shard{shard}.rec", os.O_RDONLY)
        os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
        ready.put([os.read(fd, piece) for _ in range(SIZE // piece)])
        os.close(fd)


@ai.compute
def step():
    time.sleep(0.05)


if MODE == "prepare":
    make_files("shard{}.rec", SHARDS, SIZE)
else:
    log = dftracer.initialize_log(logfile=None, data_dir=None, process_id=-1)
    ready = queue.Queue(4)
    reader = threading.Thread(target=read_ahead, args=(ready, 2))
    reader.start()
    for _ in ai.pipeline.epoch.iter(range(2)):
        for _ in ai.dataloader.fetch.iter(ready.get() for _ in range(SHARDS)):
            step()
    reader.join()
    log.finalize()
