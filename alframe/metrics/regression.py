"""Metrics of a regression model. Each is scikit-learn's."""

import math

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import Loss, OfMeans, share


class PowerError(Loss):
    """The mean of |prediction - label| to a power."""

    bounds, regression, greater_is_better = (0.0, math.inf), True, False

    def __init__(self, name: str, power: int) -> None:
        self.name, self.power = name, power

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return (pool.predictions[rows].double() - labels).abs() ** self.power


class RootMeanSquare(OfMeans):
    name, bounds, regression, greater_is_better = "rmse", (0.0, math.inf), True, False

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return (pool.predictions[rows] - labels).square()

    def combine(self, *means: Tensor) -> Tensor:
        return means[0].sqrt()


class RSquared(OfMeans):
    """The share of the labels' variance that the predictions explain."""

    name, bounds = "r2", (-math.inf, 1.0)
    regression = greater_is_better = True

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        centred = labels - labels.median()  # or the variance would cancel, far from zero
        return torch.stack([(pool.predictions[rows] - labels).square(), centred, centred.square()], dim=1)

    def combine(self, *means: Tensor) -> Tensor:
        error, mean, square = means
        return 1 - share(error, square - mean.square())
