"""The one interval: the Bayesian bootstrap with one more row at its worst, in its mid-p form.

For a mean it is Gaffke's (2005) bound, and for a share Clopper and Pearson's. It needs nothing of a metric
but its formula. docs/methods.md has the steps.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from alframe.data import Pool, Sample
from alframe.data.sample import join
from alframe.inference.bias import half_sample_moves, simulated_values
from alframe.inference.estimate import EXACT, Estimate
from alframe.inference.phantom import Phantom, phantom
from alframe.inference.worth import worths
from alframe.metrics import Metric
from alframe.stats.intervals import z_score
from alframe.stats.tails import FAR
from alframe.surrogates import Surrogate, surrogate_for

# An end of the 95% interval is then off by a twelfth of a standard error, or by an eighth for the fewer,
# which serve where a metric is slow or the sample large.
REPLICATES, FEWER = 1000, 400
ROUNDING = 1e-12  # what float64 sums may leave of terms that cancel, with room to spare

APPROXIMATE = "The interval is approximate. It allows for a few rows unlike any that was labelled."
TAIL = "It assumes that labels lie no farther out than the tail of those seen suggests."
STUCK = "The formula does not move on so few labels, so they set no limits."
UNDEFINED = "{} is undefined on the labelled rows: it would divide by zero, as when no row is of a class."


class Control(NamedTuple):
    """A control variate: (n,) guesses at the sampled rows' influence, and their known mean over the pool."""

    guesses: Tensor
    mean: float


