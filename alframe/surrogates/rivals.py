"""The surrogate of a difference between models."""

from functools import cached_property, reduce
from typing import Any

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.data.pool import comparable
from alframe.metrics import Loss
from alframe.metrics.base import differ
from alframe.metrics.gap import Gap
from alframe.randomness import make_generator
from alframe.surrogates.base import Surrogate, influence_std
from alframe.surrogates.confidence import deviation
from alframe.surrogates.mistakes import mistakes_of


class RivalSurrogate(Surrogate):
    """It has no model of the labels, since one fitted to either side would favour that side."""

    metric: Gap

    @cached_property
    def score(self) -> Tensor:
        first, second = map(self._leaning, self.metric.models[:2])
        return first - second

    @cached_property
    def mean(self) -> Tensor:
        return self.control

    @cached_property
    def std(self) -> Tensor:
        first, *others = models = self.metric.models
        if not isinstance(self.metric, Loss):
            return sum(self._distance(first, other).square() for other in others).sqrt()  # type: ignore[union-attr]
        # Each model against three others stands for all pairs, and of up to seven models is all pairs.
        count = len(models)
        steps = {1, count // 3, count // 2} - {0}
        pairs = sorted({tuple(sorted((one, (one + step) % count))) for one in range(count) for step in steps})
        return sum(self.metric.distance(models[a], models[b]).square() for a, b in pairs).sqrt()  # type: ignore[union-attr]

    @cached_property
    def matters(self) -> Tensor:
        """In a difference of ratios, rows on which the models agree still set the denominators."""
        first, *others = self.metric.models
        # A user's own metric may read any column, so only the built-in ones are known to ignore these.
        if not type(self.metric.metric).__module__.startswith("alframe.") and any(
            _differ(_side_columns(first), _side_columns(other)) for other in others
        ):
            return torch.ones(len(self.pool), dtype=torch.bool)
        if not isinstance(self.metric, Loss):
            return torch.full(
                (len(self.pool),), any(_differ(_outputs(first), _outputs(one)) for one in others)
            )
        return reduce(Tensor.add_, (self.metric.distance(first, other) for other in others)) > 0

    def _distance(self, first: Pool, second: Pool) -> Tensor:
        if not first.classifies or self.metric.regression:
            return (first.predictions.double() - second.predictions).abs()
        mistakes = mistakes_of(first, self.metric.positive(first))
        apart = differ(first.predictions, second.predictions)
        error_prob = torch.maximum(mistakes.prior.sum(1).clamp(max=0.95), apart / 2)
        if not self.metric.smooth:
            return deviation(error_prob)
        wrong = mistakes.wrong_labels(torch.arange(len(first)), make_generator(0)).clone()
        wrong[1::2, apart > 0] = second.predictions[apart > 0].to(wrong)
        return deviation(error_prob) * influence_std(
            Gap(self.metric.metric, [first, second]), first, error_prob, wrong
        )

    def _leaning(self, model: Pool) -> Tensor:
        if not model.classifies or self.metric.regression:
            return model.predictions.double()
        if (positive := self.metric.positive(model)) is not None:
            return mistakes_of(model, positive).score
        return model.error_probability.reshape(len(model), -1).sum(1)


def _outputs(pool: Pool) -> list[Any]:
    return [
        pool.derived(comparable),
        pool.logits,
        pool.probs if pool.logits is None else None,
        pool.confidence,
    ]


def _side_columns(pool: Pool) -> list[Any]:
    return [pool.confidence, pool.uncertainty, pool.features, pool.proxies, *pool.extras.given.values()]


def _differ(columns: list[Any], others: list[Any]) -> bool:
    return len(columns) != len(others) or not all(
        one is other or (isinstance(one, Tensor) and isinstance(other, Tensor) and one.equal(other))
        for one, other in zip(columns, others, strict=True)
    )
