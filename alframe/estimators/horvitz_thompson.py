"""The estimate of any metric from rows drawn with known inclusion probabilities."""

from dataclasses import replace

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.data import Sample
from alframe.inference import Control, interval
from alframe.inference.estimate import ONLY_THEMSELVES
from alframe.tensors import check_rows


class HorvitzThompson(RiskEstimator):
    """Weights each labelled row by one over its inclusion probability (Horvitz and Thompson 1952).

    A mean of losses is unbiased, but for being kept within the metric's range. Any other metric is its
    formula on the weighted rows, less the bias of small cells. The interval is approximate.
    """

    draws = frozenset({Draw.UNIFORM, Draw.INCLUSION})

    def check(self, task: Task) -> None:
        task.metric.check(task.pool)

    def control(self, task: Task, sample: Sample) -> Control | None:
        """The part of each loss that is known for the whole pool, so that only the rest is estimated."""
        known = task.surrogate.control
        return Control(known[sample.rows], float(known.mean()))

    def estimate(self, task: Task, history: History) -> Estimate:
        metric, size = task.metric, len(task.pool)
        reached = history.inclusion(size).gt(0) | ~task.surrogate.matters
        check_rows(reached, "probabilities", f"needs a positive chance, since it bears on {metric.name}")
        sample, unseen = task.sample(history), int((history.unasked(size) & task.surrogate.matters).sum())
        sample = sample if unseen else replace(sample, weights=sample.fixed)
        control = self.control(task, sample)
        found = interval(metric, task.pool, sample, task.level, task.surrogate, control)
        if unseen and not sample.free.any():
            found = Estimate(found.value, *metric.bounds, ONLY_THEMSELVES)
        if not (unseen and metric.linear and control):
            return found
        # The formula divides by the sum of the weights. Only dividing by the pool's size is unbiased.
        losses, (least, most) = metric.statistics(task.pool, sample.rows, sample.labels), metric.bounds
        value = control.mean + float(sample.weights @ (losses - control.guesses)) / size
        value = min(max(value, least), most) if sample.free.any() else float(found.value)
        # The labelled rows' losses are known, so only the others can take any value.
        least, most = ((float(losses.sum()) + unseen * end) / size for end in (least, most))
        low, high = (min(max(float(end), least), most) for end in (found.low, found.high))
        return replace(found, value=value, low=min(low, value), high=max(high, value))
