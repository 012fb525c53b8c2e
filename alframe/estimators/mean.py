"""The plain mean of the labelled rows' losses."""

import math

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.inference.estimate import EXACT, UNKNOWN_PROBABILITIES
from alframe.stats.intervals import t_score, wilson


class SampleMean(RiskEstimator):
    """The baseline: the metric on the labelled rows, all weighted alike.

    After random draws, a mean of losses has Wilson's interval if they are 0 or 1, and otherwise Student's.
    """

    draws = frozenset({Draw.UNIFORM, Draw.DETERMINISTIC})

    def check(self, task: Task) -> None:
        task.loss.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        losses = task.losses(history)
        value, count, size = float(losses.mean()), len(losses), len(task.pool)
        if count == size:
            return Estimate(value, value, value, EXACT)
        if history.draw is Draw.DETERMINISTIC:
            return Estimate(value, assumes=UNKNOWN_PROBABILITIES)
        least, most = task.metric.bounds
        if (least, most) == (0, 1) and ((losses == 0) | (losses == 1)).all():
            low, high = wilson(value, count * (size - 1) / (size - count), task.level)
            assumes = "Wilson's interval is approximate, and assumes only a random sample."
            return Estimate(value, low, high, assumes, (), count, count)
        half = math.inf
        if losses.min() < losses.max():
            half = t_score(task.level, count - 1) * math.sqrt(float(losses.var()) * (1 / count - 1 / size))
        assumes = "The t interval is approximate: it assumes that a mean over so many rows is nearly normal."
        return Estimate(value, max(value - half, least), min(value + half, most), assumes, (), count, count)
