"""Kernels, and the Gram matrix of a pool, of which only tiles are ever formed."""

import copy
import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError, check_whole, choose
from alframe.kernels.features import chunk_rows, median_distance, subsample, whiten

KERNELS = ("rbf", "laplacian", "linear", "polynomial")

# Within this many squared bandwidths of the centre, float32 keeps five digits of every RBF value,
# and none underflows: the least is exp(-2 * 40).
_FLOAT32_REACH = 40.0
# Narrow rows are multiplied by a vector twice as fast when they are stored column by column.
_COLUMN_MAJOR_WIDTH = 256


def check_positive(value: Any, name: str) -> float:
    """`value` as a float, if it is one finite number above zero."""
    number = value.item() if isinstance(value, Tensor) and value.numel() == 1 else value
    if not isinstance(number, Real) or not 0 < float(number) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(number)


@dataclass(frozen=True)
class Kernel:
    """A checked choice of kernel, with h the bandwidth (the median distance between rows if None).

    rbf         exp(-|x - y|^2 / (2 h^2))
    laplacian   exp(-|x - y| / h)
    linear      x . y
    polynomial  (1 + x . y / h^2)^degree
    """

    name: str = "rbf"
    bandwidth: float | None = None
    degree: int = 3
    whiten: bool = False

    def __post_init__(self) -> None:
        choose(dict.fromkeys(KERNELS), self.name, "kernel")
        check_whole(self.degree, "degree")
        if self.bandwidth is not None:
            check_positive(self.bandwidth, "bandwidth")

    @property
    def radial(self) -> bool:
        """Whether the kernel depends on the distance alone."""
        return self.name in ("rbf", "laplacian")


class Gram:
    """The kernel between all pairs of rows, stored as a factor of the size of the features.

    Each row is kept as [z, q, 1], with z the features in bandwidths. Its product with another row's
    [z', 1, q'] is z . z' + q + q'. With q = -|z|^2 / 2 that is minus half the squared distance, so a
    tile of any kernel is one matrix product and an elementwise function.

    Args:
        features: Checked features, (rows, columns).
        order: The Gram matrix's row i is the features' row order[i].
        precise: Work in float64 even where float32 would do.
    """

    def __init__(
        self, features: Tensor, kernel: Kernel, order: Tensor | None = None, precise: bool = False
    ) -> None:
        self.kernel = kernel
        if kernel.whiten:
            features = whiten(features)
        if order is None:
            order = torch.arange(len(features), device=features.device)
        bandwidth = 1.0 if kernel.name == "linear" else float(kernel.bandwidth or median_distance(features))

        # The Laplacian's root magnifies rounding, and the other two kernels cannot be centred.
        single = not precise and kernel.name == "rbf" and features.dtype == torch.float32
        if single:
            self.factor = _factor(features, order, kernel, bandwidth, torch.float32)
            single = bool(-2 * self.factor[:, -2].min() <= _FLOAT32_REACH)
        if not single:
            self.factor = features.new_empty(0)  # Free the first attempt before the second is made.
            self.factor = _factor(features, order, kernel, bandwidth, torch.float64)

        width = self.factor.shape[1]
        self._swap = torch.tensor([*range(width - 2), width - 1, width - 2], device=features.device)

    def __len__(self) -> int:
        return len(self.factor)

    def subset(self, rows: Tensor) -> "Gram":
        """The same kernel, with its bandwidth and whitening, on some of the rows."""
        part = copy.copy(self)
        part.factor = self.factor[rows]
        return part

    def partners(self, rows: Tensor | slice) -> Tensor:
        """The other side of the product for these rows: [z, 1, q], one to a column."""
        return self.factor[rows].T.index_select(0, self._swap)

    def tile(self, rows: Tensor | slice, partners: Tensor, out: Tensor | None = None) -> Tensor:
        """The kernel between `rows` and the rows whose `partners` are given."""
        products = torch.mm(self.factor[rows], partners, out=out)
        match self.kernel.name:
            case "rbf":
                return products.exp_()
            case "laplacian":
                return products.mul_(-2).clamp_(min=0).sqrt_().neg_().exp_()
            case "polynomial":
                return products.pow_(self.kernel.degree)
        return products

    def among(self, rows: Tensor | slice) -> Tensor:
        """The square matrix of a few rows, in float64."""
        return self.tile(rows, self.partners(rows)).double()


def _factor(features: Tensor, order: Tensor, kernel: Kernel, bandwidth: float, dtype: torch.dtype) -> Tensor:
    count, width = features.shape
    if width < _COLUMN_MAJOR_WIDTH:
        factor = features.new_empty(width + 2, count, dtype=dtype).T
    else:
        factor = features.new_empty(count, width + 2, dtype=dtype)
    # Expanding the square cancels far from the origin, so the origin is moved among the rows first.
    centre = subsample(features).mean(0).to(dtype) * kernel.radial
    step = chunk_rows(features)
    for rows, target in zip(order.split(step), factor.split(step), strict=True):
        scaled = (features.index_select(0, rows) - centre).div_(bandwidth)
        target[:, :width] = scaled
        if kernel.radial:
            target[:, width] = scaled.square_().sum(1).mul_(-0.5)
    if not kernel.radial:
        factor[:, width] = 0.5 if kernel.name == "polynomial" else 0.0
    factor[:, width + 1] = 1.0
    return factor
