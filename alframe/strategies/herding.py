"""Kernel herding as a strategy (Xu, Yu and Sra 2019)."""

import torch

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.data.coordinates import coordinates
from alframe.kernels.herding import advance
from alframe.kernels.kernel import Kernel


class Herding(QueryStrategy):
    """Rows that together resemble the pool, by its features or, without any, by the model's outputs.

    The options are those of `alframe.herd`. Each ask goes on with the same sequence, so batches change
    nothing. No row has a known chance, so the estimate has no interval and may be biased.
    """

    draw = Draw.DETERMINISTIC
    adaptive = False

    def __init__(
        self,
        kernel: str = "rbf",
        bandwidth: float | None = None,
        degree: int = 3,
        whiten: bool = False,
        exact: bool = False,
    ) -> None:
        self.kernel = Kernel(kernel, bandwidth, degree, whiten)
        self.exact = exact

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        features = coordinates(task.pool, task.metric.regression)
        rows, state = advance(features, self.kernel, count, history.state, generator, exact=self.exact)
        return Query(rows, state=state)
