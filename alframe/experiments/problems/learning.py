"""Training a model on the labels that a strategy picks."""

import copy
from abc import abstractmethod
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from alframe.core import Pool, QueryStrategy, RiskEstimator, Task
from alframe.errors import InputError
from alframe.estimators import HeldOut
from alframe.experiments.problems.base import Instance, Problem, check_at_most, check_device
from alframe.experiments.problems.images import CLASSES, PIXELS, TRAIN_ROWS, ImageFiles
from alframe.experiments.problems.targets import make_data, make_model
from alframe.experiments.recipes import Recipe, build, locate
from alframe.learners import Learner, SklearnLearner, TorchLearner
from alframe.models.inputs import Inputs
from alframe.models.names import renumbered
from alframe.models.rows import labels_in
from alframe.randomness import make_generator, seeded


class Split(NamedTuple):
    pool: Pool
    labels: np.ndarray
    test_inputs: Tensor | Inputs
    test_labels: np.ndarray


class Learning(Problem):
    """The estimate is the error on the test set. The Bayes error is unknown, so the truth is taken as 0."""

    split: Split
    device: torch.device
    seed = 0
    torch_learner: Recipe = TorchLearner

    @abstractmethod
    def model(self) -> Any:
        """A torch module, a scikit-learn classifier or a `Learner`."""

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        return Instance(Task(self.split.pool), 0.0, {"labels": self.split.labels})

    def estimator(self, strategy: QueryStrategy) -> RiskEstimator:
        return HeldOut(**self.for_estimator())

    def for_strategy(self) -> dict[str, Any]:
        """Each part gets a learner of its own, since one with a warm start remembers its last fit."""
        if isinstance(model := self.model(), nn.Module):
            return {"learner": self.torch_learner(module=model.to(self.device))}
        return {"learner": model if isinstance(model, Learner) else SklearnLearner(model)}

    def for_estimator(self) -> dict[str, Any]:
        test = {"inputs": self.split.test_inputs, "labels": self.split.test_labels}
        return self.for_strategy() | test | {"seed": self.seed}


class MnistLearning(Learning):
    """The pool is the first `size` training images.

    Args:
        classifier: a scikit-learn classifier, a torch module or a `Learner`.
        components: how many of the pool's principal components to learn from; None keeps the pixels.
    """

    def __init__(
        self,
        classifier: Any,
        size: int,
        components: int | None,
        dataset: str,
        data_dir: str,
        cache_dir: str,
        device: str,
    ) -> None:
        self.size = check_at_most(size, "problem.size", TRAIN_ROWS)
        self.device = check_device(device)
        if components is not None:
            check_at_most(components, "problem.components", min(size, PIXELS))
        self.classifier, self.components = classifier, components
        self.files = ImageFiles(dataset, data_dir, cache_dir)

    def model(self) -> Any:
        return copy.copy(self.classifier) if isinstance(self.classifier, Learner) else self.classifier

    @cached_property
    def split(self) -> Split:  # type: ignore[override]
        from sklearn.decomposition import PCA  # slow to import

        train, test = self.files.load(self.size)
        inputs = [train.pixels, test.pixels]
        if self.components is not None:
            project = PCA(self.components, svd_solver="covariance_eigh").fit(train.pixels).transform
            inputs = list(map(project, inputs))
        features, test_inputs = (torch.from_numpy(part).to(self.device) for part in inputs)
        return Split(Pool(features=features, classes=range(CLASSES)), train.labels, test_inputs, test.labels)


class Training(Learning):
    """Any model on any Dataset. Each replicate has initial weights of its own, which all strategies share.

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
        self.device, self.seed, self._model = check_device(device), seed, model
        call = locate(forward, "problem.forward")
        self.torch_learner = partial(build, learner, Learner, optimizer=optimizer, forward=call)
        train_set, test_set = make_data(train, "train", seed), make_data(test, "test", seed)
        inputs, test_inputs = Inputs(train_set), Inputs(test_set)
        self.size = len(inputs) if size is None else check_at_most(size, "problem.size", len(inputs))
        rows = torch.randperm(len(inputs), generator=make_generator(seed))[: self.size].sort().values
        pool, made, outputs = inputs[rows], make_model(model, seed), None
        if isinstance(made, nn.Module):
            probe = TorchLearner(made, forward=call)
            # Two rows of each, before any long work.
            outputs = [probe.count_outputs(part) for part in (test_inputs, pool)][-1]
            _check_optimizer(optimizer, made)
        with seeded(0):
            labels = labels_in(train_set, rows.tolist())
            test_labels = renumbered(labels_in(test_set), test_set, train_set)
        classes = _classes(labels, test_labels, outputs)
        self.split = Split(Pool(inputs=pool, classes=classes), labels, test_inputs, test_labels)

    def model(self) -> Any:
        return make_model(self._model, self.seed)

    def reseeded(self, seed: int) -> Self:
        other = copy.copy(self)
        other.seed = seed
        return other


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
