"""What a metric may read of a pool."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.metrics.doubt import agreement, mass_elsewhere, merge, neighbours_opinion

COPY_TRUST = 0.6  # a smooth copy knows less than a second model: it helps a rough model, and blurs a good one


class Outputs:
    """A model's outputs on N rows. `Pool` fills and checks them."""

    probs: Tensor | None = None
    helper_probs: Tensor | None = None
    confidence: Tensor | None = None
    uncertainty: Tensor | None = None
    features: Tensor | None = None
    classes: Sequence[Any] | None = None
    _predictions: Tensor | None = None

    @property
    def predicts(self) -> bool:
        return self._predictions is not None

    @property
    def predictions(self) -> Tensor:
        """(N,) int64 class indices, or float64 quantities."""
        if self._predictions is None:
            raise InputError("the pool has no predictions to score: pass probs=, logits= or predictions=")
        return self._predictions

    @property
    def classifies(self) -> bool:
        """Whether labels are classes."""
        return self.classes is not None or (self.predicts and not self.predictions.is_floating_point())

    def require_probs(self, purpose: str) -> Tensor:
        if self.probs is None:
            raise InputError(f"{purpose} needs every class's probability: pass probs= or logits= to Pool")
        return self.probs

    @cached_property
    def doubt(self) -> Tensor:
        """(N,) float64 chance that the prediction is wrong, by the model's own account."""
        if self.probs is not None:
            return mass_elsewhere(self.probs, self.predictions)
        if self.confidence is not None:
            return (1 - self.confidence).clamp(min=0)
        return torch.full((len(self.predictions),), 0.5, dtype=torch.float64)

    @cached_property
    def pooled_doubt(self) -> Tensor:
        """`doubt`, after hearing the helper model and the rows nearby in feature space."""
        doubt = self.doubt
        if self.features is not None:
            opinion, trust = neighbours_opinion(self.features, self.predictions, self.probs)
            doubt = merge(doubt, opinion, COPY_TRUST * trust)
        if self.helper_probs is not None:
            trust = agreement(self.helper_probs.argmax(1), self.predictions)
            doubt = merge(doubt, mass_elsewhere(self.helper_probs, self.predictions), trust)
        return doubt

    def subset(self, rows: Tensor) -> Self:
        """The same outputs, on some rows only."""
        part = copy.copy(self)
        part.__dict__.update(
            {name: value[rows] for name, value in vars(self).items() if isinstance(value, Tensor)}
        )
        return part
