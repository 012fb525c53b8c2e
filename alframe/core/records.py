"""What passes around the loop: queries, their history, and estimates.

Shapes: `...` stands for the replicate axis. It is absent unless a part declares `batched = True`.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import torch
from torch import Tensor

from alframe.data import Sample
from alframe.errors import InputError
from alframe.stats.steps import Steps


class Draw(StrEnum):
    """How a strategy draws, which decides the estimators that are valid for it."""

    UNIFORM = "uniform"
    """A simple random sample."""
    INCLUSION = "inclusion"
    """`Query.probabilities` is each pool row's chance of being in this query or an earlier one."""
    STEPWISE = "stepwise"
    """Rows come one by one, each from the unasked rows in proportion to `Query.probabilities`."""
    DETERMINISTIC = "deterministic"
    """No chances are known."""

    @property
    def one_by_one(self) -> bool:
        """Whether it can be read as a series of single draws with known chances."""
        return self in (Draw.UNIFORM, Draw.STEPWISE)

    @property
    def estimator(self) -> str:
        """The name of the estimator that suits it best."""
        return {Draw.INCLUSION: "horvitz_thompson", Draw.STEPWISE: "lure"}.get(self, "mean")


@dataclass(frozen=True, eq=False)
class Query:
    """A request for labels, of either pool rows or synthesised points.

    Attributes:
        rows: (..., k) int64 indices into the whole pool.
        points: (..., k, d) inputs that the strategy made.
        probabilities: (N,) float64 over the whole pool; see `Draw`.
        state: whatever the strategy needs at its next turn. It comes back as `History.state`.
        draw: copied from the strategy by the loop.
    """

    rows: Tensor | None = None
    points: Tensor | None = None
    probabilities: Tensor | None = None
    state: Mapping[str, Tensor] = field(default_factory=dict)
    draw: Draw = Draw.DETERMINISTIC

    def __post_init__(self) -> None:
        if (self.rows is None) == (self.points is None):
            raise InputError("a query holds either rows or points")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of its labels, (..., k)."""
        return tuple(self.require_rows().shape if self.points is None else self.points.shape[:-1])

    def __len__(self) -> int:
        return self.shape[-1]

    def require_rows(self) -> Tensor:
        if self.rows is None:
            raise InputError("pool rows are needed here, but the strategy synthesises points")
        return self.rows

    def require_points(self) -> Tensor:
        if self.points is None:
            raise InputError("points are needed here, but the strategy picks pool rows")
        return self.points


@dataclass(frozen=True, eq=False)
class History:
    """The queries so far and their labels. It never changes: the loop makes a new one at each step.

    Attributes:
        queries: in the order asked.
        answers: blocks of labels that line up, end to end, with the queries. Estimators and adaptive
            strategies only see a history in which every query is answered.
        shape: the replicate axis, () or (R,).
    """

    queries: tuple[Query, ...] = ()
    answers: tuple[Tensor, ...] = ()
    shape: tuple[int, ...] = ()
    _count: int = field(default=0, repr=False)

    @classmethod
    def of(cls, sample: Sample) -> "History":
        """One query that would give this sample."""
        draw = Draw.DETERMINISTIC if sample.chances is None else Draw.INCLUSION
        return (
            cls().with_query(Query(sample.rows, None, sample.chances, draw=draw)).with_labels(sample.labels)
        )

    @classmethod
    def asking(cls, queries: Iterable[Query]) -> "History":
        """A single run's queries, with no labels yet."""
        asked = tuple(queries)
        return cls(asked, _count=sum(map(len, asked)))

    def __len__(self) -> int:
        """How many labels have been asked for."""
        return self._count

    def with_query(self, query: Query) -> "History":
        return replace(self, queries=(*self.queries, query), _count=self._count + len(query))

    def with_labels(self, labels: Tensor) -> "History":
        return replace(self, answers=(*self.answers, labels))

    def first(self, count: int) -> "History":
        """The first `count` queries of a single run, without their labels."""
        return self.asking(self.queries[:count])

    @cached_property
    def rows(self) -> Tensor:
        """(..., n) pool rows, in the order asked."""
        return self._join([query.require_rows() for query in self.queries])

    @cached_property
    def points(self) -> Tensor:
        """(..., n, d) synthesised points, once there are any."""
        return torch.cat([query.require_points() for query in self.queries], dim=-2)

    @cached_property
    def labels(self) -> Tensor:
        """(..., n) codes: int64 class indices, or float64 numbers. A vector label adds a last axis."""
        return self._join(list(self.answers))

    @property
    def state(self) -> Mapping[str, Tensor]:
        """What the strategy left with its last query; empty at first."""
        return self.queries[-1].state if self.queries else {}

    @property
    def draw(self) -> Draw:
        return self.queries[-1].draw

    def unasked(self, size: int) -> Tensor:
        """(..., size) mask of the pool rows that may still be asked for."""
        return torch.ones(*self.shape, size, dtype=torch.bool).scatter_(-1, self.rows, False)

    def inclusion(self, size: int) -> Tensor:
        """(size,) chance of each pool row to be among `rows`, after a uniform or an inclusion draw."""
        known = self.queries[-1].probabilities
        return torch.full((size,), len(self) / size, dtype=torch.float64) if known is None else known

    def chances(self, size: int) -> Tensor | None:
        """(size,) chance of each pool row to be among `rows`, after any draw; None if none is known."""
        if not self.queries or self.draw is Draw.DETERMINISTIC:
            return None
        if self.draw is Draw.STEPWISE:
            first = self.queries[self._before_steps].probabilities
            return self.steps(torch.ones(size, dtype=torch.bool) if first is None else first > 0).inclusion()
        return self.inclusion(size)

    def sample(self, size: int) -> Sample:
        """The labelled rows of a pool of `size`, with their design weights."""
        return Sample(self.rows, self.labels, self.chances(size))

    def steps(self, matters: Tensor) -> Steps:
        """A uniform or stepwise draw as single draws, among the rows of the mask `matters`.

        Rows that were in hand before it began count for themselves alone.
        """
        asked = ((query.require_rows(), query.probabilities) for query in self.queries)
        return Steps(asked, matters, aside=len(self.first(self._before_steps)))

    @property
    def _before_steps(self) -> int:
        """How many queries come before the last run of single draws."""
        others = (place for place, query in enumerate(self.queries, start=1) if query.draw is Draw.INCLUSION)
        return max(others, default=0)

    def _join(self, blocks: list[Tensor]) -> Tensor:
        if not blocks:
            return torch.empty(*self.shape, 0, dtype=torch.int64, device="cpu")
        return torch.cat(blocks, dim=len(self.shape))


@dataclass(frozen=True, eq=False)
class Estimate:
    """What the labels say about the risk. A batched estimator gives one number a replicate.

    Attributes:
        low, high: the interval, or NaN where there is none.
        assumes: in words, what the interval rests on, or why there is none.
        warnings: reasons to distrust the interval.
        worth: about how many uniformly random labels would give the same variance, if known.
    """

    value: float | Tensor
    low: float | Tensor = math.nan
    high: float | Tensor = math.nan
    assumes: str = ""
    warnings: tuple[str, ...] = ()
    worth: float = math.nan
