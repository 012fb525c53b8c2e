"""Totals from a sample with unequal inclusion probabilities, for losses of any shape."""

import math

import torch
from scipy import special
from torch import Tensor

from alframe.stats.intervals import Total, t_score
from alframe.stats.ranks import mid_ranks

LABELS_A_TERM = 15  # the usual 10 to 20 a coefficient, so that the curve does not fit the noise


def weighted_total(
    score: Tensor,
    control: Tensor,
    inclusion: Tensor,
    rows: Tensor,
    losses: Tensor,
    level: float,
    bounds: tuple[float, float],
) -> Total:
    """The pool's total loss, with an interval that allows for one more large loss than was seen.

    The variance has two parts: the scatter about a curve fitted along `score`, and the sample's known
    imbalance on that curve. It therefore credits stratification without being told of it.
    """
    weight, residual = 1 / inclusion[rows], losses - control[rows]
    value = float(control.sum() + residual @ weight)
    free = weight > 1  # a row that was certain to be labelled may have been picked for its label
    count = int(free.sum())
    terms = min(4, 1 + count // LABELS_A_TERM)
    ranks = mid_ranks(score) - 0.5
    basis = ranks[rows, None] ** torch.arange(terms)
    solver = torch.linalg.pinv(basis * free[:, None], rtol=1e-8)
    shortfall = weight @ basis - torch.stack([(ranks**power).sum() for power in range(terms)])
    leverage = (basis * solver.T).sum(1).clamp(max=0.9)
    scatter = (residual - basis @ (solver @ residual)) ** 2 / (1 - leverage)
    variance = float(scatter @ (weight * (weight - 1)) + (shortfall @ solver @ residual) ** 2)
    spread = float((losses - value / len(score)) ** 2 @ weight / weight.sum())

    unseen = float((residual.abs() * (weight - 1)).max())
    if math.isfinite(bounds[1] - bounds[0]):
        # A signed loss is a gap between models. It hides surprises if mostly zero, or mostly of one sign.
        lopsided = max(float((losses == 0).double().mean()), math.sqrt(2) * abs(float(losses.sign().mean())))
        reach = (bounds[1] - bounds[0]) / 2 * (1 if bounds[0] >= 0 else lopsided)
        unseen = max(unseen, reach * float((weight - 1).mean()))
    if unseen == 0 or count < 2:
        return Total(value, -math.inf, math.inf, math.nan, math.nan)
    known = float(control.sum()) if residual.min() >= 0 else 0
    positive = bounds[0] == 0 or (math.isinf(bounds[0]) and losses.min() >= 0 and terms > 2)
    if positive and value > known:
        # Gamma limits follow the skew of a sum of positive amounts (Fay and Feuer 1997).
        low = known + _gamma_quantile(value - known, variance + unseen**2, (1 - level) / 2)
        high = known + _gamma_quantile(value - known + unseen, variance + unseen**2, (1 + level) / 2)
        if (room := max(bounds[1] * len(score) - value, 0)) < value:
            # Near its upper bound the skew is the other way.
            short = _gamma_quantile(room + unseen, variance + unseen**2, (1 + level) / 2)
            low = min(low, value + room - short)
        return Total(value, min(low, value), max(high, value), variance, spread)
    half = t_score(level, max(1, count - terms)) * math.sqrt(variance + 3 * unseen**2)
    return Total(value, value - half, value + half, variance, spread)


def _gamma_quantile(mean: float, variance: float, share: float) -> float:
    return float(special.gammaincinv(mean**2 / variance, share)) * variance / mean
