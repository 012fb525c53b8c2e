"""Guessed means of amounts in [0, 1], corrected by the amounts seen so far."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import special
from torch import Tensor

from alframe.sampling.steps import Stage
from alframe.stats.logistic import logistic_mode

# All of these are choices, which can cost width and never coverage; scripts/bench_stopping.py measures it.
BINS = 24
LEAST_GUESS, LEAST_MEAN, LEAST_SCATTER = 2e-3, 1e-4, 0.01
# Prior standard deviations of the corrections to the guessed log-odds.
SHIFT_SD, SLOPE_SD, BEND_SD, GROUP_SD = 2.0, 0.25, 0.6, 0.8
TRUST = 0.85  # the prior chance that the guesses are a guide
ROUND_GROWTH = 1.25  # so that n draws take about 4.5 log(n) fits


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows binned by guess and group, so that refitting does not cost more on a larger pool.

    Attributes:
        of_row: (N,) each row's cell.
        counts, log_odds: (G,) each cell's rows, and the log-odds of their mean guess.
        terms: (G, T) the shapes that a correction may take, each scaled by its prior.
    """

    of_row: Tensor
    counts: np.ndarray
    log_odds: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, guesses: Tensor, counted: Tensor, groups: Tensor | None = None) -> Self:
        """Cells for (N,) `guesses` and `groups`. Rows outside the mask `counted` are never drawn."""
        place = guesses.logit(LEAST_GUESS)
        least, most = place.aminmax()
        keys = place.sub_(least).mul_((BINS - 1) / (most - least + 1e-9)).round_().long()
        if groups is not None:
            keys.add_(groups, alpha=BINS)
        counts = keys.bincount(counted.double())
        used = counts > 0
        log_odds = (keys.bincount(guesses * counted)[used] / counts[used]).logit(LEAST_GUESS).numpy()
        weights = counts[used].numpy() * special.expit(log_odds) * special.expit(-log_odds)
        centred = log_odds - np.average(log_odds, weights=weights)
        terms = [np.full_like(centred, SHIFT_SD), SLOPE_SD * centred, BEND_SD * np.abs(centred)]
        if groups is not None:
            group = used.nonzero()[:, 0].numpy() // BINS
            terms += [GROUP_SD * (group == one) for one in np.unique(group)]
        return cls(
            (used.cumsum(0) - 1).clamp_(min=0)[keys], counts[used].numpy(), log_odds, np.stack(terms, 1)
        )

    def fit(self, counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """(E, G) means, given E sets of the `counts` and `totals` seen in each cell.

        One regression starts from the guesses, and one from their being no guide at all. Each counts by
        its evidence, so that misleading guesses are soon dropped.
        """
        flat = special.logit(np.average(special.expit(self.log_odds), weights=self.counts))
        starts = np.stack([self.log_odds, np.full_like(self.log_odds, flat)])[:, None]
        means, evidence = _regress(starts, self.terms, counts, totals)
        trust = special.expit(evidence[0] - evidence[1] + special.logit(TRUST))[:, None]
        return (trust * means[0] + (1 - trust) * means[1]).clip(LEAST_MEAN, 1 - LEAST_MEAN)

    def least(self, stage: Stage) -> np.ndarray:
        """(G,) a floor under the sizes of each cell's rows in play, or 1 if there are none."""
        if (sizes := stage.table) is None:
            return np.full(len(self.counts), stage.least)
        least = torch.full((len(self.counts),), torch.inf, dtype=torch.float64)
        least.scatter_reduce_(0, self.of_row, sizes.where(sizes > 0, torch.inf), "amin")
        return least.nan_to_num_(posinf=1).numpy()


class Rounds:
    """The n draws, cut into E rounds. Within a round, all is fixed from the draws before it.

    Rounds start at the `breaks` and on a fixed schedule, so later draws never change earlier ones.

    Attributes:
        starts: (E,) how many draws came before each round.
        of_draw: (n,) each draw's round.
        seen, left: (E, G) each cell's rows that are drawn, and are not, at the start of each round.
    """

    def __init__(self, cells: Cells, rows: Tensor, breaks: Iterable[int]) -> None:
        starts, start = set(breaks), 0
        while start < len(rows):
            starts.add(start)
            start = max(start + 4, int(start * ROUND_GROWTH))
        self.starts = np.array(sorted(starts))
        self.of_draw = self.starts.searchsorted(np.arange(len(rows)), side="right") - 1
        self._cells, self._cell_of_draw = cells, cells.of_row[rows].numpy()
        self.seen = self._before(np.ones(len(rows)))
        self.left = cells.counts - self.seen

    def predict(self, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each round, the (E, G) means, and the (E, 1) variance as a share of mean (1 - mean)."""
        means = self._cells.fit(self.seen, self._before(amounts))
        # The variance of y is mean (1 - mean) less the mean of y (1 - y), which is zero for a 0-1 loss.
        inner = self._before(amounts * (1 - amounts)).sum(1, keepdims=True)
        greatest = (self.seen * means * (1 - means)).sum(1, keepdims=True)
        return means, (1 - inner / (greatest + 0.1)).clip(LEAST_SCATTER)

    def at_draws(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (..., E, G) values: (..., n) those of the drawn rows, and their sums over the rows left."""
        own = table[..., self.of_draw, self._cell_of_draw]
        gone = own.cumsum(-1) - own
        return own, ((self.left * table).sum(-1) + gone[..., self.starts])[..., self.of_draw] - gone

    def _before(self, amounts: np.ndarray) -> np.ndarray:
        """(E, G) the sum in each cell of the draws' `amounts`, before each round."""
        cells = len(self._cells.counts)
        places = (self.of_draw + 1) * cells + self._cell_of_draw
        return np.bincount(places, amounts, (len(self.starts) + 1) * cells).reshape(-1, cells)[:-1].cumsum(0)


def _regress(
    starts: np.ndarray, terms: np.ndarray, counts: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regressions with standard normal priors: their means, and Laplace's log evidence."""
    design, successes, trials, offset = map(torch.from_numpy, (terms, totals, counts, starts))
    weights, hessian, loss = logistic_mode(design, successes, trials, offset)
    return (offset + weights @ design.T).sigmoid().numpy(), (-loss - hessian.logdet() / 2).numpy()
