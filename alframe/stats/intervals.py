"""What the intervals share."""

import math
from typing import NamedTuple

from scipy import special


class Total(NamedTuple):
    """An estimate of a sum over the pool. `spread` is the variance among the rows that are summed."""

    value: float
    low: float
    high: float
    variance: float
    spread: float


def worth_of(variance: float, spread: float, size: int) -> float:
    """How many random rows of `size` would give a mean this `variance`, if the rows' own is `spread`."""
    return 1 / (variance / spread + 1 / size) if variance > 0 and spread > 0 else math.nan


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
