"""The ways in which a classifier can be wrong, and the labels that they would mean."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from alframe.data import Pool, Sample
from alframe.randomness import uniform
from alframe.surrogates.confidence import error_chance, miss_chance, pooled_error_probability


class Mistakes(ABC):
    """Each of N rows has E events, each a way to be wrong.

    Attributes:
        predicted: (N, E) each event's probability, by the model's own account.
        chance: (N, E) a more cautious one.
        side: (N, E) whether the event is a false positive. Each side has its own curve of chances.
        kind: (N, E) the class that it concerns, as an index.
        score: (N,) orders the rows so that neighbours have like labels.
        rivals: how many wrong labels it takes to know what a mistake does to a metric.
    """

    predicted: Tensor
    chance: Tensor
    side: Tensor
    kind: Tensor
    score: Tensor
    rivals = 6

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    @abstractmethod
    def made(self, sample: Sample) -> Tensor:
        """(n, E) which events the labels show."""

    def telling(self, sample: Sample) -> Tensor:
        """(n, E) how much each of those counts in refitting the chances."""
        return torch.ones_like(self.chance[sample.rows])

    @abstractmethod
    def wrong_labels(self, generator: torch.Generator) -> Tensor:
        """(rivals, N, ...) labels that each row might have if the model is wrong."""

    @abstractmethod
    def imagine(self, sample: Sample, rows: Tensor, chances: Tensor, generator: torch.Generator) -> Tensor:
        """(B, m, ...) labels for unlabelled `rows`, from (B, m, E) chances of their events."""


class WrongSide(Mistakes):
    """One class against the rest."""

    rivals = 1

    def __init__(self, pool: Pool, positive: int) -> None:
        super().__init__(pool)
        self.positive, said = positive, pool.predictions == positive
        predicted = pooled_error_probability(pool)
        if pool.probs is not None and pool.probs.shape[1] > 2:
            share = (pool.probs[:, positive] / pool.error_probability.clamp(min=1e-300)).clamp(max=1)
            predicted = torch.where(said, predicted, predicted * share)
        self.predicted, self.side = predicted[:, None], said[:, None]
        self.chance, self.kind = _sided(predicted, said)[:, None], torch.zeros_like(self.side).long()
        self.score = torch.where(said, 2 - predicted, predicted)
        self._flipped = torch.where(said, int(positive == 0), positive)

    def made(self, sample: Sample) -> Tensor:
        return (sample.labels[:, None] == self.positive) != self.side[sample.rows]

    def wrong_labels(self, generator: torch.Generator) -> Tensor:
        return self._flipped[None]

    def imagine(self, sample: Sample, rows: Tensor, chances: Tensor, generator: torch.Generator) -> Tensor:
        return torch.where(
            happen(chances, generator)[..., 0], self._flipped[rows], self.pool.predictions[rows]
        )


class WrongTags(Mistakes):
    """A multi-label pool: each class of each row may be wrong on its own."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.predicted, self.side = pool.error_probability, pool.predictions == 1
        self.chance = torch.stack(list(map(_sided, self.predicted.T, self.side.T)), dim=1)
        self.kind = torch.arange(self.side.shape[1]).expand_as(self.side)
        self.score = self.side.any(1) + self.chance.amax(1)

    def made(self, sample: Sample) -> Tensor:
        return sample.labels != self.pool.predictions[sample.rows]

    def wrong_labels(self, generator: torch.Generator) -> Tensor:
        flipped = spread_picks(self.chance, self.rivals, generator)[..., None] == self.kind
        return (self.side ^ flipped).long()

    def imagine(self, sample: Sample, rows: Tensor, chances: Tensor, generator: torch.Generator) -> Tensor:
        return (self.side[rows] ^ happen(chances, generator)).long()


def happen(chances: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(chances.shape, generator=generator, dtype=chances.dtype) < chances


def spread_picks(odds: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """(count, n) columns of (n, C) `odds`, at even steps through each row's from a random start."""
    ends = odds.double().cumsum(1)
    steps = (uniform(generator, len(odds), 1) + torch.arange(count)) / count * ends[:, -1:]
    return torch.searchsorted(ends, steps, right=True).clamp_(max=odds.shape[1] - 1).T


def _sided(predicted: Tensor, said: Tensor) -> Tensor:
    chance = torch.empty_like(predicted)
    if said.any():
        chance[said] = error_chance(predicted[said])
    if not said.all():
        chance[~said] = miss_chance(predicted[~said], int(said.sum()))
    return chance
