"""What a strategy and an estimator are allowed to know."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
from torch import Tensor

from alframe.core.history import History
from alframe.data import Classes, Kind, LabelSpace, Pool, Sample, Sphere
from alframe.data.moving import moved
from alframe.data.sample import Labels
from alframe.errors import InputError, RowError
from alframe.inference.phantom import extremes
from alframe.metrics import Loss, Metric, get_metric
from alframe.models.inputs import Inputs
from alframe.surrogates import Surrogate, surrogate_for

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Task:
    """The unlabelled domain, the metric to estimate on it, and the level of the interval.

    With `population`, the interval is for the population that the pool was drawn from.
    """

    domain: Pool | Sphere
    metric: Metric = field(default_factory=lambda: get_metric("error"))
    level: float = 0.95
    population: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.domain, Pool | Sphere):
            raise InputError(
                f"expected an alframe.Pool, not {type(self.domain).__name__}: see Pool(probs=...)"
            )
        if not isinstance(self.level, Real) or not 0 < self.level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {self.level!r}")
        if not isinstance(self.population, bool | np.bool_):
            raise InputError(f"population must be True or False, not {self.population!r}")
        object.__setattr__(self, "level", float(self.level))

    @property
    def pool(self) -> Pool:
        if not isinstance(self.domain, Pool):
            raise InputError("a pool is needed here, but the domain is a sphere")
        return self.domain

    @property
    def sphere(self) -> Sphere:
        if not isinstance(self.domain, Sphere):
            raise InputError("a sphere is needed here, but the domain is a pool")
        return self.domain

    @property
    def loss(self) -> Loss:
        """The metric, where it has to be a mean of per-row losses."""
        if not isinstance(self.metric, Loss):
            raise InputError(
                f"{self.metric.name} is not a mean of per-row losses: use a fixed budget and estimator "
                "'horvitz_thompson', with strategy 'balanced_herding', 'stratified' or 'random'"
            )
        return self.metric

    @cached_property
    def space(self) -> LabelSpace:
        """What a label is."""
        return self.metric.space(self.domain) if isinstance(self.domain, Pool) else Classes(range(2))

    @cached_property
    def surrogate(self) -> Surrogate:
        """What the pool suggests of each row's loss."""
        return surrogate_for(self.pool, self.metric)

    @property
    def by_class(self) -> bool:
        """Whether each row is predicted to be of one class, as its label will be."""
        return self.pool.predicts and isinstance(self.space, Classes)

    def codes(self, labels: Any, rows: Sequence[int]) -> list[Any]:
        """The code of each row's label, or in its place the `InputError` that says what is wrong with it."""
        space, pool = self.space, self.pool
        if not isinstance(space, Kind):
            return space.codes(pool.align(labels, "the labels", rows)[0], len(rows))
        found = space.codes(labels, 1) if len(rows) == 1 and isinstance(labels, Mapping) else None
        if found is None or isinstance(found[0], InputError):  # a dict is of rows, unless it is a lone label
            found = space.codes(pool.align(labels, "the labels", rows)[0], len(rows))
        for model, (place, row) in product(self.metric.models or [pool], enumerate(rows)):
            try:
                if row in range(len(pool)) and not isinstance(found[place], InputError):
                    space.check(found[place], model.predictions[int(row)])
            except InputError as error:
                found[place] = error
        return found

    def checked(self, labels: Any, name: str) -> Labels:
        """The block of codes for every row's label, or a `RowError` for the first bad one."""
        codes = self.space.checked(labels, len(self.pool), name)
        for row, code in enumerate(
            self.codes(codes, range(len(codes))) if isinstance(self.space, Kind) else ()
        ):
            if isinstance(code, InputError):
                raise RowError(name, row, f"has a bad label: {code}")
        return codes

    def losses(self, history: History) -> Tensor:
        """(..., n) float64 loss of each labelled row."""
        return self.loss.losses(self.pool, history.rows, history.labels)

    def sample(self, history: History) -> Sample:
        """The history's sample, in which the rows whose labels cannot matter enter as certain ones."""
        sample, matters = history.sample(len(self.pool)), self.surrogate.matters
        if matters.all():
            return sample
        # All have the loss 0, so one will do. Only a population needs many, since their share is in doubt.
        idle = (~matters).nonzero()[:, 0]
        rows = idle[:: -(-len(idle) // (1024 if self.population else 1))]
        labels = extremes(self.metric, self.pool, rows, self.space)[0]
        kept = matters[sample.rows]
        if not kept.all():
            sample = sample.subset(kept).calibrated(len(matters) - len(idle))
        return sample.with_certain(rows, labels, len(idle) / len(rows))

    def inputs(self, history: History) -> Tensor | Inputs:
        """The inputs, or else the (..., n, d) features or points, of all that was asked for."""
        if isinstance(self.domain, Sphere):
            return history.points
        return (self.domain.inputs or self.domain.require_features())[history.rows]

    def derived(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(self, *arguments)`, which runs again only if the arguments differ from the last."""
        last = self._derived.get(function)
        if last is None or not all(map(np.array_equal, last[0], arguments)):
            last = self._derived[function] = arguments, function(self, *arguments)
        return last[1]

    @cached_property
    def _derived(self) -> dict[Callable[..., Any], tuple[Any, Any]]:
        return {}

    def within(self, rows: Tensor) -> Self:
        """The same task on some rows of the pool."""
        return replace(self, domain=self.pool.subset(rows), metric=moved(self.metric, rows, len(self.pool)))
