"""Per-row losses of a classifier."""

import math
from abc import abstractmethod

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.metrics.base import EventGuess, Guess, Loss
from alframe.metrics.doubt import mass_elsewhere
from alframe.metrics.outputs import Outputs
from alframe.tensors import row_blocks


class Error(Loss):
    name = "error"
    bounds = (0.0, 1.0)

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        return (outputs.predictions[rows] != labels).double()

    def guess(self, outputs: Outputs) -> Guess:
        return EventGuess.of(outputs.pooled_doubt, base=0, jump=1)


class Accuracy(Loss):
    name = "accuracy"
    bounds = (0.0, 1.0)

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        return (outputs.predictions[rows] == labels).double()

    def guess(self, outputs: Outputs) -> Guess:
        return EventGuess.of(outputs.pooled_doubt, base=1, jump=-1)


class TopK(Loss):
    """The share of rows whose label is among the `k` likeliest classes."""

    bounds = (0.0, 1.0)

    def __init__(self, k: int) -> None:
        self.k, self.name = k, f"top_{k}"

    def check(self, outputs: Outputs) -> None:
        classes = outputs.require_probs(self.name).shape[1]
        if not 0 < self.k < classes:
            raise InputError(f"{self.name} needs a k from 1 to {classes - 1}, with {classes} classes")

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        probs, labels = outputs.require_probs(self.name)[rows], labels[:, None]
        own = probs.gather(1, labels)
        # Among equal probabilities the later class ranks higher, as in scikit-learn.
        ahead = (probs > own) | ((probs == own) & (torch.arange(probs.shape[1]) > labels))
        return (ahead.sum(1) < self.k).double()

    def guess(self, outputs: Outputs) -> Guess:
        probs = outputs.require_probs(self.name)
        return EventGuess.of(mass_elsewhere(probs, probs.topk(self.k).indices), base=1, jump=-1)


class ScoringRule(Loss):
    """A loss on the probabilities, which is least when the likeliest class is right."""

    @abstractmethod
    def table(self, probs: Tensor) -> Tensor:
        """(n, C) float64 loss of each row, if each class were its label."""

    def check(self, outputs: Outputs) -> None:
        outputs.require_probs(self.name)

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        return self.table(outputs.require_probs(self.name)[rows]).gather(1, labels[:, None])[:, 0]

    def guess(self, outputs: Outputs) -> Guess:
        probs = outputs.require_probs(self.name)
        bases, jumps = [], []
        for (part,) in row_blocks(probs.shape[1], probs):
            table = self.table(part)
            base, best = table.min(1, keepdim=True)
            rivals = rival_odds(part, best)
            bases.append(base[:, 0])
            jumps.append(((table - base) * rivals).sum(1) / rivals.sum(1))
        return EventGuess.of(outputs.pooled_doubt, torch.cat(bases), torch.cat(jumps))


class CrossEntropy(ScoringRule):
    """Probabilities are clipped at their type's epsilon, as in scikit-learn."""

    name = "cross_entropy"
    bounds = (0.0, math.inf)

    def table(self, probs: Tensor) -> Tensor:
        tiny = torch.finfo(probs.dtype).eps
        return -probs.double().clamp(tiny, 1 - tiny).log()


class Brier(ScoringRule):
    """The squared distance to the one-hot label; halved for two classes, as in scikit-learn."""

    name = "brier"
    bounds = (0.0, 2.0)

    def table(self, probs: Tensor) -> Tensor:
        probs = probs.double()
        distance = (probs.square().sum(1, keepdim=True) - 2 * probs + 1).clamp(0, 2)
        return distance / 2 if probs.shape[1] == 2 else distance


def rival_odds(probs: Tensor, predicted: Tensor) -> Tensor:
    """Odds on each class being true when `predicted`, (n, 1), is wrong; tempered for over-confidence."""
    return (probs.double().sqrt() + 1e-30).scatter_(1, predicted, 0.0)
