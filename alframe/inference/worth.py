"""How many uniformly random labels would do as well as a sample."""

import math

from torch import Tensor

from alframe.data import Pool, Sample
from alframe.metrics import Metric
from alframe.stats.intervals import wilson_trials, z_score


def worths(
    metric: Metric,
    pool: Pool,
    sample: Sample,
    control: Tensor,
    replicates: Tensor,
    width: float,
    level: float,
) -> tuple[float, float]:
    """The random labels that would give the same variance, and an interval as narrow; NaN where unknown.

    Args:
        control: (n,) what the estimate takes off each row's influence.
        replicates: (B, n) the sample's replicate weights.
    """
    if not metric.smooth or not 0 < width < metric.bounds[1] - metric.bounds[0]:
        return math.nan, math.nan
    size, influence = (
        float(sample.weights.sum()),
        metric.influence(pool, sample.rows, sample.labels, sample.weights),
    )
    spread = float(sample.weights @ influence.square()) / size
    variance = float((replicates @ (influence - control)).var()) / size**2
    if min(spread, variance) <= 1e-12 * width**2:
        return math.nan, math.nan
    trials = spread * (2 * z_score(level) / width) ** 2
    if metric.linear and metric.bounds == (0, 1):
        losses = metric.statistics(pool, sample.rows, sample.labels)
        if ((losses == 0) | (losses == 1)).all():
            trials = wilson_trials(float(sample.weights @ losses) / size, width, level)
    return 1 / (variance / spread + 1 / size), 1 / (1 / trials + 1 / size)
