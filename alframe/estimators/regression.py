"""The default where the pool has proxies: the weighted estimate, corrected by a regression on them."""

import math
from dataclasses import replace

import numpy as np
import torch

from alframe.core import Estimate, History, Task
from alframe.data import Sample
from alframe.estimators import caveats
from alframe.estimators.horvitz_thompson import HorvitzThompson
from alframe.stats.ranks import mid_ranks
from alframe.stats.regression import CERTAIN, Correction, correction
from alframe.surrogates import EventSurrogate
from alframe.surrogates.proxies import proxy_features, require_proxies

CORRECTED = (
    "The value is corrected by a regression on the proxies, fitted to these labels, so the proxies need not "
    "be right. "
)
WAVES = np.arange(1, 9)  # of a curve along the model's own score, which the strata have balanced already


class Regression(HorvitzThompson):
    """Corrects for what the sample's proxies miss of the pool's, as far as the labels bear the proxies out.

    This is the generalised regression estimator of survey sampling, applied to each row's influence on the
    metric. Its bias shrinks faster than its standard error. The interval is approximate.
    """

    def check(self, task: Task) -> None:
        require_proxies(task.pool)
        super().check(task)

    def estimate(self, task: Task, history: History) -> Estimate:
        plain, metric, pool = super().estimate(task, history), task.metric, task.pool
        sample = history.sample(len(pool)).calibrated(task.surrogate.side)
        value = float(metric.value(pool, sample.rows, sample.labels, sample.weights))
        if not (plain.low < plain.high and math.isfinite(value) and _can_correct(task, sample)):
            return plain
        influence = metric.influence(pool, sample.rows, sample.labels, sample.weights).nan_to_num(0, 0, 0)
        parts = influence.numpy(), sample.weights.numpy(), len(pool)
        found = correction(proxy_features(pool)(sample.rows.numpy()), *parts)
        if isinstance(task.surrogate, EventSurrogate) or task.surrogate.mistakes is not None:
            waves = np.cos(np.pi * mid_ranks(task.surrogate.score)[sample.rows, None].numpy() * WAVES) / 2
            return _narrowed(task, plain, found, correction(waves, *parts))
        return _from_residuals(task, sample, value + found.shift, found, plain)


def _can_correct(task: Task, sample: Sample) -> bool:
    """Not if the draw left rows out, as where two models agree: the fit would not hold for those."""
    assert sample.chances is not None
    whole = bool(sample.chances.all() and task.surrogate.loss_std.all())
    return whole and task.metric.smooth and task.metric.plug_in and int((sample.weights > CERTAIN).sum()) > 2


def _from_residuals(task: Task, sample: Sample, value: float, found: Correction, plain: Estimate) -> Estimate:
    (least, most), size = task.metric.bounds, len(task.pool)
    reach = [value - least, most - value] if task.metric.linear else [math.inf, math.inf]
    reach = [seen if math.isinf(end) else end for end, seen in zip(reach, found.reach, strict=True)]
    if not any(found.reach) and math.isinf(most - least):
        return plain
    if task.metric.linear:  # the labelled rows' losses are known, so only the others can take any value
        known = float(task.loss.losses(task.pool, sample.rows, sample.labels).sum())
        least, most = ((known + (size - len(sample)) * end) / size for end in (least, most))
    below, above = found.margins(task.level, *reach)
    value = min(max(value, least), most)
    return replace(
        plain,
        value=value,
        low=max(value - below, least),
        high=min(value + above, most),
        assumes=CORRECTED + caveats.WEIGHTED_INTERVAL,
        worth=found.worth,
    )


def _narrowed(task: Task, plain: Estimate, found: Correction, without: Correction) -> Estimate:
    """A classifier's own interval knows about rare mistakes, so it is only moved and scaled.

    A regression chases rare mistakes, so it counts only by the share of the variance that the proxies
    remove beyond what a fit `without` them does.
    """
    if not 0 < found.variance < without.variance:
        return plain
    scale = math.sqrt(found.variance / without.variance)
    own = found.margins(task.level, sum(found.reach), sum(found.reach))
    sides = (float(plain.value - plain.low), float(plain.high - plain.value))
    below, above = (min(side, max(scale * side, floor)) for side, floor in zip(sides, own, strict=True))
    value = float(plain.value) + (1 - scale**2) * found.shift
    value, low, high = (
        torch.tensor([value, value - below, value + above], dtype=torch.float64)
        .clamp(*task.metric.bounds)
        .tolist()
    )
    return replace(
        plain,
        value=value,
        low=low,
        high=high,
        assumes=CORRECTED + plain.assumes,
        worth=plain.worth / scale**2,
    )
