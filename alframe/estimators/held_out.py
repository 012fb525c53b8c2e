"""A point on a learning curve."""

from typing import Any

from torch import Tensor

from alframe.core import Estimate, History, Pool, RiskEstimator, Sphere, Task
from alframe.errors import InputError, check_whole
from alframe.learners.base import Learner, check_learner, count_classes, refit
from alframe.models.inputs import Inputs
from alframe.models.lightning import loader_of
from alframe.models.names import by_name, renumbered
from alframe.models.rows import labels_in
from alframe.randomness import make_generator, seeded
from alframe.stats.intervals import wilson
from alframe.tensors import as_array, as_floats


class HeldOut(RiskEstimator):
    """Fits `learner` to the labels so far, and scores it on a test set of `inputs` and `labels`.

    `inputs` are of the pool's kind: features, or a Dataset, whose items may hold the labels.
    Where the test set names its classes, they are matched to the pool's by name.
    The metric is the task's. A loss in [0, 1] has Wilson's interval, for the test set's size alone.
    """

    domains = (Pool, Sphere)

    def __init__(self, learner: Learner, inputs: Any, labels: Any = None, seed: int = 0) -> None:
        self.learner, self.seed = check_learner(learner), check_whole(seed, "seed", 0)
        self._inputs = loader_of(inputs, ("test",))
        with seeded(0):
            self._labels = (labels_in(self._inputs) if labels is None else as_array(labels)).ravel()

    def check(self, task: Task) -> None:
        count_classes(task)
        if task.metric.regression:
            raise InputError(f"HeldOut scores classifiers, but {task.metric.name} scores quantities")
        self._test_inputs(task)
        self._truth(task)

    def estimate(self, task: Task, history: History) -> Estimate:
        generator = make_generator(self.seed, len(history))
        classifier = refit(self.learner, task, history, generator)
        names = task.domain.classes if isinstance(task.domain, Pool) else None
        outputs = Pool(probs=classifier.probabilities(self._test_inputs(task)), classes=names)
        truth = self._truth(task)
        value = task.metric.exact(outputs, truth)
        if not task.metric.linear or task.metric.bounds != (0, 1):
            return Estimate(
                value, assumes="There is no interval: the metric is not a mean of losses in [0, 1]."
            )
        low, high = wilson(value, len(truth), task.level)
        return Estimate(value, low, high, "Wilson's interval for this one classifier, from the test set.")

    def _test_inputs(self, task: Task) -> Tensor | Inputs:
        if isinstance(task.domain, Pool) and task.domain.inputs is not None:
            inputs = Inputs.of(self._inputs)
            if len(inputs) != len(self._labels):
                raise InputError(f"the test set has {len(self._labels)} labels for {len(inputs)} inputs")
            return inputs
        features = as_floats(self._inputs, "inputs")
        if features.ndim < 2 or not 0 < len(features) == len(self._labels):
            shape = tuple(features.shape)
            raise InputError(f"the test set has {len(self._labels)} labels for inputs of shape {shape}")
        dim = task.domain.dim if isinstance(task.domain, Sphere) else task.domain.require_features().shape[1]
        if features[0].numel() != dim:
            raise InputError(f"the test set has {features[0].numel()} features a row, not {dim}")
        return features.flatten(1)

    def _truth(self, task: Task) -> Tensor:
        labels = self._labels
        if isinstance(pool := task.domain, Pool):
            if any(isinstance(name, str) for name in pool.classes or ()):
                labels = by_name(labels, self._inputs, pool.classes)
            elif pool.inputs is not None:  # its classes are the numbers that its own data gives them
                labels = renumbered(labels, self._inputs, pool.inputs.data)
        return task.space.checked(labels, len(labels), "the test set")
