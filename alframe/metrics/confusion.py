"""Scores of a confusion matrix. Each is scikit-learn's."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import Metric, OfClasses, members, share, totals
from alframe.stats.ranks import factorize
from alframe.tensors import gather

PRECISION_WEIGHT = {"precision": 1.0, "recall": 0.0, "f1": 0.5}


class Outcomes(NamedTuple):
    """The hits, the predictions and the labels, each as a pair: places among the rows, and cells.

    Attributes:
        shape: of the cells, (C,) or (L, C). Of one class a row, only the classes that are met have one.
        fixed: whether every class counts, met or not.
    """

    entries: list[tuple[Tensor | slice, Tensor]]
    shape: tuple[int, ...]
    fixed: bool

    def counts(self, weights: Tensor) -> Iterator[Tensor]:
        """(..., *shape) the weight of each cell's hits, predictions and labels."""
        for places, cells in self.entries:
            yield totals(weights, cells, math.prod(self.shape), places).unflatten(-1, self.shape)


class OfConfusion(Metric):
    greater_is_better = smooth = True
    influence = Metric._by_autograd  # it reads labels of any width

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Outcomes:
        said = gather(pool.derived(_flags) if pool.multilabel else pool.predictions, rows)
        if (positive := self.positive(pool)) is not None:
            said, labels = (members(pool, codes, positive)[:, None] for codes in (said, labels))
        if said.ndim == 2:
            true = labels.bool()
            return Outcomes([_set(said & true), _set(said), _set(true)], said.shape[1:], True)
        met, (said, true) = factorize(torch.stack([said, labels]))
        hits = (said == true).nonzero()[:, 0]
        return Outcomes(
            [(hits, gather(said, hits)), (slice(None), said), (slice(None), true)], met.shape, False
        )

    def under_labellings(self, pool: Pool, rows: Tensor, labellings: Tensor, weights: Tensor) -> Tensor:
        """In one pass, in which each labelling has cells of its own."""
        count = len(labellings)
        entries, (classes,), fixed = self.statistics(pool, rows.repeat(count), labellings.flatten(0, 1))
        starts = (classes * torch.arange(count))[:, None].expand(-1, len(rows)).flatten()
        entries = [(places, cells + gather(starts, places)) for places, cells in entries]
        return self.reduce(Outcomes(entries, (count, classes), fixed), weights.repeat(1, count))


def _flags(pool: Pool) -> Tensor:
    return pool.predictions.bool()


def _set(flags: Tensor) -> tuple[Tensor, Tensor]:
    """The rows and the columns at which (n, C) `flags` are set. NumPy finds them far faster than torch."""
    places = np.flatnonzero(flags.numpy())
    rows = places // flags.shape[1]
    places -= rows * flags.shape[1]
    return torch.from_numpy(rows), torch.from_numpy(places)


class PrecisionRecallF1(OfClasses, OfConfusion):
    """A class's hits over a weighted mean of its predicted and its true count."""

    def reduce(self, statistics: Outcomes, weights: Tensor) -> Tensor:
        hits, said, true = statistics.counts(weights)
        whole = self._whole(said, true)
        if self.average in (None, "micro"):
            return share(hits.sum(-1), whole.sum(-1))
        counted = true if self.average == "weighted" else ((said + true > 0) | statistics.fixed).double()
        return share((share(hits, whole, 0) * counted).sum(-1), counted.sum(-1))

    def under_labellings(self, pool: Pool, rows: Tensor, labellings: Tensor, weights: Tensor) -> Tensor:
        if (positive := self.positive(pool)) is None:
            return super().under_labellings(pool, rows, labellings, weights)
        said = weights * members(pool, pool.predictions[rows], positive)
        true = members(pool, labellings, positive).double().T
        return share(said @ true, self._whole(said.sum(1, keepdim=True), weights @ true))

    def _whole(self, said: Tensor, true: Tensor) -> Tensor:
        return torch.lerp(true, said, PRECISION_WEIGHT[self.kind])


class BalancedAccuracy(OfConfusion):
    """The mean recall of the classes that are true somewhere."""

    name, bounds = "balanced_accuracy", (0.0, 1.0)

    def reduce(self, statistics: Outcomes, weights: Tensor) -> Tensor:
        hits, _, true = statistics.counts(weights)
        return share(hits, true, 0).sum(-1) / (true > 0).sum(-1)


class Matthews(OfConfusion):
    """The correlation of the predictions with the labels (Gorodkin 2004); 0 if either is constant."""

    name, bounds, is_share = "mcc", (-1.0, 1.0), False

    def reduce(self, statistics: Outcomes, weights: Tensor) -> Tensor:
        counts = list(statistics.counts(weights))
        hits, said, true = (part / counts[1].sum(-1, keepdim=True) for part in counts)
        spread = (1 - said.square().sum(-1)) * (1 - true.square().sum(-1))
        varies = ((said > 0).sum(-1) > 1) & ((true > 0).sum(-1) > 1)
        return varies * (hits - said * true).sum(-1) / spread.where(varies, 1).sqrt()
