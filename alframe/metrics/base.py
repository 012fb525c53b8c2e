"""What a metric is."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.metrics.doubt import deviation, error_chance
from alframe.metrics.outputs import Outputs


@dataclass(frozen=True, eq=False)
class Guess:
    """What can be said of each row's loss before any label, as (N,) float64 tensors.

    A poor guess costs labels, and never biases an estimate.

    Attributes:
        score: orders the rows so that neighbours have like losses.
        size: proportional to the loss's standard deviation. Zero only where the label cannot matter.
        mean: the expected loss.
        base: the loss if the model is right. It is summed over the whole pool, and only the rest estimated.
    """

    score: Tensor
    size: Tensor
    mean: Tensor
    base: Tensor


@dataclass(frozen=True, eq=False)
class EventGuess(Guess):
    """A guess at a loss that is `base` unless the model is wrong, and then about `base + jump`."""

    chance: Tensor
    jump: Tensor

    @classmethod
    def of(cls, doubt: Tensor, base: Tensor | float, jump: Tensor | float) -> Self:
        chance = error_chance(doubt)
        base, jump = (torch.as_tensor(part, dtype=torch.float64).expand_as(doubt) for part in (base, jump))
        size = with_floor(deviation(chance) * jump.abs())
        return cls(doubt, size, base + jump * torch.maximum(chance, doubt), base, chance, jump)


def with_floor(sizes: Tensor, floor: float = 0.45) -> Tensor:
    """Sizes with a mean of about 1 and none below `floor`, which limits what a bad guess can cost."""
    if not sizes.any():
        return torch.ones_like(sizes)
    for _ in range(4):
        sizes = (sizes / sizes.mean()).clamp_(min=floor)
    return sizes


class Metric(ABC):
    """A number that the true labels of the whole pool would settle."""

    name: str
    bounds: tuple[float, float] = (-math.inf, math.inf)
    regression: bool = False

    @property
    def is_share(self) -> bool:
        """Whether it reads best as a percentage."""
        return self.bounds in ((0, 1), (-1, 1))

    @abstractmethod
    def exact(self, outputs: Outputs, labels: Tensor) -> float:
        """The value when every row is labelled."""

    @abstractmethod
    def guess(self, outputs: Outputs) -> Guess:
        """Where labels will tell most about this metric."""

    def extremes(self, outputs: Outputs, rows: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """Labels for `rows` that would make the metric least, and greatest, where such are known."""
        return None, None

    def check(self, outputs: Outputs) -> None:
        """Raise `InputError` if these outputs cannot be scored this way."""
        if not self.regression and outputs.predictions.is_floating_point():
            raise InputError(
                f"{self.name} scores classes, but the predictions are quantities: "
                "use metric 'mae' or 'mse'; for a classifier's logits, pass logits= or outputs='logits'"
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

    def extremes(self, outputs: Outputs, rows: Tensor) -> tuple[Tensor | None, Tensor | None]:
        if self.regression or not outputs.classifies or math.isinf(self.bounds[1] - self.bounds[0]):
            return None, None
        if outputs.classes is None:
            options = outputs.predictions[rows] + torch.arange(2)[:, None]
        else:
            options = torch.arange(len(outputs.classes))[:, None].expand(-1, len(rows))
        losses = torch.stack([self.losses(outputs, rows, labels) for labels in options])
        least, most = losses.argmin(0, keepdim=True), losses.argmax(0, keepdim=True)
        return options.gather(0, least)[0], options.gather(0, most)[0]
