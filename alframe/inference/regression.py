"""The generalised regression estimate of a mean (Sarndal, Swensson and Wretman 1992), with a ridge."""

import math
from typing import NamedTuple

import numpy as np

from alframe.stats.spectrum import left_singular

# Ratios of signal to noise. Their prior is uniform on the share of the variance that features explain.
SIGNALS = np.logspace(-2.5, 5, 24)
LOG_PRIOR = np.log(SIGNALS / (1 + SIGNALS) ** 2)


class Fit(NamedTuple):
    """A regression, as weights on the sample.

    Attributes:
        weights: (n,) which sum to 1, and bring the sample's mean features nearer to the target.
        residuals: (n,) scaled so that each square estimates its row's noise.
    """

    weights: np.ndarray
    residuals: np.ndarray


def calibrate(features: np.ndarray, values: np.ndarray, weights: np.ndarray, target: np.ndarray) -> Fit:
    """Adjust `weights`, which sum to 1, as far as `features` prove to explain `values`.

    This is Gaussian-process regression with the features' inner product as its kernel, averaged over the
    ridge's posterior. Features that explain nothing therefore leave the weights nearly as they were.
    """
    count, root = len(values), np.sqrt(len(values) * weights)
    centre = weights @ features
    design, response = root[:, None] * (features - centre), root * (values - weights @ values)
    if count < 3 or not np.ptp(values):
        return Fit(weights, response / root * math.sqrt(count / max(count - 1, 1)))
    basis, spectrum = left_singular(design)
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
    # The variance is the mean of two. The model's own is too small where the ridge
    # has fitted noise. That of leave-one-out residuals is too large, as it gives no credit for balance.
    squares = posterior @ (misses**2 * (1 / freedom + 1 / freedom**2)) / 2
    return Fit(adjusted, np.sign(posterior @ misses) * np.sqrt(squares))
