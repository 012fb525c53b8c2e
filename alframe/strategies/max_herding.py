"""MaxHerding (Bae, Oliveira and Sutherland): rows to learn from, picked without a model."""

import torch

from alframe.core import History, Query, Task
from alframe.data.coordinates import coordinates
from alframe.kernels.coverage import cover
from alframe.strategies.rounds import InRounds

FIRST_ROUND = 10


class MaxHerding(InRounds):
    """Rows that together lie near as much of the pool as they can, by its features or its flattened inputs.

    It reads no label. The kernel narrows each time that the picks have doubled.
    """

    adaptive = False

    def plan(self, task: Task, history: History, generator: torch.Generator) -> Query:
        features = coordinates(task.pool, task.metric.regression)
        count = min(max(FIRST_ROUND, len(history)), len(features) - len(history))
        return Query(cover(features, history.rows, torch.ones(len(features)), count, generator).cpu())
