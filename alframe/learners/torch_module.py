"""Any torch module as a learner."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.parameter import is_lazy
from torch.optim import Optimizer

from alframe.errors import InputError, check_whole
from alframe.learners.base import Learner, draw_seed
from alframe.learners.copying import frozen_norms, norms_in, train_but_norms, trainable_copy
from alframe.learners.torch_classifier import TorchClassifier, read
from alframe.models.forward import Forward, call_module
from alframe.models.inputs import Inputs
from alframe.models.lightning import step_of
from alframe.models.modules import eval_mode, unwrapped
from alframe.randomness import seeded
from alframe.tensors import check_positive

SIGN_FLIPS = 20  # logits pass for probabilities with a chance of at most 2**-20
FITTED_LOSS = 1e-4  # below it, steps may round to nothing


class TorchLearner(Learner):
    """Trains a copy of `module` from its present weights, on the cross-entropy, on its own device.

    The module gives a logit or a probability for each class, or one for two classes. Frozen parameters stay
    frozen, as do the statistics of their batch normalisation.

    Args:
        learning_rate: of Adam, which is used unless there is an `optimizer`.
        optimizer: makes one from the parameters, as `partial(torch.optim.SGD, lr=0.1)` does.
        warm_start: whether a fit whose labels extend the last fit's goes on from its weights. Give each run
            and each part its own learner, then.
        layer: the submodule whose output is the embedding; by default, the input of the last `nn.Linear`.
        forward: as for `Pool.from_model`. The batch has None for its label.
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
        forward: Forward | None = None,
    ) -> None:
        if not isinstance(module, nn.Module) or not any(part.requires_grad for part in module.parameters()):
            raise InputError(f"expected a torch module with parameters to train, not {type(module).__name__}")
        check_positive(learning_rate, "learning_rate")
        if not isinstance(warm_start, bool):
            raise InputError(f"warm_start must be true or false, not {warm_start!r}")
        self.module, self.learning_rate, self.optimizer = module, learning_rate, optimizer
        self.epochs, self.batch_size = check_whole(epochs, "epochs"), check_whole(batch_size, "batch_size")
        self.warm_start, self.layer, self.forward = warm_start, None if layer is None else str(layer), forward
        self._last_labels, self._last_module = torch.empty(0, dtype=torch.int64), module

    @torch.inference_mode(False)
    @torch.enable_grad()
    def fit(
        self, inputs: Tensor | Inputs, labels: Tensor, classes: int, generator: torch.Generator
    ) -> TorchClassifier:
        start = self._last_module if self._extends_last_fit(labels) else self.module
        classifier = self._untrained(start, inputs, classes, draw_seed(generator))
        model, targets = classifier.module, labels.to(classifier.device, copy=True)
        # Even batches, since batch normalisation cannot train on a last batch of one row.
        count = max(1, len(labels) // self.batch_size)
        epochs = (torch.randperm(len(labels), generator=generator) for _ in range(self.epochs))
        steps = [places for order in epochs for places in order.tensor_split(count)]
        model.train(len(labels) > 1)
        for norm, frozen in zip(norms_in(model), frozen_norms(self.module), strict=True):
            norm.train(norm.training and not frozen)
        with seeded(classifier.seed, classifier.device):
            make = self.optimizer or partial(torch.optim.Adam, lr=self.learning_rate)
            optimizer, batches = make(model.parameters()), read(inputs, steps)
            for places in steps:
                step = list(_next_rows(batches, len(places)))
                closure: Any = partial(_backward, classifier, optimizer, step, targets[places])
                loss = optimizer.step(closure)
        model.eval().zero_grad()
        torch.clear_autocast_cache()
        pairs = zip(start.parameters(), model.parameters(), strict=True)
        if all(not is_lazy(old) and torch.equal(old.to(new), new) for old, new in pairs) and not (
            loss is not None and loss < FITTED_LOSS
        ):
            raise InputError("the fit changed no weight: check the optimizer's learning rate and parameters")
        if self.warm_start:
            self._last_labels, self._last_module = labels, model
        return classifier

    def count_outputs(self, inputs: Tensor | Inputs) -> int:
        """How many numbers the module gives for a row, going by two rows."""
        classifier = self._untrained(self.module, inputs, 0, 0)
        with eval_mode(classifier.module), seeded(0, classifier.device):
            return classifier.scores(*_two_rows(inputs)).shape[1]

    def _untrained(
        self, start: nn.Module, inputs: Tensor | Inputs, classes: int, seed: int
    ) -> TorchClassifier:
        """A copy of the module, once another copy has shown on two rows what its outputs are."""
        probe = TorchClassifier(trainable_copy(start), classes, None, seed, self.forward)
        with seeded(seed, probe.device):
            batch = _two_rows(inputs)
            if self.forward is None and step_of(unwrapped(start)):
                probe.module.eval()
                # A predict_step that gives classes has no gradient, but the `forward` behind it has.
                probe.forward = None if probe.scores(*batch).requires_grad else call_module
            classifier = TorchClassifier(trainable_copy(start), classes, self.layer, seed, probe.forward)
            for training in (False, True):
                train_but_norms(probe.module, training)
                classifier.gives_probs[training] = _gives_probs(probe, batch)
        return classifier

    def _extends_last_fit(self, labels: Tensor) -> bool:
        """If not, this is another run, and the last weights would leak labels into it."""
        known = len(self._last_labels)
        return 0 < known < len(labels) and torch.equal(labels[:known], self._last_labels)


def _two_rows(inputs: Tensor | Inputs) -> tuple[Any, int]:
    return next(read(inputs, [torch.arange(min(2, len(inputs)))]))


@torch.no_grad()
def _gives_probs(probe: TorchClassifier, batch: tuple[Any, int]) -> bool:
    """Whether the outputs stay in [0, 1] whatever the signs of the weights, which logits would follow."""
    for _ in range(SIGN_FLIPS):
        torch.clear_autocast_cache()
        scores = probe.scores(*batch)
        if ((scores < 0) | (scores > 1)).any():
            return False
        for weight in probe.module.parameters():
            weight.mul_(2 * torch.randint_like(weight, 2) - 1)
    return bool((scores > 0).any())  # a head of zeros gives zeros


def _next_rows(batches: Iterator[tuple[Any, int]], count: int) -> Iterator[tuple[Any, int]]:
    """One step's batch, which comes a row at a time from a `collate_fn` that sorts."""
    while count > 0:
        yield (batch := next(batches))
        count -= batch[1]


@torch.enable_grad()
def _backward(
    classifier: TorchClassifier, optimizer: Optimizer, batches: list[tuple[Any, int]], targets: Tensor
) -> Tensor:
    """The closure that torch's optimizers take."""
    optimizer.zero_grad()
    torch.clear_autocast_cache()  # which would keep its casts of the weights from before the last step
    loss = cross_entropy(torch.cat([classifier.logits(*batch) for batch in batches]), targets)
    if not loss.requires_grad:
        raise InputError("the module's outputs have no gradient: give the learner a forward= that keeps it")
    loss.backward()
    for weight in () if isinstance(optimizer, torch.optim.SparseAdam) else classifier.module.parameters():
        if weight.grad is not None and weight.grad.is_sparse:
            weight.grad = weight.grad.to_dense()
    return loss.detach()