def interval(
    metric: Metric,
    pool: Pool,
    sample: Sample,
    level: float,
    surrogate: Surrogate | None = None,
    control: Control | None = None,
    worst: bool = False,
) -> Estimate:
    """The metric on the weighted sample, with an interval.

    Args:
        surrogate: of the whole pool, to measure the bias of small cells. Without it, half-samples do that.
        worst: whether an unbounded label may be anything, and not only what its tail suggests.
    """
    value = float(metric.value(pool, sample.rows, sample.labels, sample.weights))
    exact = not sample.free.any()
    if math.isnan(value):
        return Estimate(value, *((value, value) if exact else metric.bounds), UNDEFINED.format(metric.name))
    if exact:
        return Estimate(value, value, value, EXACT)
    guesses, mean = control or Control(torch.zeros_like(sample.weights), 0.0)
    value += mean - float(sample.weights @ guesses / sample.weights.sum())
    if surrogate is None:
        score = surrogate_for(pool.subset(sample.rows), metric.within(sample.rows)).score
    else:
        score = surrogate.score[sample.rows]
    bounded = metric.space(pool).bounded or (
        metric.linear and math.isfinite(metric.bounds[1] - metric.bounds[0])
    )
    extra = phantom(metric, pool, sample, score, guesses, worst or bounded)
    statistics = metric.statistics(
        pool, torch.cat([sample.rows, extra.rows]), join([sample.labels, extra.labels])
    )

    every_guess = torch.cat([guesses, guesses[extra.places]]) if guesses.any() else None

    def estimates(weights: Tensor) -> np.ndarray:
        found = metric.reduce(statistics, weights)
        return (
            found if every_guess is None else found - weights @ every_guess / weights.sum(1)
        ).numpy() + mean

    weights = replicates(sample, extra, REPLICATES if metric.smooth and len(sample) <= 2000 else FEWER)
    values = estimates(weights)
    if not (torch.from_numpy(values).sub(value).abs() > ROUNDING * max(1, abs(value))).any():
        found = Estimate(value, *metric.bounds, STUCK)
    else:
        # Rows are whole, and replicate weights are not. Near a census that matters, so ends get half a row.
        points = len(extra.free) // 2
        halves = np.diag(sample.fixed[extra.places].numpy())[points // 2 :: points] / 2
        least, most = estimates(
            torch.from_numpy(np.hstack([np.stack([sample.weights.numpy()] * 2), halves]))
        ).tolist()
        step = 0 if math.isnan(most - least) else abs(most - least)
        low, high = central(values, level)
        assumes = f"{APPROXIMATE} {metric.space(pool).assumes or TAIL * (not bounded)}".strip()
        found = Estimate(value, min(low - step, value), max(high + step, value), assumes)
    if not metric.linear:
        without_phantom = weights[: len(weights) // 2]
        without_phantom[:, len(sample) :] = 0
        drift = float((torch.from_numpy(estimates(without_phantom)).nanmean() - value).nan_to_num(0, 0, 0))
        found = _unbiased(found, metric, pool, sample, level, surrogate, drift)
    ends = np.array([found.value, found.low, found.high], float)
    value, low, high = (
        np.where(abs(ends) > FAR**0.5, np.copysign(np.inf, ends), ends).clip(*metric.bounds).tolist()
    )
    worth, interval_worth = worths(
        metric, pool, sample, guesses, weights[:, : len(sample)], high - low, level
    )
    return replace(found, value=value, low=low, high=high, worth=worth, interval_worth=interval_worth)


def replicates(sample: Sample, extra: Phantom, count: int) -> Tensor:
    """(count, n + 2 J) weights for the sample and its phantom, which takes each of its labels in turn.

    They depend on no seed of the user's, so the same labels always give the same interval.
    """
    generator, half, points = np.random.default_rng(0), count // 2, len(extra.free) // 2
    # Each replicate serves for both extremes of the phantom, so that mirrored metrics get mirrored ends.
    weights, turns = np.zeros((len(sample) + 2 * points, count)), np.arange(half)
    weights[: len(sample)].reshape(-1, 2, half)[:] = sample.resample(half, generator).T[:, None].numpy()
    quantiles = (turns // points + generator.random(points)[turns % points]) / -(-half // points)
    places = np.append(turns % points, points + turns % points)
    free, fixed = extra.free[places], sample.fixed[extra.places].numpy()[places]
    # The phantom's share is Dirichlet's beside so many rows, so nearly exponential, and near a census seldom
    # any. Its variates are at even quantiles, since a few of the greatest set the interval's ends.
    rows = (own := sample.free.numpy()).sum() ** 2 / (own @ own)
    odds = np.maximum(free / (free + fixed) / (1 - np.append(quantiles, quantiles)), 1)
    weights[len(sample) + places, np.arange(count)] = (free + fixed) * rows * (odds ** (1 / rows) - 1)
    return torch.from_numpy(weights).T


def central(values: np.ndarray, level: float) -> tuple[float, float]:
    """The central `level` of (B,) replicates. Past the tenth from an end, the tail is exponential."""
    tail, last = (1 - level) / 2, 10 / len(values)
    seen, known = max(tail, last), np.sort(values[~np.isnan(values)])
    if not len(known):
        return math.nan, math.nan
    shares = np.array([seen, 5 * last, 1 - 5 * last, 1 - seen])
    low, inner_low, inner_high, high = np.interp(shares * (len(known) - 1), np.arange(len(known)), known)
    steps = math.log(seen / tail, 5)
    return float(low - steps * (inner_low - low)), float(high + steps * (high - inner_high))


def _unbiased(
    found: Estimate,
    metric: Metric,
    pool: Pool,
    sample: Sample,
    level: float,
    surrogate: Surrogate | None,
    drift: float,
) -> Estimate:
    """Moved by the bias that imagined labels show, and stretched by any more that the weights alone suggest.

    `drift` is how far the replicates' mean lies from the value. They have twice its variance.
    """
    value = float(found.value)
    if surrogate is None or (simulated := simulated_values(metric, pool, sample, surrogate)) is None:
        misses = half_sample_moves(metric, pool, sample)
        shift, drifts = 0.0, [drift, float(misses.mean().nan_to_num(0))]
    else:
        misses = (simulated[0] - simulated[1])[simulated.isfinite().all(0)]
        shift, drifts = float(misses.mean().nan_to_num(0)), [drift]
        if found.assumes == STUCK:
            return replace(found, value=math.nan) if misses.abs().sum() > ROUNDING else found
    # Replicates keep every cell, so they miss some of the variance that small ones cause, too.
    low, high = float(found.low), float(found.high)
    half_width = z_score(level) * float(misses.std()) if len(misses) > 1 else 0.0
    if len(drifts) > 1:  # nothing will move the value, so each side must reach that far beyond the bias
        low, high = min(low, value - half_width), max(high, value + half_width)
    # If the bias grows as the standard error does, twice the variance adds sqrt(2) - 1 of it.
    biases = [0.0, shift, *(one / (math.sqrt(2) - 1) for one in drifts)]
    low -= shift + max(max(biases) - max(shift, 0), drift)
    high -= shift + min(min(biases) - min(shift, 0), drift)
    short = max(half_width - (high - low) / 2, 0)
    return replace(found, value=value - shift, low=low - short, high=high + short)
