"""The difference between two models' metrics on the same rows."""

from collections.abc import Sequence
from itertools import combinations
from typing import Self

import torch
from torch import Tensor

from alframe.data import LabelSpace, Pool
from alframe.metrics.base import Loss, Metric, differ
from alframe.randomness import make_generator
from alframe.surrogates import Surrogate, with_floor
from alframe.surrogates.confidence import deviation
from alframe.surrogates.influence import mistakes_of, swings


def gap(metric: Metric, models: Sequence[Pool]) -> "Gap":
    """The first model's `metric` minus the second's. Its surrogate serves every pair of `models`."""
    return LossGap(metric, models) if isinstance(metric, Loss) else Gap(metric, models)


class Gap(Metric):
    def __init__(self, metric: Metric, models: Sequence[Pool]) -> None:
        self.metric, self.models, self.name = metric, models, f"{metric.name} difference"
        self.regression, self.smooth, self.plug_in = metric.regression, metric.smooth, metric.plug_in
        self.greater_is_better = metric.greater_is_better
        reach = metric.bounds[1] - metric.bounds[0]
        self.bounds = (-reach, reach)

    @property
    def is_share(self) -> bool:
        return self.metric.is_share

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor | float:
        first, second = (self.metric.value(model, rows, labels, weights) for model in self.models[:2])
        return first - second

    def space(self, pool: Pool) -> LabelSpace:
        return self.metric.space(pool)

    def positive(self, pool: Pool) -> int | None:
        return self.metric.positive(pool)

    def decisive(self, pool: Pool, rows: Tensor) -> list[Tensor]:
        rival = self.models[1]
        return super().decisive(pool, rows) + ([] if self.regression else [rival.predictions[rows]])

    def accounted_for(self, rows: Tensor) -> bool:
        return not differ(*(model.predictions for model in self.models[:2])).index_fill_(0, rows, 0).any()

    def within(self, rows: Tensor) -> Self:
        return type(self)(self.metric, [model.subset(rows) for model in self.models])

    def check(self, pool: Pool) -> None:
        for model in self.models:
            self.metric.check(model)

    def guess(self, pool: Pool) -> Surrogate:
        """It has no model of the labels, since one fitted to either side would favour that side."""
        zero = torch.zeros(len(pool), dtype=torch.float64)
        first, second = map(self._leaning, self.models[:2])
        return Surrogate(first - second, self._sizes(), zero, zero)

    def _sizes(self) -> Tensor:
        sizes = torch.stack([self._distance(self.models[0], other) for other in self.models[1:]]).norm(dim=0)
        return with_floor(sizes) if any(map(self._differs, self.models[1:])) else sizes * 0

    def _distance(self, first: Pool, second: Pool) -> Tensor:
        if not first.classifies or self.regression:
            return (first.predictions.double() - second.predictions).abs()
        mistakes = mistakes_of(first, self.positive(first))
        apart = differ(first.predictions, second.predictions)
        chance = torch.maximum(mistakes.chance.sum(1).clamp(max=0.95), apart / 2)
        if not self.smooth:
            return deviation(chance)
        rivals = mistakes.wrong_labels(make_generator(0)).clone()
        rivals[1::2, apart > 0] = second.predictions[apart > 0]
        return deviation(chance) * swings(Gap(self.metric, [first, second]).influence, first, chance, rivals)

    def _differs(self, other: Pool) -> bool:
        held = [(one.predictions, one.probs, one.confidence) for one in (self.models[0], other)]
        return not all(
            a is b or (a is not None and b is not None and a.equal(b)) for a, b in zip(*held, strict=True)
        )

    def _leaning(self, model: Pool) -> Tensor:
        if not model.classifies or self.regression:
            return model.predictions.double()
        if (positive := self.positive(model)) is not None:
            return mistakes_of(model, positive).score
        return model.error_probability.reshape(len(model), -1).sum(1)


class LossGap(Gap, Loss):  # type: ignore[misc]
    """A row on which the models agree adds nothing whatever its label, so it gets size zero."""

    metric: Loss

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        first, second = (self.metric.losses(model, rows, labels) for model in self.models[:2])
        return first - second

    def _sizes(self) -> Tensor:
        sizes = torch.stack([self.metric.distance(*pair) for pair in combinations(self.models, 2)]).norm(
            dim=0
        )
        if sizes.any():
            sizes[sizes > 0] = with_floor(sizes[sizes > 0])
        return sizes
