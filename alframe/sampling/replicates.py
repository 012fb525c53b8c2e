"""Replicate weights: Rubin's (1981) Bayesian bootstrap, for strata of a finite pool."""

from functools import cache

import numpy as np
from scipy import special

LEAST_ROWS = 12  # in a merged stratum; the scatter of fewer says too little of its variance
LEVELS = 1024  # quantiles in a table of gamma variates


def replicate_weights(
    weights: np.ndarray, free: np.ndarray, strata: np.ndarray, count: int, generator: np.random.Generator
) -> np.ndarray:
    """(n, count) random versions of the `free` part of each weight. Each stratum keeps its total.

    The parts are multiplied by gamma variates. For m rows that are a share f of their stratum, shapes that
    add up to (m - 1)(1 - f) - 1 give a total the variance N^2 (1 - f) s^2 / m, which is the unbiased one.
    """
    found, live = np.zeros((len(free), count)), np.flatnonzero(free > 0)
    unsampled = free / np.maximum(weights, 1e-300)
    for rows in _merged(live, strata[live], unsampled[live]):
        total = unsampled[rows].sum()
        shapes = unsampled[rows] / total * max(total * (1 - 1 / len(rows)) - 1, 0.1)
        parts = _variates(shapes, count, generator)
        parts *= free[rows, None]
        found[rows] = np.multiply(parts, free[rows].sum() / parts.sum(0), out=parts)
    return found


def _variates(shapes: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """(m, count) gamma variates over their `shapes`. Tables are quicker, but miss a small shape's tail."""
    if np.count_nonzero(shapes < 0.1) > len(shapes) / 2:
        return (generator.standard_gamma(shapes[:, None], (len(shapes), count)) + 1e-300) / shapes[:, None]
    grid, places = np.unique(np.rint(32 * np.log(shapes.clip(min=0.01))), return_inverse=True)
    levels = generator.integers(LEVELS, size=(len(shapes), count), dtype=np.int16)
    return np.concatenate(list(map(_table, grid))).take(levels + LEVELS * places[:, None])


@cache
def _table(step: float) -> np.ndarray:
    """The means of equally likely slices of the gamma distribution with mean 1 and shape exp(step / 32)."""
    shape = np.exp(step / 32)
    edges = special.gammaincinv(shape, np.linspace(0, 1, LEVELS + 1))
    return np.diff(special.gammainc(shape + 1, edges)) * LEVELS + 1e-300


def _merged(rows: np.ndarray, strata: np.ndarray, amounts: np.ndarray) -> list[np.ndarray]:
    """The rows of neighbouring strata, joined until their `amounts` add up to about `LEAST_ROWS`."""
    if not len(rows):
        return []
    places = np.unique(strata, return_inverse=True)[1]
    totals = np.bincount(places, amounts)
    merged, filled, left = np.zeros(len(totals), int), 0.0, totals.sum()
    for stratum in range(1, len(totals)):
        filled, left = filled + totals[stratum - 1], left - totals[stratum - 1]
        full = min(filled + totals[stratum] / 2, 1.5 * left) >= LEAST_ROWS
        merged[stratum], filled = merged[stratum - 1] + full, filled * (not full)
    return [rows[merged[places] == one] for one in range(merged[-1] + 1)]
