"""An annotated trainer tokenizes each batch between steps, through a service that takes 45 ms.

The twin asks for batches ahead, on threads. Sleeps stand for the service and for the GPU.
"""

import time
from concurrent.futures import ThreadPoolExecutor

from common import MODE, make_files, read
from dftracer.python import dft_fn, dftracer

BATCHES = 32


def load(number):
    text = read(f"text{number}.txt")
    with dft_fn("preprocess", name="tokenize"):
        time.sleep(0.045)
    return text


if MODE == "prepare":
    make_files("text{}.txt", BATCHES, 20_000)
else:
    log = dftracer.initialize_log(logfile=None, data_dir=None, process_id=-1)
    with ThreadPoolExecutor(6) as pool:
        batches = (map if MODE == "slow" else pool.map)(load, range(BATCHES))
        for _ in dft_fn("corpus").iter(batches):
            with dft_fn("model", name="train_step"):
                time.sleep(0.012)
    log.finalize()
