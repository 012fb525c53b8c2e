"""What a learner is, and what can be asked of the classifier that it fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from alframe.core import History, Sphere, Task
from alframe.errors import InputError
from alframe.models.inputs import Inputs, as_matrix


class Classifier:
    """A fitted model. Each method takes m inputs, of the kind that it was fitted on.

    Args:
        function: from (m, d) numbers to (m, classes) probabilities. A subclass overrides the methods instead.
    """

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        self._function = function

    def __call__(self, inputs: Tensor | Inputs) -> Tensor:
        return self.probabilities(inputs)

    def probabilities(self, inputs: Tensor | Inputs) -> Tensor:
        """(..., m, classes) float64, on the CPU."""
        return self._function(as_matrix(inputs))

    def embeddings(self, inputs: Tensor | Inputs) -> Tensor:
        """(m, d) what the last layer sees, on the model's device. With no hidden layer, the inputs."""
        return as_matrix(inputs)

    def probabilities_and_embeddings(self, inputs: Tensor | Inputs) -> tuple[Tensor, Tensor]:
        """Both, from one pass over the inputs where that is possible."""
        return self.probabilities(inputs), self.embeddings(inputs)

    def dropout_samples(self, inputs: Tensor | Inputs, count: int, generator: torch.Generator) -> Tensor:
        """(count, m, classes) float64 probabilities, each from a pass with dropout on."""
        raise InputError("only a torch module has dropout to sample: use a TorchLearner")


class Learner(ABC):
    """A recipe for a classifier.

    Attributes:
        batched: whether `fit` takes a leading replicate axis.
    """

    batched: bool = False

    @abstractmethod
    def fit(
        self, inputs: Tensor | Inputs, labels: Tensor, classes: int, generator: torch.Generator
    ) -> Classifier:
        """Fit (..., n, d) features or n `Inputs` to (..., n) class indices. Some `classes` may not occur."""


def check_learner(learner: object) -> Learner:
    if not isinstance(learner, Learner):
        raise InputError(f"wrap the {type(learner).__name__} in SklearnLearner or TorchLearner")
    return learner


def refit(learner: Learner, task: Task, history: History, generator: torch.Generator) -> Classifier:
    """The classifier that `learner` makes of the labels so far."""
    fitted = learner.fit(task.inputs(history), history.labels, count_classes(task), generator)
    return fitted if isinstance(fitted, Classifier) else Classifier(fitted)  # `fit` may give a plain function


def learnable_inputs(task: Task) -> Tensor | Inputs:
    """What a learner reads of each row of the pool. Refuses a pool that it could not learn from."""
    inputs = task.pool.require_features() if task.pool.inputs is None else task.pool.inputs
    count_classes(task)
    return inputs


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
