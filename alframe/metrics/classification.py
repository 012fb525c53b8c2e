"""Per-row losses of a classifier."""

import math

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.errors import InputError
from alframe.metrics.base import Loss, differ


class Error(Loss):
    """The share of rows that are wrong, in a multi-label pool in any class."""

    name, bounds, multilabel, greater_is_better = "error", (0.0, 1.0), True, False

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return differ(pool.predictions[rows], labels)

    def distance(self, first: Pool, second: Pool) -> Tensor:
        return differ(first.predictions, second.predictions)


class Accuracy(Error):
    name, greater_is_better = "accuracy", True

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return 1 - super().losses(pool, rows, labels)


class TopK(Loss):
    """The share of rows whose label is among the `k` likeliest classes."""

    bounds, greater_is_better = (0.0, 1.0), True

    def __init__(self, k: int) -> None:
        self.k, self.name = k, f"top_{k}"

    def check(self, pool: Pool) -> None:
        classes = pool.require_scores(self.name).shape[1]
        super().check(pool)
        if not 0 < self.k < classes:
            raise InputError(f"{self.name} needs a k from 1 to {classes - 1}, with {classes} classes")

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return (self._top(pool.require_probs(self.name, rows)) == labels[:, None]).any(1).double()

    def distance(self, first: Pool, second: Pool) -> Tensor:
        both = first.require_probs(self.name), second.require_probs(self.name)
        one, other = (torch.zeros_like(probs).scatter_(1, self._top(probs), 1) for probs in both)
        sole = one != other
        return torch.where(sole.any(1), ((both[0] + both[1]) * sole).sum(1).double().sqrt() + math.ulp(1), 0)

    def _top(self, probs: Tensor) -> Tensor:
        """Among equal probabilities the earlier class ranks higher, as it does for the prediction."""
        return probs.argsort(stable=True, descending=True)[:, : self.k]


class ScoringRule(Loss):
    """A loss on the probabilities, which is least when the likeliest class is right."""

    greater_is_better = False

    def check(self, pool: Pool) -> None:
        pool.require_scores(self.name)
        super().check(pool)


class CrossEntropy(ScoringRule):
    """Probabilities are clipped at their type's epsilon, as in scikit-learn."""

    name, bounds = "cross_entropy", (0.0, math.inf)

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        given = pool.require_probs(self.name, rows, labels)
        tiny = torch.finfo(given.dtype).eps
        return -given.double().clamp(tiny, 1 - tiny).log()


class Brier(ScoringRule):
    """The squared distance to the one-hot label; halved for two classes, as in scikit-learn."""

    name, bounds = "brier", (0.0, 2.0)

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        probs = pool.require_probs(self.name, rows).double()
        distance = (probs.square().sum(1) - 2 * probs.gather(1, labels[:, None])[:, 0] + 1).clamp(0, 2)
        return distance / 2 if probs.shape[1] == 2 else distance
