"""A classifier's weighted labels, as the tables and curves read them."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from alframe.core import History, Task
from alframe.data import Pool
from alframe.errors import InputError
from alframe.inference.counts import estimated_counts
from alframe.metrics.base import Metric, members


def positive_class(pool: Pool, metric: Metric) -> int | None:
    """The code of the class that the metric is about, or else of the positive one of two."""
    code = metric.positive(pool)
    return pool.space.positive(None, pool.predictions) if code is None else code


class Labelled:
    """The `sample` of a `pool`, of which `pending` more rows await labels.

    Attributes:
        reached: (N,) marks the rows that had a chance of a label.
    """

    def __init__(self, task: Task, history: History) -> None:
        answered, pool = history.answered(), task.pool
        if task.metric.regression or not (pool.predicts and pool.classifies):
            raise InputError("this needs a pool that predicts classes, and a metric that scores them")
        self.pool, self.sample = pool, answered.sample().calibrated(len(pool))
        self.reached, self.pending = answered.inclusion() > 0, len(history) - len(answered)
        self.level, self.population = task.level, bool(task.population)
        self.positive = positive_class(pool, task.metric)

    def classes(self) -> dict[Any, int]:
        """Each class's code, by name. Plain numbers are those that occur."""
        if self.pool.classes is not None:
            return {name: code for code, name in enumerate(self.pool.classes)}
        return {code: code for code in np.union1d(self.pool.predictions, self.sample.labels).tolist()}

    def code(self, name: Any) -> int:
        found = self.pool.space.positive(str(name), self.pool.predictions)
        if found is None:
            raise InputError(f"{name!r} is not one of the classes")
        return found

    def predicted(self, code: int) -> Tensor:
        """(N,) which rows of the pool are predicted to be in a class."""
        return members(self.pool, self.pool.predictions, code)

    def true(self, code: int) -> np.ndarray:
        """(n,) which labelled rows are in a class."""
        return members(self.pool, self.sample.labels, code).numpy()

    def counts(self, stratum: Tensor, kinds: np.ndarray) -> np.ndarray:
        """The (3, k) estimate and interval of how many rows of an (N,) mask are of each of (n, k) kinds."""
        inside, size = stratum[self.sample.rows], int(stratum.sum())
        part, kinds = self.sample.subset(inside), kinds[inside.numpy()]
        if not part.random and 0 < len(part) < size:  # the rows count alike, and give no interval
            return kinds.mean(0) * [[size], [np.nan], [np.nan]]
        if not self.reached[stratum].all():  # the labelled rows speak for themselves alone
            part = replace(part, weights=part.fixed)
        return estimated_counts(kinds, part, size, self.level)

    def assumes(self, otherwise: str) -> str:
        """What a figure rests on, given what it does after an ordinary draw."""
        scope = " It describes this pool alone, not its population." * self.population
        if len(self.sample) == len(self.pool):
            return "Every row is labelled, so this is exact." + scope
        if not self.sample.random:
            return "The rows were not drawn with known chances, so this may be far off."
        return otherwise + " It takes the pending rows to be missing at random." * bool(self.pending) + scope
