"""The generalised regression estimate of a mean (Sarndal, Swensson and Wretman 1992), with a ridge."""

import math
from typing import NamedTuple

import numpy as np

from alframe.stats.intervals import t_score, worth_of

# Ratios of signal to noise. Their prior is uniform on the share of the variance that features explain.
SIGNALS = np.logspace(-2.5, 5, 24)
LOG_PRIOR = np.log(SIGNALS / (1 + SIGNALS) ** 2)
CERTAIN = 1 + 1e-9  # the greatest weight of a row that was sure to be labelled


class Fit(NamedTuple):
    """A regression, as weights on the sample.

    Attributes:
        weights: (n,) which sum to 1, and bring the sample's mean features nearer to the target.
        residuals: (n,) scaled so that each square estimates its row's noise.
        imbalance: the variance owed to what the weights still miss of the target.
    """

    weights: np.ndarray
    residuals: np.ndarray
    imbalance: float


class Correction(NamedTuple):
    """What a regression does to the weighted mean of a sample.

    Attributes:
        shift: what to add to that mean.
        terms: (n,) whose sum is about the corrected mean's error.
        variance: of that error.
        row_share: how much of the pool a typical labelled row stands for.
        reach: how far the sample's values run below and above their mean.
        worth: how many random labels would give the same variance.
    """

    shift: float
    terms: np.ndarray
    variance: float
    row_share: float
    reach: tuple[float, float]
    worth: float

    def margins(self, level: float, down: float, up: float) -> tuple[float, float]:
        """How far the interval runs below and above the corrected mean.

        As in a score interval, the variance grows with the distance on the side that the terms are skewed
        to. Each side also allows for rows unlike any that was seen, as far `down` or `up` from the rest: a
        share of them that a sample would miss only as often as the level allows.
        """
        terms, quantile = self.terms, t_score(level, len(self.terms) - 1)
        lean = quantile**2 / 2 * float((terms**3).sum() / (terms @ terms)) if terms.any() else 0.0
        unseen = 1 - ((1 - level) / 2) ** self.row_share

        def side(lean: float, reach: float) -> float:
            seen = lean + math.sqrt(lean**2 + quantile**2 * self.variance)
            return max(math.hypot(seen, self.row_share * reach), unseen * reach)

        return side(max(-lean, 0), down), side(max(lean, 0), up)


def correction(features: np.ndarray, values: np.ndarray, weights: np.ndarray, size: int) -> Correction:
    """From a sample's (n, d) `features`, whose mean over the pool is 0, and `weights` that sum to its `size`.

    A labelled row stands for itself, so the regression predicts only the others. One that was certain to be
    labelled may have been picked for its label, and takes no part.
    """
    others, free = size - len(values), weights > CERTAIN
    shares = (weights[free] - 1) / (weights[free] - 1).sum()
    fit = calibrate(features[free].astype(np.float64), values[free], shares, -features.sum(0) / others)
    left = others / size
    terms = left * fit.weights * fit.residuals
    variance = float(terms @ terms + left**2 * (fit.imbalance + shares @ fit.residuals**2 / others))
    spread = float(np.cov(values, aweights=weights))
    worth = worth_of(variance, spread, size)
    shift = left * float((fit.weights - shares) @ values[free])
    centred = values - np.average(values, weights=weights)
    reach = (-float(centred.min()), float(centred.max())) if np.ptp(values) else (0.0, 0.0)
    return Correction(shift, terms, variance, left * float(shares @ shares), reach, worth)


def calibrate(features: np.ndarray, values: np.ndarray, weights: np.ndarray, target: np.ndarray) -> Fit:
    """Adjust `weights`, which sum to 1, as far as `features` prove to explain `values`.

    This is Gaussian-process regression with the features' inner product as its kernel, averaged over the
    ridge's posterior. Features that explain nothing therefore leave the weights nearly as they were.
    """
    count, root = len(values), np.sqrt(len(values) * weights)
    centre = weights @ features
    design, response = root[:, None] * (features - centre), root * (values - weights @ values)
    if count < 3 or not np.ptp(values):
        return Fit(weights, response / root * math.sqrt(count / max(count - 1, 1)), 0.0)
    basis, spectrum = _left_singular(design)
    explained = basis.T @ response
    gain = SIGNALS[:, None] / (1 + SIGNALS[:, None] * spectrum)
    shrink = gain * spectrum
    noise = np.maximum(response @ response - shrink @ explained**2, 1e-12 * response @ response) / (count - 1)
    evidence = LOG_PRIOR - ((count - 1) * np.log(noise) - np.log1p(-shrink).sum(1)) / 2
    posterior = np.exp(evidence - evidence.max())
    posterior /= posterior.sum()

    adjusted = weights + root * (basis @ (posterior @ gain * (basis.T @ (design @ (target - centre)))))
    misses = (response - (shrink * explained) @ basis.T) / root
    freedom = np.maximum(1 - weights - shrink @ basis.T**2, 1e-12)
    # The variance is the mean of two. The model's own, of noise and imbalance, is too small where the ridge
    # has fitted noise. That of leave-one-out residuals is too large, as it gives no credit for balance.
    squares = posterior @ (misses**2 * (1 / freedom + 1 / freedom**2)) / 2
    missed = target - adjusted @ features
    imbalance = float(posterior @ (SIGNALS * noise) * (missed @ missed)) / 2
    return Fit(adjusted, np.sign(posterior @ misses) * np.sqrt(squares), imbalance)


def _left_singular(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Left singular vectors and squared singular values, from the smaller Gram matrix."""
    wide = len(matrix) <= matrix.shape[1]
    squares, vectors = np.linalg.eigh(matrix @ matrix.T if wide else matrix.T @ matrix)
    kept = squares > 1e-10 * max(squares[-1], 1)
    squares, vectors = squares[kept], vectors[:, kept]
    return vectors if wide else matrix @ vectors / np.sqrt(squares), squares
