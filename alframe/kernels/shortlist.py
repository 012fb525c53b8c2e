"""Herding's candidates in a large pool: some random rows, with an estimate of the kernel mean at each.

The estimate starts as the mean over the shortlist itself. Its sampling error is then taken out along two sets
of functions: the kernels of some landmark rows, which span most of a narrow pool's error, and the kernel's
linear terms, which span most of a wide pool's. Only the second needs a pass over the pool.
"""

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.kernels.features import check_table, middle
from alframe.kernels.gram import OVERFLOW, Gram
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import exact_mean, mean_at, weighted_sum
from alframe.progress import progress
from alframe.tensors import row_blocks

# The shortlist's sampling error is picks / rows of a random sample's, and the corrections leave about a fifth
# of that: 2% at 12 rows a pick. scripts/bench_herding.py measures it. The first stage serves 512 picks.
FIRST_SIZE, ROWS_A_PICK = 6144, 12
LANDMARKS = 512
_NARROW = LANDMARKS // 4  # with more columns, the landmarks span little besides the linear terms
_RIDGE = 1e-4
# The landmarks' means come from as many rows as fill this many entries, 32 MB in float32.
_SAMPLE_ENTRIES = 2**23
_EXP_COLUMNS = 32  # a kernel value's exponential costs about as much as this many columns of its product
_SLOPE_ROWS = 256


def shortlist_size(step: int, rows: int) -> int:
    """How many candidates pick `step` has. It goes by the step and not by k, so that the picks nest."""
    size = FIRST_SIZE
    while size <= ROWS_A_PICK * step:
        size *= 2
    return size if 2 * size < rows else rows


def estimated_mean(features: Tensor, kernel: Kernel, order: Tensor, size: int) -> Tensor:
    """The kernel mean at the rows `order[:size]`, for a random `order` and a kernel with its bandwidth."""
    centre = middle(features)
    pool_terms = _mean_terms(features, kernel, centre)
    sampled = _SAMPLE_ENTRIES // (len(centre) + _EXP_COLUMNS) if len(centre) <= _NARROW else 0
    sample = Gram(features, kernel, order[: max(size, sampled)], "rough")
    shortlist = sample.subset(slice(size))
    mean = exact_mean(shortlist)
    weights = torch.full_like(mean, 1 / size)
    if len(sample) > size:
        landmarks = torch.arange(LANDMARKS, device=order.device)
        change = _reweighting(sample.among(landmarks), mean_at(sample, landmarks) - mean[:LANDMARKS])
        mean += weighted_sum(shortlist, landmarks, change)
        weights[:LANDMARKS] += change
    damping, offsets = _terms(features[order[:size]], kernel, centre)
    terms = torch.cat([torch.ones_like(damping)[:, None], offsets], dim=1).mul_(damping[:, None]).double()
    return mean + _slope(shortlist, terms) * (terms @ (pool_terms - weights @ terms))


def _terms(rows: Tensor, kernel: Kernel, centre: Tensor) -> tuple[Tensor, Tensor]:
    """a and z, such that a * [1, z] are the RBF kernel's first features about `centre`.

    Under a radial kernel a far row bears on no other, and a damps its terms.
    """
    offsets = (rows.to(centre.dtype) - centre).div_(kernel.bandwidth or 1.0)
    squares = torch.linalg.vector_norm(offsets, dim=1).square_()
    return squares.mul_(-0.5).exp_() if kernel.radial else torch.ones_like(squares), offsets


def _mean_terms(features: Tensor, kernel: Kernel, centre: Tensor) -> Tensor:
    """The pool's mean of a * [1, z], read a block at a time."""
    total = centre.new_zeros(1 + len(centre), dtype=torch.float64)
    for (block,) in progress(list(row_blocks(len(centre), features)), desc="reading", leave=False):
        damping, offsets = _terms(block, kernel, centre)
        total[0] += damping.sum()
        total[1:] += torch.mv(offsets.T, damping, out=torch.empty_like(centre))
    if not total.isfinite().all():
        check_table(features)
        raise InputError(OVERFLOW.format(kernel.name))
    return total / len(features)


def _reweighting(matrix: Tensor, residual: Tensor) -> Tensor:
    """The change to some rows' weights, summing to zero, that makes up the residual of the mean there."""
    diagonal = matrix.diagonal()
    diagonal += _RIDGE * diagonal.mean()
    sides = torch.stack([residual, torch.ones_like(residual)], dim=1)
    unconstrained, correction = torch.linalg.solve(matrix, sides).unbind(1)
    return unconstrained - correction * (unconstrained.sum() / correction.sum())  # a Lagrange multiplier


def _slope(shortlist: Gram, terms: Tensor) -> Tensor:
    """The least-squares slope of the kernel on the product of two rows' terms, both centred."""
    left, right = slice(_SLOPE_ROWS), slice(_SLOPE_ROWS, 2 * _SLOPE_ROWS)
    products = (terms[left] - terms[left].mean(0)) @ (terms[right] - terms[right].mean(0)).T
    values = shortlist.tile(left, shortlist.partners(right))
    return ((products * values).sum() / products.square().sum()).nan_to_num(0, 0, 0)
