"""How far some rows are from their pool, and what their values then say of the pool's mean."""

import math
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.kernels.features import as_features, middle
from alframe.kernels.gram import Gram
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import exact_mean, mean_at
from alframe.tensors import as_tensor, on_cpu

# From what float64 can resolve to so much noise that the weights are equal.
_RIDGES = [10 ** (half / 2) for half in range(-20, 5)]


@on_cpu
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


def integrate(features: Tensor, rows: Tensor, values: Tensor, kernel: Kernel, ridge: float | None) -> Tensor:
    """The pool's mean of a function, from its `values` at `rows` (Huszar and Duvenaud 2012).

    The weights w sum to one and solve (K + ridge) w = mu, up to a constant. This is the posterior mean
    for a Gaussian process with an unknown level, and with noise of `ridge` times the kernel's variance.
    With no ridge given, each of a grid counts by its restricted likelihood, the scale profiled out.
    """
    gram = _precise_gram(features, kernel)
    rows, values = rows.to(features.device), values.to(features.device)
    matrix = gram.among(rows)
    variance = matrix.diagonal().mean().clamp(min=1e-150)
    noise = variance * matrix.new_tensor(_RIDGES if ridge is None else [max(ridge, _RIDGES[0])])

    # Centring takes the level out, and leaves a change to equal weights that sums to zero.
    spectrum, axes = torch.linalg.eigh(_centred(_centred(matrix).T))
    residual = _centred(mean_at(gram, rows) - matrix.mean(1)) @ axes
    deviations = _centred(values) @ axes
    variances = spectrum.clamp(min=0) + noise[:, None]
    changes = (residual * deviations / variances).sum(1)

    quadratic_form = (deviations**2 / variances).sum(1).clamp(1e-300, 1e300)
    deviance = (len(rows) - 1) * quadratic_form.log() + variances.log().sum(1) - noise.log()
    return values.mean() + (-deviance / 2).softmax(0) @ changes


def _centred(values: Tensor) -> Tensor:
    return values - values.mean(0)


def _precise_gram(features: Tensor, kernel: Kernel) -> Gram:
    if kernel.name == "linear" and not kernel.whiten:
        # Its discrepancy is the same from any origin, and from a far one would be lost in rounding.
        features = features - middle(features).double()
    return Gram(features, kernel, precision="double")


def _as_rows(values: Any, size: int) -> Tensor:
    rows = as_tensor(values, "rows")
    if rows.ndim != 1 or not len(rows) or rows.is_floating_point() or rows.dtype == torch.bool:
        raise InputError("rows must be a list of at least one whole number, as `herd` returns")
    rows = rows.long()
    outside = rows[(rows < 0) | (rows >= size)]
    if len(outside):
        raise InputError(f"row {int(outside[0])} is not among the pool's {size} rows")
    return rows
