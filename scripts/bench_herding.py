"""Herding's accuracy: with a shortlist beside the exact picks, and with quadrature beside the plain mean."""

import argparse
import math

import torch
from scoring import print_row
from torch import Tensor
from tqdm import trange

from alframe import herd
from alframe.kernels.discrepancy import integrate
from alframe.kernels.gram import Gram
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import exact_mean

PICKS = 100


def cube(rows: int, columns: int, seed: int = 0) -> Tensor:
    return torch.rand(rows, columns, generator=torch.Generator().manual_seed(seed))


def clusters(rows: int, columns: int) -> Tensor:
    """Fifty overlapping Gaussian clusters of unequal size."""
    generator = torch.Generator().manual_seed(0)
    members = (50 * torch.rand(rows, generator=generator) ** 2).long()
    centres = torch.randn(50, columns, generator=generator)
    return centres[members] + torch.randn(rows, columns, generator=generator)


def shortlist() -> None:
    """Each cell is the squared MMD with the shortlist and with exact=True, over a random sample's."""
    print_row("30,000 rows", "k = 30", "k = 100", "k = 500", header=True)
    for draw, columns in [(cube, 2), (cube, 10), (cube, 64), (clusters, 64), (clusters, 384)]:
        features = draw(30_000, columns)
        runs = [herd(features, 500, exact=choice) for choice in (False, True)]
        gram = Gram(features, Kernel(), precision="double")
        mean, cells = exact_mean(gram), []
        for k in (30, 100, 500):
            random = (1 - mean.mean()) * (1 / k - 1 / len(mean))
            squares = (gram.among(rows[:k]).mean() - 2 * mean[rows[:k]].mean() + mean.mean() for rows in runs)
            cells.append(" / ".join(f"{100 * square / random:.2g}%" for square in squares))
        print_row(f"{draw.__name__}, {columns} columns", *cells)


def accuracy() -> None:
    print_row("d", "random", "herding", "quadrature", "herding / quadrature", header=True)
    for columns in (2, 10, 30):
        seeds = trange(100, desc=f"d = {columns}", leave=False, disable=None)
        errors = torch.stack([norm_errors(cube(10_000, columns, seed)) for seed in seeds]).abs().mean(0)
        print_row(columns, *(f"{error:.2g}" for error in errors), f"{errors[1] / errors[2]:.1f}")


def norm_errors(features: Tensor) -> Tensor:
    """The errors of a random sample's mean, of herding's, and of quadrature on herding's picks."""
    losses = features.double().norm(dim=1) / math.sqrt(features.shape[1])
    picks = herd(features, PICKS)
    weighted = integrate(features, picks, losses[picks], Kernel(), None)
    return torch.stack([losses[:PICKS].mean(), losses[picks].mean(), weighted]) - losses.mean()


def main() -> None:
    parts = {"shortlist": shortlist, "accuracy": accuracy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
