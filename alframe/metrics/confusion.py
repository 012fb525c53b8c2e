"""Precision, recall and F1: ratios of counts, rather than means of losses."""

from dataclasses import replace

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.metrics.base import EventGuess, Guess, Metric, with_floor
from alframe.metrics.doubt import deviation, error_chance
from alframe.metrics.outputs import Outputs
from alframe.stats.ranks import rank_span

PRECISION_WEIGHT = {"precision": 1.0, "recall": 0.0, "f1": 0.5}


class Ratio(Metric):
    """A class's true positives over a weighted mean of its predicted and its true count.

    The predicted count is known, so labels are needed only for the false positives and negatives.
    """

    bounds = (0.0, 1.0)

    def __init__(self, kind: str, name: str) -> None:
        self.kind, self.name, self.weight = kind, name, PRECISION_WEIGHT[kind]

    def ratio(self, predicted: Tensor, false: Tensor, missed: Tensor) -> Tensor:
        """The score of each class; 0 where it is undefined, as in scikit-learn."""
        return ((predicted - false) / self._scale(predicted, false, missed)).clamp(0, 1)

    def costs(self, predicted: Tensor, false: Tensor, missed: Tensor) -> tuple[Tensor, Tensor]:
        """How much one more false positive, and one more miss, would lower each class's score."""
        scale = self._scale(predicted, false, missed).clamp(min=1)
        shared = (1 - self.weight) * self.ratio(predicted, false, missed)
        return (1 - shared) / scale, shared / scale

    def _scale(self, predicted: Tensor, false: Tensor, missed: Tensor) -> Tensor:
        return (predicted + (1 - self.weight) * (missed - false)).clamp(min=1e-12)


class Binary(Ratio):
    """The score of one class against the rest: the `positive` one, or the second of two."""

    def __init__(self, kind: str, positive: str | None = None) -> None:
        super().__init__(kind, kind if positive is None else f"{kind}:{positive}")
        self._positive = positive

    def positive(self, outputs: Outputs) -> int:
        if outputs.classes is None:  # the predictions are plain indices, and some may never occur
            if self._positive is None and outputs.predictions.max() <= 1:
                return 1
            if self._positive is not None and self._positive.isdecimal():
                return int(self._positive)
            raise InputError(
                f"use '{self.kind}_macro', or name the positive class by number: '{self.kind}:2'"
            )
        names = [str(name) for name in outputs.classes]
        if self._positive is None and len(names) != 2:
            raise InputError(
                f"with {len(names)} classes, use '{self.kind}_macro', or name one: '{self.kind}:{names[0]}'"
            )
        if self._positive is not None and self._positive not in names:
            raise InputError(f"{self.name}: {self._positive!r} is not one of the classes")
        return 1 if self._positive is None else names.index(self._positive)

    def check(self, outputs: Outputs) -> None:
        super().check(outputs)
        self.positive(outputs)

    def exact(self, outputs: Outputs, labels: Tensor) -> float:
        said, true = outputs.predictions == self.positive(outputs), labels == self.positive(outputs)
        return float(self.ratio(*(rows.sum().double() for rows in (said, said & ~true, true & ~said))))

    def extremes(self, outputs: Outputs, rows: Tensor) -> tuple[Tensor, Tensor]:
        positive, predicted = self.positive(outputs), outputs.predictions[rows]
        return torch.where(predicted == positive, int(positive == 0), positive), predicted

    def guess(self, outputs: Outputs) -> Guess:
        positive, doubt = self.positive(outputs), outputs.pooled_doubt
        said = outputs.predictions == positive
        if outputs.probs is not None and outputs.probs.shape[1] > 2:
            share = (outputs.probs[:, positive] / outputs.doubt.clamp(min=1e-300)).clamp(max=1)
            doubt = torch.where(said, doubt, doubt * share)
        chance = torch.empty_like(doubt)
        if said.any():
            chance[said] = error_chance(doubt[said])
        if not said.all():
            chance[~said] = _miss_chance(doubt[~said], int(said.sum()))
        counts = said.sum().double(), chance[said].sum(), chance[~said].sum()
        jump = torch.where(said, *self.costs(*counts))
        # A ratio saturates, so a remote miss does less harm than its variance says.
        harm = torch.where(said, deviation(chance), (2 * deviation(chance)) ** 1.2 / 2)
        size = with_floor(harm * jump, floor=0.2)
        if said.any():
            # Every score rests on the predicted positives, so however rare they get a third of the labels.
            size[said] *= max(1, float(size[~said].sum() / size[said].sum()) / 2)
        zero, one = torch.zeros(()).double().expand_as(doubt), torch.ones(()).double().expand_as(doubt)
        return EventGuess(torch.where(said, 2 - doubt, doubt), size, chance, zero, chance, one)


def _miss_chance(doubt: Tensor, predicted: int) -> Tensor:
    """The chance of being positive after all. It fades with rank, as fast as the class is rare."""
    below, tied = rank_span(-doubt)
    fade = 4 * len(doubt) / max(predicted, float(doubt.sum()), 1)
    by_rank = 0.3 / ((1 + fade * below) * (1 + fade * (below + tied)))  # the mean of 0.3 / (1 + fade r)^2
    return (0.5 * doubt + by_rank).clamp(max=0.95)


class Macro(Ratio):
    """The mean score of the classes that are predicted or true somewhere."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind, f"{kind}_macro")

    def exact(self, outputs: Outputs, labels: Tensor) -> float:
        classes, (said, true) = torch.stack([outputs.predictions, labels]).unique(return_inverse=True)
        columns = said, said[said != true], true[said != true]
        return float(self.ratio(*(rows.bincount(minlength=len(classes)).double() for rows in columns)).mean())

    def extremes(self, outputs: Outputs, rows: Tensor) -> tuple[None, Tensor]:
        return None, outputs.predictions[rows]

    def guess(self, outputs: Outputs) -> Guess:
        _, said, predicted = outputs.predictions.unique(return_inverse=True, return_counts=True)
        wrong = 0.2 * predicted.double()
        false_cost, miss_cost = self.costs(predicted.double(), wrong, wrong)
        jump = false_cost[said] + miss_cost.mean()
        guess = EventGuess.of(outputs.pooled_doubt, base=0, jump=jump / jump.mean())
        # Sorted by size, so that the rows of a rare class, which weigh more, get strata of their own.
        score = (jump / jump.min()).log2().floor() + guess.score / 2
        return replace(guess, score=score)
