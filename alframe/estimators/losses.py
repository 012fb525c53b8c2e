"""The mean of per-row losses, from a weighted sample."""

import math
from typing import Any

import torch
from torch import Tensor

from alframe.core import Estimate, Task
from alframe.data import Sample
from alframe.estimators.caveats import SCORE_INTERVAL, SETTLED, WEIGHTED_INTERVAL
from alframe.stats.intervals import Total, worth_of
from alframe.stats.score_interval import event_total
from alframe.stats.weighting import weighted_total
from alframe.surrogates import EventSurrogate


def mean_of_losses(task: Task, sample: Sample, control: Tensor) -> Estimate:
    """Unbiased for any (N,) `control` that was fixed before the labels."""
    assert sample.chances is not None
    surrogate, size, bounds = task.surrogate, len(task.pool), task.metric.bounds
    losses = task.loss.losses(task.pool, sample.rows, sample.labels)
    # A row of size zero has its expected loss, whatever its label.
    idle = float(surrogate.mean[(surrogate.loss_std == 0).index_fill_(0, sample.rows, False)].sum())
    known = idle + float(losses.sum())
    if surrogate.loss_std[sample.rows].count_nonzero() == surrogate.loss_std.count_nonzero():
        value = known / size
        return Estimate(value, value, value, SETTLED)
    # A row that was certain to be labelled stands for no other, and may have been picked for its label.
    free = (surrogate.loss_std[sample.rows] > 0) & (sample.weights > 1)
    rest: Any = (surrogate.loss_std > 0).index_fill_(0, sample.rows[~free], False)
    rows, count = (rest.cumsum(0) - 1)[sample.rows[free]], int(rest.sum())
    rest = rest if count < size else slice(None)  # which copies nothing
    part = control[rest], sample.chances[rest], rows, losses[free], task.level
    if not len(rows):
        total = Total(float(control[rest].sum()), -math.inf, math.inf, 0, 0)
    elif isinstance(surrogate, EventSurrogate):
        total = _events(surrogate, rest, *part)
    else:
        total = weighted_total(surrogate.score[rest], *part, bounds)
    sure = losses[~free]
    value, low, high = (
        min(max((idle + float(sure.sum()) + end) / size, bounds[0]), bounds[1]) for end in total[:3]
    )
    # The labelled rows' losses are known, so only the others can take any value.
    least, most = ((known + (count - len(rows)) * end) / size for end in bounds)
    low, high = max(low, min(least, value)), min(high, max(most, value))
    worth = math.nan
    if total.variance > 0 and total.spread > 0:
        means = torch.cat([sure, sure.new_tensor([total.value / count, 0])])
        counts = torch.cat([torch.ones_like(sure), sure.new_tensor([count, size - count - len(sure)])])
        spread = (count * total.spread + float(counts @ (means - counts @ means / size) ** 2)) / size
        worth = worth_of(total.variance / size**2, spread, size)
    assumes = SCORE_INTERVAL if isinstance(surrogate, EventSurrogate) else WEIGHTED_INTERVAL
    return Estimate(value, low, high, assumes, worth=worth)


def _events(
    surrogate: EventSurrogate,
    rest: Tensor | slice,
    control: Tensor,
    chances: Tensor,
    rows: Tensor,
    losses: Tensor,
    level: float,
) -> Total:
    """The total over the rows of `rest`, within which all else is given."""
    chance, jump, if_right = surrogate.chance[rest], surrogate.jump[rest], surrogate.control[rest]
    sign, extra = 1 if jump.sum() >= 0 else -1, control - if_right
    offset = float(extra.sum() - (extra[rows] / chances[rows]).sum())
    seen = sign * (losses - if_right[rows])
    total = event_total(chance, sign * jump, chances, rows, seen, level, sign * offset)
    value, *ends = (float(if_right.sum()) + sign * part for part in total[:3])
    return total._replace(value=value, low=min(ends), high=max(ends))
