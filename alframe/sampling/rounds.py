"""A nested sampling design whose inclusion probabilities are exact at every budget.

The sorted pool is cut into strata, which are laid end to end, each in the order that its rows will be drawn.
Every place is given a round. Rounds are drawn in turn, and the places of a round in random order, so a place
is certain, out of reach, or as likely as the rest of its round. Any budget is a prefix of the same sequence,
so a top-up gives what the larger budget would have.
"""

import itertools
import math
from functools import lru_cache
from typing import Any

import numpy as np

GOLDEN = (math.sqrt(5) - 1) / 2


def least_share(labels: np.ndarray | float) -> np.ndarray:
    """The floor under a row's inclusion probability, over that of a random sample of so many `labels`.

    An interval reaches some three of its heaviest rows beyond a sample with no error. That sets its width at
    small budgets, and the variance does at large ones, so the floor falls. `experiment=suite` measures it.
    """
    return 0.75 * (np.maximum(labels, 32) / 32) ** -0.12


def floored(sizes: np.ndarray, floor: np.ndarray | float, counts: np.ndarray | None = None) -> np.ndarray:
    """The multiple of `sizes` that averages 1 once it is raised to `floor`, which is below 1.

    >>> floored(np.array([0.0, 1.0, 4.0]), 0.5).tolist()
    [0.5, 0.5, 2.0]
    """
    if not sizes.any():
        return np.ones_like(sizes * floor)
    sizes, shares = sizes / sizes.max(), None if counts is None else counts[:, None] / counts.sum()

    def mean(values: np.ndarray) -> np.ndarray:
        return values.mean(-1, keepdims=True) if shares is None else values @ shares

    scale = 1 / mean(sizes)
    for _ in range(6):  # Newton's method, on a convex and piecewise linear function
        above, last = sizes > floor / scale, scale
        scale = (1 - floor * (1 - mean(above))) / mean(above * sizes)
        if np.array_equal(scale, last):
            break
    return np.maximum(scale * sizes, floor)


def equal_mass_counts(sizes: np.ndarray, strata: int) -> np.ndarray:
    """How many rows each stratum gets, when positive `sizes` are cut into about `strata` equal sums."""
    cuts = np.searchsorted(sizes.cumsum() - sizes / 2, sizes.sum() * np.arange(1, strata) / strata)
    counts = np.diff(cuts, prepend=0, append=len(sizes))
    return counts[counts > 0]


def schedule(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The round of each place, for strata with `counts` rows of mean `sizes`.

    The strata start level. As the floor falls, those above it speed up, towards Neyman's allocation.
    """
    labels = np.geomspace(1, 4 * counts.sum(), 48)
    shares = floored(sizes, least_share(labels)[:, None], counts)
    shares /= shares[0]
    due = np.maximum.accumulate(labels[:, None] * shares / shares.sum(1, keepdims=True))
    times = [np.interp(np.arange(count) + 0.5, one, labels) for count, one in zip(counts, due.T, strict=True)]
    return (np.concatenate(times) / len(counts)).astype(np.int32)


def lattice(count: Any, start: Any, steps: np.ndarray | None = None) -> np.ndarray:
    """A permutation of range(count) in which every run of entries is evenly spread; or those at `steps`.

    If `start` is uniform on [0, 1), each entry is uniform too, which is all that unbiasedness needs. With
    `steps`, the other two may be arrays of their shape.
    """
    stride = _stride(count) if steps is None else np.vectorize(_stride, [int])(count)
    entries = (np.arange(count) if steps is None else steps) * stride + np.int64(start * count)
    return entries - entries // count * count  # NumPy divides by one number far faster than it takes a rest


@lru_cache(1024)
def _stride(count: int) -> int:
    return next(one for one in itertools.count(round(GOLDEN * count)) if math.gcd(one, count) == 1)


def sequence(rounds: np.ndarray, start: int, end: int, turn: float) -> np.ndarray:
    """The places that are drawn after the first `start`, until there are `end`. `turn` is uniform."""
    if start >= (end := min(end, len(rounds))):
        return np.empty(0, np.int64)
    sizes = np.bincount(rounds)
    first, last = np.searchsorted(sizes.cumsum(), [start, end - 1], side="right")
    places = np.flatnonzero((rounds >= first) & (rounds <= last))
    parts = np.split(places[rounds[places].argsort(stable=True)], sizes[first:last].cumsum())
    drawn = np.concatenate([part[lattice(len(part), turn)] for part in parts if len(part)])
    return drawn[start - sizes[:first].sum() :][: end - start]


def inclusion_probs(rounds: np.ndarray, counts: np.ndarray, budget: int) -> np.ndarray:
    """The probability that a row of each stratum is among the first `budget`."""
    sizes = np.bincount(rounds)
    drawn = ((budget - sizes.cumsum() + sizes) / np.maximum(sizes, 1)).clip(0, 1)
    return np.add.reduceat(drawn.take(rounds), counts.cumsum() - counts) / counts
