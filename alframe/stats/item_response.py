"""What earlier models' results say of each item of a benchmark (after Rasch 1960)."""

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use

LEAST_MODELS = 8
FLOOR = 0.15  # of the mean variance, for all that difficulty does not explain
SHIFTS = np.linspace(-12, 12, 49)


def are_results(scores: np.ndarray) -> bool:
    """Whether (N, k) scores, with NaN for gaps, look like many models' rights and wrongs, from 0 to 1."""
    known = ~np.isnan(scores)
    given = scores[known]
    if known.any(0).sum() < LEAST_MODELS:
        return False
    return bool(given.min() >= 0 and given.max() <= 1 and (given % 1 > 0).mean() <= 0.5)


def ease_and_std(results: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's log-odds of being solved, and the relative standard deviation of a new model's result.

    The new model's score is taken to be like an earlier one's two times in three, and otherwise above them
    all. An earlier model counts by its rank, since a weak one's successes are more often luck.
    """
    results = results[:, ~np.isnan(results).all(0)]
    earlier = np.nanmean(results, 0)
    votes = (2 * scipy.stats.rankdata(earlier) - 1) / len(earlier)
    ease = scipy.special.logit((np.nan_to_num(results) @ votes + 0.5) / (~np.isnan(results) @ votes + 1))
    scores = np.r_[np.quantile(earlier, [0.25, 0.5, 0.75, 0.95]), np.linspace(earlier.max(), 1, 4)[1:3]]
    shifts = np.interp(scores, [scipy.special.expit(ease + shift).mean() for shift in SHIFTS], SHIFTS)
    chances = scipy.special.expit(ease[:, None] + shifts)
    variances = chances * (1 - chances)
    return ease, np.sqrt((variances / variances.mean(0)).mean(1) + FLOOR)
