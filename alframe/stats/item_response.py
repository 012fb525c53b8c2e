"""How uncertain a new model's result is on each item, from earlier models' results (after Rasch 1960)."""

import numpy as np
from scipy import special

# The first two are choices, which move only the draw's sizes; scripts/bench_proxies.py measures the result.
LEAST_MODELS = 8
FLOOR = 0.15  # of the mean variance, for all that difficulty does not explain
SHIFTS = np.linspace(-12, 12, 49)  # abilities, in log-odds, that span every score from 0 to 1


def item_std(results: np.ndarray) -> np.ndarray:
    """(N,) relative standard deviations from (N, k) results, with NaN for gaps.

    They are all equal unless the columns are many models' rights and wrongs, on a scale of 0 to 1. The new
    model's score is taken to be like an earlier one's two times in three, and otherwise above them all.
    """
    known = ~np.isnan(results)
    results, known = results[:, known.any(0)], known[:, known.any(0)]
    given = results[known]
    if known.shape[1] < LEAST_MODELS or given.min() < 0 or given.max() > 1 or (given % 1 > 0).mean() > 0.5:
        return np.ones(len(results))
    ease = special.logit((np.nansum(results, 1) + 0.5) / (known.sum(1) + 1))
    earlier = np.nanmean(results, 0)
    scores = np.r_[np.quantile(earlier, [0.25, 0.5, 0.75, 0.95]), np.linspace(earlier.max(), 1, 4)[1:3]]
    shifts = np.interp(scores, [special.expit(ease + shift).mean() for shift in SHIFTS], SHIFTS)
    chances = special.expit(ease[:, None] + shifts)
    variances = chances * (1 - chances)
    return np.sqrt((variances / variances.mean(0)).mean(1) + FLOOR)
