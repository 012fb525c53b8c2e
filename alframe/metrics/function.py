"""A user's own per-row loss."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.metrics.base import Guess, Loss
from alframe.metrics.classification import Error
from alframe.metrics.outputs import Outputs
from alframe.metrics.regression import PowerError
from alframe.tensors import as_tensor


class LossFunction(Loss):
    """The mean of `function(outputs, labels)`, which returns one loss a row.

    `outputs` are the rows' probabilities, or their predictions if the pool has none. Classes are given
    by index. It is also called with the predictions as labels, to see what being right would cost.
    Finite `bounds` on the loss allow guaranteed intervals.
    """

    def __init__(
        self, function: Callable[[Tensor, Tensor], Any], bounds: tuple[float, float] = (-math.inf, math.inf)
    ) -> None:
        if not bounds[0] < bounds[1]:
            raise InputError(f"bounds must be (least, greatest), not {bounds!r}")
        self.function, self.bounds = function, (float(bounds[0]), float(bounds[1]))
        self.name = getattr(function, "__name__", type(function).__name__).replace("<lambda>", "loss")

    def check(self, outputs: Outputs) -> None:
        # A trial on the model's own answers shows a misshapen function before a label is spent.
        self._if_right(outputs, torch.arange(min(3, len(outputs.predictions))))

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        losses = self._call(outputs, rows, labels)
        bad = ~losses.isfinite() | (losses < self.bounds[0]) | (losses > self.bounds[1])
        if bad.any():
            row, loss = int(rows[bad][0]), float(losses[bad][0])
            fault = f"outside {self.bounds}" if math.isfinite(loss) else "not finite"
            raise InputError(f"{self.name}: the loss of row {row} is {loss}, which is {fault}")
        return losses

    def guess(self, outputs: Outputs) -> Guess:
        """Halfway between the usual metric's sizes and equal ones, since this loss may follow neither."""
        usual = (Error() if outputs.classifies else PowerError("mae", 1)).guess(outputs)
        base = torch.cat(
            [self._if_right(outputs, rows) for rows in torch.arange(len(usual.size)).split(4096)]
        )
        return Guess(usual.score, (usual.size + 1) / 2, (base + usual.mean).clamp(*self.bounds), base)

    def _if_right(self, outputs: Outputs, rows: Tensor) -> Tensor:
        return self._call(outputs, rows, outputs.predictions[rows]).nan_to_num(0, 0, 0)

    def _call(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        given = outputs.predictions if outputs.probs is None else outputs.probs
        losses = as_tensor(self.function(given[rows], labels.clone()), self.name).cpu().double()
        if losses.shape != rows.shape:
            raise InputError(f"{self.name} must return one loss a row, not shape {tuple(losses.shape)}")
        return losses
