"""A further wave of draws from the rows that earlier waves left, and the weights of all waves together.

Independent waves give a row with chances a and b the chance a + (1 - a) b, but they may draw a row twice, so
no budget could be met exactly. Here a wave draws among the rows that are left. Its chances then depend on the
earlier waves' luck, and two unbiased estimates of a total are at hand:

    earlier:  the earlier rows, with the weights that they had
    fresh:    the earlier rows for themselves alone, and the new ones over their chances given those

Any blend of the two is unbiased, row by row, if it is fixed without a look at the draw. A share of
b / (a + (1 - a) b) for the fresh one gives each row about the weight that independent waves would.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

FLOOR = 0.01  # of a wave, shared out whatever the earlier ones covered, so that every row can be drawn


class Wave(NamedTuple):
    """Each is (N,) float64.

    Attributes:
        given: each row's chance in this wave, given the rows in hand.
        fresh: the share of the fresh estimate.
        planned: the chance in all waves, as planned before any was drawn.
    """

    given: Tensor
    fresh: Tensor
    planned: Tensor

    @classmethod
    def planning(cls, given: Tensor, earlier: Tensor, own: Tensor | float) -> "Wave":
        """From the planned chances of the `earlier` waves and of this one on its `own`."""
        planned = earlier + (1 - earlier) * own
        return cls(given, own / planned, planned)

    def inclusion(self, rows: Tensor, weights: Tensor, new: Tensor) -> Tensor:
        """(N,) one over the weight of each earlier and each `new` row, and the planned chance of the rest."""
        probs = self.planned.clone()
        probs[rows] = 1 / weights.lerp(torch.ones_like(weights), self.fresh[rows])
        probs[new] = self.given[new] / self.fresh[new]
        return probs.clamp_(max=1)


def next_wave(sizes: Tensor, earlier: Tensor, left: Tensor, count: int) -> Wave:
    """`count` of the rows in the mask `left`, so that all waves' chances come near a multiple of `sizes`.

    Args:
        earlier: the planned chances so far. Like `sizes`, they must not depend on which rows were drawn.
    """
    room = 1 - earlier
    needs = torch.lerp(_shortfall(sizes, earlier, count), count * sizes / sizes.sum(), FLOOR)
    own = (capped(needs, room, count) / room).nan_to_num_(1)
    _, fresh, planned = Wave.planning(own, earlier, own)
    # A new row must stand at least for itself. Only when nearly all rows are taken may that be impossible.
    caps = fresh if fresh[left].sum() >= count else torch.ones_like(fresh)
    given = torch.zeros_like(own)
    given[left] = capped(own[left], caps[left], count)
    return Wave(given, fresh, planned)


def answered_inclusion(waves: Iterable[tuple[Tensor, Tensor]], answered: Tensor) -> Tensor:
    """(N,) chances for the answered rows, if within each wave it is pure chance which those are.

    A wave that is partly answered moves the weights only that part of the way.

    Args:
        waves: all rows asked for by the end of each, and the (N,) chances then.
        answered: (n,) mask of the last one's rows.
    """
    (rows, before), *later = waves
    probs = before * answered[: len(rows)].double().mean()
    for asked, after in later:
        new, share = asked[len(rows) :], answered[len(rows) : len(asked)].double().mean()
        if share > 0:
            # Where the earlier waves had no chance, this one must stand for all.
            way = torch.where(probs > 0, share, 1)
            kept = probs[rows] / (1 + way[rows] * (before[rows] / after[rows] - 1))
            probs = (probs + share * (after - before)).clamp_(min=0).index_copy_(0, rows, kept.nan_to_num(0))
            probs[new] = after[new] * share / way[new]
        rows, before = asked, after
    return probs.clamp_(max=1)


def calibrated(inclusion: Tensor, rows: Tensor) -> Tensor:
    """(N,) probabilities by which `rows` stand for exactly those that could be drawn (Hajek 1971).

    A row stands for itself once, so one that was certain to be drawn keeps a weight of 1.
    """
    others, possible = 1 / inclusion - 1, inclusion > 0
    if not (claimed := others[rows].sum()) > 0:
        return inclusion
    return (1 / (1 + others * ((possible.sum() - len(rows)) / claimed))).where(possible, 0)


def capped(sizes: Tensor, caps: Tensor, total: float) -> Tensor:
    """The multiple of positive `sizes` that adds up to `total` once each is cut off at its cap."""
    return _water_filled(sizes, caps, total, np.less)


def systematic(probs: Tensor, count: int, start: float) -> Tensor:
    """`count` places, one in each unit of the cumulated `probs`, which add up to it (Madow 1949)."""
    steps = torch.arange(count)
    places = torch.searchsorted(probs.cumsum(0), start + steps.double(), right=True)
    # Rounding must not give a place twice, or one past the end.
    return (places - steps).cummax(0).values.clamp_(max=len(probs) - count) + steps


def _shortfall(sizes: Tensor, earlier: Tensor, count: int) -> Tensor:
    """How far `earlier` lies below the multiple of `sizes` at which those gaps add up to `count`."""
    return _water_filled(sizes, earlier, count + float(earlier.sum()), np.greater).sub_(earlier)


def _water_filled(sizes: Tensor, limits: Tensor, total: float, inside: np.ufunc) -> Tensor:
    """The multiple of `sizes` that adds up to `total`, with its limit for each entry that is not `inside`.

    Each step of Newton's method holds more entries at their limits, and none is ever let go.
    """
    each, ends, free = sizes.numpy(), limits.numpy(), np.ones(len(sizes), bool)
    while free.any():
        found = each * ((total - ends @ ~free) / (each @ free))
        if not (held := free & ~inside(found, ends)).any():
            return torch.from_numpy(np.where(free, found, ends))
        free &= ~held
    return limits.clone()
