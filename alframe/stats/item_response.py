"""What earlier models' results say of each item of a benchmark (after Rasch 1960)."""

import math
from collections.abc import Iterator

import numpy as np
import scipy  # loads its parts, which are slow to import, on first use

from alframe.stats.ranks import mid_ranks

LEAST_MODELS = 8
FLOOR = 0.15  # of the mean variance, for all that difficulty does not explain
SHIFTS = np.linspace(-12, 12, 49)


def are_results(scores: np.ndarray, bounds: tuple[float, float] = (0, 1)) -> bool:
    """Whether (N, k) scores, with NaN for gaps, look like many models' rights and wrongs, at the `bounds`."""
    least, most = bounds
    if not math.isfinite(most - least) or any(
        ((one < least) | (one > most)).any() for one in _blocks(scores)
    ):
        return False
    known = np.sum([np.count_nonzero(~np.isnan(one), 0) for one in _blocks(scores)], 0)
    between = sum(np.count_nonzero((least < one) & (one < most)) for one in _blocks(scores))
    return bool(np.count_nonzero(known) >= LEAST_MODELS and between <= known.sum() / 2)


def ease_and_std(results: np.ndarray, bounds: tuple[float, float] = (0, 1)) -> tuple[np.ndarray, np.ndarray]:
    """Each item's log-odds of being solved, and the relative standard deviation of a new model's result.

    The new model's score is taken to be like an earlier one's two times in three, and otherwise above them
    all. An earlier model counts by its rank, since a weak one's successes are more often luck.
    """

    def shares_and_known() -> Iterator[np.ndarray]:
        for block in _blocks(results):
            shares = (block.astype(np.float64) - bounds[0]) / (bounds[1] - bounds[0])
            yield np.stack([np.fmax(shares, 0), ~np.isnan(block)])

    solved, tried = np.sum([both.sum(1) for both in shares_and_known()], 0)
    earlier, votes = solved[tried > 0] / tried[tried > 0], np.zeros(len(tried))
    votes[tried > 0] = np.rint(2 * len(earlier) * mid_ranks(earlier).numpy())  # whole, so that ties are exact
    solved, tried = np.hstack([both @ votes for both in shares_and_known()]) / len(earlier)
    ease = scipy.special.logit((solved + 0.5) / (tried + 1))
    scores = np.r_[np.quantile(earlier, [0.25, 0.5, 0.75, 0.95]), np.linspace(earlier.max(), 1, 4)[1:3]]
    shifts = np.interp(scores, [scipy.special.expit(ease + shift).mean() for shift in SHIFTS], SHIFTS)
    probs = scipy.special.expit(ease[:, None] + shifts)
    variances = probs * (1 - probs)
    return ease, np.sqrt((variances / variances.mean(0)).mean(1) + FLOOR)


def _blocks(table: np.ndarray) -> list[np.ndarray]:
    """Rows few enough that their temporaries stay in cache."""
    return np.array_split(table, -(-table.size // 2**16))
