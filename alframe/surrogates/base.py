"""What can be said of each row before its label is bought."""

import copy
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from alframe.data import Pool, Sample
from alframe.data.sample import Labels
from alframe.metrics import Metric
from alframe.stats.ranks import Ranks


class Surrogate:
    """A guess at each row's loss, or at its influence on the metric. A poor one costs labels, and no bias.

    Each guess is an (N,) float64 tensor, computed when it is first read. This base goes by a regression
    model's `uncertainty`, and without one takes all rows to be equally hard.
    """

    def __init__(self, pool: Pool, metric: Metric) -> None:
        self.pool, self.metric = pool, metric

    @cached_property
    def score(self) -> Tensor:
        """Orders the rows so that neighbours have like losses."""
        # A loss often varies with what the model says, though in no known direction.
        said = self.pool.predictions if self.pool.predicts and not self.pool.multilabel else None
        known = (self.pool.uncertainty, said, self.pool.confidence, self.control)
        return next(column for column in known if isinstance(column, Tensor)).double()

    @cached_property
    def ranks(self) -> Ranks:
        """The sorted `score`, which every draw on this surrogate shares."""
        return Ranks.of(self.score)

    @cached_property
    def mean(self) -> Tensor:
        """The expected loss."""
        pool, metric = self.pool, self.metric
        if pool.uncertainty is None or not (metric.scores_model and metric.smooth):
            return self.control
        labels = pool.predictions + pool.uncertainty
        if metric.linear:
            return metric.statistics(pool, torch.arange(len(pool)), labels)
        return influence_std(metric, pool, torch.full_like(labels, 0.5), labels[None])

    @cached_property
    def std(self) -> Tensor:
        """In proportion to the loss's standard deviation."""
        # The square root allows for an uncertainty that is itself a noisy guess.
        excess = (self.mean - self.control).abs()
        return excess.sqrt() if excess.any() else excess + 1

    @cached_property
    def control(self) -> Tensor:
        """A control variate: a part of each loss that needs no label, so that only the rest is estimated."""
        return torch.zeros(len(self.pool), dtype=torch.float64)

    @cached_property
    def matters(self) -> Tensor:
        """A mask of the rows whose labels can change the metric. The others' losses are zero."""
        return torch.ones(len(self.pool), dtype=torch.bool)

    def fit(self, sample: Sample) -> Self:
        """The guess, corrected by the labels of `sample`, as from `history.sample()`.

        Here `mean` becomes the least-squares line from the guessed losses to those seen.
        """
        fitted = copy.copy(self)
        if self.metric.linear and len(sample):
            design = torch.stack(
                [torch.ones_like(self.mean), self.mean - self.mean[sample.rows].mean()], dim=1
            )
            losses = self.metric.statistics(self.pool, sample.rows, sample.labels)
            fitted.std = self.std
            fitted.mean = (design @ (design[sample.rows].pinverse() @ losses)).clamp(*self.metric.bounds)
        return fitted

    def sample_labels(
        self, generator: torch.Generator, rows: Tensor | None = None, count: int = 1
    ) -> Labels | None:
        """(count, m, ...) labels that `rows`, by default all, might have. None without a model of labels."""
        return None


def influence_std(metric: Metric, pool: Pool, error_prob: Tensor, wrong_labels: Tensor) -> Tensor:
    """(N,) how far a smooth metric would move if a row were wrong: the root mean square over (K, N) labels.

    The influences are taken on an imagined pool, where each row is wrong with its `error_prob`.
    """
    count = len(wrong_labels)
    labels = torch.cat([pool.predictions[None].to(wrong_labels), wrong_labels]).flatten(0, 1)
    weights = torch.cat([1 - error_prob, (error_prob / count).repeat(count)])
    found = metric.influence(pool, torch.arange(len(pool)).repeat(count + 1), labels, weights).view(
        count + 1, -1
    )
    return found[1:].sub_(found[0]).square_().mean(0).sqrt_()
