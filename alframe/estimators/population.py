"""Whether an interval describes the pool, or the population that the pool was drawn from."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from alframe.core import Estimate, History, RiskEstimator, Task
from alframe.data import Sample
from alframe.estimators.sequence import GUARANTEED
from alframe.progress import progress
from alframe.stats.population import Reach, effective_clusters, pool_reach

POOL = "It describes this pool, and takes the labels as true."
POPULATION = (
    "It describes the population from which the pool's {} were drawn independently, as future data would be, "
    "and takes the labels as true. The pool's own sampling error is added approximately."
)
NARROWER = (
    "This pool has few {} for so narrow an interval, and one for future data {} be much wider. "
    "For that one, use population=True, or --population."
)
FEW = "With fewer than {} {}, the interval for their population is only a rough guide."
ANYTIME = "The part of the interval that is due to the labels holds at every number of them at once."
MUCH_WIDER = 1.25  # the pool's 95% interval then holds the population's value in 88% of runs
FEW_CLUSTERS = 30


class Scoped(RiskEstimator):
    """`estimator`, with its interval widened if the task is about the pool's population."""

    def __init__(self, estimator: RiskEstimator) -> None:
        self.estimator, self.draws, self.anytime = estimator, estimator.draws, estimator.anytime

    def check(self, task: Task) -> None:
        self.estimator.check(task)

    def estimate(self, task: Task, history: History) -> Estimate:
        found = self.estimator.estimate(task, history)
        return in_scope(task, history.sample(len(task.pool)), found) if task.population else found


def in_scope(task: Task, sample: Sample, estimate: Estimate) -> Estimate:
    """An estimate for the pool, widened if the task is about its population, that says which it describes."""
    if math.isnan(estimate.value) or math.isnan(estimate.low):
        return estimate
    clusters, size = task.pool.clusters, len(task.pool)
    units, count = ("rows", size) if clusters is None else ("clusters", effective_clusters(clusters))
    value, low, high = float(estimate.value), float(estimate.low), float(estimate.high)
    if not task.population:
        # The variance falls as 1 / worth - 1 / size, and the pool's own is at most that of its clusters.
        worth = size if low == high else estimate.worth if estimate.worth > 0 else max(len(sample), 1)
        large = 1 / count > (MUCH_WIDER**2 - 1) * (1 / worth - 1 / size)
        notes = (NARROWER.format(units, "would" if clusters is None else "may"),) if large else ()
        return replace(estimate, assumes=f"{estimate.assumes} {POOL}", warnings=estimate.warnings + notes)

    reach, (least, most) = _reach(task, sample), task.metric.bounds
    notes = (FEW.format(FEW_CLUSTERS, units),) if count < FEW_CLUSTERS else ()
    basis = (
        "Every row that matters is labelled."
        if low == high
        else estimate.assumes.replace(GUARANTEED, ANYTIME)
    )
    # The two errors are uncorrelated, so each end's distances add in squares (Zou and Donner 2008).
    low = max(value - math.hypot(value - low, reach.down), least)
    high = min(value + math.hypot(high - value, reach.up), most)
    return Estimate(value, low, high, f"{basis} {POPULATION.format(units)}", estimate.warnings + notes)


def _reach(task: Task, sample: Sample) -> Reach:
    pool, (least, most) = task.pool, task.metric.bounds
    clusters = torch.arange(len(pool)) if pool.clusters is None else pool.clusters
    if clusters.min() == clusters.max():
        return Reach(math.inf, math.inf)
    sample = _with_idle_rows(task, sample)
    return pool_reach(_slopes(task, sample), sample.weights, sample.rows, clusters, most - least, task.level)


def _with_idle_rows(task: Task, sample: Sample) -> Sample:
    """The calibrated sample, in which each row whose label cannot matter stands for itself."""
    size, idle = len(task.pool), task.surrogate.loss_std == 0
    if len(sample) == size:
        return replace(sample, chances=None)
    if not idle.any():
        return sample.calibrated()
    rows, chances = idle.nonzero()[:, 0], sample.chances
    labels = task.pool.predictions[rows].to(task.space.dtype)
    if chances is None:  # no row was asked for, since none matters
        return Sample(rows, labels, None)
    kept = ~idle[sample.rows]
    rows, labels = torch.cat([sample.rows[kept], rows]), torch.cat([sample.labels[kept], labels])
    return Sample(rows, labels, chances.masked_fill(idle, 1)).calibrated()


def _slopes(task: Task, sample: Sample) -> Tensor:
    """(n,) the metric's derivative by each row's weight; by the jackknife, where it has no gradient."""
    metric, weights = task.metric, sample.weights
    if metric.smooth:
        slopes = metric.influence(task.pool, sample.rows, sample.labels, weights) / weights.sum()
        return slopes.nan_to_num(0, 0, 0)

    def without(row: int) -> float:
        kept = torch.arange(len(sample)) != row
        return float(metric.value(task.pool, sample.rows[kept], sample.labels[kept], weights[kept]))

    left_out = weights.new_tensor(
        [without(row) for row in progress(range(len(sample)), metric.name, leave=False)]
    )
    slopes = (without(-1) - left_out) * (1 / weights - 1 / weights.sum())
    return slopes.nan_to_num(0, 0, 0)
