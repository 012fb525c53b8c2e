"""Any metric from the design weights alone: by its rows' influence, or else by replicate weights."""

import math

from alframe.core import Estimate, Task
from alframe.data import Sample
from alframe.estimators import caveats
from alframe.estimators.replicates import bootstrap
from alframe.metrics.base import UNBOUNDED, is_rounding
from alframe.stats.intervals import worth_of
from alframe.stats.regression import CERTAIN
from alframe.stats.weighting import weighted_total


def by_weights(task: Task, sample: Sample) -> Estimate:
    metric, sample = task.metric, sample.calibrated()
    value = float(metric.value(task.pool, sample.rows, sample.labels, sample.weights))
    if math.isnan(value):
        return Estimate(value, *metric.bounds, caveats.undefined(metric, "the labelled rows"))
    reach, bias = (0.0, 0.0) if metric.smooth and metric.plug_in else bootstrap(task, sample, value)
    reach, skew, worth = _linearised(task, sample, value) if metric.smooth else (reach, 0.0, math.nan)
    reach = reach or math.inf
    # Noise in many small cells biases their sum, and biases the replicates again in the same direction.
    bias = 0.0 if metric.plug_in else bias
    low, high = value + skew - reach - max(bias, 0), value + skew + reach - min(bias, 0)
    low, high = max(low, metric.bounds[0]), min(high, metric.bounds[1])
    return Estimate(value, low, high, caveats.WEIGHTED_INTERVAL, worth=worth)


def _linearised(task: Task, sample: Sample, value: float) -> tuple[float, float, float]:
    """Half an interval, or 0 if the sample shows no error; how far to shift it; and the labels' worth."""
    assert sample.chances is not None
    size, score, others = len(task.pool), task.surrogate.score, sample.weights - 1
    # The pool's total influence is zero, and the error in estimating it is N times the metric's.
    influence = task.metric.influence(task.pool, sample.rows, sample.labels, sample.weights)
    influence = influence.nan_to_num(0, 0, 0)
    # Calibrated weights make no error in a constant, such as the offset that known labels give the rest.
    influence = influence - influence @ others / others.sum().clamp(min=1e-300)
    total = weighted_total(score, 0 * score, sample.chances, sample.rows, influence, task.level, UNBOUNDED)
    reach = (total.high - total.low) / 2 / size
    reach = 0.0 if is_rounding(reach, value) or _blind(task, sample) else reach
    # Where the rows that pull hardest all pull one way, the truth is likelier to lie that way too.
    pulls = influence * others / size
    skew = min(max(float(pulls.max() + pulls.min()), -reach / 2), reach / 2)
    return reach, skew, worth_of(total.variance / size**2, total.spread, size)


def _blind(task: Task, sample: Sample) -> bool:
    """Whether only rows that stand for no others move the metric. The rest then show nothing of its error."""
    free = sample.weights > CERTAIN
    if free.all() or task.metric.accounted_for(sample.rows):
        return False
    parts = sample.rows[free], sample.labels[free], sample.weights[free]
    return not (free.any() and task.metric.influence(task.pool, *parts).nan_to_num(0, 0, 0).any())
