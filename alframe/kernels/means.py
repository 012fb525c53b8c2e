"""The kernel mean: for each row, its kernel with the pool's rows on average."""

from collections.abc import Iterator

import torch
from torch import Tensor

from alframe.kernels.gram import Gram
from alframe.kernels.moments import has_few_moments, mean_from_moments
from alframe.progress import progress

# Smaller tiles wake the threads too often, and larger ones fall out of the cache.
_TILE_ROWS, _TILE_COLUMNS = 1024, 512


def exact_mean(gram: Gram) -> Tensor:
    """The mean at every row. But for a kernel with few moments, the cost is quadratic."""
    if has_few_moments(gram):
        return mean_from_moments(gram)
    total = gram.factor.new_zeros(len(gram), dtype=torch.float64)
    for rows, columns, tile in _tiles(gram, gram, lower=True):
        # The matrix is symmetric, so each tile is summed both ways.
        total[rows] += tile.sum(1)
        # The square on the diagonal is its own mirror image, and counts once.
        total[columns] += (tile[_TILE_COLUMNS:] if rows.start == columns.start else tile).sum(0)
    return total / len(gram)


def mean_at(gram: Gram, rows: Tensor) -> Tensor:
    """The mean at a few rows. The cost is linear."""
    total = gram.factor.new_zeros(len(rows), dtype=torch.float64)
    for _, columns, tile in _tiles(gram, gram.subset(rows)):
        total[columns] += tile.sum(0)
    return total / len(gram)


def weighted_sum(gram: Gram, rows: Tensor, weights: Tensor) -> Tensor:
    """At every row, the sum of its kernel with a few `rows`, each times its weight."""
    total, weights = gram.factor.new_zeros(len(gram), dtype=torch.float64), weights.to(gram.factor.dtype)
    for block, columns, tile in _tiles(gram, gram.subset(rows)):
        total[block] += tile.mul_(weights[columns]).sum(1)
    return total


def _tiles(gram: Gram, other: Gram, lower: bool = False) -> Iterator[tuple[slice, slice, Tensor]]:
    """The rows, columns and values of each tile of the kernel between `gram` and `other`.

    With `lower`, those above the diagonal are left out. A tile lasts only until the next.
    """
    for left in progress(range(0, len(other), _TILE_COLUMNS), desc="kernel mean", unit="strip", leave=False):
        columns = slice(left, left + _TILE_COLUMNS)
        partners = other.partners(columns)
        for top in range(left if lower else 0, len(gram), _TILE_ROWS):
            rows = slice(top, top + _TILE_ROWS)
            tile = gram.tile(rows, partners)
            yield rows, columns, tile
            tile.untyped_storage().resize_(0)  # Freed now, it serves the next tile without page faults.
