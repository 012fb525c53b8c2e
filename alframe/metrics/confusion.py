"""Scores of a confusion matrix. Each is scikit-learn's."""

from typing import NamedTuple

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import Metric, OfClasses, members, share, totals

PRECISION_WEIGHT = {"precision": 1.0, "recall": 0.0, "f1": 0.5}


class Outcomes(NamedTuple):
    """Each row's predicted and true class, (n,) places among `classes`; or with none, (n, C) flags."""

    said: Tensor
    true: Tensor
    classes: int = 0

    def counts(self, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(..., C) the weight of each class's hits, predictions and labels."""
        said, true, classes = self
        if not classes:
            return weights @ (said * true), weights @ said, weights @ true
        hits = totals(weights, said.where(said == true, classes), classes + 1)[..., :classes]
        return hits, totals(weights, said, classes), totals(weights, true, classes)


class OfConfusion(Metric):
    greater_is_better = smooth = True

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Outcomes:
        said = pool.predictions[rows]
        if (positive := self.positive(pool)) is not None:
            said, labels = (members(pool, codes, positive)[:, None] for codes in (said, labels))
        if said.ndim == 2:
            return Outcomes(said.double(), labels.double())
        met, places = torch.stack([said, labels]).unique(return_inverse=True)
        return Outcomes(places[0], places[1], len(met))


class PrecisionRecallF1(OfClasses, OfConfusion):
    """A class's hits over a weighted mean of its predicted and its true count."""

    def reduce(self, statistics: Outcomes, weights: Tensor) -> Tensor:
        hits, said, true = statistics.counts(weights)
        whole = torch.lerp(true, said, PRECISION_WEIGHT[self.kind])
        if self.average in (None, "micro"):
            return share(hits.sum(-1), whole.sum(-1))
        # Of one class a row, the classes that count are those predicted or true somewhere.
        counted = (
            true if self.average == "weighted" else ((said + true > 0) | (not statistics.classes)).double()
        )
        return share((share(hits, whole, 0) * counted).sum(-1), counted.sum(-1))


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
        hits, said, true = (part / weights.sum(-1, keepdim=True) for part in statistics.counts(weights))
        spread = (1 - said.square().sum(-1)) * (1 - true.square().sum(-1))
        varies = ((said > 0).sum(-1) > 1) & ((true > 0).sum(-1) > 1)
        return varies * (hits - said * true).sum(-1) / spread.where(varies, 1).sqrt()
