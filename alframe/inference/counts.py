"""How many rows of a part of the pool are of each kind."""

import numpy as np
import torch

from alframe.data import Sample
from alframe.inference.interval import FEWER, central, replicates
from alframe.inference.phantom import Phantom


def estimated_counts(kinds: np.ndarray, sample: Sample, size: int, level: float) -> np.ndarray:
    """The (3, k) estimate, low and high end of each kind's count among `size` rows; NaN if it is unknown.

    `kinds` is an (n, k) mask of the rows of `sample`. The phantom is its heaviest, in or out of a kind.
    """
    seen, unseen = kinds.sum(0), size - len(sample)
    if not unseen or not sample.free.any():
        return np.stack([seen + (np.nan if unseen else 0), seen, seen + unseen]).astype(float)
    sample = sample.calibrated(size)
    heaviest = sample.free.argmax().repeat(2)
    weights = replicates(
        sample, Phantom(sample.rows[heaviest], heaviest, None, sample.free[heaviest].numpy()), FEWER
    )
    # Most kinds have no row, and share one interval.
    distinct, places = np.unique(kinds, axis=1, return_inverse=True)
    flags = torch.from_numpy(
        np.vstack([distinct, np.arange(2)[:, None].repeat(distinct.shape[1], 1)])
    ).double()
    shares = weights @ flags / weights.sum(1, keepdim=True)
    low, high = size * np.array([central(column, level) for column in shares.T.numpy()])[places].T
    value = sample.weights.numpy() @ kinds
    # Counts are whole: of one unseen row, an end of 0.001 would claim that row for certain.
    ends = np.floor(np.minimum(low, value)), np.ceil(np.maximum(high, value))
    return np.stack([value, *np.clip(ends, seen, seen + unseen)])
