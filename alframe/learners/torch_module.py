"""Any torch module as a learner."""

import copy
from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim import Optimizer

from alframe.errors import InputError, check_whole
from alframe.learners.base import Learner, draw_seed
from alframe.learners.torch_classifier import TorchClassifier, read
from alframe.models.inputs import Inputs
from alframe.randomness import seeded
from alframe.tensors import check_positive


class TorchLearner(Learner):
    """Trains a copy of `module` from its present weights, on the cross-entropy, on its own device.

    The module gives one logit a class, or one logit for two classes. Frozen parameters stay frozen.

    Args:
        learning_rate: of Adam, which is used unless there is an `optimizer`.
        optimizer: makes one from the parameters, as `partial(torch.optim.SGD, lr=0.1)` does.
        warm_start: whether a fit whose labels extend the last fit's goes on from its weights. Give each run
            and each part its own learner, then.
        layer: the submodule whose output is the embedding; by default, the input of the last `nn.Linear`.
    """

    def __init__(
        self,
        module: nn.Module,
        epochs: int = 50,
        batch_size: int = 32,
        learning_rate: float = 1e-2,
        *,
        optimizer: Callable[[Iterable[nn.Parameter]], Optimizer] | None = None,
        warm_start: bool = False,
        layer: str | None = None,
    ) -> None:
        if not isinstance(module, nn.Module) or not any(part.requires_grad for part in module.parameters()):
            raise InputError(f"expected a torch module with parameters to train, not {type(module).__name__}")
        check_positive(learning_rate, "learning_rate")
        if not isinstance(warm_start, bool):
            raise InputError(f"warm_start must be true or false, not {warm_start!r}")
        self.module, self.learning_rate, self.optimizer = module, learning_rate, optimizer
        self.epochs, self.batch_size = check_whole(epochs, "epochs"), check_whole(batch_size, "batch_size")
        self.warm_start, self.layer = warm_start, None if layer is None else str(layer)
        self._last_labels, self._last_module = torch.empty(0, dtype=torch.int64), module

    def fit(
        self, inputs: Tensor | Inputs, labels: Tensor, classes: int, generator: torch.Generator
    ) -> TorchClassifier:
        model = copy.deepcopy(self._last_module if self._extends_last_fit(labels) else self.module)
        classifier = TorchClassifier(model, classes, self.layer, draw_seed(generator))
        # Even batches, since batch normalisation cannot train on a last batch of one row.
        batches = max(1, len(labels) // self.batch_size)
        epochs = (torch.randperm(len(labels), generator=generator) for _ in range(self.epochs))
        steps = [places for order in epochs for places in order.tensor_split(batches)]
        model.train(len(labels) > 1)
        with seeded(classifier.seed, classifier.device), torch.enable_grad():
            optimizer = (self.optimizer or partial(torch.optim.Adam, lr=self.learning_rate))(
                model.parameters()
            )
            for places, batch in zip(steps, read(inputs, steps), strict=True):
                optimizer.zero_grad()
                cross_entropy(classifier.logits(*batch), labels[places].to(classifier.device)).backward()
                optimizer.step()
        model.eval().zero_grad()
        if self.warm_start:
            self._last_labels, self._last_module = labels, model
        return classifier

    def _extends_last_fit(self, labels: Tensor) -> bool:
        """If not, this is another run, and the last weights would leak labels into it."""
        known = len(self._last_labels)
        return 0 < known < len(labels) and torch.equal(labels[:known], self._last_labels)
