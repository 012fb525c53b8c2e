"""How many labels a learning curve needs to reach the error at which random sampling ends."""

import math

import numpy as np
import pandas as pd

RESAMPLES = 1000


def labels_to_match(runs: pd.DataFrame, baseline: pd.DataFrame) -> tuple[float, float]:
    """Those labels, and half the width of their 95% bootstrap interval over replicates.

    The first is NaN if the mean curve never gets there. The second is also NaN if the interval has no end.
    """
    labels = np.sort(runs.labels.unique())
    errors = np.stack([runs.error[runs.labels == count] for count in labels], axis=1)
    goals = baseline.error[baseline.labels == labels[-1]].to_numpy()
    needs = labels_at(labels, errors.mean(0), goals.mean())
    if needs == math.inf or len(errors) == 1:
        return needs if needs < math.inf else math.nan, math.nan
    random = np.random.default_rng(0)
    curves, ends = (random.choice(rows, (RESAMPLES, len(rows))).mean(1) for rows in (errors, goals))
    resampled = [labels_at(labels, curve, end) for curve, end in zip(curves, ends, strict=True)]
    low, high = np.quantile(resampled, [0.025, 0.975], method="nearest")
    return needs, (high - low) / 2 if high < math.inf else math.nan


def labels_at(labels: np.ndarray, errors: np.ndarray, goal: float) -> float:
    """Where `errors` first falls to `goal`, on a power law between checkpoints; infinite if it never does.

    >>> round(labels_at(np.array([100, 400]), np.array([0.4, 0.1]), 0.2))
    200
    """
    if not (errors <= goal).any():
        return math.inf
    place = int((errors <= goal).argmax())
    if place == 0 or errors[place] == 0:
        return float(labels[place])
    pair = [place, place - 1]
    return math.exp(np.interp(math.log(goal), np.log(errors[pair]), np.log(labels[pair])))
