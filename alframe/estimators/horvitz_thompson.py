"""The estimate of any metric from rows drawn with known inclusion probabilities."""

from dataclasses import replace

from torch import Tensor

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.errors import InputError
from alframe.estimators import caveats
from alframe.estimators.imputation import by_imputation
from alframe.estimators.linearisation import by_weights
from alframe.estimators.losses import mean_of_losses
from alframe.surrogates import Surrogate


class HorvitzThompson(RiskEstimator):
    """Weights each labelled row by one over its inclusion probability (Horvitz and Thompson 1952).

    A mean of losses is unbiased, but for being kept within the metric's range. Any other metric is its
    formula on the weighted rows. The interval is approximate.
    """

    draws = frozenset({Draw.UNIFORM, Draw.INCLUSION})

    def check(self, task: Task) -> None:
        task.metric.check(task.pool)

    def control(self, surrogate: Surrogate) -> Tensor:
        """The part of each loss that is summed over the whole pool, so that only the rest is estimated."""
        return surrogate.control

    def estimate(self, task: Task, history: History) -> Estimate:
        metric, size = task.metric, len(task.pool)
        if len(history) == size:
            return caveats.exact(metric.exact(task.pool, history.labels[history.rows.argsort()]), metric)
        sample, surrogate = history.sample(size), task.surrogate
        assert sample.chances is not None
        if sample.chances.min() == 0 and surrogate.loss_std[sample.chances == 0].any():
            raise InputError(f"some rows that bear on {metric.name} had no chance of being drawn")
        if metric.linear:
            found = mean_of_losses(task, sample, self.control(surrogate))
        else:
            found = by_weights(task, sample) if surrogate.mistakes is None else by_imputation(task, sample)
        if found.low == found.high:
            return found
        return replace(found, warnings=caveats.warnings(task, len(sample)) + found.warnings)
