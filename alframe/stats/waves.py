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

    def chances(self, rows: Tensor, weights: Tensor, new: Tensor) -> Tensor:
        """(N,) one over the weight of each earlier and each `new` row, and the planned chance of the rest."""
        chances = self.planned.clone()
        chances[rows] = 1 / weights.lerp(torch.ones_like(weights), self.fresh[rows])
        chances[new] = self.given[new] / self.fresh[new]
        return chances.clamp_(max=1)


def next_wave(sizes: Tensor, earlier: Tensor, left: Tensor, count: int) -> Wave:
    """`count` of the rows in the mask `left`, so that all waves' chances come near a multiple of `sizes`.

    Args:
        earlier: the planned chances so far. Like `sizes`, they must not depend on which rows were drawn.
    """
    room = 1 - earlier
    needs = torch.lerp(_shortfall(sizes, earlier, count), count * sizes / sizes.sum(), FLOOR)
    own = (capped(needs, room, count) / room).nan_to_num_(1)
    planned = earlier + room * own
    fresh = own / planned
    # A new row must stand at least for itself. Only when nearly all rows are taken may that be impossible.
    caps = fresh if fresh[left].sum() >= count else torch.ones_like(fresh)
    given = torch.zeros_like(own)
    given[left] = capped(own[left], caps[left], count)
    return Wave(given, fresh, planned)


def answered_chances(waves: Iterable[tuple[Tensor, Tensor]], answered: Tensor) -> Tensor:
    """(N,) chances for the answered rows, if within each wave it is pure chance which those are.

    A wave that is partly answered moves the weights only that part of the way.

    Args:
        waves: all rows asked for by the end of each, and the (N,) chances then.
        answered: (n,) mask of the last one's rows.
    """
    (rows, before), *later = waves
    chances = before * answered[: len(rows)].double().mean()
    for asked, after in later:
        new, share = asked[len(rows) :], answered[len(rows) : len(asked)].double().mean()
        if share > 0:
            # Where the earlier waves had no chance, this one must stand for all.
            way = torch.where(chances > 0, share, 1)
            kept = chances[rows] / (1 + way[rows] * (before[rows] / after[rows] - 1))
            chances = (
                (chances + share * (after - before)).clamp_(min=0).index_copy_(0, rows, kept.nan_to_num(0))
            )
            chances[new] = after[new] * share / way[new]
        rows, before = asked, after
    return chances.clamp_(max=1)


def capped(sizes: Tensor, caps: Tensor, total: float) -> Tensor:
    """The multiple of positive `sizes` that adds up to `total` once each is cut off at its cap."""
    order = (caps / sizes).argsort()
    full, rest = caps[order].cumsum(0) - caps[order], sizes[order].flip(0).cumsum(0).flip(0)
    return torch.minimum(sizes * ((total - full) / rest).max(), caps)


def systematic(chances: Tensor, count: int, start: float) -> Tensor:
    """`count` places, one in each unit of the cumulated `chances`, which add up to it (Madow 1949)."""
    steps = torch.arange(count)
    places = torch.searchsorted(chances.cumsum(0), start + steps.double(), right=True)
    # Rounding must not give a place twice, or one past the end.
    return (places - steps).cummax(0).values.clamp_(max=len(chances) - count) + steps


def _shortfall(sizes: Tensor, earlier: Tensor, count: int) -> Tensor:
    """How far `earlier` lies below the multiple of `sizes` at which those gaps add up to `count`."""
    order = (earlier / sizes).argsort()
    scale = ((count + earlier[order].cumsum(0)) / sizes[order].cumsum(0)).min()
    return (scale * sizes - earlier).clamp_(min=0)
