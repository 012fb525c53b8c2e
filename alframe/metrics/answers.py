"""Metrics of the oracle's answers alone, where the oracle itself scores each row."""

import math
from typing import Any

from torch import Tensor

from alframe.data import Counts, LabelSpace, Pool, Quantities
from alframe.errors import check_bounds
from alframe.metrics.base import UNBOUNDED, Loss, Metric, OfMeans, share
from alframe.surrogates import Surrogate
from alframe.surrogates.losses import of_quantities
from alframe.surrogates.proxies import of_proxies


class OfAnswers(Metric):
    """It reads nothing of the pool, so it suits any.

    Attributes:
        extremes: two labels, of a row that scores least and of one that scores most.
    """

    regression = True
    extremes: tuple[Any, Any]

    def check(self, pool: Pool) -> None:
        pass

    def guess(self, pool: Pool) -> Surrogate:
        return of_quantities(pool) if pool.proxies is None else of_proxies(pool, self.bounds)


class Mean(OfAnswers, Loss):
    """The mean answer, such as a rating. Answers outside `bounds` are refused."""

    name = "mean"

    def __init__(self, bounds: tuple[float, float] = UNBOUNDED) -> None:
        self.bounds = self.extremes = check_bounds(bounds)

    def space(self, pool: Pool) -> LabelSpace:
        return Quantities(self.bounds)

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return labels


class CountRatio(OfAnswers, OfMeans):
    """The sum of each row's first count over the sum of its second, such as a corpus's word error rate."""

    name, bounds = "ratio", (0.0, math.inf)
    extremes: tuple[Any, Any] = ((0, 1), (1, 1))

    def space(self, pool: Pool) -> LabelSpace:
        return Counts(("numerator", "denominator"))

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return labels

    def combine(self, *means: Tensor) -> Tensor:
        return share(means[0], means[1])


class EntityF1(CountRatio):
    """Micro F1, from each row's counts of entities."""

    name, bounds, greater_is_better = "entity_f1", (0.0, 1.0), True
    extremes = ((0, 1, 1), (1, 0, 0))

    def space(self, pool: Pool) -> LabelSpace:
        return Counts(("true positives", "false positives", "false negatives"))

    def combine(self, *means: Tensor) -> Tensor:
        hits, false, missed = means
        return share(hits, hits + (false + missed) / 2)
