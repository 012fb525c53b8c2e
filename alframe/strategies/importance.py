"""Importance sampling, one row at a time."""

import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.errors import InputError
from alframe.randomness import uniform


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
            state, chances = history.state, history.queries[-1].probabilities
        else:
            sizes = task.surrogate.loss_std
            sizes = (sizes > 0) * sizes**self.power if sizes.any() else torch.ones_like(sizes)
            chances = sizes / sizes.sum()
            order = _race(chances, generator)
            state = {"order": torch.cat([history.rows, order[history.unasked(len(order))[order]]])}
        return Query(state["order"][len(history) : len(history) + count], probabilities=chances, state=state)


def _race(chances: Tensor, generator: torch.Generator) -> Tensor:
    """Exponential clocks with these rates ring in the order of draws without replacement."""
    times = uniform(generator, len(chances)).neg_().log1p_().neg_()
    return torch.where(chances > 0, -chances / times, times).argsort()
