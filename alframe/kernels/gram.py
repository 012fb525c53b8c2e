"""The Gram matrix of a pool, of which only tiles are ever formed."""

import copy
import math
from typing import Literal

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.kernels.features import middle
from alframe.kernels.kernel import Kernel
from alframe.tensors import float_type, row_blocks

# torch.exp2 is three times as fast as torch.exp, so the change of base goes into the unit of length.
_UNIT_IN_BANDWIDTHS = {"rbf": math.sqrt(math.log(2)), "laplacian": math.log(2) / math.sqrt(2)}
# Rounding grows with the square of a row's distance from the centre. Up to the first square, float32
# keeps five digits of every RBF value; up to the second, three, and only the farthest rows lose so many.
_FINE_SQUARE, _ROUGH_SQUARE = 50.0, 10_000.0
# Up to this many entries float64 is cheap, and it settles the near ties that narrow features are full of.
_FLOAT64_ENTRIES = 2**15
OVERFLOW = (
    "the {} kernel overflows on these features: rescale them, or use a wider bandwidth or a lower degree"
)

Precision = Literal["double", "fine", "rough"]


class Gram:
    """The kernel between all pairs of rows, stored as a factor of the size of the features.

    Each row is kept as [z, q, 1], with z the scaled features. Its product with another row's
    [z', 1, q'] is z . z' + q + q'. With q = -|z|^2 / 2 that is minus half the squared distance, so a
    tile of any kernel is one matrix product and an elementwise function.

    Args:
        features: Finite numbers, (rows, columns).
        order: The Gram matrix's row i is the features' row order[i]. It may leave rows out.
        precision: "double" is float64. The others are float32 where the features are, and where that
            changes only near ties ("fine"), or errs less than a sampled mean does ("rough").
    """

    def __init__(
        self,
        features: Tensor,
        kernel: Kernel,
        order: Tensor | None = None,
        precision: Precision = "fine",
    ) -> None:
        features, kernel = kernel.fitted(features)
        self.kernel = kernel
        if order is None:
            order = torch.arange(len(features), device=features.device)
        unit = _UNIT_IN_BANDWIDTHS.get(kernel.name, 1.0)
        if kernel.name != "linear":
            unit *= float(kernel.bandwidth or 1)

        # The Laplacian's root magnifies rounding, and the other two kernels cannot be centred.
        single = {"double": False, "fine": kernel.name == "rbf", "rough": kernel.radial}[precision]
        single = single and float_type(features) == torch.float32 and features.numel() > _FLOAT64_ENTRIES
        self.factor = _factor(features, order, kernel, unit, torch.float32 if single else torch.float64)
        square = self._greatest_square()
        if single and not square <= (_FINE_SQUARE if precision == "fine" else _ROUGH_SQUARE):
            del self.factor  # Free the first attempt before the second is made.
            self.factor = _factor(features, order, kernel, unit, torch.float64)
            square = self._greatest_square()
        if not (1 + square) ** kernel.power < 1e250:
            raise InputError(OVERFLOW.format(kernel.name))
        self._near = bool(square <= _FINE_SQUARE)

        width = self.factor.shape[1]
        self._swap = torch.tensor([*range(width - 2), width - 1, width - 2], device=features.device)

    def __len__(self) -> int:
        return len(self.factor)

    def subset(self, rows: Tensor | slice) -> "Gram":
        """The same kernel, with its bandwidth and whitening, on some of the rows."""
        part = copy.copy(self)
        part.factor = self.factor[rows]
        return part

    def partners(self, rows: Tensor | slice) -> Tensor:
        """The other side of the product for these rows: [z, 1, q]."""
        return self.factor[rows].index_select(1, self._swap)

    def tile(self, rows: Tensor | slice, partners: Tensor) -> Tensor:
        """The kernel between `rows` and the rows whose `partners` are given."""
        left = self.factor[rows]
        out = torch.mm(left, partners.T, out=left.new_empty(len(left), len(partners)))  # escapes autocast
        match self.kernel.name:
            case "rbf":
                # Far from the centre, rounding can pass zero, and values that underflow are slow.
                (out if self._near else out.clamp_(-2 * _FINE_SQUARE, 0)).exp2_()
            case "laplacian":
                out.clamp_(max=0).neg_().sqrt_().neg_().exp2_()
            case "polynomial":
                out.pow_(self.kernel.power)
        return out

    def among(self, rows: Tensor) -> Tensor:
        """The square matrix of a few rows, in float64."""
        part = self.subset(rows)
        part.factor = part.factor.double()
        return part.tile(slice(None), part.partners(slice(None)))

    def _greatest_square(self) -> Tensor:
        """The greatest |z|^2, which bounds every product of two rows."""
        if self.kernel.radial:
            return -2 * self.factor[:, -2].min().double()
        return torch.linalg.vector_norm(self.factor[:, :-2], dim=1).max() ** 2


def _factor(features: Tensor, order: Tensor, kernel: Kernel, unit: float, dtype: torch.dtype) -> Tensor:
    count, width = len(order), features.shape[1]
    # Stored column by column, torch.mm multiplies it by a vector half again as fast.
    factor = features.new_empty(width + 2, count, dtype=dtype).T
    # Expanding the square cancels far from the origin, so the origin is moved among the rows first.
    centre = middle(features).to(dtype) * kernel.radial
    for rows, target in row_blocks(width, order, factor):
        scaled = features[rows].to(dtype).sub_(centre).div_(unit)
        target[:, :width] = scaled
        if kernel.radial:
            target[:, width] = scaled.square_().sum(1).mul_(-0.5)
    if not kernel.radial:
        factor[:, width] = 0.5 if kernel.name == "polynomial" else 0.0
    factor[:, width + 1] = 1.0
    return factor
