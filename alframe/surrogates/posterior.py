"""The chances of a classifier's mistakes, refitted to labels: a Bayesian logistic regression.

Its intercept is the cautious guess. The constants are prior standard deviations of corrections to that, in
log-odds; scripts/bench_metrics.py measures the coverage that they give.
"""

import numpy as np
import torch
from scipy import linalg, sparse, special
from torch import Tensor

from alframe.data import Sample
from alframe.randomness import uniform
from alframe.stats.regression import CERTAIN
from alframe.surrogates.mistakes import Mistakes

SHIFT_SD, SLOPE_SD, OWN_SD, BUMP_SD, CLASS_SD, CLASS_SLOPE_SD, DESIGN_SD = 2.0, 0.3, 0.3, 0.4, 0.7, 0.15, 0.5
BUMPS = np.linspace(-8, 1, 7)  # where, in guessed log-odds, the curve may bend
MOST_CLASSES = 256  # further classes share their coefficients, which bounds the cost
STEPS = 12
# A gamma with a median near 0 and a 97.5% point of 3: the rule of three.
HIDDEN_SHAPE, HIDDEN_SCALE = 0.25, 1.75


class Posterior:
    """`replicates` curves of chances, each as plausible as the next given `sample`."""

    def __init__(
        self, mistakes: Mistakes, sample: Sample, replicates: int, generator: torch.Generator
    ) -> None:
        assert sample.chances is not None
        self._mistakes, self._inclusion = mistakes, sample.chances
        # A row that was certain to be labelled stands for no other, and may have been picked for its label.
        free = sample.weights > CERTAIN
        rows, made = sample.rows[free], mistakes.made(sample)[free].flatten().numpy()
        telling = mistakes.telling(sample)[free].flatten().numpy()
        self._centres = np.zeros((2, 3))
        _, terms, side = self._terms(rows)
        self._centres = np.stack([terms[side == one].sum(0) / max(1, (side == one).sum()) for one in (0, 1)])
        offset, design = self._design(rows)
        quantiles = (uniform(generator, design.shape[1] + 1, replicates).argsort().numpy() + 0.5) / replicates
        normal = special.ndtri(quantiles[1:])
        self._coefficients = _fit(offset, design, made, telling, normal).astype(np.float32)
        hidden = HIDDEN_SCALE * special.gammaincinv(HIDDEN_SHAPE, quantiles[0]) / (len(rows) + 3)
        self._hidden = torch.from_numpy(hidden).float()[:, None, None]

    def chances(self, rows: Tensor, replicates: slice) -> Tensor:
        """(B, m, E) the chance of each event of `rows`."""
        offset, design = self._design(rows)
        log_odds = design.astype(np.float32) @ self._coefficients[:, replicates]
        log_odds += offset[:, None]
        chances = torch.from_numpy(log_odds).T.contiguous().sigmoid_().unflatten(1, (len(rows), -1))
        # Some labels may have nothing to do with the model. No curve finds those until one is met.
        side = self._mistakes.side
        share = side.float().mean(0)
        unrelated = torch.where(side[rows], 1 - share, share.sqrt()) if side.any() else 1
        return chances.lerp_(torch.ones((), dtype=torch.float32), self._hidden[replicates] * unrelated)

    def _terms(self, rows: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each event of `rows`: its guessed log-odds, three centred covariates, and its side."""
        mistakes = self._mistakes
        guessed, own = mistakes.chance[rows].logit(1e-9), mistakes.predicted[rows].logit(1e-3)
        # The draw may have known more than this guess does, so the chance of being drawn is a covariate too.
        drawn = self._inclusion[rows, None].clamp(min=1e-12).log().expand_as(own)
        side = mistakes.side[rows].flatten().long().numpy()
        terms = torch.stack([guessed, own - guessed.clamp(min=-7), drawn], dim=-1).reshape(-1, 3).numpy()
        return guessed.flatten().numpy(), terms - self._centres[side], side

    def _design(self, rows: Tensor) -> tuple[np.ndarray, sparse.csr_array]:
        """The offset, and the covariates scaled so that each coefficient's prior is standard normal."""
        guessed, terms, side = self._terms(rows)
        bumps = BUMP_SD * np.exp(-0.5 * ((guessed[:, None] - BUMPS) / (BUMPS[1] - BUMPS[0])) ** 2)
        one = np.ones_like(guessed)
        shared = np.column_stack([SHIFT_SD * one, terms * [SLOPE_SD, OWN_SD, DESIGN_SD], bumps])
        values = np.column_stack([shared, CLASS_SD * one, CLASS_SLOPE_SD * terms[:, 0]])
        kinds = min(int(self._mistakes.kind.max()) + 1, MOST_CLASSES)
        own = shared.shape[1] + 2 * (self._mistakes.kind[rows].flatten().numpy() % kinds)
        columns = np.column_stack([np.broadcast_to(np.arange(shared.shape[1]), shared.shape), own, own + 1])
        width = shared.shape[1] + 2 * kinds
        starts = values.shape[1] * np.arange(len(values) + 1)
        shape = len(values), width * (1 + bool(self._mistakes.side.any()))
        return guessed, sparse.csr_array(
            (values.ravel(), (columns + width * side[:, None]).ravel(), starts), shape
        )


def _fit(
    offset: np.ndarray, design: sparse.csr_array, made: np.ndarray, weights: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """(P, B) draws from the closest Gaussian to the posterior (Opper and Archambeau 2009).

    Unlike Laplace's, its draws predict on average as many mistakes as were seen.
    """
    size, transposed = design.shape[1], design.T.multiply(weights).tocsr()
    mean, precision, draws = np.zeros(size), None, np.zeros_like(normal)
    for _ in range(STEPS):
        chances = special.expit((design @ draws + offset[:, None]).astype(np.float32))
        curvature = (transposed @ design.multiply((chances * (1 - chances)).mean(1)[:, None])).toarray()
        precision = (
            curvature + np.eye(size) if precision is None else (precision + curvature + np.eye(size)) / 2
        )
        root = linalg.cholesky(precision)
        step = linalg.cho_solve((root, False), transposed @ (made - chances.mean(1)) - mean)
        mean += step / max(1, np.abs(design @ step).max(initial=0) / 3)  # a full step may overshoot
        draws = mean[:, None] + linalg.solve_triangular(root, normal)
    return draws
