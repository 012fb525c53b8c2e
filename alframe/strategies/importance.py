"""Importance sampling, one row at a time."""

import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.errors import InputError
from alframe.randomness import uniform
from alframe.sampling.rounds import floored
from alframe.stats.ranks import Ranks

FLOOR = 0.45  # no weight is then much over twice a random sample's, which bounds what a bad guess can cost


class Importance(QueryStrategy):
    """Rows one by one, in proportion to the guessed standard deviation of their loss (Sawade et al. 2010).

    Rows whose labels cannot matter come last, in random order.

    Args:
        power: of the deviation, from 0 to 1. A confidence sequence needs fewest labels at about 0.4, since it
            must also rule out losses on the rows that look safe.
    """

    draw = Draw.STEPWISE
    adaptive = False

    def __init__(self, power: float = 1.0) -> None:
        if not (isinstance(power, int | float) and 0 <= power <= 1):
            raise InputError(f"power must lie between 0 and 1, not {power!r}")
        self.power = power

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        if "order" in history.state:
            state, probs = history.state, history.queries[-1].probabilities
        else:
            sizes, matters = torch.zeros(len(task.pool), dtype=torch.float64), task.surrogate.matters
            matters = matters | ~matters.any()
            sizes[matters] = (
                torch.from_numpy(floored(task.surrogate.std[matters].numpy(), FLOOR)) ** self.power
            )
            probs = sizes / sizes.sum()
            order = race(probs, generator)
            state = {"order": torch.cat([history.rows, order[history.unasked(len(order))[order]]])}
        rows = state["order"][len(history) : len(history) + count]
        if probs is not None and not probs[rows].all():
            # The rows that matter come first, in a query of their own. The rest then have equal chances.
            left = probs[rows] > 0
            rows, probs = (
                (rows[left], probs) if left.any() else (rows, torch.full_like(probs, 1 / len(probs)))
            )
        return Query(rows, probabilities=probs, state=state)


def race(probs: Tensor, generator: torch.Generator, count: int | None = None) -> Tensor:
    """Exponential clocks with these rates ring in the order of draws without replacement."""
    times = uniform(generator, len(probs)).neg_().log1p_().neg_()
    keys = torch.where(probs > 0, -probs / times, times)
    return (
        torch.from_numpy(Ranks.of(keys).order) if count is None else keys.topk(count, largest=False).indices
    )
