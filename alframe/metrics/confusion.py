"""Scores of a confusion matrix. Each is scikit-learn's."""

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import Metric, OfClasses, members, share
from alframe.surrogates import Surrogate
from alframe.surrogates.influence import mistakes_of, of_rare_class

PRECISION_WEIGHT = {"precision": 1.0, "recall": 0.0, "f1": 0.5}


class Ratio(OfClasses):
    """Precision, recall or F1: a class's hits over a weighted mean of its predicted and its true count."""

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        hits, said, true = counts(pool, rows, labels, weights, self.positive(pool))
        whole = torch.lerp(true, said, PRECISION_WEIGHT[self.kind])
        if self.average in (None, "micro"):
            return share(hits.sum(-1), whole.sum(-1))
        # Of one class a row, the classes that count are those predicted or true somewhere.
        counted = true if self.average == "weighted" else ((said + true > 0) | pool.multilabel).double()
        return share((share(hits, whole, 0) * counted).sum(-1), counted.sum(-1))

    def guess(self, pool: Pool) -> Surrogate:
        if self.average or pool.multilabel:
            return super().guess(pool)
        return of_rare_class(self.influence, mistakes_of(pool, self.positive(pool)))


class BalancedAccuracy(Metric):
    """The mean recall of the classes that are true somewhere."""

    name, bounds, plug_in = "balanced_accuracy", (0.0, 1.0), False
    greater_is_better = smooth = True

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        hits, _, true = counts(pool, rows, labels, weights)
        return share(hits, true, 0).sum(-1) / (true > 0).sum(-1)


class Matthews(Metric):
    """The correlation of the predictions with the labels (Gorodkin 2004); 0 if either is constant."""

    name, bounds, is_share = "mcc", (-1.0, 1.0), False
    greater_is_better = smooth = True

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        hits, said, true = (
            part / weights.sum(-1, keepdim=True) for part in counts(pool, rows, labels, weights)
        )
        spread = (1 - said.square().sum(-1)) * (1 - true.square().sum(-1))
        varies = ((said > 0).sum(-1) > 1) & ((true > 0).sum(-1) > 1)
        return varies * (hits - said * true).sum(-1) / spread.where(varies, 1).sqrt()


def counts(
    pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor, positive: int | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """(..., C) the weight of each class's hits, predictions and labels; or (..., 1) of `positive`'s."""
    said = pool.predictions[rows]
    if positive is not None:
        said, labels = (members(pool, codes, positive)[..., None] for codes in (said, labels))
    if positive is not None or pool.multilabel:
        hits, said, true = ((weights[..., None] * part).sum(-2) for part in (said & labels, said, labels))
        return hits, said, true
    classes = len(pool.classes or ())
    if not classes:
        codes = torch.cat([said, labels.unique()]).unique()
        said, labels = (torch.searchsorted(codes, part.contiguous()) for part in (said, labels))
        classes = len(codes)
    total = weights.new_zeros(*weights.shape[:-1], classes)
    return (
        total.index_add(-1, said, weights * (said == labels)),
        total.index_add(-1, said, weights),
        total.scatter_add(-1, labels, weights),
    )
