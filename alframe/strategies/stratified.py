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
        order, counts, turn = state["order"].numpy(), state["counts"].numpy(), float(state["turn"])
        rounds = state["rounds"].numpy() if "rounds" in state else _level_rounds(counts)
        # The rows past the strata are drawn only once those are spent.
        useful, start, end = len(rounds), len(history), len(history) + count
        places = np.r_[sequence(rounds, start, end, turn), max(start, useful) : end].astype(np.int64)
        probs = np.full(len(order), end / len(order))
        if "self_weighting" not in state:
            probs[order[:useful]] = inclusion_probs(rounds, counts, end).repeat(counts)
            probs[order[useful:]] = max(end - useful, 0) / max(len(order) - useful, 1)
        strata = torch.from_numpy(counts.cumsum().searchsorted(places, side="right"))
        return Query(torch.from_numpy(order[places]), None, torch.from_numpy(probs), state, strata=strata)

    def within(self, rows: Tensor) -> Self:
        part = copy.copy(self)
        if not (self.spread is None or isinstance(self.spread, str)):
            part.spread = as_array(self.spread)[rows.numpy()]
        return part

    def arrange(
        self, task: Task, order: np.ndarray, counts: np.ndarray, first: np.ndarray, generator: torch.Generator
    ) -> np.ndarray:
        """Each stratum in the order to draw it. Each place is equally likely for each of its rows.

        Args:
            order: the rows of strata of `counts`, end to end.
            first: the places that will be drawn first, in that order.
        """
        strata = np.split(order, counts.cumsum()[:-1])
        return np.concatenate([_shuffled(rows, generator) for rows in strata])

    def plan(self, task: Task, generator: torch.Generator) -> dict[str, Tensor]:
        surrogate, size = task.surrogate, len(task.pool)
        order, turn = surrogate.ranks.shuffled(generator), uniform(generator)
        weighted = self.weighted and bool(surrogate.matters.any())
        rest, last = order[:0], ~surrogate.matters.numpy() if weighted else np.zeros(size, bool)
        if self_weighting := not self.weighted and self.spread is None:
            # Strata of one size give every row the same chance, if chance says which rows are left over.
            last[_shuffled(np.arange(size), generator)[: size % self._strata_for(size)]] = True
        if last.any():
            order, rest = order[~last[order]], order[last[order]]
        sizes = surrogate.std.numpy().take(order) if weighted else np.ones(len(order))
        if self.spread is None:  # replicates differ only in their ties, so they share this
            counts, rounds = task.derived(
                _cut, sizes, self._strata_for(size if self_weighting else len(order))
            )
        else:
            places, counts = self._by_group(task, order, floored(sizes, least_share(0)))
            order, rounds = order[places], _rounds(counts, sizes[places])
        order = self.arrange(task, order, counts, sequence(rounds, 0, self.herded, float(turn)), generator)
        return {
            "order": torch.from_numpy(np.concatenate([order, _shuffled(rest, generator)])),
            "counts": torch.from_numpy(counts),
            "rounds": torch.from_numpy(rounds),
            "turn": turn,
        } | ({"self_weighting": torch.tensor(True)} if self_weighting else {})

    def _strata_for(self, rows: int) -> int:
        return min(self.strata, math.ceil(rows / LEAST_ROWS))

    def _by_group(self, task: Task, order: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `order`, one group after another; and the counts of the strata that they form."""
        codes = group_codes(self.spread, task.pool)[0].numpy()[order]
        if not task.surrogate.matters.any():
            raise InputError("no label can change this metric, so there is no budget to spread")
        places, rows = codes.argsort(stable=True), np.bincount(codes)
        groups, total = np.split(masses[places], rows[rows > 0].cumsum()[:-1]), masses.sum()
        strata = max(self.strata, 4 * len(groups))
        counts = (round((group.sum() / total + 1 / len(groups)) / 2 * strata) for group in groups)
        return places, np.concatenate(list(map(equal_mass_counts, groups, counts)))


def _cut(task: Task, sizes: np.ndarray, strata: int) -> tuple[np.ndarray, np.ndarray]:
    """The strata's counts, and the round of each place."""
    counts = equal_mass_counts(floored(sizes, least_share(0)), strata)
    return counts, _rounds(counts, sizes)


def _rounds(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return schedule(counts, np.add.reduceat(sizes, counts.cumsum() - counts) / counts)


def _shuffled(rows: np.ndarray, generator: torch.Generator) -> np.ndarray:
    return rows[torch.randperm(len(rows), generator=generator).numpy()]


def _level_rounds(counts: np.ndarray) -> np.ndarray:
    """One row of every stratum a round, as a stored draw that names no rounds has it."""
    return np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
