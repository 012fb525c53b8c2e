"""What a metric may read of a pool."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError

CHUNK_CELLS = 1 << 20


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


def row_chunks(*tensors: Tensor) -> "zip[tuple[Tensor, ...]]":
    """Aligned blocks of rows, small enough that temporaries stay in cache."""
    step = max(1, CHUNK_CELLS // max(tensor[0].numel() for tensor in tensors))
    return zip(*(tensor.split(step) for tensor in tensors), strict=True)


def mass_elsewhere(probs: Tensor, classes: Tensor) -> Tensor:
    """Each row's probability outside its one or more `classes`; 1 - max would round to zero."""
    chunks = row_chunks(probs, classes.reshape(len(probs), -1))
    return torch.cat([part.scatter(1, kept, 0.0).sum(1) for part, kept in chunks]).double().clamp(max=1)
