"""How many rows of a stratum are of each kind, from a weighted sample of it."""

import numpy as np
from scipy import stats


def estimated_counts(kinds: np.ndarray, spare: np.ndarray, size: int, level: float) -> np.ndarray:
    """The (3, k) estimate, low and high end of each kind's count among `size` rows; NaN if it is unknown.

    `kinds` is an (n, k) mask of the labelled rows. These count for themselves, and share out the others by
    `spare`, which is their weights less one. The interval is Clopper and Pearson's at the effective sample
    size (Korn and Graubard 1998).
    """
    seen, unseen, spare = kinds.sum(0), size - len(spare), spare.clip(min=0)
    if not unseen or not spare.any():
        return np.stack([seen + (np.nan if unseen else 0), seen, seen + unseen]).astype(float)
    share = (spare @ kinds / spare.sum()).clip(0, 1)
    # Kish's size, less the noise of which kinds the unseen rows happen to be.
    effective = 1 / (spare @ spare / spare.sum() ** 2 + 1 / unseen)
    hits, misses, tail = effective * share, effective * (1 - share), (1 - level) / 2
    low = np.where(hits > 0, stats.beta.ppf(tail, hits, misses + 1), 0)
    high = np.where(misses > 0, stats.beta.isf(tail, hits + 1, misses), 1)
    # Counts are whole: of one unseen row, an end of 0.001 would claim that row for certain.
    return seen + np.stack([unseen * share, np.floor(unseen * low), np.ceil(unseen * high)])
