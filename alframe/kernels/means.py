"""The kernel mean: for each row, its kernel with the pool's rows on average."""

from collections.abc import Iterator

import torch
from torch import Tensor
from tqdm import tqdm

from alframe.kernels.gram import Gram

_STRIP_COLUMNS = 256
_TILE_ROWS = 4096


def exact_mean(gram: Gram) -> Tensor:
    """The mean at every row, from the lower triangle of the Gram matrix. The cost is quadratic."""
    count = len(gram)
    total = gram.factor.new_zeros(count, dtype=torch.float64)
    with tqdm(
        total=count**2 // 2, desc="kernel mean", unit="pair", unit_scale=True, delay=2, leave=False
    ) as bar:
        for start in range(0, count, _STRIP_COLUMNS):
            strip = slice(start, start + _STRIP_COLUMNS)
            for rows, tile in _tiles(gram, strip, start):
                total[rows] += tile.sum(1)
                # The square on the diagonal is its own mirror image, and counts once.
                below = tile[_STRIP_COLUMNS:] if rows.start == start else tile
                total[strip] += below.sum(0)
                bar.update(tile.numel())
    return total / count


def mean_at(gram: Gram, rows: Tensor) -> Tensor:
    """The mean at a few rows. The cost is linear."""
    totals = [
        torch.stack([tile.sum(0) for _, tile in _tiles(gram, strip)]).sum(0, dtype=torch.float64)
        for strip in rows.split(_STRIP_COLUMNS)
    ]
    return torch.cat(totals) / len(gram)


def projected_mean(gram: Gram, landmarks: int) -> Tensor:
    """The mean at every row, projected on the span of the first rows (Nystrom). The cost is linear."""
    rows = torch.arange(landmarks, device=gram.factor.device)
    weights = fit_weights(gram.among(rows), mean_at(gram, rows), 1e-3).to(gram.factor.dtype)
    total = gram.factor.new_zeros(len(gram), dtype=torch.float64)
    for strip in rows.split(_STRIP_COLUMNS):
        share = weights[strip]
        for block, tile in _tiles(gram, strip):
            total[block] += tile @ share
    return total


def fit_weights(matrix: Tensor, means: Tensor, ridge: float) -> Tensor:
    """Weights that sum to one and bring some rows' kernel mean closest to the pool's.

    They minimise w' K w - 2 w' means, with a ridge that pulls them toward equal weights.

    Args:
        matrix: K, the kernel among the rows, in float64. It is overwritten.
        means: The pool's kernel mean at the rows.
        ridge: Relative to the mean of K's diagonal.
    """
    shortfall = means - matrix.mean(1)
    diagonal = matrix.diagonal()
    diagonal += (ridge * diagonal.mean()).clamp(min=1e-150)
    sides = torch.stack([shortfall, torch.ones_like(shortfall)], dim=1)
    free, pull = torch.cholesky_solve(sides, torch.linalg.cholesky_ex(matrix).L).unbind(1)
    return 1 / len(means) + free - pull * (free.sum() / pull.sum())


def _tiles(gram: Gram, strip: Tensor | slice, first: int = 0) -> Iterator[tuple[slice, Tensor]]:
    """Walk down a strip of columns from row `first`. Each tile overwrites the one before."""
    partners = gram.partners(strip)
    buffer = partners.new_empty(_TILE_ROWS, partners.shape[1])
    for start in range(first, len(gram), _TILE_ROWS):
        rows = slice(start, start + _TILE_ROWS)
        yield rows, gram.tile(rows, partners, out=buffer[: len(gram) - start])
