"""The unbiased estimate from rows drawn one by one."""

from dataclasses import replace

import torch
from torch import Tensor

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.data import Sample
from alframe.estimators.horvitz_thompson import HorvitzThompson


class Lure(RiskEstimator):
    """The levelled unbiased risk estimator (Farquhar et al. 2021).

    A mean of losses is unbiased, but for being kept within the metric's range. The interval, and
    any other metric, are `HorvitzThompson`'s with approximate inclusion probabilities.
    """

    draws = frozenset({Draw.UNIFORM, Draw.STEPWISE})

    def check(self, task: Task) -> None:
        task.metric.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        size, surrogate = len(task.pool), task.surrogate
        steps = history.steps(surrogate.loss_std > 0)
        sample = Sample(history.rows, history.labels, steps.inclusion())
        estimate = HorvitzThompson().estimate(task, History.of(sample))
        if estimate.low == estimate.high or not task.metric.linear:
            return estimate

        base, (least, most) = surrogate.control, task.metric.bounds
        losses = task.losses(history)
        residuals, known = (
            losses[steps.kept] - base[steps.rows],
            surrogate.mean.index_put((history.rows,), losses),
        )
        weights = _weights(steps.sizes / steps.left, steps.size)
        total = base.where(steps.matters, known).sum() + weights @ residuals
        value = min(max(float(total) / size, least), most)
        return replace(estimate, value=value, low=min(estimate.low, value), high=max(estimate.high, value))


def _weights(chances: Tensor, size: int) -> Tensor:
    """How many of `size` rows each draw stands for: size / n times v in Farquhar et al. (2021)."""
    count = len(chances)
    after = size - torch.arange(1, count + 1, dtype=torch.float64)
    return (1 + (size - count) / after.clamp(min=1) * (1 / ((after + 1) * chances) - 1)) * size / count
