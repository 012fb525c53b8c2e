"""An interval that holds at every number of labels at once."""

import math
from itertools import accumulate

import numpy as np
from torch import Tensor

from alframe.core import Draw, Estimate, History, RiskEstimator, Task
from alframe.core.stopping import check_precision
from alframe.data import Classes
from alframe.errors import InputError
from alframe.inference.betting import Draws, Expectation
from alframe.inference.estimate import EXACT, GUARANTEED
from alframe.inference.recalibration import Cells, Rounds
from alframe.sampling.steps import Steps

CONTRADICTED = (
    "Earlier intervals contradict each other, so this one rests on the latest bets alone. That is rare "
    "by chance: check that the labels are right, and that their standard has not drifted."
)
MOST_CLASSES = 16  # with more, each has too few labels to learn its own error rate from
RESERVE = 0.1  # of the risk, kept for a run that ends far short of its precision, or goes far past it
ROUNDING = 1e-12


class ConfidenceSequence(RiskEstimator):
    """A betting confidence sequence for the mean of a bounded loss (after Waudby-Smith and Ramdas).

    The chance that the interval ever misses the pool's value, however often it is looked at, is at most
    one minus the level.

    Args:
        control: whether each row's predicted loss, recalibrated on earlier labels, is a control variate.
        precision: a half-width to reach with the fewest labels. Choose it before seeing any.
    """

    draws = frozenset({Draw.UNIFORM, Draw.STEPWISE})
    anytime = True

    def __init__(self, control: bool = True, precision: float | None = None) -> None:
        check_precision(precision)
        self.control, self.precision = control, precision

    def check(self, task: Task) -> None:
        least, most = task.loss.bounds
        if math.isinf(most - least):
            raise InputError(
                f"{task.metric.name} has no bounds, so no interval for it holds at every number of labels: "
                "use a fixed budget with the default estimator, or clip the loss and pass "
                "metric=LossFunction(loss, bounds=(least, greatest))"
            )
        task.loss.check(task.pool)

    def estimate(self, task: Task, history: History) -> Estimate:
        (least, most), size = task.metric.bounds, len(task.pool)
        steps = history.steps(task.surrogate.matters)
        losses = task.losses(history)
        if (history.unasked(size) & task.surrogate.matters & ~steps.matters).any():
            raise InputError("every row needs a positive chance, or the estimate is biased")
        known = float(losses[~steps.kept].sum())
        losses = losses[steps.kept]
        if len(losses) == steps.size:
            value = (known + float(losses.sum())) / size
            return Estimate(value, value, value, EXACT)

        def as_mean(total: float) -> float:
            mean = (known + least * steps.size + (most - least) * float(total)) / size
            return min(max(mean, least), most)

        total, lows, highs = self._bet(task, steps, ((losses - least) / (most - least)).numpy())
        lows, highs = lows - ROUNDING * size, highs + ROUNDING * size
        low, high = lows.max(), highs.min()
        notes = (CONTRADICTED,) if low > high else ()
        if notes:
            low, high = sorted((lows[-1], highs[-1]))
        value = as_mean(np.clip(total, low, high))
        if (
            not steps.stages
        ):  # before the first single draw, only the weights of the rows in hand give a value
            sample = task.sample(history)
            value = float(task.metric.value(task.pool, sample.rows, sample.labels, sample.weights))
        low, high = as_mean(low), as_mean(high)
        return Estimate(min(max(value, low), high), low, high, GUARANTEED, notes)

    def _bet(self, task: Task, steps: Steps, amounts: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """An estimate of the total of the losses as `amounts` in [0, 1], and its limits after each draw."""
        if not steps.stages:
            return steps.size / 2, np.zeros(1), np.full(1, steps.size)
        cells = task.derived(_cells, steps.matters, self.control)
        breaks = list(accumulate((len(stage.sizes) for stage in steps.stages[:-1]), initial=0))
        rounds = Rounds(cells, steps.rows, breaks)
        means, scatter = rounds.predict(amounts)
        floors = np.stack([cells.least(stage) for stage in steps.stages])
        floors = floors[np.searchsorted(breaks, rounds.starts, side="right") - 1]

        # The upper limit comes from the lower one of 1 - amounts, so the two sides are a leading axis.
        expected = Expectation(np.stack([means, 1 - means]), scatter, floors, rounds.left)
        draws = Draws(np.stack([amounts, 1 - amounts]), steps.sizes.numpy(), steps.left.numpy())
        limits = []
        for half_width, share in self._aims(task, steps):
            stakes, risk = expected.stakes(half_width), share * (1 - task.level) / 2
            controls = rounds.at_draws(expected.controls(stakes))
            limits.append(draws.lower_limits(*controls, stakes[:, rounds.of_draw, 0], risk))
        lows, shortfalls = np.max(limits, 0)
        return draws.total(*rounds.at_draws(means), steps.size)[0], lows, steps.size - shortfalls

    def _aims(self, task: Task, steps: Steps) -> list[tuple[float | None, float]]:
        """For each series of bets, its half-width in the mean amount, and its share of the risk."""
        if self.precision is None:
            return [(None, 1.0)]
        least, most = task.metric.bounds
        half_width = self.precision / (most - least) * len(task.pool) / steps.size
        return [(min(max(half_width, ROUNDING), 1.0), 1 - RESERVE), (None, RESERVE)]


def _cells(task: Task, matters: Tensor, control: bool) -> Cells:
    (least, most), pool = task.metric.bounds, task.pool
    guesses = ((task.surrogate.mean - least) / (most - least)).clamp_(0, 1)
    if not control:  # one cell: a control that is the same for every row takes nothing from the variance
        guesses = guesses[matters].mean().expand_as(guesses)
    by_class = (
        control
        and pool.predicts
        and isinstance(pool.space, Classes)
        and 0 < len(pool.classes or ()) <= MOST_CLASSES
    )
    return Cells.of(guesses, matters, pool.predictions if by_class else None)
