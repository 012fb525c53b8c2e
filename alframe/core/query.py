"""A request for labels, and how it was drawn.

Shapes: `...` stands for the replicate axis. It is absent unless a part declares `batched = True`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.sampling.steps import Stage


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
        strata: (k,) int64, if an inclusion draw fixed how many rows each stratum gives. Number them so that
            neighbours are alike, and the interval gets the credit. By default there is one.
        stage: left by `History`, in place of `probabilities` that it does not keep.
    """

    rows: Tensor | None = None
    points: Tensor | None = None
    probabilities: Tensor | None = None
    state: Mapping[str, Tensor] = field(default_factory=dict)
    draw: Draw = Draw.DETERMINISTIC
    strata: Tensor | None = None
    stage: Stage | None = field(default=None, repr=False)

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

    def head(self, count: int) -> Self:
        """Its first `count` rows or points."""
        if count >= len(self):
            return self
        if self.points is not None:
            return replace(self, points=self.points[..., :count, :])
        return self.where(torch.arange(len(self)) < count)

    def where(self, mask: Tensor) -> Self:
        """The rows of a (k,) mask, as if the others had not been drawn."""
        stage = self.stage and replace(self.stage, sizes=self.stage.sizes[mask], left=self.stage.left[mask])
        strata = None if self.strata is None else self.strata[mask]
        return replace(self, rows=self.require_rows()[..., mask], strata=strata, stage=stage)

    def summarised(self, size: int) -> Self:
        """Without what it holds for each of the pool's `size` rows, as far as no estimator needs that."""
        state = {name: held for name, held in self.state.items() if size not in getattr(held, "shape", ())}
        return replace(self, state=state, probabilities=None if self.stage else self.probabilities)
