"""What herding from a shortlist costs in squared MMD, beside the exact picks."""

import argparse

import torch
from scoring import print_row
from torch import Tensor

from alframe import herd
from alframe.kernels.gram import Gram
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import exact_mean


def cube(rows: int, columns: int) -> Tensor:
    return torch.rand(rows, columns, generator=torch.Generator().manual_seed(0))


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


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    shortlist()
