"""Any metric from the design weights alone: by its rows' influence, or else by replicate weights."""

import math

import torch
from torch import Tensor

from alframe.core import Estimate, Task
from alframe.data import Sample
from alframe.estimators import caveats
from alframe.metrics.base import UNBOUNDED, is_rounding
from alframe.progress import progress
from alframe.randomness import make_generator, uniform
from alframe.stats.intervals import t_score, worth_of, z_score
from alframe.stats.regression import CERTAIN
from alframe.stats.weighting import weighted_total

REPLICATES = 200  # the 2.5% point is then the sixth, and is off by about a sixth of a standard error


def by_weights(task: Task, sample: Sample) -> Estimate:
    metric, sample = task.metric, sample.calibrated()
    value = float(metric.value(task.pool, sample.rows, sample.labels, sample.weights))
    if math.isnan(value):
        return Estimate(value, *metric.bounds, caveats.undefined(metric, "the labelled rows"))
    worth, skew, size = math.nan, 0.0, len(task.pool)
    if metric.smooth:
        assert sample.chances is not None
        # The pool's total influence is zero, and the error in estimating it is N times the metric's.
        influence = metric.influence(task.pool, sample.rows, sample.labels, sample.weights).nan_to_num(
            0, 0, 0
        )
        # Calibrated weights make no error in a constant, such as the offset that known labels give the rest.
        others = sample.weights - 1
        influence = influence - influence @ others / others.sum().clamp(min=1e-300)
        score = task.surrogate.score
        total = weighted_total(
            score, 0 * score, sample.chances, sample.rows, influence, task.level, UNBOUNDED
        )
        reach = (total.high - total.low) / 2 / size
        reach = math.inf if is_rounding(reach, value) or _blind(task, sample) else reach
        # Where the rows that pull hardest all pull one way, the truth is likelier to lie that way too.
        pulls = influence * others / size
        skew = min(max(float(pulls.max() + pulls.min()), -reach / 2), reach / 2)
        worth = worth_of(total.variance / size**2, total.spread, size)
    else:
        reach = bootstrap_reach(task, sample, value) or math.inf
    # Noise in many small cells biases their sum, and biases the replicates again in the same direction.
    bias = 0.0 if metric.plug_in else float((_bootstrap(task, sample).nanmean() - value).nan_to_num())
    low, high = value + skew - reach - max(bias, 0), value + skew + reach - min(bias, 0)
    low, high = max(low, metric.bounds[0]), min(high, metric.bounds[1])
    return Estimate(value, low, high, caveats.WEIGHTED_INTERVAL, worth=worth)


def _blind(task: Task, sample: Sample) -> bool:
    """Whether only rows that stand for no others move the metric. The rest then show nothing of its error."""
    free = sample.weights > CERTAIN
    if free.all() or task.metric.accounted_for(sample.rows):
        return False
    parts = sample.rows[free], sample.labels[free], sample.weights[free]
    return not (free.any() and task.metric.influence(task.pool, *parts).nan_to_num(0, 0, 0).any())


def _bootstrap(task: Task, sample: Sample) -> Tensor:
    """(B,) the metric under Rubin's (1981) bootstrap, in which each row stands for itself for certain."""
    others = -uniform(make_generator(0), REPLICATES, len(sample)).neg_().log1p_() * (sample.weights - 1)
    weights = 1 + others * ((sample.weights - 1).sum() / others.sum(1, keepdim=True).clamp(min=1e-300))
    return replicated(task, sample.rows, sample.labels.expand(REPLICATES, *sample.labels.shape), weights)


def bootstrap_reach(task: Task, sample: Sample, value: float) -> float:
    """Half an interval."""
    low, _, high = spread(_bootstrap(task, sample), task.level)
    small_sample = t_score(task.level, max(1, len(sample) - 1)) / z_score(task.level)
    reach = max(high - value, value - low)
    return 0.0 if is_rounding(reach, value) else reach * small_sample


def replicated(task: Task, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """(B,) the metric for each of (B, n, ...) `labels` with (B, n) `weights`."""
    if task.metric.smooth:
        return torch.as_tensor(task.metric.value(task.pool, rows, labels, weights))
    pairs = progress(list(zip(labels, weights, strict=True)), desc=task.metric.name, leave=False)
    return torch.tensor(
        [float(task.metric.value(task.pool, rows, *pair)) for pair in pairs], dtype=torch.float64
    )


def spread(values: Tensor, level: float) -> tuple[float, float, float]:
    """The replicates' low end, median and high end. Other levels scale the 95% ones, so that all nest."""
    low, middle, high = values.nanquantile(torch.tensor([0.025, 0.5, 0.975], dtype=torch.float64)).tolist()
    scale = z_score(level) / z_score(0.95)
    return middle - scale * (middle - low), middle, middle + scale * (high - middle)
