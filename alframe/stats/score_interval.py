"""Wilson's idea for unequal inclusion probabilities.

The estimate plus or minus two standard errors fails when events are rare, since the standard error is
then estimated from a handful of them. Here each candidate total is judged by the variance that it would
itself imply, under a logistic model of which rows hold the events.
"""

import math

import numpy as np
from scipy import special
from torch import Tensor

from alframe.stats.intervals import Total, z_score

BINS = 48  # of like rows, so that the cost of a candidate total does not grow with the pool
# of the log-odds: candidates 5% apart where events are rare
SHIFTS = np.r_[np.linspace(-16, 16, 641), np.inf]
SLOPE_SD, INTERCEPT_SD = 0.3, 3.0  # of the prior on the true log-odds, as a line in the guessed ones
FEW_EVENTS = 3  # Brown et al. (2001) correct Wilson's limit up to this count
# Where no label meets an event, the rule of three still allows three. Only part of the pool is weighted as
# heavily as its heaviest row, so this share of them is allowed for. scripts/bench_hidden_errors.py checks it.
HIDDEN_SHARE = 0.75


def event_total(
    chance: Tensor,
    jump: Tensor,
    inclusion: Tensor,
    rows: Tensor,
    seen: Tensor,
    level: float,
    offset: float = 0.0,
) -> Total:
    """The pool's total of a positive amount that most rows lack, with a score interval.

    Args:
        chance, jump: (N,) each row's guessed chance of an event, and its amount if there is one.
        inclusion: (N,) each row's chance of being among `rows`.
        seen: the amounts at `rows`; zero where there was no event.
        offset: what a control variate adds to the Horvitz-Thompson total.
    """
    jumps, weights, drawn, amounts = jump.numpy(), (1 / inclusion).numpy(), rows.numpy(), seen.numpy()
    weight, guessed = weights[drawn], jumps[drawn]
    value = float(amounts @ weight) + offset

    log_odds = chance.logit(1e-12).numpy()
    log_odds -= log_odds[drawn].mean()
    least, most = log_odds.min(), log_odds.max()
    place = np.rint((log_odds - least) * ((BINS - 1) / (most - least + 1e-12))).astype(np.int64)
    intercept, slope = _fit(log_odds[drawn], amounts > 0)
    # One line of chances, bin by bin, for each candidate total.
    events = special.expit(intercept + slope * np.linspace(least, most, BINS) + SHIFTS[:, None])
    scale, square = _moments(amounts, guessed, weight)

    def scatter(chances: np.ndarray) -> np.ndarray:
        return square * chances - (scale * chances) ** 2

    totals = scale * events @ np.bincount(place, jumps, BINS)
    noise = scatter(events) @ np.bincount(place, jumps**2 * (weights - 1), BINS)
    # A sample that is not balanced along the curve misses by a known amount, whatever the design.
    imbalance = scale * events @ np.bincount(place[drawn], guessed * weight, BINS) + offset - totals
    # Events where the curve expects none, such as confident errors, add what it leaves out.
    fitted = special.expit(intercept + slope * log_odds[drawn])
    misfit = ((amounts - scale * guessed * fitted) ** 2 - guessed**2 * scatter(fitted)) @ (weight**2 - weight)
    variance = noise.clip(min=0) + imbalance**2 + max(misfit, 0)

    reach = z_score(level) * np.sqrt(variance)
    low = _first_inside(totals + reach - value, totals, beyond=0.0)
    high = _first_inside((value + reach - totals)[::-1], totals[::-1], beyond=totals[-1] * (1 + 1e-12))
    low = min(low, value - _poisson_reach(amounts * (weight - 1), level))
    middle = np.abs(totals - (low + high) / 2).argmin()
    # The curve puts almost no events where the model is sure, and the labels there are too few to correct it.
    hidden = -HIDDEN_SHARE * math.log1p(-level) * float((guessed * (weight - 1)).max())
    high = max(high, value + hidden * max(0, 1 - value / jumps.sum()))
    spread = square * events[middle] @ np.bincount(place, jumps**2, BINS) - totals[middle] ** 2 / len(jumps)
    return Total(value, low, max(high, value), float(variance[middle]), float(spread) / len(jumps))


def _moments(amounts: np.ndarray, guessed: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The mean and mean square of an event's amount over its guess. The prior is one event, guessed right."""
    hit, stakes = amounts > 0, (guessed * weight) ** 2
    ratios = np.r_[amounts[hit] / guessed[hit].clip(min=1e-12), 1]
    stakes = np.r_[stakes[hit], stakes.mean() + 1e-300]
    return float(np.average(ratios, weights=stakes)), float(np.average(ratios**2, weights=stakes))


def _poisson_reach(unseen: np.ndarray, level: float) -> float:
    """How far down to reach after very few events, where Wilson's limit is too high (Brown et al. 2001)."""
    total = float(unseen.sum())
    events = total**2 / float(unseen @ unseen) if total > 0 else math.inf
    if events > FEW_EVENTS:
        return 0.0
    return total * (1 - float(special.gammaincinv(events, 1 - level)) / events)


def _first_inside(margin: np.ndarray, totals: np.ndarray, beyond: float) -> float:
    """The first total at which `margin` is not negative, between the grid's points; `beyond` if at once."""
    inside = int((margin >= 0).argmax())
    if margin[inside] < 0:
        return float(totals[-1])
    if inside == 0:
        return float(beyond)
    return float(np.interp(0, margin[inside - 1 : inside + 1], totals[inside - 1 : inside + 1]))


def _fit(log_odds: np.ndarray, events: np.ndarray) -> np.ndarray:
    """The posterior mode of a logistic model's intercept and slope, by damped Newton steps."""
    design = np.stack([np.ones_like(log_odds), log_odds], axis=1)
    start = np.array([special.logit((events.sum() + 0.5) / (len(events) + 1)), 1.0])
    precision = np.diag([INTERCEPT_SD**-2, SLOPE_SD**-2])
    fitted = start.copy()
    for _ in range(25):
        chance = special.expit(design @ fitted)
        gradient = design.T @ (events - chance) - precision @ (fitted - start)
        step = np.linalg.solve((design.T * (chance * (1 - chance))) @ design + precision, gradient)
        size = math.hypot(*step)
        fitted += step / max(1, size)
        if size < 1e-4:
            break
    return fitted
