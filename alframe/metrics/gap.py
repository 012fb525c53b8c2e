"""The difference between models' losses on the same rows."""

import math
from collections.abc import Sequence
from itertools import combinations

import torch
from torch import Tensor

from alframe.metrics.base import Guess, Loss, with_floor
from alframe.metrics.classification import Accuracy, Error, TopK
from alframe.metrics.outputs import Outputs


class Gap(Loss):
    """The first model's loss minus the second's. Its guess covers every pair of `models`.

    A row on which the models agree adds nothing whatever its label, so it gets size zero.
    """

    def __init__(self, loss: Loss, models: Sequence[Outputs]) -> None:
        self.loss, self.models = loss, models
        self.name, self.regression = f"{loss.name} difference", loss.regression
        reach = loss.bounds[1] - loss.bounds[0]
        self.bounds = (-reach, reach)

    def check(self, outputs: Outputs) -> None:
        for model in self.models:
            self.loss.check(model)

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        first, second = (self.loss.losses(model, rows, labels) for model in self.models[:2])
        return first - second

    def guess(self, outputs: Outputs) -> Guess:
        size = torch.stack([self._distance(*pair) for pair in combinations(self.models, 2)]).norm(dim=0)
        if size.any():
            size[size > 0] = with_floor(size[size > 0])
        first, second = (self._leaning(model) for model in self.models[:2])
        return Guess(first - second, size, torch.zeros_like(size), torch.zeros_like(size))

    def _leaning(self, model: Outputs) -> Tensor:
        return model.doubt if model.classifies and not self.regression else model.predictions.double()

    def _distance(self, first: Outputs, second: Outputs) -> Tensor:
        """How far apart two models' losses can be on each row."""
        if not first.classifies or self.regression:
            return (first.predictions.double() - second.predictions).abs()
        if isinstance(self.loss, Error | Accuracy) or (first.probs is None and second.probs is None):
            return (first.predictions != second.predictions).double()
        one, other = first.require_probs(self.loss.name), second.require_probs(self.loss.name)
        if isinstance(self.loss, TopK):
            chosen = [probs.argsort(stable=True)[:, -self.loss.k :] for probs in (one, other)]
            sole = torch.zeros_like(one).scatter_(1, chosen[0], 1) != torch.zeros_like(other).scatter_(
                1, chosen[1], 1
            )
            return torch.where(sole.any(1), ((one + other) * sole).sum(1).double().sqrt() + math.ulp(1), 0)
        return (one.double() - other).abs().sum(1).sqrt()
