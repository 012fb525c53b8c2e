"""What cheap scores say of each row's label, before any label has shown which way they point."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from alframe.data import Kind, Pool
from alframe.data.pool import kind_sizes
from alframe.errors import InputError
from alframe.randomness import uniform
from alframe.stats.item_response import are_results, ease_and_std
from alframe.stats.proxy_features import ProxyFeatures
from alframe.stats.ranks import Ranks, mid_ranks, shuffled_argsort
from alframe.surrogates.base import Surrogate


def proxy_features(pool: Pool) -> ProxyFeatures:
    """The features of the pool's proxies, and of what its model says."""
    return pool.derived(_features)


def _features(pool: Pool) -> ProxyFeatures:
    return ProxyFeatures([require_proxies(pool), *_model_columns(pool)])


def require_proxies(pool: Pool) -> np.ndarray:
    if pool.proxies is None:
        raise InputError("the pool has no cheap scores to go by: see Pool(proxies=...)")
    return pool.proxies.numpy()


class ProxySurrogate(Surrogate):
    """For a mean. Only the order of `mean` is meant, until `fit` has calibrated it."""

    @cached_property
    def score(self) -> Tensor:
        score = self._items[0] if self._items else torch.from_numpy(proxy_features(self.pool).score)
        # Tied rows keep the pool's order, so that strata follow whatever it is sorted by.
        return Ranks.of(score).unsorted(torch.arange(len(score), dtype=torch.float64))

    @cached_property
    def std(self) -> Tensor:
        return self._items[1] if self._items else self.control + 1

    @cached_property
    def mean(self) -> Tensor:
        (least, most), ranks = (
            self.metric.bounds,
            mid_ranks(torch.from_numpy(proxy_features(self.pool).score)),
        )
        return least + (most - least) * ranks if math.isfinite(most - least) else ranks

    @cached_property
    def _items(self) -> tuple[Tensor, ...]:
        """Each row's ease and standard deviation, if the proxies are earlier models' results."""
        proxies, bounds = require_proxies(self.pool), self.metric.bounds
        return (
            tuple(map(torch.from_numpy, ease_and_std(proxies, bounds)))
            if are_results(proxies, bounds)
            else ()
        )


def on_scale(column: np.ndarray, bounds: tuple[float, float]) -> bool:
    """Within the bounds and into their upper half, which scores of 0 to 1 among ratings to 100 are not."""
    given = column[~np.isnan(column)]
    return bool(given.size and bounds[0] <= given.min() and sum(bounds) / 2 < given.max() <= bounds[1])


def simulated_answers(
    pool: Pool, bounds: tuple[float, float], correlation: float, generator: torch.Generator
) -> Callable[[float], Tensor]:
    """Answers that vary as the most typical proxy does, as a function of a shift in their ranks' log-odds.

    A row keeps that proxy's score with a chance of `correlation`, and otherwise takes another row's.
    """
    if not 0 <= correlation <= 1:
        raise InputError(
            f"correlation must lie between 0 and 1, not {correlation!r}; its sign does not matter"
        )
    if math.isinf(bounds[1] - bounds[0]):
        raise InputError("a forecast of a mean needs the answers' bounds, which give it a scale")
    scores = _typical(pool)
    if not on_scale(scores.numpy(), bounds):
        scores = bounds[0] + (bounds[1] - bounds[0]) * (scores - scores.min()) / (scores.max() - scores.min())
    order = shuffled_argsort(scores, generator)
    ranks, moved = (order.argsort() + 0.5).double() / len(pool), uniform(generator, len(pool)) >= correlation
    ranks[moved] = ranks[moved][torch.randperm(int(moved.sum()), generator=generator)]
    ordered = scores[order].clamp(*bounds)
    return lambda shift: ordered[
        ((ranks.logit() + shift).sigmoid() * len(pool)).long().clamp(max=len(pool) - 1)
    ]


def _typical(pool: Pool) -> Tensor:
    """The proxy that follows the others most closely, with its median in its gaps."""
    proxies = torch.from_numpy(require_proxies(pool)).double()
    filled = proxies.where(~proxies.isnan(), proxies.nanmedian(0).values)
    filled = filled[:, filled.amin(0) < filled.amax(0)]
    if not filled.numel():
        raise InputError("no proxy varies, so the pool says nothing of how the answers will")
    agreement = torch.from_numpy(proxy_features(pool).score) @ (filled - filled.mean(0)) / filled.std(0)
    return filled[:, agreement.abs().argmax()]


def _model_columns(pool: Pool) -> list[np.ndarray]:
    columns = [pool.confidence, pool.uncertainty]
    if isinstance(pool.space, Kind):
        columns.append(pool.derived(kind_sizes))
    elif (
        pool.predicts and not pool.multilabel and (not pool.classifies or len(pool.predictions.unique()) == 2)
    ):
        columns.append(pool.predictions)
    return [column.double().numpy()[:, None] for column in columns if column is not None]
