"""A PyTorch DataLoader with no workers computes each spectrogram anew in every epoch.

The annotated trainer waits meanwhile. The twin's dataset loads features that were computed once.
"""

import numpy as np
import torch
from common import MODE
from dftracer.python import ai, dftracer

UTTERANCES, SAMPLES, WINDOW, WORDS, EPOCHS = 96, 24_000, 512, 12, 4


def spectrogram(index):
    audio = torch.from_numpy(np.fromfile(f"utterance{index}.pcm", np.float32))
    spectrum = torch.stft(audio, WINDOW, 8, window=torch.hann_window(WINDOW), return_complex=True)
    return spectrum.abs().log1p().mean(1)


class Utterances(torch.utils.data.Dataset):
    def __init__(self):
        self.features = None if MODE == "slow" else torch.from_numpy(np.load("features.npy"))

    def __len__(self):
        return UTTERANCES

    def __getitem__(self, index):
        return spectrogram(index) if self.features is None else self.features[index], index % WORDS


@ai.pipeline.train
def train():
    nn = torch.nn
    model = nn.Sequential(nn.Linear(WINDOW // 2 + 1, 4096), nn.ReLU(), nn.Linear(4096, WORDS))
    loader = torch.utils.data.DataLoader(Utterances(), batch_size=16, shuffle=True)
    for _ in ai.pipeline.epoch.iter(range(EPOCHS)):
        for features, words in ai.dataloader.fetch.iter(loader):
            with ai.compute.forward:
                loss = nn.functional.cross_entropy(model(features), words)
            with ai.compute.backward:
                gradients = torch.autograd.grad(loss, list(model.parameters()))
                for weights, gradient in zip(model.parameters(), gradients, strict=True):
                    weights.data -= 0.001 * gradient
    torch.save(model.state_dict(), "keywords.pt")


torch.set_num_threads(1)
if MODE == "prepare":
    for index in range(UTTERANCES):
        torch.randn(SAMPLES).numpy().tofile(f"utterance{index}.pcm")
    np.save("features.npy", [spectrogram(index).numpy() for index in range(UTTERANCES)])
else:
    log = dftracer.initialize_log(logfile=None, data_dir=None, process_id=-1)
    train()
    log.finalize()
