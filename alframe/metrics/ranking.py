"""How well a class's probability ranks its rows above the rest. Each is scikit-learn's."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import OfClasses, members, share, totals


class Ranking(OfClasses):
    """A macro average leaves out the classes for which the score is undefined."""

    is_share = False

    @abstractmethod
    def area(self, positives: Tensor, negatives: Tensor) -> Tensor:
        """The score, from the (..., m) weight of each at every distinct probability, highest first."""

    def check(self, pool: Pool) -> None:
        pool.require_probs(self.name)
        super().check(pool)

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> list[tuple[Tensor, int]]:
        """For each class, the rows' places among its m distinct scores, after m if negative; and m."""
        scores, positive, found = pool.ranking_scores(rows, self.name), self.positive(pool), []
        for code in range(scores.shape[1]) if positive is None else [positive]:
            levels, places = np.unique(-scores[:, code].numpy(), return_inverse=True)
            found.append((torch.from_numpy(places) + len(levels) * ~members(pool, labels, code), len(levels)))
        return found

    def reduce(self, statistics: list[tuple[Tensor, int]], weights: Tensor) -> Tensor:
        areas = [self.area(*totals(weights, places, 2 * count).chunk(2, -1)) for places, count in statistics]
        return torch.stack(areas).nanmean(0)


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
