"""Metrics of the oracle's answers alone, where the oracle itself scores each row."""

import math
from typing import Any

from torch import Tensor

from alframe.data import Counts, LabelSpace, Pool
from alframe.errors import check_bounds
from alframe.metrics.base import UNBOUNDED, Loss, Metric, OfMeans, share


class OfAnswers(Metric):
    """It reads nothing of the pool, so it suits any.

    Attributes:
        examples: two labels, of a row that scores least and of one that scores most.
    """

    regression, scores_model = True, False
    examples: tuple[Any, Any]

    def check(self, pool: Pool) -> None:
        pass


class Mean(OfAnswers, Loss):
    """The mean answer, such as a rating. Answers outside `bounds` are refused."""

    name = "mean"

    def __init__(self, bounds: tuple[float, float] = UNBOUNDED) -> None:
        self.bounds = self.label_bounds = self.examples = check_bounds(bounds)

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return labels


class CountRatio(OfAnswers, OfMeans):
    """The sum of each row's first count over the sum of its second, such as a corpus's word error rate."""

    name, bounds = "ratio", (0.0, math.inf)
    counts: tuple[str, ...] = ("numerator", "denominator")
    examples: tuple[Any, Any] = ((0, 1), (1, 1))

    def space(self, pool: Pool) -> LabelSpace:
        return Counts(self.counts, (max(self.label_bounds[0], 0.0), self.label_bounds[1]))

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return labels

    def combine(self, *means: Tensor) -> Tensor:
        return share(means[0], means[1])


class EntityF1(CountRatio):
    """Micro F1, from each row's counts of entities."""

    name, bounds, greater_is_better = "entity_f1", (0.0, 1.0), True
    counts = ("true positives", "false positives", "false negatives")
    examples = ((0, 1, 1), (1, 0, 0))

    def combine(self, *means: Tensor) -> Tensor:
        hits, false, missed = means
        return share(hits, hits + (false + missed) / 2)
