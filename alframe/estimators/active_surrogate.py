"""The active surrogate estimator: the surrogate's own account of the unlabelled rows."""

from alframe.core import Estimate, History, RiskEstimator, Task


class ActiveSurrogate(RiskEstimator):
    """The mean of the losses seen, and of those that the refitted surrogate expects (Kossen et al. 2022).

    No weight corrects the surrogate, so it takes any draw, and is biased as far as the surrogate is wrong.
    """

    def check(self, task: Task) -> None:
        task.loss.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        expected = task.surrogate.fit(history.sample()).mean.where(task.surrogate.matters, 0)
        value = float(expected.index_put((history.rows,), task.losses(history)).mean())
        return Estimate(value, assumes="There is no interval: the value rests on the surrogate being right.")
