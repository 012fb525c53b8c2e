"""Queries, read as a series of single draws with known probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from alframe.tensors import check_rows


@dataclass(frozen=True, eq=False)
class Stage:
    """All that an estimator needs of k draws, each in proportion to the same sizes.

    Attributes:
        sizes, left: (k,) each drawn row's size, and the total size in play just before.
        least: the least size in play.
        in_play: how many rows could be drawn at the start. Their sizes average 1.
        table: (N,) every row's size, unless it was dropped to save memory.
    """

    sizes: Tensor
    left: Tensor
    least: float
    in_play: int
    table: Tensor | None

    @classmethod
    def of(cls, probabilities: Tensor | None, rows: Tensor, in_play: Tensor) -> Self:
        """From (N,) `probabilities`, or None where all are equal, and the (N,) mask of rows in play."""
        # In torch throughout: beside NumPy's temporaries of the same size, many draws fragment the heap.
        table, count = in_play.double(), int(in_play.count_nonzero())
        if probabilities is not None:
            table = probabilities.where(in_play, 0)
            fault = "needs a positive chance, or the estimate is biased"
            check_rows((table > 0) == in_play, "probabilities", fault)
            table *= count / table.sum()
        # Summed from the end, since subtracting from the total would cancel as the pool runs out.
        left = table[rows].flip(0).cumsum(0).flip(0) + table.index_fill(0, rows, 0).sum()
        return cls(table[rows], left, float(table.where(in_play, torch.inf).min()), count, table)


Asked = Iterable[tuple[Tensor, Tensor | Stage | None]]
"""Each query's rows, with its probabilities, their summary, or None where all are equal."""


class Steps:
    """The n draws among the rows of the (N,) mask `matters`.

    Attributes:
        size: the number of those rows.
        kept: marks the n draws among all that were asked for.
        rows, sizes, left: (n,) each draw's row, its size, and the total size in play just before.
    """

    def __init__(self, asked: Asked, matters: Tensor) -> None:
        runs, every = _runs(asked)
        self.matters, self.size, self.kept = matters, int(matters.count_nonzero()), matters[every]
        self.rows = every[self.kept]
        self.stages: list[Stage] = []
        in_play, start = matters.clone(), 0
        for drawn_by, count in runs:
            if (end := int(self.kept[:count].sum())) > start:
                rows = self.rows[start:end]
                stage = drawn_by if isinstance(drawn_by, Stage) else Stage.of(drawn_by, rows, in_play)
                self.stages.append(stage)
                in_play[rows], start = False, end
        none = torch.empty(0, dtype=torch.float64)
        self.sizes = torch.cat([none, *(stage.sizes for stage in self.stages)])
        self.left = torch.cat([none, *(stage.left for stage in self.stages)])

    def weights(self) -> tuple[Tensor, Tensor]:
        """(n,) the weights of LURE (Farquhar et al. 2021), and the part of each that is fixed.

        Each draw gives an unbiased total: the earlier rows for themselves, and the new one over its
        probability. Their errors are a martingale, and LURE is a weighted mean of them.
        """
        count = len(self.rows)
        if count in (0, self.size):
            return torch.ones_like(self.sizes), torch.ones_like(self.sizes)
        after = self.size - torch.arange(1, count + 1, dtype=torch.float64)
        shares = self.size * (self.size - count) / (count * after * (after + 1))
        fixed = shares.flip(0).cumsum(0).flip(0)
        return fixed + shares * (self.left / self.sizes - 1), fixed


def _runs(asked: Asked) -> tuple[list[tuple[Tensor | Stage | None, int]], Tensor]:
    """What each run of queries that share it was drawn by, with the draws by its end; and all rows."""
    runs: list[tuple[Tensor | Stage | None, int]] = []
    every, count = [torch.empty(0, dtype=torch.int64)], 0
    for rows, drawn_by in asked:
        every.append(rows)
        count += len(rows)
        if runs and runs[-1][0] is drawn_by:
            runs.pop()
        runs.append((drawn_by, count))
    return runs, torch.cat(every)
