"""A classifier's surrogate: the probability of each mistake, and what one would do to the metric."""

from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from alframe.data import Sample
from alframe.randomness import make_generator, uniform
from alframe.stats.ranks import Ranks
from alframe.surrogates.base import Surrogate, influence_std
from alframe.surrogates.confidence import deviation
from alframe.surrogates.mistakes import Mistakes, WrongClass, mistakes_of
from alframe.surrogates.posterior import Posterior

PROBES = 256  # rows that show whether every mistake costs the same, which spares a pass for each wrong label


class ClassifierSurrogate(Surrogate):
    """It starts from the model's confidence. `fit` is a Bayesian logistic regression of the mistakes seen."""

    _posterior: Posterior | None = None
    _seen: Sample | None = None

    @cached_property
    def mistakes(self) -> Mistakes:
        return mistakes_of(self.pool, self.metric.positive(self.pool))

    @cached_property
    def error_prob(self) -> Tensor:
        """The probability that the prediction is wrong."""
        if self._posterior is None:
            return self.mistakes.prior.sum(1).clamp_(max=0.95)
        return 1 - (1 - self._posterior.predict_proba(torch.arange(len(self.pool)))).prod(1)

    @cached_property
    def score(self) -> Tensor:
        score = self.mistakes.score
        if not isinstance(self.mistakes, WrongClass) or (cost := self._jump[1]).min() == cost.max():
            return score
        if self.metric.linear:
            return score * (cost + cost.mean() / 100)
        # Sorted first by its class's cost, so that a rare class, which weighs more, has strata of its own.
        kind = self.mistakes.kind[:, 0]
        typical = kind.bincount(cost) / kind.bincount()
        return (typical / typical.nanmedian()).clamp(min=1).log2().floor().nan_to_num(0, 0)[kind] + score / 2

    @cached_property
    def ranks(self) -> Ranks:
        return self.mistakes.ranks if self.score is self.mistakes.score else Ranks.of(self.score)

    @cached_property
    def mean(self) -> Tensor:
        own = self.error_prob if self._posterior else self.mistakes.predicted.amax(1)
        return torch.maximum(self.error_prob, own).mul_(self._jump[0]).add_(self.control)

    @cached_property
    def std(self) -> Tensor:
        std = deviation(self.error_prob).mul_(self._jump[1])
        return std.lerp_(std.mean(), 1 - self.metric.predictable)

    @cached_property
    def control(self) -> Tensor:
        """The loss if the model is right."""
        if not self.metric.linear:
            return torch.zeros(len(self.pool), dtype=torch.float64)
        blocks = torch.arange(len(self.pool)).split(2**14)
        return torch.cat(
            [self.metric.statistics(self.pool, rows, self.pool.predictions[rows]) for rows in blocks]
        )

    def fit(self, sample: Sample) -> Self:
        fitted = type(self)(self.pool, self.metric)
        kept = {"mistakes", "control", "_jump"} & vars(self).keys()
        vars(fitted).update({name: vars(self)[name] for name in kept})
        fitted._posterior, fitted._seen = Posterior(self.mistakes, sample), sample
        return fitted

    def sample_labels(self, generator: torch.Generator, rows: Tensor | None = None, count: int = 1) -> Tensor:
        rows = torch.arange(len(self.pool)) if rows is None else rows
        probs = self.mistakes.prior[rows] if self._posterior is None else self._posterior.predict_proba(rows)
        # Each row's draws lie at even steps from a random start, so its events come at nearly their rate.
        steps = torch.arange(count)[:, None, None] / count
        events = (uniform(generator, *probs.shape) + steps).frac_() < probs
        return self.mistakes.labels(rows, events, self._seen, generator)

    @cached_property
    def _jump(self) -> tuple[Tensor, Tensor]:
        """What a mistake adds to each row's loss or influence: its mean, and its root mean square."""
        every, generator = torch.arange(len(self.pool)), make_generator(0)
        if self.metric.linear:
            jumps = self._jumps(every[:: -(-len(every) // PROBES)], generator)
            if (jumps == jumps[0, 0]).all() and jumps.any():
                return jumps[0, 0].expand(len(every)), jumps[0, 0].abs().expand(len(every))
            jumps = torch.cat([self._jumps(rows, generator) for rows in every.split(2**14)], dim=1)
            return jumps.mean(0), jumps.square().mean(0).sqrt()
        cost = torch.ones_like(self.error_prob)
        if self.metric.smooth:
            cost = influence_std(
                self.metric, self.pool, self.error_prob, self.mistakes.wrong_labels(every, generator)
            )
        return cost, cost

    def _jumps(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        wrong = self.mistakes.wrong_labels(rows, generator).long()
        return (
            torch.stack([self.metric.statistics(self.pool, rows, labels) for labels in wrong])
            - self.control[rows]
        )
