"""How well a class's probability ranks its rows above the rest. Each is scikit-learn's."""

from abc import abstractmethod
from dataclasses import replace

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import OfClasses, members, share
from alframe.surrogates import Surrogate


class Ranking(OfClasses):
    """A macro average leaves out the classes for which the score is undefined."""

    is_share = False

    @abstractmethod
    def area(self, positives: Tensor, negatives: Tensor) -> Tensor:
        """The score, from the (..., m) weight of each at every distinct probability, highest first."""

    def check(self, pool: Pool) -> None:
        pool.require_probs(self.name)
        super().check(pool)

    def blend(self, weighted: float, imputed: float) -> float:
        """Halfway between the two, since one misranked row with a large weight moves the first far.

        The imputation counts less where it expects more mistakes than were seen, as on a near-perfect model.
        """
        if not self.plug_in:
            return imputed
        trust = 1 if weighted <= imputed else ((1 - weighted) / (1 - imputed)) ** 2
        return weighted + trust * (imputed - weighted) / 2

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        probs, positive, areas = pool.require_probs(self.name), self.positive(pool), []
        for code in range(probs.shape[1]) if positive is None else [positive]:
            levels, place = (-probs[rows, code]).unique(return_inverse=True)
            total, inside = weights.new_zeros(*weights.shape[:-1], len(levels)), members(pool, labels, code)
            areas.append(
                self.area(*(total.index_add(-1, place, weights * side) for side in (inside, ~inside)))
            )
        return torch.stack(areas).nanmean(0)


class RocAuc(Ranking):
    """The chance that a positive row has a higher probability than a negative one; a tie counts half."""

    def area(self, positives: Tensor, negatives: Tensor) -> Tensor:
        above = positives.cumsum(-1) - positives / 2
        return share((negatives * above).sum(-1), positives.sum(-1) * negatives.sum(-1))

    def guess(self, pool: Pool) -> Surrogate:
        """Halfway to equal sizes: the error comes from a few low-scoring positives, which no guess finds."""
        usual = super().guess(pool)
        return replace(usual, loss_std=(usual.loss_std + 1) / 2)


class AveragePrecision(Ranking):
    """The mean, over the positive rows, of the precision at each one's probability."""

    def area(self, positives: Tensor, negatives: Tensor) -> Tensor:
        precision = positives.cumsum(-1) / (positives + negatives).cumsum(-1).clamp(min=1e-300)
        return share((positives * precision).sum(-1), positives.sum(-1))
