"""The probabilities of a classifier's mistakes, refitted to labels: a Bayesian logistic regression."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from alframe.data import Sample
from alframe.stats.logistic import logistic_mode
from alframe.surrogates.mistakes import Mistakes

# Prior standard deviations of corrections to the cautious guess, in log-odds: a shift; slopes in that guess,
# in the model's own and in the log of how often the class is predicted; and a shift for each class.
SHARED_SD, CLASS_SD = (2.0, 0.3, 0.3, 0.5), 0.7
MOST_CLASSES = 128  # further classes share their coefficients, which bounds the cost
MOST_EVENTS = 20_000  # that are fitted, for the same reason


class Posterior:
    """The likeliest curve given `sample`, with one set of coefficients for each side of a mistake."""

    def __init__(self, mistakes: Mistakes, sample: Sample) -> None:
        self._mistakes, self._kinds = mistakes, min(int(mistakes.kind.max()) + 1, MOST_CLASSES)
        self._frequency = mistakes.kind.flatten().bincount().clamp(min=1).double().log()
        # A row that was certain to be labelled stands for no other, and may have been picked for its label.
        usable = (sample.free > 0) | (not sample.random)
        sample = sample.subset(usable & (usable.cumsum(0) <= max(100, MOST_EVENTS // mistakes.side.shape[1])))
        offset, terms = self._terms(sample.rows)
        sides = one_hot(mistakes.side[sample.rows].flatten().long(), 2).double()
        self._centres = sides.T @ terms.flatten(0, 1) / sides.sum(0).clamp(min=1)[:, None]
        self._centres[:, 0] = 0
        kinds = one_hot(mistakes.kind[sample.rows].flatten() % self._kinds, self._kinds).double()
        design = torch.cat([terms.flatten(0, 1) - sides @ self._centres, CLASS_SD * kinds], dim=1)
        made = mistakes.made(sample).flatten().double()
        fits = (
            logistic_mode(design[kept], made[kept], offset=offset.flatten()[kept], decrement=1e-2).weights
            for kept in sides.T.bool()
        )
        self._shared, self._by_class = torch.stack(list(fits)).split([len(SHARED_SD), self._kinds], dim=1)

    def predict_proba(self, rows: Tensor) -> Tensor:
        """(m, E) the probability of each event of `rows`."""
        (offset, terms), side = self._terms(rows), self._mistakes.side[rows].long()
        own = CLASS_SD * self._by_class[side, self._mistakes.kind[rows] % self._kinds]
        return (offset + own + ((terms - self._centres[side]) * self._shared[side]).sum(-1)).sigmoid_()

    def _terms(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """(m, E) guessed log-odds, and (m, E, 4) covariates, scaled to standard normal priors."""
        mistakes = self._mistakes
        guessed, own = mistakes.prior[rows].logit(1e-9), mistakes.predicted[rows].logit(1e-3)
        terms = (
            torch.ones_like(own),
            guessed,
            own - guessed.clamp(min=-7),
            self._frequency[mistakes.kind[rows]],
        )
        return guessed, torch.stack(terms, dim=-1) * guessed.new_tensor(SHARED_SD)
