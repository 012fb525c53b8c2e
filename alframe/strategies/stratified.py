"""Stratified sampling along the surrogate's score."""

import copy
import math
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.data import group_codes
from alframe.errors import InputError, check_whole, choose
from alframe.randomness import uniform
from alframe.sampling.rounds import (
    equal_mass_counts,
    floored,
    inclusion_probs,
    least_share,
    schedule,
    sequence,
)
from alframe.stats.ranks import shuffled_argsort
from alframe.tensors import as_array

LEAST_ROWS = 4  # in the average stratum; with fewer, strata cannot differ in size


class Stratified(QueryStrategy):
    """Random rows from strata of the surrogate's score. Every budget is a prefix of one sequence.

    Args:
        allocation: "proportional" gives every row the same chance. "neyman" gives more to rows whose guessed
            standard deviation is high (Neyman 1934), above a floor that falls as the budget grows.
        strata: how many to cut.
        spread: a group for each row, or "predicted". Half the budget then goes equally to each group.
    """

    draw = Draw.INCLUSION
    adaptive = False
    herded = 0  # how many of the first places `arrange` is told of

    def __init__(self, allocation: str = "neyman", strata: int = 10, spread: Any = None) -> None:
        self.weighted = choose({"proportional": False, "neyman": True}, allocation, "allocation")
        self.strata = check_whole(strata, "strata")
        self.spread = spread

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        state = history.state or self.plan(task, generator)
        order, counts, turn = state["order"], state["counts"].numpy(), float(state["turn"])
        rounds = state["rounds"].numpy() if "rounds" in state else _level_rounds(counts)
        # The rows past the strata are drawn only once those are spent.
        useful, start, end = len(rounds), len(history), len(history) + count
        places = np.r_[sequence(rounds, start, end, turn), max(start, useful) : end].astype(np.int64)
        probs = torch.full((len(order),), end / len(order), dtype=torch.float64)
        if "self_weighting" not in state:
            probs[order[:useful]] = torch.from_numpy(inclusion_probs(rounds, counts, end).repeat(counts))
            probs[order[useful:]] = max(end - useful, 0) / max(len(order) - useful, 1)
        strata = torch.from_numpy(counts.cumsum().searchsorted(places, side="right"))
        return Query(order[places], probabilities=probs, state=state, strata=strata)

    def within(self, rows: Tensor) -> Self:
        part = copy.copy(self)
        if not (self.spread is None or isinstance(self.spread, str)):
            part.spread = as_array(self.spread)[rows.numpy()]
        return part

    def arrange(
        self, task: Task, strata: list[Tensor], first: np.ndarray, generator: torch.Generator
    ) -> Tensor:
        """The strata end to end, each in the order to draw it. Each place is equally likely for each row.

        `first` holds the places that will be drawn first, in that order.
        """
        return torch.cat([rows[torch.randperm(len(rows), generator=generator)] for rows in strata])

    def plan(self, task: Task, generator: torch.Generator) -> dict[str, Tensor]:
        surrogate, size = task.surrogate, len(task.pool)
        order, turn = shuffled_argsort(surrogate.score, generator), uniform(generator)
        sizes, last = np.ones(size), torch.zeros(size, dtype=torch.bool)
        if self_weighting := not self.weighted and self.spread is None:
            # Strata of one size give every row the same chance, if chance says which rows are left over.
            last[torch.randperm(size, generator=generator)[: size % self._strata_for(size)]] = True
        elif self.weighted and surrogate.matters.any():
            sizes, last = surrogate.std.numpy(), ~surrogate.matters
        order, rest = order[~last[order]], order[last[order]]
        masses = np.zeros(size)
        masses[order.numpy()] = floored(sizes[order.numpy()], least_share(0))
        groups = (
            self._groups(task, order, masses)
            if self.spread is not None
            else [(order, self._strata_for(size if self_weighting else len(order)))]
        )
        strata = [
            part
            for rows, count in groups
            for part in rows.split(equal_mass_counts(masses[rows.numpy()], count).tolist())
        ]
        order, counts = torch.cat(strata), np.array([len(rows) for rows in strata])
        rounds = schedule(counts, np.add.reduceat(sizes[order.numpy()], counts.cumsum() - counts) / counts)
        order = self.arrange(task, strata, sequence(rounds, 0, self.herded, float(turn)), generator)
        return {
            "order": torch.cat([order, rest[torch.randperm(len(rest), generator=generator)]]),
            "counts": torch.from_numpy(counts),
            "rounds": torch.from_numpy(rounds),
            "turn": turn,
        } | ({"self_weighting": torch.tensor(True)} if self_weighting else {})

    def _strata_for(self, rows: int) -> int:
        return min(self.strata, math.ceil(rows / LEAST_ROWS))

    def _groups(self, task: Task, order: Tensor, masses: np.ndarray) -> list[tuple[Tensor, int]]:
        """The sorted rows of each group, with its number of strata."""
        codes, _ = group_codes(self.spread, task.pool)
        counts = codes[order].bincount()
        groups = order[codes[order].argsort(stable=True)].split(counts[counts > 0].tolist())
        if not task.surrogate.matters.any():
            raise InputError("no label can change this metric, so there is no budget to spread")
        shares = [(masses[rows.numpy()].sum() / masses.sum() + 1 / len(groups)) / 2 for rows in groups]
        strata = max(self.strata, 4 * len(groups))
        return [(rows, round(share * strata)) for rows, share in zip(groups, shares, strict=True)]


def _level_rounds(counts: np.ndarray) -> np.ndarray:
    """One row of every stratum a round, as a stored draw that names no rounds has it."""
    return np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
