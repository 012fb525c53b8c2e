"""The unbiased estimate from rows drawn one by one."""

from dataclasses import replace

import torch
from torch import Tensor

from alframe.core import Draw, Estimate, History, Query, RiskEstimator, Task
from alframe.estimators.horvitz_thompson import HorvitzThompson
from alframe.estimators.steps import Steps
from alframe.metrics import Loss


class Lure(RiskEstimator):
    """The levelled unbiased risk estimator (Farquhar et al. 2021).

    A mean of losses is unbiased, but for being kept within the metric's range. The interval, and
    precision, recall and F1, are `HorvitzThompson`'s with approximate inclusion probabilities.
    """

    draws = frozenset({Draw.UNIFORM, Draw.STEPWISE})

    def check(self, task: Task) -> None:
        task.metric.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        steps = Steps(task, history)
        sample = Query(history.rows, probabilities=_inclusion(steps), draw=Draw.INCLUSION)
        estimate = HorvitzThompson().estimate(task, History().with_query(sample).with_labels(history.labels))
        if len(history) == len(task.pool) or not isinstance(task.metric, Loss):
            return estimate

        base, (least, most) = task.guess.base, task.metric.bounds
        residuals = task.losses(history)[steps.kept] - base[steps.rows]
        weights = _weights(steps.sizes / steps.left, steps.size)
        total = steps.known + base[steps.matters].sum() + weights @ residuals
        value = min(max(float(total) / len(task.pool), least), most)
        return replace(estimate, value=value, low=min(estimate.low, value), high=max(estimate.high, value))


def _weights(chances: Tensor, size: int) -> Tensor:
    """How many of `size` rows each draw stands for: size / n times v in Farquhar et al. (2021)."""
    count = len(chances)
    after = size - torch.arange(1, count + 1, dtype=torch.float64)
    return (1 + (size - count) / after.clamp(min=1) * (1 / ((after + 1) * chances) - 1)) * size / count


def _inclusion(steps: Steps) -> Tensor:
    """About each row's chance of having been drawn, from its chances at every step (Rosen 1972)."""
    exposure = torch.zeros(len(steps.matters), dtype=torch.float64)
    for stage in steps.stages:
        exposure += stage.sizes * steps.left[stage.start : stage.end].reciprocal().sum()
    # A row has no size once it is drawn, so the size that it had then stands for all steps.
    exposure[steps.rows] = steps.sizes * steps.left.reciprocal().sum()
    if len(steps.rows) == steps.size:
        exposure.fill_(torch.inf)
    return -torch.expm1(-exposure).where(exposure > 0, -1)
