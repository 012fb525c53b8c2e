"""What can be said of each row before its label is bought."""

from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

from alframe.surrogates.confidence import deviation, error_chance
from alframe.surrogates.mistakes import Mistakes, WrongSide

FLOOR = 0.45  # no weight is then much over twice a random sample's, which bounds what a bad guess can cost


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A guess at each row's loss, or at its influence on the metric, as (N,) float64 tensors.

    A poor one costs labels, and never biases a weighted mean.

    Attributes:
        score: orders the rows so that neighbours have like losses.
        loss_std: proportional to the loss's standard deviation. Zero only where the label cannot matter.
        mean: the expected loss, which is taken as certain where `loss_std` is zero.
        control: the control variate: it is summed over the whole pool, and only the rest is estimated.
        mistakes: a model of the labels themselves, where there is one.
    """

    score: Tensor
    loss_std: Tensor
    mean: Tensor
    control: Tensor
    mistakes: Mistakes | None = field(default=None, kw_only=True)

    @property
    def side(self) -> Tensor | None:
        """For a score of one class, (N,) whether each row is predicted to be of it."""
        return self.mistakes.side[:, 0] if isinstance(self.mistakes, WrongSide) else None

    size = property(lambda self: self.loss_std)  # the released names
    base = property(lambda self: self.control)


@dataclass(frozen=True, eq=False)
class EventSurrogate(Surrogate):
    """For a loss that is `control` unless the model is wrong, by `chance`, and then about `jump` more."""

    chance: Tensor
    jump: Tensor

    @classmethod
    def of(cls, doubt: Tensor, base: Tensor | float, jump: Tensor | float) -> Self:
        """From each row's predicted error probability, and its loss if the model is right."""
        chance = error_chance(doubt)
        base, jump = (torch.as_tensor(part, dtype=torch.float64).expand_as(doubt) for part in (base, jump))
        loss_std = with_floor(deviation(chance) * jump.abs())
        return cls(doubt, loss_std, base + jump * torch.maximum(chance, doubt), base, chance, jump)


class Guess(Surrogate):
    """`Surrogate` by its released names."""

    def __init__(self, score: Tensor, size: Tensor, mean: Tensor, base: Tensor) -> None:
        super().__init__(score, size, mean, base)


def with_floor(sizes: Tensor, floor: float = FLOOR) -> Tensor:
    """Sizes with a mean of about 1, and none below `floor`."""
    if not sizes.any():
        return torch.ones_like(sizes)
    for _ in range(4):
        sizes = (sizes / sizes.mean()).clamp_(min=floor)
    return sizes
