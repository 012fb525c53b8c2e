"""Queries, read as a series of single draws with known chances."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from alframe.tensors import check_rows

# Each query's rows, and its probabilities unless all are equal.
Asked = Iterable[tuple[Tensor, Tensor | None]]


@dataclass(frozen=True, eq=False)
class Stage:
    """The draws from `start` to `end`, whose chances are all in proportion to the same (N,) `sizes`.

    The sizes average 1 over the rows in play at the start, and are zero elsewhere.
    """

    start: int
    end: int
    sizes: Tensor


class Steps:
    """The n draws among the rows of the (N,) mask `matters`, less the first `aside` that were asked for.

    Attributes:
        size: the number of those rows.
        kept: marks the n draws among all that were asked for.
        rows, sizes, left: (n,) each draw's row, its size, and the total size in play just before.
    """

    def __init__(self, asked: Asked, matters: Tensor, aside: int = 0) -> None:
        runs, every = _runs(asked)
        self._aside = every[:aside]
        matters = matters.index_fill(0, self._aside, False)
        self.matters, self.size, self.kept = matters, int(matters.count_nonzero()), matters[every]
        self.rows = every[self.kept]
        self.sizes, self.left = torch.empty(2, len(self.rows), dtype=torch.float64)
        self.stages: list[Stage] = []
        in_play, start = matters.clone(), 0
        for probabilities, count in runs:
            end = int(self.kept[:count].sum())
            if end > start:
                sizes = _sizes(probabilities, in_play)
                in_play[self.rows[start:end]] = False
                self.sizes[start:end] = drawn = sizes[self.rows[start:end]]
                # Summed from the end, since subtracting from the total would cancel as the pool runs out.
                self.left[start:end] = drawn.flip(0).cumsum(0).flip(0) + sizes.where(in_play, 0).sum()
                self.stages.append(Stage(start, end, sizes))
                start = end

    def inclusion(self) -> Tensor:
        """(N,) about each row's chance of having been drawn, or with several stages, one over its weight.

        The rows that do not matter are taken to be drawn at random once the others have run out.
        """
        chances = self._staged() if len(self.rows) < self.size else torch.ones_like(self.matters).double()
        aside = len(self._aside)
        others = (len(self.kept) - aside - len(self.rows)) / max(len(self.matters) - aside - self.size, 1)
        return chances.where(self.matters, others).index_fill_(0, self._aside, 1)

    def _staged(self) -> Tensor:
        """Each stage gives an estimate, from Rosen's (1972) chances for the rows that it found in play.

        They are averaged with LURE's shares, so no weight rests on chances that were set after its row was
        drawn, which may depend on its label. A row never drawn gets the weight with the same variance.
        """
        size, count = self.size, len(self.rows)
        never = torch.full_like(self.matters, 1 if count else torch.inf, dtype=torch.float64)
        drawn = torch.zeros_like(self.sizes)
        for stage in self.stages:
            start, end = stage.start, stage.end
            share = (size - count) * size * (end - start) / (count * (size - start) * (size - end))
            weights = -1 / torch.expm1(-stage.sizes * self.left[start:end].reciprocal().sum())
            never += share**2 * (weights - 1) * (size - start) / size
            drawn[:start] += share
            drawn[start:end] = share * weights[self.rows[start:end]]
        return 1 / never.index_put((self.rows,), drawn.clamp(min=1))


def _sizes(probabilities: Tensor | None, in_play: Tensor) -> Tensor:
    if probabilities is None:
        return in_play.double()
    sizes = probabilities.cpu().double().where(in_play, 0)
    possible = (sizes > 0) & (sizes < torch.inf)
    check_rows(possible == in_play, "probabilities", "needs a positive chance, or the estimate is biased")
    return sizes.mul_(in_play.count_nonzero() / sizes.sum())


def _runs(asked: Asked) -> tuple[list[tuple[Tensor | None, int]], Tensor]:
    """The probabilities of each run of queries that share them, with the draws by its end; and all rows."""
    runs: list[tuple[Tensor | None, int]] = []
    every, count = [], 0
    for rows, probabilities in asked:
        every.append(rows)
        count += len(rows)
        if runs and _same(runs[-1][0], probabilities):
            runs.pop()
        runs.append((probabilities, count))
    return runs, torch.cat(every)


def _same(one: Tensor | None, other: Tensor | None) -> bool:
    return one is other or (one is not None and other is not None and torch.equal(one, other))
