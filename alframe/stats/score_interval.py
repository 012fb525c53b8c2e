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

BINS = 48
SHIFTS = np.r_[np.linspace(-16, 16, 641), np.inf]
FEW_EVENTS = 3
# The prior on the slope of the true log-odds against the guessed ones. Its mean is below 1 because
# a flat truth puts events among the lightly sampled rows, and is the costly way to be wrong.
SLOPE, SLOPE_SD, INTERCEPT_SD = 0.9, 0.3, 3.0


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
    weight = 1 / inclusion[rows]
    value = float(seen @ weight) + offset
    log_odds = chance.logit(1e-12)
    log_odds -= log_odds[rows].mean()
    least, most = log_odds.aminmax()
    place = ((log_odds - least) * ((BINS - 1) / (most - least + 1e-12))).round_().long()

    def by_bin(values: Tensor, places: Tensor = place) -> np.ndarray:
        return places.bincount(values, BINS).numpy()

    intercept, slope = _fit(log_odds[rows].numpy(), (seen > 0).numpy())
    curve = intercept + slope * np.linspace(float(least), float(most), BINS)
    events = special.expit(curve + SHIFTS[:, None])
    # Amounts vary about their guess; one event of just the guessed amount is the prior.
    ratios = (seen / jump[rows].clamp(min=1e-12))[seen > 0]
    typical = (jump[rows][seen > 0] * weight[seen > 0]) ** 2
    prior = float((jump[rows] * weight).square().mean()) + 1e-300
    scale, square = (
        (float(ratios**power @ typical) + prior) / (float(typical.sum()) + prior) for power in (1, 2)
    )

    totals = scale * events @ by_bin(jump)
    noise = (square * events - (scale * events) ** 2) @ by_bin(jump.square() * (1 / inclusion - 1))
    # A sample that is not balanced along the curve misses by a known amount, whatever the design.
    imbalance = scale * events @ by_bin(jump[rows] * weight, place[rows]) + offset - totals
    variance = noise + imbalance**2
    reach = z_score(level) * np.sqrt(variance)
    low = _crossing(totals + reach - value, totals, first=True)
    high = _crossing(value + reach - totals, totals, first=False)
    low = min(low, value - _poisson_reach(seen * (weight - 1), level))
    middle = np.abs(totals - (low + high) / 2).argmin()
    spread = (
        square * events[middle] @ by_bin(jump.square()) / len(chance) - (totals[middle] / len(chance)) ** 2
    )
    return Total(value, min(low, value), max(high, value), float(variance[middle]), float(spread))


def _poisson_reach(unseen: Tensor, level: float) -> float:
    """How far down to reach after very few events, where Wilson's limit is too high (Brown et al. 2001)."""
    total = float(unseen.sum())
    events = total**2 / float(unseen @ unseen) if total > 0 else math.inf
    return 0 if events > FEW_EVENTS else total * (1 - special.gammaincinv(events, 1 - level) / events)


def _crossing(margin: np.ndarray, totals: np.ndarray, first: bool) -> float:
    """The first or last total at which `margin` is not negative, between the grid's points."""
    if not first:
        margin, totals = margin[::-1], totals[::-1]
    inside = int((margin >= 0).argmax())
    if margin[inside] < 0:
        return float(totals[-1])
    if inside == 0:
        return 0.0 if first else float(totals[0]) * (1 + 1e-12)
    return float(np.interp(0, margin[inside - 1 : inside + 1], totals[inside - 1 : inside + 1]))


def _fit(log_odds: np.ndarray, events: np.ndarray) -> np.ndarray:
    """The posterior mode of a logistic model's intercept and slope, by damped Newton steps."""
    design = np.stack([np.ones_like(log_odds), log_odds], axis=1)
    start = np.array([special.logit((events.sum() + 0.5) / (len(events) + 1)), SLOPE])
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
