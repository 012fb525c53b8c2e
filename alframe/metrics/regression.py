"""Metrics of a regression model. Each is scikit-learn's."""

import math

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import Loss, Metric, share
from alframe.surrogates import Surrogate
from alframe.surrogates.losses import of_quantities


class PowerError(Loss):
    """The mean of |prediction - label| to a power."""

    bounds, regression, greater_is_better = (0.0, math.inf), True, False

    def __init__(self, name: str, power: int) -> None:
        self.name, self.power = name, power

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return (pool.predictions[rows].double() - labels).abs() ** self.power

    def guess(self, pool: Pool) -> Surrogate:
        return of_quantities(pool, self.power)


class RootMeanSquare(Metric):
    name, bounds, greater_is_better = "rmse", (0.0, math.inf), False
    regression = smooth = True

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        return _mean((pool.predictions[rows] - labels).square(), weights).sqrt()

    def guess(self, pool: Pool) -> Surrogate:
        return of_quantities(pool, 2)


class RSquared(Metric):
    """The share of the labels' variance that the predictions explain."""

    name, bounds = "r2", (-math.inf, 1.0)
    regression = greater_is_better = smooth = True

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        variance = _mean((labels - _mean(labels, weights)[..., None]).square(), weights)
        varies = labels.amin(-1) < labels.amax(-1)
        return 1 - share(_mean((pool.predictions[rows] - labels).square(), weights), variance * varies)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return torch.linalg.vecdot(values, weights) / weights.sum(-1)
