"""The textbook's quantiles and interval."""

import math

from scipy import special


def z_score(level: float) -> float:
    return float(special.ndtri((1 + level) / 2))


def t_score(level: float, freedom: float) -> float:
    return float(special.stdtrit(freedom, (1 + level) / 2))


def wilson(share: float, count: float, level: float) -> tuple[float, float]:
    """Wilson's (1927) interval for a `share` of `count` independent trials."""
    pull = z_score(level) ** 2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(centre - half, share)), min(1.0, max(centre + half, share))


def wilson_trials(share: float, width: float, level: float) -> float:
    """How many trials give Wilson's interval this `width`, which is between 0 and 1.

    >>> low, high = wilson(0.1, 50, 0.95)
    >>> round(wilson_trials(0.1, high - low, 0.95), 6)
    50.0
    """
    linear, square = 2 * share * (1 - share) - width**2, 1 - width**2
    return z_score(level) ** 2 * (math.sqrt(linear**2 + square * width**2) + linear) / width**2
