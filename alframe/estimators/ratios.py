"""Precision, recall and F1 from weighted counts of the model's mistakes."""

import math

import torch
from torch import Tensor

from alframe.core import Estimate, History, Task
from alframe.estimators.caveats import LOOSE_RATIO, SCORE_INTERVAL, warnings
from alframe.metrics import EventGuess
from alframe.metrics.confusion import Binary, Macro
from alframe.stats.score_interval import event_total
from alframe.stats.weighting import calibrated

# A class's own labels and the pooled error rate count equally at this many labels.
POOLING_LABELS = 20


def binary_ratio(task: Task, metric: Binary, history: History, inclusion: Tensor) -> Estimate:
    """Joins one interval for the false positives and one for the misses, as Zou and Donner (2008) do."""
    positive = metric.positive(task.pool)
    said = task.pool.predictions == positive
    wrong = (history.labels == positive) != said[history.rows]
    false, missed = (_mistakes(task, side, history.rows, wrong, inclusion) for side in (said, ~said))
    # Entry [i, j] pairs the estimate, low or high count of one with those of the other.
    scores = metric.ratio(said.sum().double(), false[:, None], missed).tolist()
    value = scores[0][0]
    low = value - math.hypot(value - scores[2][0], value - scores[0][2])
    high = value + math.hypot(scores[1][0] - value, scores[0][1] - value)
    low, high = max(low, scores[2][2]), min(high, scores[1][1])
    notes = _notes(metric, history, high - low)
    if said.any() and not said[history.rows].any():
        notes += ("No predicted positive has a label, so the value is a guess.",)
    return Estimate(value, low, high, SCORE_INTERVAL, notes)


def _mistakes(task: Task, side: Tensor, rows: Tensor, wrong: Tensor, inclusion: Tensor) -> Tensor:
    """The estimate, low and high count of mistakes among the rows of one `side`."""
    chance, size = _chance(task)[side], int(side.sum())
    rows, wrong = (side.cumsum(0) - 1)[rows[side[rows]]], wrong[side[rows]].double()
    found, unlabelled = float(wrong.sum()), size - len(rows)
    if not unlabelled or not len(rows):
        counts = (float(chance.sum()) if unlabelled else found, found, found + unlabelled)
    else:
        weights = calibrated(inclusion[side], rows)
        counts = event_total(chance, torch.ones_like(chance), weights, rows, wrong, task.level)[:3]
    return torch.tensor(counts, dtype=torch.float64).clamp(found, found + unlabelled)


def macro_ratio(task: Task, metric: Macro, history: History, inclusion: Tensor) -> Estimate:
    """One Newton step from smoothed counts to the weighted ones.

    With few labels a class, the weighted counts are too jumpy to put into a ratio directly.
    """
    size, rows, chance = len(task.pool), history.rows, _chance(task)
    classes, codes = torch.cat([task.pool.predictions, history.labels]).unique(return_inverse=True)
    said, true = codes[:size], codes[size:]
    wrong, weight = (said[rows] != true).double(), 1 / inclusion[rows]

    def by_class(column: Tensor, amounts: Tensor) -> Tensor:
        return column.bincount(amounts, len(classes))

    predicted, labelled = (
        by_class(said, torch.ones_like(chance)),
        by_class(said[rows], torch.ones_like(wrong)),
    )
    unseen, own = wrong * (weight - 1), labelled / (labelled + POOLING_LABELS)
    false, missed = (
        by_class(column, wrong)
        + torch.lerp(unseen.sum() * usual / usual.sum(), by_class(column, unseen), own)
        for column, usual in ((said[rows], by_class(said, chance)), (true, predicted))
    )
    false = torch.minimum(false, predicted)
    false_cost, miss_cost = (cost / len(classes) for cost in metric.costs(predicted, false, missed))
    flawless = float(metric.ratio(predicted, false, missed).mean() + false_cost @ false + miss_cost @ missed)
    # A heavy miss of a rare class would overshoot. Given enough labels, a class loses at most its own score.
    overshoot = miss_cost * by_class(true, wrong * weight) / max(1 / len(classes), 3 / len(rows))
    seen = wrong * (false_cost[said[rows]] + (miss_cost / overshoot.clamp(min=1))[true])
    lost = event_total(chance, false_cost[said] + miss_cost.mean(), inclusion, rows, seen, task.level)
    value, high, low = (min(max(flawless - part, 0.0), 1.0) for part in lost[:3])

    notes = _notes(metric, history, high - low)
    if bare := len(task.pool.classes or classes) - int(labelled.count_nonzero()):
        notes += (
            f"Classes with no labelled prediction: {bare}. The estimate may be too high, "
            "by more than the interval allows, if those are rare or hard.",
        )
    return Estimate(value, low, high, SCORE_INTERVAL, notes)


def _notes(metric: Binary | Macro, history: History, width: float) -> tuple[str, ...]:
    return warnings(metric, len(history)) + ((LOOSE_RATIO,) if width > 0.5 else ())


def _chance(task: Task) -> Tensor:
    assert isinstance(task.guess, EventGuess)
    return task.guess.chance
