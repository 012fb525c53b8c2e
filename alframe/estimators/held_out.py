"""A point on a learning curve."""

from typing import Any

from torch import Tensor

from alframe.core import Estimate, History, Pool, RiskEstimator, Sphere, Task
from alframe.errors import InputError, check_whole
from alframe.learners.base import Learner, count_classes
from alframe.metrics import Loss
from alframe.randomness import make_generator
from alframe.stats.intervals import wilson
from alframe.tensors import as_array, as_floats, check_rows


class HeldOut(RiskEstimator):
    """Fits `learner` to the labels so far, and scores it on a test set of `inputs` and `labels`.

    The metric is the task's. A loss in [0, 1] has Wilson's interval, for the test set's size alone.
    """

    domains = (Pool, Sphere)

    def __init__(self, learner: Learner, inputs: Any, labels: Any, seed: int = 0) -> None:
        if not isinstance(learner, Learner):
            raise InputError(f"wrap the {type(learner).__name__} in SklearnLearner or TorchLearner")
        self.learner, self.seed = learner, check_whole(seed, "seed", 0)
        self._inputs, self._labels = as_floats(inputs, "inputs"), as_array(labels).ravel()
        if self._inputs.ndim < 2 or not 0 < len(self._inputs) == len(self._labels):
            shape = tuple(self._inputs.shape)
            raise InputError(f"the test set has {len(self._labels)} labels for inputs of shape {shape}")
        self._inputs = self._inputs.flatten(1)

    def check(self, task: Task) -> None:
        count_classes(task)
        if task.metric.regression:
            raise InputError(f"HeldOut scores classifiers, but {task.metric.name} scores quantities")
        dim = task.domain.dim if isinstance(task.domain, Sphere) else task.domain.require_features().shape[1]
        if self._inputs.shape[1] != dim:
            raise InputError(f"the test set has {self._inputs.shape[1]} features a row, not {dim}")
        self._truth(task)

    def estimate(self, task: Task, history: History) -> Estimate:
        generator = make_generator(self.seed, len(history))
        classifier = self.learner.fit(task.inputs(history), history.labels, count_classes(task), generator)
        names = task.domain.classes if isinstance(task.domain, Pool) else None
        outputs, truth = Pool(probs=classifier(self._inputs), classes=names), self._truth(task)
        value = task.metric.exact(outputs, truth)
        if not isinstance(task.metric, Loss) or task.metric.bounds != (0, 1):
            return Estimate(
                value, assumes="There is no interval: the metric is not a mean of losses in [0, 1]."
            )
        low, high = wilson(value, len(truth), task.level)
        return Estimate(value, low, high, "Wilson's interval for this one classifier, from the test set.")

    def _truth(self, task: Task) -> Tensor:
        codes = task.encode(self._labels)
        check_rows(~codes.isnan(), "the test set's labels", "is not one of the classes")
        return codes.long()
