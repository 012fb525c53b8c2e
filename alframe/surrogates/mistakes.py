"""The ways in which a classifier can be wrong, and the labels that they would mean."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from alframe.data import Pool, Sample
from alframe.randomness import uniform
from alframe.stats.ranks import Ranks, factorize
from alframe.surrogates.confidence import pooled_error_probability, prior_error_prob, prior_miss_prob
from alframe.tensors import row_blocks

ANY_CLASS = 0.1  # the share of mistakes whose true class has nothing to do with the model's probabilities


class Mistakes(ABC):
    """Each of N rows has E events, each a way to be wrong.

    Attributes:
        predicted: (N, E) each event's probability, by the model's own account.
        side: (N, E) whether the event is a false positive. Each side has its own curve of probabilities.
        kind: (N, E) the class that it concerns, as an index.
        score: (N,) orders the rows so that neighbours have like labels.
    """

    predicted: Tensor
    side: Tensor
    kind: Tensor
    score: Tensor

    def __init__(self, pool: Pool) -> None:
        self.pool = pool.with_columns()  # the pool keeps this, and a cycle would put off freeing both

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks.of(self.score)

    @cached_property
    def prior(self) -> Tensor:
        """(N, E) more cautious probabilities than those `predicted`."""
        return torch.stack(list(map(_sided, self.predicted.T.contiguous(), self.side.T.contiguous())), dim=1)

    def made(self, sample: Sample) -> Tensor:
        """(n, E) which events the labels show."""
        return (sample.labels != self.pool.predictions[sample.rows]).reshape(len(sample), self.side.shape[1])

    @abstractmethod
    def wrong_labels(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        """(K, m, ...) a few labels that stand for those which `rows` might have, if the model is wrong."""

    @abstractmethod
    def labels(self, rows: Tensor, events: Tensor, seen: Sample | None, generator: torch.Generator) -> Tensor:
        """(B, m, ...) the labels of `rows` if the (B, m, E) `events` happen, given any that were `seen`."""


def mistakes_of(pool: Pool, positive: int | None) -> Mistakes:
    if pool.multilabel:
        return pool.derived(WrongTags)
    return pool.derived(WrongClass) if positive is None else WrongSide(pool, positive)


class WrongClass(Mistakes):
    """One event a row: its label is not the predicted class."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.score = pool.derived(pooled_error_probability)
        self.predicted, self.side = self.score[:, None], torch.zeros(len(pool), 1, dtype=torch.bool)
        self._classes, said = torch.arange(max(2, len(pool.classes or ()))), pool.predictions
        if pool.classes is None:  # there may be one more than those predicted
            met, said = factorize(said)
            self._classes = torch.cat([met, met[-1:] + 1])
        self.kind = said[:, None]

    @cached_property
    def prior(self) -> Tensor:
        return prior_error_prob(self.score, self.ranks)[:, None]

    def wrong_labels(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        count = min(len(self._classes) - 1, 6)
        blocks = (self._odds(part) for (part,) in row_blocks(4 * len(self._classes), rows))
        return self._classes[torch.cat([spread_picks(odds, count, generator) for odds in blocks], dim=1)]

    def labels(self, rows: Tensor, events: Tensor, seen: Sample | None, generator: torch.Generator) -> Tensor:
        """A mistake's true class is the likelier, the more often that class is predicted or has been seen."""
        common = self.kind[:, 0].bincount(minlength=len(self._classes)).double()
        if seen is not None:
            common += (seen.labels[:, None] == self._classes).sum(0) * (len(self.pool) / max(len(seen), 1))
        labels = self.pool.predictions[rows].repeat(len(events), 1).numpy()
        every, luck = torch.arange(len(rows)), uniform(generator, len(rows), len(events))
        for places, made, points in row_blocks(4 * len(common), every, events[..., 0].T, luck):
            ends = self._odds(rows[places]).mul_(common + 1e-6).cumsum_(1)
            # One search serves the block, since each row's classes share a unit of their own.
            line = ends.div_(ends[:, -1:].clone()).add_(torch.arange(len(ends))[:, None]).numpy().ravel()
            row, draw = np.nonzero(made.numpy())
            picks = line.searchsorted(row + points.numpy()[row, draw]) - row * len(common)
            labels[draw, places.numpy()[row]] = self._classes.numpy()[picks]
        return torch.from_numpy(labels)

    def _odds(self, rows: Tensor) -> Tensor:
        """(m, C) the probability of each class, if the row's prediction is wrong."""
        even, said = 1 / (len(self._classes) - 1), self.kind[rows]
        if self.pool.class_scores is None:
            return torch.full((len(rows), len(self._classes)), even, dtype=torch.float64).scatter_(1, said, 0)
        # The square root tempers over-confidence.
        odds = self.pool.require_probs("a mistake", rows).double().sqrt_().add_(1e-30).scatter_(1, said, 0)
        return (
            odds.mul_((1 - ANY_CLASS) / odds.sum(1, keepdim=True)).add_(ANY_CLASS * even).scatter_(1, said, 0)
        )


class WrongSide(Mistakes):
    """One class against the rest."""

    def __init__(self, pool: Pool, positive: int) -> None:
        super().__init__(pool)
        self.positive, said = positive, pool.predictions == positive
        predicted = pool.derived(pooled_error_probability)
        if pool.class_scores is not None and pool.class_scores.shape[1] > 2:
            own = pool.require_probs("a mistake", slice(None), positive)
            share = (own / pool.error_probability.clamp(min=1e-300)).clamp(max=1)
            predicted = torch.where(said, predicted, predicted * share)
        self.predicted, self.side = predicted[:, None], said[:, None]
        self.kind = torch.zeros_like(self.side, dtype=torch.int64)
        self.score = torch.where(said, 2 - predicted, predicted)

    def made(self, sample: Sample) -> Tensor:
        return (sample.labels[:, None] == self.positive) != self.side[sample.rows]

    def wrong_labels(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        return torch.where(self.side[rows].T, int(self.positive == 0), self.positive)

    def labels(self, rows: Tensor, events: Tensor, seen: Sample | None, generator: torch.Generator) -> Tensor:
        return torch.where(events[..., 0], self.wrong_labels(rows, generator), self.pool.predictions[rows])


class WrongTags(Mistakes):
    """A multi-label pool: each class of each row may be wrong on its own."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.predicted, self.side = pool.error_probability, pool.predictions == 1
        self.kind = torch.arange(self.side.shape[1]).expand_as(self.side)
        self.score = self.side.any(1) + self.prior.amax(1)

    def wrong_labels(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        blocks = (self.prior[part] for (part,) in row_blocks(self.side.shape[1], rows))
        flipped = torch.cat([spread_picks(odds, 6, generator) for odds in blocks], dim=1)[..., None]
        labels = self.side[rows].char().repeat(len(flipped), 1, 1)  # in int64 these would dwarf the pool
        return labels.scatter_(2, flipped, 1 - labels.gather(2, flipped))

    def labels(self, rows: Tensor, events: Tensor, seen: Sample | None, generator: torch.Generator) -> Tensor:
        return (self.side[rows] ^ events).long()


def spread_picks(odds: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """(count, n) columns of (n, C) `odds`, at even steps through each row's from a random start."""
    ends = odds.double().cumsum(1)
    steps = (uniform(generator, len(odds), 1) + torch.arange(count)) / count * ends[:, -1:]
    return torch.searchsorted(ends, steps, right=True).clamp_(max=odds.shape[1] - 1).T


def _sided(predicted: Tensor, said: Tensor) -> Tensor:
    prior = torch.empty_like(predicted)
    if said.any():
        prior[said] = prior_error_prob(predicted[said])
    if not said.all():
        prior[~said] = prior_miss_prob(predicted[~said], int(said.sum()))
    return prior
