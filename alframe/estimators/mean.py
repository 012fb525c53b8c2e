"""The plain mean of the labelled rows' losses."""

import math

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.stats.intervals import t_score, wilson


class SampleMean(RiskEstimator):
    """The sample mean. After random draws it has Wilson's interval for a 0-1 loss, and a t interval otherwise."""

    draws = frozenset({Draw.UNIFORM, Draw.DETERMINISTIC})

    def check(self, task: Task) -> None:
        task.loss.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        losses = task.losses(history)
        value, count, size = float(losses.mean()), len(losses), len(task.pool)
        if count == size:
            return Estimate(value, value, value, "Every row is labelled, so the value is exact.")
        if history.draw is Draw.DETERMINISTIC:
            return Estimate(
                value, assumes="There is no interval: the rows were not drawn with known chances."
            )
        if task.metric.bounds == (0, 1) and ((losses == 0) | (losses == 1)).all():
            low, high = wilson(value, count * (size - 1) / (size - count), task.level)
            return Estimate(value, low, high, "Wilson's interval.", worth=count)
        half = t_score(task.level, count - 1) * math.sqrt(float(losses.var()) * (1 / count - 1 / size))
        return Estimate(value, value - half, value + half, "A t interval.", worth=count)
