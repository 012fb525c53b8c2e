"""Estimating a fixed model's risk on a pool."""

import math
from functools import cached_property
from typing import Any

import torch

from alframe.core import Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.data import Numbers
from alframe.errors import check_whole
from alframe.evaluation.defaults import fit_together
from alframe.experiments.problems.base import Instance, Problem, check_device
from alframe.metrics import Loss, MetricLike, get_metric
from alframe.randomness import make_generator


class EvaluationProblem(Problem):
    """The truth is the metric over the whole pool. A subclass writes `instance`, and ends it in `labelled`.

    The default strategy and estimator are those of `evaluate`.
    """

    def __init__(self, size: int, metric: MetricLike = "error", device: str = "cpu") -> None:
        self.size = check_whole(size, "problem.size")
        self.metric = get_metric(metric)
        self.device = check_device(device)

    @cached_property
    def example(self) -> Task:
        """A task of the instances' kind, to choose and check the parts by."""
        return self.instance(Pool, make_generator(0)).task

    def parts(self, strategy: Any, estimator: Any, stopping: Stopping) -> tuple[QueryStrategy, RiskEstimator]:
        stopping.check(self.metric)
        return fit_together(strategy, estimator, self.example, stopping)

    def check(self, estimator: RiskEstimator) -> None:
        estimator.check(self.example)

    def references(self, instance: Instance, labels: int) -> dict[str, float]:
        return {"random_mse": instance.variance * (1 / labels - 1 / self.size)}

    def labelled(self, pool: Pool, labels: Any) -> Instance:
        """The instance in which `pool` has these true labels."""
        task = Task(pool, self.metric)
        self.metric.check(pool)
        if pool.features is not None:
            pool.features = pool.features.to(self.device)
        if isinstance(task.space, Numbers):
            labels = task.space.arranged(labels, (len(pool),))
        codes = task.checked(labels, "labels")
        variance = math.nan
        if isinstance(self.metric, Loss) and len(pool) > 1:
            variance = float(self.metric.losses(pool, torch.arange(len(pool)), codes).var())
        return Instance(task, self.metric.exact(pool, codes), {"labels": labels}, variance)
