"""The exact error of what was learnt on the sphere."""

from typing import Any

import torch

from alframe.core import Estimate, History, Pool, RiskEstimator, Sphere, Task
from alframe.errors import InputError
from alframe.learners.base import count_classes
from alframe.learners.logistic import fit_logistic
from alframe.learners.online import latest_weights
from alframe.models.inputs import as_matrix
from alframe.stats.sphere import angle_between, bayes_error, excess_error
from alframe.tensors import as_floats


class SphereError(RiskEstimator):
    """The error, over the whole sphere, of the learnt classifier, given the (d,) true `weights`.

    That classifier is the strategy's own where it keeps one, as `BoundarySGD` does, and otherwise the
    logistic maximum-likelihood estimate. The domain is a sphere, or a pool whose features lie on one.
    """

    domains = (Sphere, Pool)
    batched = True

    def __init__(self, weights: Any) -> None:
        self._weights = as_floats(weights, "weights").cpu().double()

    def check(self, task: Task) -> None:
        dim = _sphere(task).dim
        if self._weights.shape != (dim,):
            raise InputError(f"weights must have shape ({dim},), not {tuple(self._weights.shape)}")
        if count_classes(task) != 2 or task.metric.name != "error":
            raise InputError("SphereError gives the metric 'error' for two classes: use HeldOut for others")
        if isinstance(task.domain, Pool):
            lengths = task.domain.require_features().norm(dim=1)
            if not torch.allclose(lengths, lengths[0], rtol=1e-4):
                raise InputError("SphereError needs a pool whose features lie on a sphere: use HeldOut")

    def estimate(self, task: Task, history: History) -> Estimate:
        learnt = latest_weights(history)
        if learnt is None:
            learnt = fit_logistic(as_matrix(task.inputs(history)), history.labels).cpu()
        sphere = _sphere(task)
        norm = sphere.radius * float(self._weights.norm())
        excess = excess_error(angle_between(learnt, self._weights), sphere.dim, norm)
        error = bayes_error(sphere.dim, norm) + excess
        return Estimate(
            error if history.shape else float(error), assumes="There is no interval: it is exact."
        )


def _sphere(task: Task) -> Sphere:
    if isinstance(task.domain, Sphere):
        return task.domain
    point = task.domain.require_features()[0]
    return Sphere(len(point), float(point.norm()))
