"""Labelled rows with their design weights, whatever drew them."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Sample:
    """
    Attributes:
        rows: (n,) pool rows, in the order drawn.
        labels: (n, ...) their codes; see `LabelSpace`.
        chances: (N,) float64 inclusion probability of every pool row, or None if none is known.
    """

    rows: Tensor
    labels: Tensor
    chances: Tensor | None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def weights(self) -> Tensor:
        """(n,) how many pool rows each row stands for; 1 where no chances are known."""
        if self.chances is None:
            return torch.ones(len(self), dtype=torch.float64)
        return 1 / self.chances[self.rows]

    def where(self, kept: Tensor) -> Self:
        """The rows that the (n,) mask keeps, as if it were pure chance which those are."""
        chances = None if self.chances is None else self.chances * kept.double().mean()
        return replace(self, rows=self.rows[kept], labels=self.labels[kept], chances=chances)

    def within(self, members: Tensor) -> Self:
        """The sample of a group, given its sorted rows. Rows are then numbered within the group."""
        inside = torch.isin(self.rows, members)
        rows = torch.searchsorted(members, self.rows[inside])
        chances = None if self.chances is None else self.chances[members]
        return replace(self, rows=rows, labels=self.labels[inside], chances=chances).calibrated()

    def calibrated(self, side: Tensor | None = None) -> Self:
        """Rescaled so that the rows stand for exactly those that could be drawn (Hajek 1971).

        An (N,) mask has each of its two sides add up on its own, if both have labels. A row stands for
        itself once, so rows that were certain to be drawn keep a weight of 1.
        """
        if self.chances is None or not len(self):
            return self
        chances, possible = self.chances.clone(), self.chances > 0
        split = side is not None and 0 < side[self.rows].sum() < len(self)
        for part in (possible & side, possible & ~side) if side is not None and split else (possible,):
            others, drawn = 1 / chances[part] - 1, self.rows[part[self.rows]]
            if (claimed := (1 / chances[drawn] - 1).sum()) > 0:
                chances[part] = 1 / (1 + others * ((len(others) - len(drawn)) / claimed))
        return replace(self, chances=chances)
