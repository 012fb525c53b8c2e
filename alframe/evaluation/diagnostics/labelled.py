"""A classifier's weighted labels, as the tables and curves read them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from torch import Tensor

from alframe.data import Pool, Sample
from alframe.errors import InputError
from alframe.evaluation.evidence import Evidence
from alframe.metrics.base import members
from alframe.stats.counts import estimated_counts


@dataclass(frozen=True, eq=False)
class Labelled:
    """The `sample` of a `pool`, of which `pending` more rows await labels.

    Attributes:
        positive: the code of the class that the metric is about, or else of the positive one of two.
    """

    pool: Pool
    sample: Sample
    level: float
    pending: int
    positive: int | None
    population: bool

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        task, sample, pool = evidence.task, evidence.sample, evidence.task.pool
        if task.metric.regression or not (pool.predicts and pool.classifies):
            raise InputError("this needs a pool that predicts classes, and a metric that scores them")
        positive = task.metric.positive(pool)
        if positive is None:
            positive = pool.space.positive(None, pool.predictions)
        return cls(
            pool, sample, task.level, len(evidence.codes) - len(sample), positive, bool(task.population)
        )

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

    def said(self, code: int) -> Tensor:
        """(N,) which rows of the pool are predicted to be in a class."""
        return members(self.pool, self.pool.predictions, code)

    def true(self, code: int) -> np.ndarray:
        """(n,) which labelled rows are in a class."""
        return members(self.pool, self.sample.labels, code).numpy()

    def counts(self, stratum: Tensor, kinds: np.ndarray) -> np.ndarray:
        """The (3, k) estimate and interval of how many rows of an (N,) mask are of each of (n, k) kinds."""
        inside, size, chances = stratum[self.sample.rows].numpy(), int(stratum.sum()), self.sample.chances
        spare = self.sample.weights.numpy()[inside] - 1
        if chances is None:  # the rows count alike, and give no interval
            found = estimated_counts(kinds[inside], spare + 1, size, self.level)
            return found if size == len(spare) else found * [[1], [np.nan], [np.nan]]
        # If some rows could not be drawn, the labelled ones speak for themselves alone.
        return estimated_counts(kinds[inside], spare * bool(chances[stratum].all()), size, self.level)

    def assumes(self, otherwise: str) -> str:
        """What a figure rests on, given what it does after an ordinary draw."""
        scope = " It describes this pool alone, not its population." * self.population
        if len(self.sample) == len(self.pool):
            return "Every row is labelled, so this is exact." + scope
        if self.sample.chances is None:
            return "The rows were not drawn with known chances, so this may be far off."
        return otherwise + " It takes the pending rows to be missing at random." * bool(self.pending) + scope
