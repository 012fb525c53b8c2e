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
    by index. Finite `bounds` on the loss allow guaranteed intervals.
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
        rows = torch.arange(min(2, len(outputs.predictions)))
        self.losses(outputs, rows, outputs.predictions[rows])

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        given = outputs.predictions if outputs.probs is None else outputs.probs
        losses = as_tensor(self.function(given[rows], labels.clone()), self.name).cpu().double()
        if losses.shape != rows.shape:
            raise InputError(f"{self.name} must return one loss a row, not shape {tuple(losses.shape)}")
        bad = ~losses.isfinite() | (losses < self.bounds[0]) | (losses > self.bounds[1])
        if bad.any():
            raise InputError(
                f"{self.name}: row {rows[bad][0]} has loss {losses[bad][0]}, outside {self.bounds}"
            )
        return losses

    def guess(self, outputs: Outputs) -> Guess:
        """Halfway between the usual metric's sizes and equal ones, since this loss may follow neither."""
        usual = (Error() if outputs.classifies else PowerError("mae", 1)).guess(outputs)
        return Guess(usual.score, (usual.size + 1) / 2, usual.mean.clamp(*self.bounds))
