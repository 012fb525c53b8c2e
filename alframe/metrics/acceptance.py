"""Metrics of the rows whose score reaches a threshold."""

import numpy as np
import torch
from torch import Tensor

from alframe.data import Classes, Pool
from alframe.errors import InputError
from alframe.metrics.base import Loss, Metric, OfMeans, members, share
from alframe.metrics.calibration import confidence
from alframe.stats.ranks import Ranks


class Hits(Loss):
    """1 where accepting a row is right: it is of the positive class, or for accuracy, is predicted rightly.

    Args:
        required: precision, recall or accuracy, which is to reach `target`.
    """

    bounds, greater_is_better, multilabel = (0.0, 1.0), True, True

    def __init__(self, required: Metric, target: float) -> None:
        self.required, self.target = required, target
        self.recalls, self.name = (
            required.name.startswith("recall"),
            required.name.replace("recall", "precision", 1),
        )

    def positive(self, pool: Pool) -> int | None:
        return self.required.positive(pool)

    def check(self, pool: Pool) -> None:
        self.required.check(pool)
        self.scores(pool, torch.arange(1))

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        if (positive := self.positive(pool)) is None:
            return self.required.statistics(pool, rows, labels)
        return members(pool, labels, positive).double()

    def scores(self, pool: Pool, rows: Tensor | None = None) -> Tensor:
        """The probability of the positive class, or else of the predicted one; by default on all rows."""
        rows = torch.arange(len(pool)) if rows is None else rows
        if (positive := self.positive(pool)) is not None:
            return pool.require_probs("a threshold", rows, positive).double()
        if not isinstance(pool.space, Classes):
            raise InputError("a threshold on confidence needs one class a row: require a class's precision")
        return confidence(pool, rows, "a threshold")

    def cuts(self, pool: Pool) -> tuple[Tensor, Tensor]:
        """The rows from the end at which the requirement is easiest, and each count at which no tie is cut.

        Precision and accuracy accept that many rows, and recall rejects them.
        """
        order, steps = Ranks.of(self.scores(pool) * (1 if self.recalls else -1))
        return torch.from_numpy(order), torch.from_numpy(np.flatnonzero(steps)[1:])


class RecallAt(OfMeans):
    """The share of all `hits` that a threshold accepts."""

    bounds, greater_is_better, multilabel = (0.0, 1.0), True, True

    def __init__(self, hits: Hits, threshold: float) -> None:
        self.hits, self.threshold, self.name = hits, threshold, hits.name.replace("precision", "recall", 1)

    def positive(self, pool: Pool) -> int | None:
        return self.hits.positive(pool)

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        hits = self.hits.losses(pool, rows, labels)
        return torch.stack([hits * (self.hits.scores(pool, rows) >= self.threshold), hits], dim=1)

    def combine(self, *means: Tensor) -> Tensor:
        return share(means[0], means[1])


def grid(cuts: Tensor, step: float) -> Tensor:
    """Some of the `cuts`, whose shares of the pool lie about `step` apart in log-odds."""
    size = cuts[-1].double()
    odds = torch.arange(-float(size.log()), float(size.log()) + 1, step, dtype=torch.float64)
    return cuts[torch.searchsorted(cuts, (size * odds.sigmoid()).ceil().long())].unique()
