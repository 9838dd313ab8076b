"""With no annotations, a model waits for one forked worker to prepare its clips. The twin has six.

A sleep stands for resampling, so that six workers need not have six cores.
"""

import multiprocessing
import time

from common import MODE, compute, make_files, read

CLIPS = 36


def prepare_clip(number):
    clip = read(f"clip{number}.wav")
    time.sleep(0.05)
    return clip[:4096]


if MODE == "prepare":
    make_files("clip{}.wav", CLIPS, 100_000)
else:
    pool = multiprocessing.get_context("fork").Pool(1 if MODE == "slow" else 6)
    with open("embeddings.bin", "wb", buffering=0) as embeddings:
        for clip in pool.imap(prepare_clip, range(CLIPS)):
            compute(0.01)
            embeddings.write(clip)
    pool.close()
    pool.join()
