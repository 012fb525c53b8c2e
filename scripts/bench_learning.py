"""Learning curves of a small CNN on MNIST or Fashion-MNIST, in one sweep.

    python scripts/bench_learning.py MNIST_FOLDER [KEY=VALUE ...]

The folder holds the four .gz files. Each KEY=VALUE goes to the sweep, such as strategy=bald,k_center.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import TensorDataset

from alframe.cli import main

SWEEP = """
    -m experiment=learning strategy=uncertainty_herding,uncertainty,badge
    +model.side=28 +model.width=8 learner.epochs=20 learner.batch_size=32 problem.size=5000
    train._target_=bench_learning.mnist +train.part=train test._target_=bench_learning.mnist +test.part=t10k
    budget=500 batch_size=70 checkpoints=[20,50,100,200] replicates=10
    hydra.sweep.dir=outputs/learning
"""
MEAN, STD = 0.1307, 0.3081  # of the training images' pixels


def mnist(folder: str, part: str) -> TensorDataset:
    """The images as tensors in memory, which torchvision would convert again at every epoch."""
    images, labels = (
        torch.tensor(np.frombuffer(gzip.decompress(Path(folder, name).read_bytes()), np.uint8, offset=header))
        for name, header in ((f"{part}-images-idx3-ubyte.gz", 16), (f"{part}-labels-idx1-ubyte.gz", 8))
    )
    return TensorDataset((images.reshape(-1, 1, 28, 28) / 255 - MEAN) / STD, labels.long())


def sweep(folder: str, *overrides: str) -> int:
    data = [f"+train.folder={folder}", f"+test.folder={folder}"]
    keys = [*SWEEP.split(), *data, *overrides]
    return main([*{key.partition("=")[0]: key for key in keys}.values()])


if __name__ == "__main__":
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    sys.exit(sweep(*sys.argv[1:]))
