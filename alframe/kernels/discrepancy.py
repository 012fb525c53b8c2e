"""How far some rows are from their pool, and the weights that bring them closest."""

import math
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.kernels.features import as_features, middle
from alframe.kernels.gram import Gram
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import correction, exact_mean, mean_at
from alframe.tensors import as_tensor


def mmd(
    features: Any,
    rows: Any,
    bandwidth: float | None = None,
    *,
    kernel: str = "rbf",
    degree: int = 3,
    whiten: bool = False,
) -> float:
    """The maximum mean discrepancy between some rows and the whole pool (Gretton et al. 2012).

    For any function of unit norm in the kernel's space, its mean over `rows` is within this of its mean
    over the pool. The options and their defaults are those of `herd`. A row given twice counts twice.
    It is exact and in float64, at a cost that is quadratic in the pool's size.

    >>> mmd([0.0, 1.0, 5.0], [0, 1], kernel="linear")
    1.5
    """
    features = as_features(features)
    rows = _as_rows(rows, len(features)).to(features.device)
    gram = _precise_gram(features, Kernel(kernel, bandwidth, degree, whiten))
    mean = exact_mean(gram)
    within = exact_mean(gram.subset(rows)).mean()
    return math.sqrt(max(0.0, float(within - 2 * mean[rows].mean() + mean.mean())))


def quadrature_weights(features: Tensor, rows: Tensor, kernel: Kernel, ridge: float) -> Tensor:
    """Float64 weights on `rows` that sum to one and minimise the discrepancy (Huszar and Duvenaud 2012)."""
    gram = _precise_gram(features, kernel)
    rows = rows.to(features.device)
    matrix = gram.among(rows)
    return 1 / len(rows) + correction(matrix, mean_at(gram, rows) - matrix.mean(1), ridge)


def _precise_gram(features: Tensor, kernel: Kernel) -> Gram:
    if kernel.name == "linear" and not kernel.whiten:
        # Its discrepancy is the same from any origin, and from a far one would be lost in rounding.
        features = features - middle(features).double()
    return Gram(features, kernel, precise=True)


def _as_rows(values: Any, size: int) -> Tensor:
    rows = as_tensor(values, "rows")
    if rows.ndim != 1 or not len(rows) or rows.is_floating_point() or rows.dtype == torch.bool:
        raise InputError("rows must be a list of at least one whole number, as `herd` returns")
    rows = rows.long()
    outside = rows[(rows < 0) | (rows >= size)]
    if len(outside):
        raise InputError(f"row {int(outside[0])} is not among the pool's {size} rows")
    return rows
