"""A history, read as a series of single draws with known chances."""

from dataclasses import dataclass

import torch
from torch import Tensor

from alframe.core import History, Task
from alframe.tensors import check_rows


@dataclass(frozen=True, eq=False)
class Stage:
    """The draws from `start` to `end`, whose chances are all in proportion to the same (N,) `sizes`.

    The sizes average 1 over the rows in play at the start, and are zero elsewhere.
    """

    start: int
    end: int
    sizes: Tensor


class Steps:
    """The n draws among the rows whose labels can matter. The other rows' losses are known without them.

    Attributes:
        matters, size: the (N,) mask of those rows, and their number.
        known: the total loss of the others.
        kept: marks the n draws in the history.
        rows, sizes, left: (n,) each draw's row, its size, and the total size in play just before.
    """

    def __init__(self, task: Task, history: History) -> None:
        self.matters = task.guess.size > 0
        self.size = int(self.matters.count_nonzero())
        self.known = float(task.guess.mean[~self.matters].sum())
        self.kept = self.matters[history.rows]
        self.rows = history.rows[self.kept]
        self.sizes, self.left = torch.empty(2, len(self.rows), dtype=torch.float64)
        self.stages: list[Stage] = []
        in_play, start = self.matters.clone(), 0
        for probabilities, asked in _runs(history):
            end = int(self.kept[:asked].sum())
            if end > start:
                sizes = _sizes(probabilities, in_play)
                in_play[self.rows[start:end]] = False
                self.sizes[start:end] = drawn = sizes[self.rows[start:end]]
                # Summed from the end, since subtracting from the total would cancel as the pool runs out.
                self.left[start:end] = drawn.flip(0).cumsum(0).flip(0) + sizes.where(in_play, 0).sum()
                self.stages.append(Stage(start, end, sizes))
                start = end


def _sizes(probabilities: Tensor | None, in_play: Tensor) -> Tensor:
    if probabilities is None:
        return in_play.double()
    sizes = probabilities.cpu().double().where(in_play, 0)
    possible = (sizes > 0) & (sizes < torch.inf)
    check_rows(possible == in_play, "probabilities", "needs a positive chance, or the estimate is biased")
    return sizes.mul_(in_play.count_nonzero() / sizes.sum())


def _runs(history: History) -> list[tuple[Tensor | None, int]]:
    """The probabilities of each run of queries that share them, and the labels asked for by its end."""
    runs: list[tuple[Tensor | None, int]] = []
    asked = 0
    for query in history.queries:
        asked += len(query)
        if runs and _same(runs[-1][0], query.probabilities):
            runs.pop()
        runs.append((query.probabilities, asked))
    return runs


def _same(one: Tensor | None, other: Tensor | None) -> bool:
    return one is other or (one is not None and other is not None and torch.equal(one, other))
