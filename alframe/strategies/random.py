"""The baseline: a simple random sample."""

import torch

from alframe.core import Draw, History, Pool, Query, QueryStrategy, Sphere, Task


class Random(QueryStrategy):
    """Uniform rows without replacement, or uniform points on a sphere."""

    draw = Draw.UNIFORM
    domains = (Pool, Sphere)
    adaptive = False
    batched = True

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        if isinstance(task.domain, Sphere):
            return Query(points=task.domain.sample((*history.shape, count), generator))
        state = history.state
        if "order" not in state:
            orders = [
                torch.randperm(len(task.pool), generator=generator) for _ in range(*history.shape or (1,))
            ]
            if len(history):  # rows that are in hand come first
                orders = [torch.cat([history.rows, orders[0][history.unasked()[orders[0]]]])]
            state = {"order": torch.stack(orders).reshape(*history.shape, -1)}
        return Query(state["order"][..., len(history) : len(history) + count], state=state)
