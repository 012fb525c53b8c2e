"""Train a small CNN on handwritten digits, and evaluate it from 100 labels.

It uses scikit-learn's bundled digits, or MNIST if given torchvision's data folder.
"""

import argparse
from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset
from torchvision.datasets import MNIST
from tqdm import trange

import alframe


def load(data_dir: Path | None) -> tuple[Tensor, Tensor]:
    if data_dir is None:
        digits = load_digits()
        return torch.tensor(digits.images[:, None] / 16).float(), torch.tensor(digits.target)
    mnist = MNIST(data_dir, download=True)
    return mnist.data[:15_000, None] / 255, mnist.targets[:15_000]


def train(images: Tensor, labels: Tensor, epochs: int) -> nn.Module:
    model = nn.Sequential()
    model.add_module("convolution", nn.Sequential(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2)))
    model.add_module("hidden", nn.Sequential(nn.Flatten(), nn.LazyLinear(64), nn.ReLU()))
    model.add_module("head", nn.Linear(64, 10))
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
    for _ in trange(epochs, desc="training"):
        for batch, targets in DataLoader(TensorDataset(images, labels), batch_size=32, shuffle=True):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(batch), targets).backward()
            optimiser.step()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", nargs="?", type=Path, help="where torchvision keeps MNIST")
    parser.add_argument("--plot", type=Path, default=Path("cnn.png"), help="where to draw the error by class")
    args = parser.parse_args()
    torch.manual_seed(0)
    images, labels = load(args.data_dir)
    cut = len(images) // 3
    model = train(images[:cut], labels[:cut], epochs=3 if args.data_dir else 15)
    unlabelled, hidden_labels = images[cut:], labels[cut:]

    pool = alframe.Pool.from_model(model, unlabelled, layer="hidden")
    result = alframe.evaluate(pool, lambda rows: hidden_labels[rows], budget=100)
    print(result)
    print(repr(result.for_metric("f1_macro")))
    result.by_group("predicted").plot(args.plot)
    truth = (pool.predictions != hidden_labels).double().mean()
    print(f"From all {len(pool):,} labels, the error is {truth:.1%}.")


if __name__ == "__main__":
    main()
