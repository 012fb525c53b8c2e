"""What a metric is."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.metrics.outputs import Outputs


@dataclass(frozen=True, eq=False)
class Guess:
    """What can be said of each row's loss before any label, as (N,) float64 tensors.

    A poor guess costs labels, and never biases an estimate.

    Attributes:
        score: orders the rows so that neighbours have like losses.
        size: proportional to the loss's standard deviation. Zero only where the label cannot matter.
        mean: the expected loss.
    """

    score: Tensor
    size: Tensor
    mean: Tensor


class Metric(ABC):
    """A number that the true labels of the whole pool would settle."""

    name: str
    bounds: tuple[float, float] = (-math.inf, math.inf)
    regression: bool = False

    @abstractmethod
    def exact(self, outputs: Outputs, labels: Tensor) -> float:
        """The value when every row is labelled."""

    @abstractmethod
    def guess(self, outputs: Outputs) -> Guess:
        """Where labels will tell most about this metric."""

    def check(self, outputs: Outputs) -> None:
        """Raise `InputError` if these outputs cannot be scored this way."""
        if not self.regression and outputs.predictions.is_floating_point():
            raise InputError(
                f"{self.name} scores classes, but the predictions are quantities: "
                "use metric 'mae' or 'mse', or give the classes"
            )
        if self.regression and outputs.classes is not None:
            raise InputError(f"{self.name} scores quantities, but the pool predicts classes")


class Loss(Metric):
    """A metric that is the mean of one number a row."""

    @abstractmethod
    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        """(n,) float64 loss of each of `rows`, given its label."""

    def exact(self, outputs: Outputs, labels: Tensor) -> float:
        return float(self.losses(outputs, torch.arange(len(labels)), labels).mean())
