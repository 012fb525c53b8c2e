"""Per-row losses of a regression model."""

import math

import torch
from torch import Tensor

from alframe.metrics.base import Guess, Loss, with_floor
from alframe.metrics.outputs import Outputs


class PowerError(Loss):
    """The mean of |prediction - label| to a power."""

    bounds = (0.0, math.inf)
    regression = True

    def __init__(self, name: str, power: int) -> None:
        self.name, self.power = name, power

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        return (outputs.predictions[rows].double() - labels).abs() ** self.power

    def guess(self, outputs: Outputs) -> Guess:
        zero = torch.zeros(len(outputs.predictions), dtype=torch.float64)
        if outputs.uncertainty is None:
            # Errors often vary with the prediction, but in no known direction: stratify, with equal sizes.
            return Guess(outputs.predictions.double(), zero + 1, zero, zero)
        mean = outputs.uncertainty**self.power
        # The square root allows for an uncertainty that is itself a noisy guess.
        return Guess(outputs.uncertainty, with_floor(mean.sqrt()), mean, zero)
