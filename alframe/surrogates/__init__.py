"""Guesses at each row's label or loss, which size the draw and steady the estimate."""

from alframe.data import Kind, Pool
from alframe.metrics import Metric
from alframe.metrics.gap import Gap
from alframe.surrogates.base import Surrogate
from alframe.surrogates.classifier import ClassifierSurrogate
from alframe.surrogates.proxies import ProxySurrogate
from alframe.surrogates.rivals import RivalSurrogate
from alframe.surrogates.structured import KindRivalSurrogate, KindSurrogate

__all__ = ["Surrogate", "surrogate_for"]


def surrogate_for(pool: Pool, metric: Metric) -> Surrogate:
    """The guess that makes the most of what the pool holds."""
    if isinstance(metric.space(pool), Kind):
        return KindRivalSurrogate(pool, metric) if isinstance(metric, Gap) else KindSurrogate(pool, metric)
    if isinstance(metric, Gap):
        return RivalSurrogate(pool, metric)
    if not metric.scores_model and pool.proxies is not None:
        return ProxySurrogate(pool, metric)
    if pool.predicts and pool.classifies and metric.space(pool) is pool.space:
        return ClassifierSurrogate(pool, metric)
    return Surrogate(pool, metric)
