"""What a learner is."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from alframe.core import Sphere, Task
from alframe.errors import InputError

Classifier = Callable[[Tensor], Tensor]
"""From (m, d) inputs to (..., m, classes) float64 probabilities on the CPU."""


class Learner(ABC):
    """A recipe for a classifier. It keeps nothing on itself, so each fit starts afresh.

    Attributes:
        batched: whether `fit` takes a leading replicate axis.
    """

    batched: bool = False

    @abstractmethod
    def fit(self, inputs: Tensor, labels: Tensor, classes: int, generator: torch.Generator) -> Classifier:
        """Fit (..., n, d) `inputs` to (..., n) class indices. Some of the `classes` may not occur."""


def count_classes(task: Task) -> int:
    """How many classes a learner has to tell apart."""
    if isinstance(task.domain, Sphere):
        return 2
    if task.domain.classes is None or len(task.domain.classes) < 2:
        raise InputError("a learner needs two or more classes: pass classes= to Pool")
    return len(task.domain.classes)


def draw_seed(generator: torch.Generator) -> int:
    """A seed for a library that cannot take the generator itself."""
    return int(torch.randint(2**31, (), generator=generator))
