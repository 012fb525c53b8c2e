"""Stratified sampling along the surrogate's score."""

import copy
import math
from typing import Any, Self

import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.data import group_codes
from alframe.errors import InputError, check_whole, choose
from alframe.randomness import uniform
from alframe.stats.ranks import shuffled_argsort
from alframe.stats.rounds import equal_mass_counts, places_between, share_out
from alframe.tensors import as_array

LEAST_ROWS = 4  # in the average stratum; with fewer, strata cannot differ in size


class Stratified(QueryStrategy):
    """Random rows from strata of the metric's score, each stratum giving equally many.

    Args:
        allocation: "proportional" cuts strata of equal row counts. "neyman" cuts them so that rows times
            guessed standard deviation is equal, which makes equal draws Neyman's (1934) allocation.
        strata: how many to cut.
        spread: a group for each row, or "predicted". Half the budget then goes equally to each group.
    """

    draw = Draw.INCLUSION
    adaptive = False

    def __init__(self, allocation: str = "neyman", strata: int = 10, spread: Any = None) -> None:
        self.weighted = choose({"proportional": False, "neyman": True}, allocation, "allocation")
        self.strata = check_whole(strata, "strata")
        self.spread = spread

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        state = history.state or self.plan(task, generator)
        order, counts, turn = state["order"], state["counts"], float(state["turn"])
        # Rows whose labels cannot matter lie past the strata, and are drawn only once those are spent.
        useful, start, end = int(counts.sum()), len(history), len(history) + count
        done, _ = share_out(counts, min(start, useful), turn)
        taken, expected = share_out(counts, min(end, useful), turn)
        rows = torch.cat([order[places_between(counts, done, taken, turn)], order[max(start, useful) : end]])
        chances = torch.full(
            (len(order),), max(end - useful, 0) / max(len(order) - useful, 1), dtype=torch.float64
        )
        chances[order[:useful]] = (expected / counts).repeat_interleave(counts)
        return Query(rows, probabilities=chances, state=state)

    def within(self, rows: Tensor) -> Self:
        part = copy.copy(self)
        if not (self.spread is None or isinstance(self.spread, str)):
            part.spread = as_array(self.spread)[rows.numpy()]
        return part

    def arrange(self, task: Task, strata: list[Tensor], generator: torch.Generator) -> list[Tensor]:
        """Each stratum's rows in the order to draw them. Every place must be equally likely for every row."""
        return [rows[torch.randperm(len(rows), generator=generator)] for rows in strata]

    def plan(self, task: Task, generator: torch.Generator) -> dict[str, Tensor]:
        surrogate = task.surrogate
        order = shuffled_argsort(surrogate.score, generator)
        sizes = surrogate.loss_std if self.weighted else torch.ones_like(surrogate.loss_std)
        idle = order[:0]
        if 0 < sizes.count_nonzero() < len(sizes):
            order, idle = order[sizes[order] > 0], order[sizes[order] == 0]
        strata = [rows for group in self._groups(task, order, sizes) for rows in _cut(*group, sizes)]
        idle = idle[torch.randperm(len(idle), generator=generator)]
        return {
            "order": torch.cat([*self.arrange(task, strata, generator), idle]),
            "counts": torch.tensor([len(rows) for rows in strata]),
            "turn": uniform(generator),
        }

    def _groups(self, task: Task, order: Tensor, sizes: Tensor) -> list[tuple[Tensor, int]]:
        """The sorted rows of each group, with its number of strata."""
        if self.spread is None:
            return [(order, min(self.strata, math.ceil(len(order) / LEAST_ROWS)))]
        codes, _ = group_codes(self.spread, task.pool)
        counts = codes[order].bincount()
        groups = order[codes[order].argsort(stable=True)].split(counts[counts > 0].tolist())
        if not sizes.any():
            raise InputError("no label can change this metric, so there is no budget to spread")
        shares = [(float(sizes[rows].sum() / sizes.sum()) + 1 / len(groups)) / 2 for rows in groups]
        strata = max(self.strata, 4 * len(groups))
        return [(rows, round(share * strata)) for rows, share in zip(groups, shares, strict=True)]


def _cut(rows: Tensor, strata: int, sizes: Tensor) -> tuple[Tensor, ...]:
    return rows.split(equal_mass_counts(sizes[rows].add_(1e-12), strata).tolist())
