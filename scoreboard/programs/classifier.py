"""A PyTorch DataLoader has one worker for images that take 30 ms each. The twin has eight.

Sleeps stand for decoding, so that eight workers need not have eight cores, and for the GPU.
"""

import time
import warnings

import torch
from common import MODE, make_files, read
from dftracer.python import ai, dftracer

IMAGES, PIXELS = 160, 3072


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return IMAGES

    @ai.data.item
    def __getitem__(self, index):
        pixels = torch.frombuffer(bytearray(read(f"image{index}.raw")), dtype=torch.uint8)
        time.sleep(0.03)
        return pixels / 255, index % 10


@ai.compute
def step(model, images, labels):
    model.zero_grad()
    torch.nn.functional.cross_entropy(model(images), labels).backward()
    with torch.no_grad():
        for weights in model.parameters():
            weights -= 0.01 * weights.grad
    time.sleep(0.025)


if MODE == "prepare":
    make_files("image{}.raw", IMAGES, PIXELS)
else:
    warnings.filterwarnings("ignore", "This DataLoader will create")
    torch.set_num_threads(1)
    log = dftracer.initialize_log(logfile=None, data_dir=None, process_id=-1)
    model = torch.nn.Linear(PIXELS, 10)
    workers = 1 if MODE == "slow" else 8
    loader = torch.utils.data.DataLoader(Images(), batch_size=4, num_workers=workers)
    for images, labels in ai.dataloader.fetch.iter(loader):
        step(model, images, labels)
    log.finalize()
