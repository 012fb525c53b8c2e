"""The unbiased estimate from rows drawn with known inclusion probabilities."""

import math

from torch import Tensor

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.estimators.caveats import EXACT, SCORE_INTERVAL, SETTLED, WEIGHTED_INTERVAL, warnings
from alframe.estimators.ratios import binary_ratio, macro_ratio
from alframe.metrics import EventGuess, Guess
from alframe.metrics.confusion import Binary, Macro
from alframe.stats.intervals import Total
from alframe.stats.score_interval import event_total
from alframe.stats.weighting import weighted_total


class HorvitzThompson(RiskEstimator):
    """Weights each labelled row by one over its inclusion probability (Horvitz and Thompson 1952).

    A mean of losses is unbiased, but for being kept within the metric's range. Precision, recall and F1
    are ratios of such estimates. The interval is approximate.
    """

    draws = frozenset({Draw.UNIFORM, Draw.INCLUSION})

    def check(self, task: Task) -> None:
        task.metric.check(task.pool)

    def control(self, guess: Guess) -> Tensor:
        """The part of each loss that is summed over the whole pool, so that only the rest is estimated."""
        return guess.base

    def estimate(self, task: Task, history: History) -> Estimate:
        metric, size = task.metric, len(task.pool)
        if len(history) == size:
            value = metric.exact(task.pool, history.labels[history.rows.argsort()])
            return Estimate(value, value, value, EXACT)
        inclusion = history.inclusion(size)
        if isinstance(metric, Binary):
            return binary_ratio(task, metric, history, inclusion)
        if isinstance(metric, Macro):
            return macro_ratio(task, metric, history, inclusion)

        losses, guess = task.losses(history), task.guess
        if guess.size[history.rows].count_nonzero() == guess.size.count_nonzero():
            value = float(losses.sum()) / size  # a row of size zero has no loss, whatever its label
            return Estimate(value, value, value, SETTLED)
        if isinstance(guess, EventGuess):
            total, assumes = self._events(task, guess, inclusion, history.rows, losses), SCORE_INTERVAL
        else:
            total, assumes = self._amounts(task, inclusion, history.rows, losses), WEIGHTED_INTERVAL
        value, low, high = (min(max(part / size, metric.bounds[0]), metric.bounds[1]) for part in total[:3])
        # The labelled rows' losses are known, so only the others can take any value.
        least, most = ((float(losses.sum()) + (size - len(losses)) * end) / size for end in metric.bounds)
        low, high = max(low, min(least, value)), min(high, max(most, value))
        worth = math.nan
        if total.variance > 0 and total.spread > 0:
            worth = 1 / (total.variance / size**2 / total.spread + 1 / size)
        return Estimate(value, low, high, assumes, warnings(metric, len(history)), worth)

    def _events(
        self, task: Task, guess: EventGuess, inclusion: Tensor, rows: Tensor, losses: Tensor
    ) -> Total:
        sign = 1 if guess.jump.sum() >= 0 else -1
        extra = self.control(guess) - guess.base
        offset = float(extra.sum() - (extra[rows] / inclusion[rows]).sum())
        seen = sign * (losses - guess.base[rows])
        total = event_total(guess.chance, sign * guess.jump, inclusion, rows, seen, task.level, sign * offset)
        value, *ends = (float(guess.base.sum()) + sign * part for part in total[:3])
        return total._replace(value=value, low=min(ends), high=max(ends))

    def _amounts(self, task: Task, inclusion: Tensor, rows: Tensor, losses: Tensor) -> Total:
        guess = task.guess
        matters = guess.size > 0  # the other rows may have had no chance of being drawn
        if not matters[rows].any():
            return Total(0, -math.inf, math.inf, 0, 0)
        kept, place = matters[rows], matters.cumsum(0) - 1
        score, control, inclusion = guess.score[matters], self.control(guess)[matters], inclusion[matters]
        rows, losses = place[rows[kept]], losses[kept]
        total = weighted_total(score, control, inclusion, rows, losses, task.level, task.metric.bounds)
        share, mean = float(matters.double().mean()), total.value / int(matters.sum())
        return total._replace(spread=share * (total.spread + (1 - share) * mean**2))
