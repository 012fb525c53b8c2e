"""The surrogates of structured labels, from what their kind reads in each prediction."""

from functools import cached_property

import torch
from torch import Tensor

from alframe.data import Kind, Pool
from alframe.data.pool import kind_sizes, unequal_predictions
from alframe.surrogates.base import Surrogate
from alframe.surrogates.proxies import proxy_features
from alframe.surrogates.rivals import RivalSurrogate


class KindSurrogate(Surrogate):
    """It has no model of the labels, and only the order of its `mean` is meant."""

    @cached_property
    def std(self) -> Tensor:
        return self.pool.derived(kind_sizes)

    @cached_property
    def score(self) -> Tensor:
        """Strata are sized by `std`, so they follow it. Where it does not vary, they follow any proxies."""
        if self.pool.proxies is not None and len(self.std[self.matters].unique()) == 1:
            return torch.from_numpy(proxy_features(self.pool).score).double()
        return self.std

    @cached_property
    def mean(self) -> Tensor:
        return (guesses := self.pool.derived(_influences)) - guesses.min()


class KindRivalSurrogate(KindSurrogate, RivalSurrogate):
    """Of a difference between models."""

    @cached_property
    def std(self) -> Tensor:
        first, *others = models = self.metric.models
        differs = torch.stack([unequal_predictions(first, other) for other in others]).any(0)
        return differs * torch.stack([one.derived(kind_sizes) for one in models]).norm(dim=0)

    @cached_property
    def mean(self) -> Tensor:
        return self.control


def _influences(pool: Pool) -> Tensor:
    assert isinstance(pool.space, Kind)
    return torch.as_tensor(pool.space.influences(pool.predictions), dtype=torch.float64)
