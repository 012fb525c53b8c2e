"""The kernel mean: for each row, its kernel with the pool's rows on average."""

from collections.abc import Iterator

import torch
from torch import Tensor
from tqdm import tqdm

from alframe.kernels.gram import Gram
from alframe.kernels.moments import has_few_moments, mean_from_moments

LANDMARKS = 1024
_LANDMARK_RIDGE = 1e-4
_STRIP_COLUMNS = 256
# Shorter tiles wake the threads too often, and taller ones fall out of the cache.
_TILE_ROWS = 4096


def exact_mean(gram: Gram) -> Tensor:
    """The mean at every row. But for a kernel with few moments, the cost is quadratic."""
    if has_few_moments(gram):
        return mean_from_moments(gram)
    count = len(gram)
    total = gram.factor.new_zeros(count, dtype=torch.float64)
    starts = range(0, count, _STRIP_COLUMNS)
    with _progress(sum(count - start for start in starts)) as bar:
        for start in starts:
            # The matrix is symmetric, so each strip begins at the diagonal and is summed both ways.
            strip = slice(start, start + _STRIP_COLUMNS)
            for rows, tile in _tiles(gram, strip, start):
                total[rows] += tile.sum(1)
                # The square on the diagonal is its own mirror image, and counts once.
                below = tile[_STRIP_COLUMNS:] if rows.start == start else tile
                total[strip] += below.sum(0)
                bar.update(len(tile))
    return total / count


def mean_at(gram: Gram, rows: Tensor) -> Tensor:
    """The mean at a few rows. The cost is linear."""
    totals = [
        torch.stack([tile.sum(0) for _, tile in _tiles(gram, strip)]).sum(0, dtype=torch.float64)
        for strip in rows.split(_STRIP_COLUMNS)
    ]
    return torch.cat(totals) / len(gram)


def sampled_mean(gram: Gram, sample: int) -> Tensor:
    """The mean at every row, from the first `sample` rows of a shuffled pool. The cost is linear.

    The first `LANDMARKS` of them are reweighted until the mean at those rows is the pool's own. That
    removes the sampling error within their span (Nystrom's method), where most of a kernel's mass lies.
    """
    rows = torch.arange(sample, device=gram.factor.device)
    landmarks = rows[:LANDMARKS]
    shortfall = mean_at(gram, landmarks) - mean_at(gram.subset(rows), landmarks)
    weights = shortfall.new_full((sample,), 1 / sample)
    weights[:LANDMARKS] += _correction(gram.among(landmarks), shortfall)

    total = gram.factor.new_zeros(len(gram), dtype=torch.float64)
    strips = rows.split(_STRIP_COLUMNS)
    with _progress(len(strips) * len(gram)) as bar:
        for strip in strips:
            share = weights[strip].to(gram.factor.dtype)
            for block, tile in _tiles(gram, strip):
                total[block] += tile.mul_(share).sum(1)
                bar.update(len(tile))
    return total


def _correction(matrix: Tensor, shortfall: Tensor) -> Tensor:
    """The change to some rows' weights, summing to zero, that makes up the shortfall of the mean there."""
    diagonal = matrix.diagonal()
    diagonal += _LANDMARK_RIDGE * diagonal.mean()
    sides = torch.stack([shortfall, torch.ones_like(shortfall)], dim=1)
    free, pull = torch.linalg.solve(matrix, sides).unbind(1)
    return free - pull * (free.sum() / pull.sum())


def _tiles(gram: Gram, strip: Tensor | slice, first: int = 0) -> Iterator[tuple[slice, Tensor]]:
    """Walk down a strip of columns from row `first`. Each tile overwrites the one before."""
    partners = gram.partners(strip)
    buffer = partners.new_empty(min(_TILE_ROWS, len(gram) - first), partners.shape[1])
    for start in range(first, len(gram), _TILE_ROWS):
        rows = slice(start, start + _TILE_ROWS)
        yield rows, gram.tile(rows, partners, out=buffer[: len(gram) - start])


def _progress(total: int) -> tqdm:
    return tqdm(total=total, desc="kernel mean", bar_format="{l_bar}{bar}| {remaining}", delay=2, leave=False)
