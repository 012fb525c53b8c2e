"""Active testing: importance sampling from a surrogate that learns from the labels."""

import torch

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.errors import InputError, check_whole


class ActiveTesting(QueryStrategy):
    """Rows one by one, in proportion to the loss that the refitted surrogate expects (Kossen et al. 2021).

    The loss is counted from that of a right prediction, so accuracy gets the draw that error does.

    Args:
        batch_size: the labels between two fits.
        floor: the least probability, as a share of a uniform draw's. It bounds the weights.
    """

    draw = Draw.STEPWISE

    def __init__(self, batch_size: int = 10, floor: float = 0.2) -> None:
        if not (isinstance(floor, int | float) and 0 < floor <= 1):
            raise InputError(f"floor must be above 0 and at most 1, not {floor!r}")
        self.batch_size, self.floor = check_whole(batch_size, "batch_size"), floor

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        surrogate = task.surrogate.fit(history.sample()) if history else task.surrogate
        in_play = history.unasked(len(task.pool))
        if (in_play & surrogate.matters).any():  # rows whose labels cannot matter come last
            in_play &= surrogate.matters
        losses = (surrogate.mean - surrogate.control).abs() * in_play
        sizes = losses.clamp(min=self.floor * float(losses[in_play].mean()) or 1) * in_play
        count = min(count, self.batch_size, int(in_play.sum()))
        return Query(torch.multinomial(sizes, count, generator=generator), probabilities=sizes / sizes.sum())
