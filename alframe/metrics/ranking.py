"""How well a class's probability ranks its rows above the rest. Each is scikit-learn's."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import OfClasses, gradient, members, share, totals
from alframe.stats.ranks import Ranks


class Levels(NamedTuple):
    """One class's scores, highest first. Rows between two scores of positives share a level.

    Attributes:
        of_row: (n,) each row's level, among `size`.
        positives: (p,) the places of the labels that are of the class, in the flattened labels.
        of_positive: (p,) their levels.
    """

    size: int
    of_row: Tensor
    positives: Tensor
    of_positive: Tensor

    def totals(self, by_row: Tensor, by_label: Tensor) -> tuple[Tensor, Tensor]:
        """(..., size) the weight of the positives and of the negatives at each level."""
        positives = totals(by_label, self.of_positive, self.size, self.positives)
        return positives, totals(by_row, self.of_row, self.size) - positives


class Ranking(OfClasses):
    """A macro average leaves out the classes for which the score is undefined."""

    is_share = False

    @abstractmethod
    def area(self, positives: Tensor, negatives: Tensor) -> Tensor:
        """The score, from the (..., m) weight of each at every distinct probability, highest first."""

    def check(self, pool: Pool) -> None:
        pool.require_scores(self.name)
        super().check(pool)

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> list[Levels]:
        return list(self._levels(pool, rows, labels, torch.arange(len(rows))))

    def reduce(self, statistics: list[Levels], weights: Tensor) -> Tensor:
        areas = [self.area(*levels.totals(weights, weights)) for levels in statistics]
        return torch.stack([*areas, weights.new_full(weights.shape[:-1], torch.nan)]).nanmean(0)

    def under_labellings(self, pool: Pool, rows: Tensor, labellings: Tensor, weights: Tensor) -> Tensor:
        """Each class is sorted once for all the labellings."""
        count, areas = len(labellings), []
        owners = torch.arange(len(rows)).repeat(count)
        for levels in self._levels(pool, rows, labellings.flatten(0, 1), owners):
            cells = levels.positives // len(rows) * levels.size + levels.of_positive
            positives = totals(weights, cells, count * levels.size, owners[levels.positives])
            positives = positives.unflatten(1, (count, -1))
            areas.append(
                self.area(positives, totals(weights, levels.of_row, levels.size)[:, None] - positives)
            )
        return torch.stack([*areas, weights.new_full((len(weights), count), torch.nan)]).nanmean(0)

    def influence(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        """A class at a time, and a row once however often it comes, which bounds the time and the memory."""
        met = rows.bincount() > 0
        distinct, owners = met.nonzero()[:, 0], (met.cumsum(0) - 1)[rows]
        by_row, classes = owners.bincount(weights), 0
        as_negative, as_positive = torch.zeros_like(by_row), torch.zeros_like(weights)
        for levels in self._levels(pool, distinct, labels, owners):
            both = torch.stack(levels.totals(by_row, weights))
            area, (positive, negative) = gradient(lambda both: self.area(*both), both)
            if not area.isnan():
                classes += 1
                as_negative += negative.index_select(0, levels.of_row)
                as_positive[levels.positives] += (positive - negative)[levels.of_positive]
        return (as_negative[owners] + as_positive) * (weights.sum() / max(classes, 1))

    def _levels(self, pool: Pool, rows: Tensor, labels: Tensor, owners: Tensor) -> Iterator[Levels]:
        """Of each class that some label is of. `owners` says which of the `rows` each label is for."""
        if (positive := self.positive(pool)) is not None:
            codes = [positive]
        else:
            codes = (labels.any(0) if pool.multilabel else labels.bincount()).nonzero()[:, 0].tolist()
        for code, scores in zip(codes, pool.ranking_scores(rows, self.name, codes), strict=True):
            order, steps = Ranks.of(-scores)
            positives = torch.from_numpy(np.flatnonzero(members(pool, labels, code).numpy()))
            marked = np.zeros(len(rows), bool)
            marked[places := owners[positives].numpy()] = True
            starts = np.flatnonzero(steps)
            held = np.logical_or.reduceat(marked.take(order), starts[:-1])
            edges = starts[np.r_[True, held[1:] | held[:-1], True]]
            of_row = np.empty(len(rows), np.int32)
            of_row[order] = np.arange(len(edges) - 1).repeat(np.diff(edges))
            yield Levels(
                len(edges) - 1, torch.from_numpy(of_row), positives, torch.from_numpy(of_row[places])
            )


class RocAuc(Ranking):
    """The chance that a positive row has a higher probability than a negative one; a tie counts half."""

    predictable = 1 / 8  # its error comes from a few positives with very low scores, which no guess finds

    def area(self, positives: Tensor, negatives: Tensor) -> Tensor:
        above = positives.cumsum(-1) - positives / 2
        return share((negatives * above).sum(-1), positives.sum(-1) * negatives.sum(-1))


class AveragePrecision(Ranking):
    """The mean, over the positive rows, of the precision at each one's probability."""

    def area(self, positives: Tensor, negatives: Tensor) -> Tensor:
        precision = positives.cumsum(-1) / (positives + negatives).cumsum(-1).clamp(min=1e-300)
        return share((positives * precision).sum(-1), positives.sum(-1))
