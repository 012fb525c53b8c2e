"""Training any model on the labels that a strategy picks from any Dataset."""

import copy
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from alframe.core import Pool, QueryStrategy, RiskEstimator, Task
from alframe.errors import InputError
from alframe.estimators import HeldOut
from alframe.experiments.problems.base import Instance, Problem, check_at_most, check_device
from alframe.experiments.problems.targets import find_forward, make_data, make_model
from alframe.experiments.recipes import Recipe, build
from alframe.learners import Learner, SklearnLearner, TorchLearner
from alframe.models.inputs import Inputs
from alframe.models.names import renumbered
from alframe.models.rows import labels_in
from alframe.randomness import make_generator, seeded


class Training(Problem):
    """The pool is `train`, and the estimate is the error on `test`. The truth is taken as 0.

    Each replicate has initial weights of its own, which every strategy and the baseline share.

    Args:
        model: makes a torch module, a scikit-learn classifier or a `Learner`.
        learner: makes a `Learner` from a torch `module`, an `optimizer` and a `forward`.
        size: how many random rows of `train` make the pool; None is all of them.
    """

    def __init__(
        self,
        model: Recipe,
        train: Recipe,
        test: Recipe,
        learner: Recipe,
        optimizer: Recipe,
        size: int | None,
        seed: int,
        device: str,
        forward: str | None = None,
    ) -> None:
        self.device, self.seed = check_device(device), seed
        self._model, self._learner, self._optimizer = model, learner, optimizer
        self._forward = find_forward(forward)
        train_set, test_set = make_data(train, "train", seed), make_data(test, "test", seed)
        inputs, self._test = Inputs(train_set), Inputs(test_set)
        self.size = len(inputs) if size is None else check_at_most(size, "problem.size", len(inputs))
        rows = torch.randperm(len(inputs), generator=make_generator(seed))[: self.size].sort().values
        self._pool, made = inputs[rows], make_model(model, seed)
        outputs = None
        if isinstance(made, nn.Module):
            trial = TorchLearner(made, forward=self._forward)
            # Two rows of each, before any long work.
            outputs = [trial.count_outputs(part) for part in (self._test, self._pool)][-1]
            _check_optimizer(optimizer, made)
        with seeded(0):
            self._labels = labels_in(train_set, rows.tolist())
            self._test_labels = renumbered(labels_in(test_set), test_set, train_set)
        self._classes = _classes(self._labels, self._test_labels, outputs)

    def reseeded(self, seed: int) -> Self:
        other = copy.copy(self)
        other.seed = seed
        return other

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        return Instance(Task(Pool(inputs=self._pool, classes=self._classes)), 0.0, {"labels": self._labels})

    def estimator(self, strategy: QueryStrategy) -> RiskEstimator:
        return HeldOut(**self.for_estimator())

    def for_strategy(self) -> dict[str, Any]:
        return {"learner": self._new_learner()}

    def for_estimator(self) -> dict[str, Any]:
        return {
            "learner": self._new_learner(),
            "inputs": self._test,
            "labels": self._test_labels,
            "seed": self.seed,
        }

    def _new_learner(self) -> Learner:
        """One for each part, since a learner with a warm start remembers its last fit."""
        model = make_model(self._model, self.seed)
        if isinstance(model, nn.Module):
            offers = {"module": model.to(self.device), "optimizer": self._optimizer, "forward": self._forward}
            return build(self._learner, Learner, **offers)
        return model if isinstance(model, Learner) else SklearnLearner(model)


def _check_optimizer(optimizer: Recipe, model: nn.Module) -> None:
    try:
        build(partial(optimizer, params=model.parameters()), torch.optim.Optimizer)
    except (TypeError, ValueError) as error:
        raise InputError(f"the optimizer cannot be made: {error}") from error


def _classes(labels: np.ndarray, test_labels: np.ndarray, outputs: int | None) -> Any:
    """Labels are places among the model's outputs, or else names that take those places in sorted order."""
    if labels.ndim > 1 or test_labels.ndim > 1:
        raise InputError("each label must be one class, not a vector: give its index, as argmax does")
    names = sorted({*labels.tolist(), *test_labels.tolist()}, key=lambda name: (isinstance(name, str), name))
    if outputs is not None and set(names) <= set(range(max(2, outputs))):
        return range(max(2, outputs))
    if outputs is not None and len(names) != max(2, outputs):
        shown = ", ".join(map(repr, names[:5])) + ", ..." * (len(names) > 5)
        raise InputError(f"the model gives {outputs} logits a row for {len(names)} classes ({shown})")
    return names
