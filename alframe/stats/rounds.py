"""A nested sampling design whose inclusion probabilities are exact at every budget.

The sorted pool is cut into strata of equal total size, so a row of twice the size lies in a stratum
of half the rows. Each round takes the next row of every stratum that has one left. A stratum that
runs out has been labelled whole, which is what caps its probabilities at 1. Any budget is a prefix
of the same sequence, so a top-up is as good as the larger budget drawn at once.
"""

import math

import numpy as np
import torch
from torch import Tensor

GOLDEN = (math.sqrt(5) - 1) / 2


def equal_mass_counts(sizes: Tensor, strata: int) -> Tensor:
    """How many rows each stratum gets, when positive `sizes` are cut into about `strata` equal sums."""
    middles = sizes.cumsum(0).sub_(sizes, alpha=0.5)
    cuts = torch.searchsorted(middles, sizes.sum() * torch.arange(1, strata + 1, dtype=sizes.dtype) / strata)
    counts = cuts.diff(prepend=cuts.new_zeros(1))
    counts[-1] += len(sizes) - cuts[-1]
    return counts[counts > 0]


def lattice(count: int, start: float) -> np.ndarray:
    """A permutation of range(count) in which every run of entries is evenly spread.

    If `start` is uniform on [0, 1), each entry is uniform too, which is all that unbiasedness needs.
    """
    stride = round(GOLDEN * count)
    while math.gcd(stride, count) != 1:
        stride += 1
    return (np.arange(count) * stride + int(start * count)) % count


def share_out(counts: Tensor, budget: int, turn: float) -> tuple[Tensor, Tensor]:
    """How many of `budget` rows each stratum gives, and the mean of that over a uniform `turn`."""
    ordered = counts.sort().values
    before, left = ordered.cumsum(0) - ordered, torch.arange(len(counts), 0, -1)
    # Whole rounds: the greatest r with sum(min(counts, r)) <= budget.
    rounds = int(((budget - before) // left).max())
    taken = counts.clamp(max=rounds)
    expected = taken.double()
    unfinished = (counts > rounds).nonzero().flatten()
    if len(unfinished):
        spare = budget - int(taken.sum())
        taken[unfinished[lattice(len(unfinished), turn)[:spare]]] += 1
        expected[unfinished] += spare / len(unfinished)
    return taken, expected


def places_between(counts: Tensor, done: Tensor, taken: Tensor, turn: float) -> Tensor:
    """Where the rows from `done` up to `taken` lie among the strata laid end to end, in the order drawn."""
    new = taken - done
    stratum = torch.repeat_interleave(new)
    rounds = torch.arange(len(stratum)) + (done - new.cumsum(0) + new)[stratum]
    # The order within a round depends on which strata are left, and so changes only when one runs out.
    ends = counts.unique()
    phase = torch.searchsorted(ends, rounds, right=True)
    seat = torch.empty_like(rounds)
    for index in phase.unique().tolist():
        left = counts >= ends[index]
        seats = torch.from_numpy(lattice(int(left.sum()), turn).argsort())[left.cumsum(0) - 1]
        seat[phase == index] = seats[stratum[phase == index]]
    places = (counts.cumsum(0) - counts)[stratum] + rounds
    return places[(rounds * len(counts) + seat).argsort()]
