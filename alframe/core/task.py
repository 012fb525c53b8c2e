"""What a strategy and an estimator are allowed to know."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alframe.core.classes import as_numbers, class_indices
from alframe.core.pool import Pool
from alframe.core.records import History
from alframe.core.sphere import Sphere
from alframe.errors import InputError
from alframe.metrics import Guess, Loss, Metric, get_metric


@dataclass(frozen=True, eq=False)
class Task:
    """The unlabelled domain, the metric to estimate on it, and the level of the interval."""

    domain: Pool | Sphere
    metric: Metric = field(default_factory=lambda: get_metric("error"))
    level: float = 0.95

    def __post_init__(self) -> None:
        if not isinstance(self.domain, Pool | Sphere):
            raise InputError(
                f"expected an alframe.Pool, not {type(self.domain).__name__}: see Pool(probs=...)"
            )
        if not isinstance(self.level, Real) or not 0 < self.level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {self.level!r}")
        object.__setattr__(self, "level", float(self.level))

    @property
    def pool(self) -> Pool:
        if not isinstance(self.domain, Pool):
            raise InputError("a pool is needed here, but the domain is a sphere")
        return self.domain

    @property
    def sphere(self) -> Sphere:
        if not isinstance(self.domain, Sphere):
            raise InputError("a sphere is needed here, but the domain is a pool")
        return self.domain

    @property
    def loss(self) -> Loss:
        """The metric, where it has to be a mean of per-row losses."""
        if not isinstance(self.metric, Loss):
            raise InputError(
                f"{self.metric.name} is not a mean of per-row losses: use estimator 'horvitz_thompson', "
                "with strategy 'balanced_herding', 'stratified' or 'random'"
            )
        return self.metric

    @cached_property
    def guess(self) -> Guess:
        """What the model's outputs suggest of each row's loss."""
        return self.metric.guess(self.pool)

    def losses(self, history: History) -> Tensor:
        """(..., n) float64 loss of each labelled row."""
        return self.loss.losses(self.pool, history.rows, history.labels)

    def inputs(self, history: History) -> Tensor:
        """(..., n, d) features or points of everything asked for, once there is anything."""
        if isinstance(self.domain, Sphere):
            return history.points
        return self.domain.require_features()[history.rows]

    @property
    def label_type(self) -> torch.dtype:
        """int64 where labels are classes, float64 where they are quantities."""
        numeric = isinstance(self.domain, Pool) and (self.metric.regression or not self.domain.classifies)
        return torch.float64 if numeric else torch.int64

    def encode(self, labels: np.ndarray) -> Tensor:
        """Float64 class indices or quantities, with NaN for each label that is not valid."""
        classes: Any = range(2) if isinstance(self.domain, Sphere) else self.domain.classes
        if classes is not None and not isinstance(classes, range):
            return class_indices(labels, classes)
        numbers = as_numbers(labels)
        valid = numbers.isfinite()
        if self.label_type == torch.int64:
            valid &= numbers == numbers.round()
        if classes is not None:
            valid &= (numbers >= 0) & (numbers < len(classes))
        return numbers.masked_fill_(~valid, math.nan)
