"""How far a pool's value may lie from that of the population which it was drawn from."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from alframe.stats.intervals import t_score

PRIOR_PAIRS = 2.0  # pairs of rows in a cluster that are taken to be alike, before any pair is seen


class Reach(NamedTuple):
    """How far an interval reaches below and above a value."""

    down: float
    up: float


def effective_clusters(clusters: Tensor) -> float:
    """How many clusters of equal size would be as lumpy as these (Kish 1965)."""
    return len(clusters) ** 2 / float(clusters.bincount().double().square().sum())


def pool_reach(
    influence: Tensor, weights: Tensor, rows: Tensor, clusters: Tensor, span: float, level: float
) -> Reach:
    """The sampling error of the pool itself, as a score interval, which is Wilson's for a share.

    A candidate value at distance d implies the variance V + d * skew, as if the rows were tilted to meet it.

    Args:
        influence: (n,) the value's derivative by the weight of each of `rows`.
        weights: (n,) how many rows of the pool each stands for.
        clusters: (N,) each pool row's cluster, as an index. There are at least two.
        span: the width of the metric's range. One row can move the value by about span / N.
    """
    sizes, count = clusters.bincount().double(), effective_clusters(clusters)
    effect = 1 + _likeness(influence, weights, clusters[rows]) * (sizes[clusters[rows]] - 1)
    squares = weights * effect * influence**2
    variance = float(squares.sum()) * count / max(count - 1, 0.5)
    score = t_score(level, max(count - 1, 1))
    if variance <= (1e-9 * min(span, 1)) ** 2:  # no row has differed from another, but the next one may
        unseen = span * score**2 / (count + score**2) if math.isfinite(span) else 0.0
        return Reach(unseen, unseen)
    lean = score**2 * float(squares @ (effect * influence) / squares.sum()) / 2
    half = math.sqrt(lean**2 + score**2 * variance)
    return Reach(half - lean, half + lean)


def _likeness(influence: Tensor, weights: Tensor, clusters: Tensor) -> float:
    """The correlation of two rows of one cluster. It leans to 1 where few such pairs are labelled."""
    _, clusters = clusters.unique(return_inverse=True)
    others = clusters.bincount(weights)[clusters] - weights
    products = weights * influence * (clusters.bincount(weights * influence)[clusters] - weights * influence)
    squares = weights * influence**2 * others
    if squares.sum() <= 0:
        return 1.0
    pairs = float(squares.sum() ** 2 / squares.square().sum())
    seen = float(torch.clamp(products.sum() / squares.sum(), 0, 1))
    return (pairs * seen + PRIOR_PAIRS) / (pairs + PRIOR_PAIRS)
