"""Orders and ranks, which survive any miscalibration that keeps the order."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.randomness import uniform


class Ranks(NamedTuple):
    """A vector, sorted once for all that needs its order.

    Attributes:
        order: (N,) the indices that sort it upwards, with ties as they stood.
        steps: (N + 1,) marks the places in that order where a greater value starts, and the end.
    """

    order: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, vector: Tensor | np.ndarray) -> Self:
        """NumPy sorts integers far faster than it finds an order, so each key carries its own index."""
        values = vector.cpu().numpy() if isinstance(vector, Tensor) else vector
        keys = np.add(values, 0.0, dtype=np.float64).view(np.int64)  # adding 0 takes the sign off -0
        keys ^= (keys >> 63) & np.iinfo(np.int64).max  # negative floats sort backwards as integers
        index = (1 << len(keys).bit_length()) - 1
        keys &= ~index
        keys |= np.arange(len(keys))
        keys.sort()
        order = np.bitwise_and(keys, index, out=keys)
        ranked = values.take(order)
        if not (ranked[1:] >= ranked[:-1]).all():  # some differ only in the bits that the index took
            again = ranked.argsort(stable=True)
            order, ranked = order[again], ranked[again]
        steps = np.ones(len(order) + 1, bool)
        np.not_equal(ranked[1:], ranked[:-1], out=steps[1:-1])
        return cls(order, steps)

    @property
    def tied(self) -> np.ndarray:
        """The places in the order whose value is not alone."""
        return np.flatnonzero(~(self.steps[:-1] & self.steps[1:]))

    def shuffled(self, generator: torch.Generator) -> np.ndarray:
        """The order, with ties broken by chance."""
        order, tied, luck = self.order.copy(), self.tied, uniform(generator, len(self.order)).numpy()
        order[tied] = order[tied[Ranks.of(self.steps[tied].cumsum() + luck[order[tied]]).order]]
        return order

    def spans(self) -> tuple[Tensor, Tensor]:
        """For each place in the order, the share of values below the middle of its ties, and of those."""
        size, tied = len(self.order), self.tied
        first, last = tied[self.steps[tied]], tied[self.steps[tied + 1]]
        middles, widths, counts = np.arange(0.5, size), np.full(size, 1 / size), last + 1 - first
        middles[tied], widths[tied] = (first + counts / 2).repeat(counts), (counts / size).repeat(counts)
        return torch.from_numpy(np.divide(middles, size, out=middles)), torch.from_numpy(widths)

    def unsorted(self, by_place: Tensor) -> Tensor:
        """From a number for each place in the order, to one for each entry of the vector."""
        found = np.empty_like(by_place.numpy())
        found[self.order] = by_place.numpy()
        return torch.from_numpy(found)

    def mid(self) -> Tensor:
        return self.unsorted(self.spans()[0])


def shuffled_argsort(scores: Tensor, generator: torch.Generator) -> Tensor:
    """Indices that sort a vector upwards, with ties in random order."""
    return torch.from_numpy(Ranks.of(scores).shuffled(generator)).to(scores.device)


def mid_ranks(values: Tensor | np.ndarray) -> Tensor:
    """Ranks inside (0, 1). Ties share the middle of their span."""
    return Ranks.of(values).mid()


def factorize(codes: Tensor) -> tuple[Tensor, Tensor]:
    """The sorted distinct `codes`, and where each is among them. Hashing is quicker than torch's `unique`."""
    places, found = pd.factorize(codes.numpy().ravel(), sort=True)
    return torch.from_numpy(found), torch.from_numpy(places).view(codes.shape)
