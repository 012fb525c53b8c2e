"""The mean of per-row losses, from a weighted sample."""

import math

from torch import Tensor

from alframe.core import Estimate, Task
from alframe.data import Sample
from alframe.estimators.caveats import SCORE_INTERVAL, SETTLED, WEIGHTED_INTERVAL
from alframe.stats.intervals import Total
from alframe.stats.score_interval import event_total
from alframe.stats.weighting import weighted_total
from alframe.surrogates import EventSurrogate


def mean_of_losses(task: Task, sample: Sample, control: Tensor) -> Estimate:
    """Unbiased for any (N,) `control` that was fixed before the labels."""
    assert sample.chances is not None
    surrogate, size, bounds = task.surrogate, len(task.pool), task.metric.bounds
    losses = task.loss.losses(task.pool, sample.rows, sample.labels)
    if surrogate.loss_std[sample.rows].count_nonzero() == surrogate.loss_std.count_nonzero():
        value = float(losses.sum()) / size  # a row of size zero has no loss, whatever its label
        return Estimate(value, value, value, SETTLED)
    if isinstance(surrogate, EventSurrogate):
        total = _events(surrogate, control, sample.chances, sample.rows, losses, task.level)
    else:
        total = _amounts(task, control, sample.chances, sample.rows, losses)
    value, low, high = (min(max(part / size, bounds[0]), bounds[1]) for part in total[:3])
    # The labelled rows' losses are known, so only the others can take any value.
    least, most = ((float(losses.sum()) + (size - len(losses)) * end) / size for end in bounds)
    low, high = max(low, min(least, value)), min(high, max(most, value))
    worth = math.nan
    if total.variance > 0 and total.spread > 0:
        worth = 1 / (total.variance / size**2 / total.spread + 1 / size)
    assumes = SCORE_INTERVAL if isinstance(surrogate, EventSurrogate) else WEIGHTED_INTERVAL
    return Estimate(value, low, high, assumes, worth=worth)


def _events(
    surrogate: EventSurrogate, control: Tensor, chances: Tensor, rows: Tensor, losses: Tensor, level: float
) -> Total:
    sign = 1 if surrogate.jump.sum() >= 0 else -1
    extra = control - surrogate.control
    offset = float(extra.sum() - (extra[rows] / chances[rows]).sum())
    seen = sign * (losses - surrogate.control[rows])
    total = event_total(surrogate.chance, sign * surrogate.jump, chances, rows, seen, level, sign * offset)
    value, *ends = (float(surrogate.control.sum()) + sign * part for part in total[:3])
    return total._replace(value=value, low=min(ends), high=max(ends))


def _amounts(task: Task, control: Tensor, chances: Tensor, rows: Tensor, losses: Tensor) -> Total:
    matters = task.surrogate.loss_std > 0  # the other rows may have had no chance of being drawn
    if not matters[rows].any():
        return Total(0, -math.inf, math.inf, 0, 0)
    kept, place = matters[rows], matters.cumsum(0) - 1
    score, control, chances = task.surrogate.score[matters], control[matters], chances[matters]
    rows, losses = place[rows[kept]], losses[kept]
    total = weighted_total(score, control, chances, rows, losses, task.level, task.metric.bounds)
    share, mean = float(matters.double().mean()), total.value / int(matters.sum())
    return total._replace(spread=share * (total.spread + (1 - share) * mean**2))
