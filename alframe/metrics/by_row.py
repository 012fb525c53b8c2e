"""Metrics of structured labels, from a function of one row's prediction and label."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.data.sample import Labels, take
from alframe.errors import InputError, check_bounds
from alframe.metrics.base import Loss, OfMeans, share


class ByRow(OfMeans):
    """
    Args:
        label_kind: the name of the `Kind` that it scores.
        function: of the codes of a prediction and of a label.
    """

    def __init__(
        self,
        name: str,
        label_kind: str,
        function: Callable[[Any, Any], Any],
        bounds: tuple[float, float] = (0.0, 1.0),
        greater_is_better: bool = True,
    ) -> None:
        self.name, self.label_kind, self.function = name, label_kind, function
        self.bounds, self.greater_is_better = check_bounds(bounds), greater_is_better

    def statistics(self, pool: Pool, rows: Tensor, labels: Labels) -> Tensor:
        return torch.tensor([*map(self.function, take(pool.predictions, rows), labels)], dtype=torch.float64)


class RowMean(ByRow, Loss):
    """The mean of the number that `function` gives each row."""

    def losses(self, pool: Pool, rows: Tensor, labels: Labels) -> Tensor:
        found = self.statistics(pool, rows, labels)
        if not (inside := (found >= self.bounds[0] - 1e-9) & (found <= self.bounds[1] + 1e-9)).all():
            row, number = int(rows[~inside][0]), float(found[~inside][0])
            raise InputError(f"{self.name}: row {row} scores {number}, outside its bounds={self.bounds}")
        return found

    def value(self, pool: Pool, rows: Tensor, labels: Labels, weights: Tensor) -> Tensor:
        return self.reduce(self.losses(pool, rows, labels), weights)


class RowRatio(ByRow):
    """`function` gives each row two counts, and this is the sum of the first over the sum of the second."""

    def combine(self, *means: Tensor) -> Tensor:
        return share(means[0], means[1])
