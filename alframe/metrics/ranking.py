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
        """One misranked row with a large weight drags the first far down, so the second stands in for it.

        An imputation that expects more mistakes than were seen, as on a near-perfect model, counts little.
        """
        if weighted <= imputed or not self.plug_in:
            return imputed
        return weighted + (imputed - weighted) * ((1 - weighted) / (1 - imputed)) ** 2 / 2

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
        """Nearly equal sizes: the error comes from a few positives with low scores, which no guess finds."""
        usual = super().guess(pool)
        return replace(usual, loss_std=usual.loss_std.lerp(torch.ones_like(usual.loss_std), 7 / 8))


class AveragePrecision(Ranking):
    """The mean, over the positive rows, of the precision at each one's probability."""

    def area(self, positives: Tensor, negatives: Tensor) -> Tensor:
        precision = positives.cumsum(-1) / (positives + negatives).cumsum(-1).clamp(min=1e-300)
        return share((positives * precision).sum(-1), positives.sum(-1))
