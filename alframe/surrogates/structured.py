"""The surrogate of structured labels, from what their kind reads in each prediction."""

from functools import cached_property

import torch
from torch import Tensor

from alframe.data.pool import kind_sizes, unequal_predictions
from alframe.surrogates.base import Surrogate
from alframe.surrogates.proxies import proxy_features


class KindSurrogate(Surrogate):
    """It serves one model or a difference, and has no model of the labels."""

    @cached_property
    def std(self) -> Tensor:
        if not self.metric.models:
            return self.pool.derived(kind_sizes)
        return self._differs * torch.stack([one.derived(kind_sizes) for one in self.metric.models]).norm(
            dim=0
        )

    @cached_property
    def score(self) -> Tensor:
        """Strata are sized by `std`, so they follow it. Where it does not vary, they follow any proxies."""
        if self.pool.proxies is not None and len(self.std[self.matters].unique()) == 1:
            return torch.from_numpy(proxy_features(self.pool).score).double()
        return self.std

    @cached_property
    def mean(self) -> Tensor:
        return self.control

    @cached_property
    def matters(self) -> Tensor:
        """In a difference of ratios, rows on which the models agree still set the denominators."""
        if not self.metric.models:
            return super().matters
        return self._differs if self.metric.linear else self._differs.any().repeat(len(self.pool))

    @cached_property
    def _differs(self) -> Tensor:
        first, *others = self.metric.models
        return torch.stack([unequal_predictions(first, other) for other in others]).any(0)
