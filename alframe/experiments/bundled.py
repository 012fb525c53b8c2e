"""What `experiment=learning` and `experiment=model` run with no arguments: scikit-learn's 8 x 8 digits."""

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import TensorDataset

from alframe.learners import TorchLearner
from alframe.randomness import make_generator, seeded


class SmallCNN(nn.Sequential):
    """Two convolutions and two linear layers, with dropout, for square images of one channel."""

    def __init__(self, side: int = 8, classes: int = 10, width: int = 16) -> None:
        super().__init__(
            nn.Conv2d(1, width, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv2d(width, 2 * width, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(0.25),
            nn.Linear(2 * width * ((side + 3) // 4) ** 2, 4 * width),
            nn.ReLU(),
            nn.Dropout(0.25),
            nn.Linear(4 * width, classes),
        )


def digits_train() -> TensorDataset:
    """800 images of shape (1, 8, 8), with their labels."""
    return _digits(slice(800))


def digits_test() -> TensorDataset:
    """The other 997."""
    return _digits(slice(800, None))


def trained_cnn() -> nn.Module:
    """A `SmallCNN`, trained briefly on `digits_train`."""
    with seeded(0):
        learner = TorchLearner(SmallCNN(), epochs=5)
    images, labels = digits_train().tensors
    return learner.fit(images, labels, 10, make_generator(0)).module


def _digits(part: slice) -> TensorDataset:
    digits = load_digits()
    rows = torch.randperm(len(digits.target), generator=make_generator(0))[part]
    images = torch.from_numpy(digits.images).float()[:, None] / 8 - 1
    return TensorDataset(images[rows], torch.from_numpy(digits.target)[rows])
