"""The difference between two models' metrics on the same rows."""

from collections.abc import Sequence
from typing import Any, Self

from torch import Tensor

from alframe.data import LabelSpace, Pool
from alframe.data.moving import moved
from alframe.data.sample import Labels
from alframe.metrics.base import Loss, Metric


def gap(metric: Metric, models: Sequence[Pool]) -> "Gap":
    """The first model's `metric` minus the second's. A draw for it serves every pair of `models`."""
    return LossGap(metric, models) if isinstance(metric, Loss) else Gap(metric, models)


class Gap(Metric):
    def __init__(self, metric: Metric, models: Sequence[Pool]) -> None:
        self.metric, self.models, self.name = metric, models, f"{metric.name} difference"
        self.regression, self.smooth = metric.regression, metric.smooth
        self.greater_is_better = metric.greater_is_better
        span = metric.bounds[1] - metric.bounds[0]
        self.bounds = (-span, span)

    @property
    def is_share(self) -> bool:
        return self.metric.is_share

    def value(self, pool: Pool, rows: Tensor, labels: Labels, weights: Tensor) -> Tensor | float:
        first, second = (self.metric.value(model, rows, labels, weights) for model in self.models[:2])
        return first - second

    def statistics(self, pool: Pool, rows: Tensor, labels: Labels) -> Any:
        return [self.metric.statistics(model, rows, labels) for model in self.models[:2]]

    def reduce(self, statistics: Any, weights: Tensor) -> Tensor:
        first, second = (self.metric.reduce(part, weights) for part in statistics)
        return first - second

    def influence(self, pool: Pool, rows: Tensor, labels: Labels, weights: Tensor) -> Tensor:
        first, second = (self.metric.influence(model, rows, labels, weights) for model in self.models[:2])
        return first - second

    def space(self, pool: Pool) -> LabelSpace:
        return self.metric.space(pool)

    def positive(self, pool: Pool) -> int | None:
        return self.metric.positive(pool)

    def within(self, rows: Tensor) -> Self:
        return type(self)(
            moved(self.metric, rows, len(self.models[0])), [model.subset(rows) for model in self.models]
        )

    def check(self, pool: Pool) -> None:
        for model in self.models:
            self.metric.check(model)


class LossGap(Loss, Gap):
    """A row on which the models agree adds nothing, whatever its label."""

    metric: Loss

    def losses(self, pool: Pool, rows: Tensor, labels: Labels) -> Tensor:
        first, second = (self.metric.losses(model, rows, labels) for model in self.models[:2])
        return first - second

    def statistics(self, pool: Pool, rows: Tensor, labels: Labels) -> Tensor:
        first, second = Gap.statistics(self, pool, rows, labels)
        return first - second

    def distance(self, first: Pool, second: Pool) -> Tensor:
        return self.metric.distance(first, second)
