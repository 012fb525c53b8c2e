"""Estimating a fixed model's risk on a pool."""

import math

import numpy as np
import torch

from alframe.core import Pool, QueryStrategy, RiskEstimator, Task
from alframe.errors import check_whole
from alframe.evaluation import default_estimator
from alframe.experiments.problems.base import Instance, Problem, check_device
from alframe.metrics import Loss, get_metric
from alframe.tensors import check_rows


class EvaluationProblem(Problem):
    """The truth is the metric over the whole pool."""

    def __init__(self, size: int, metric: str, device: str) -> None:
        self.size = check_whole(size, "problem.size")
        self.metric = get_metric(metric)
        self.device = check_device(device)

    def estimator(self, strategy: QueryStrategy) -> RiskEstimator:
        return default_estimator(strategy, self.metric)

    def references(self, instance: Instance, labels: int) -> dict[str, float]:
        return {"random_mse": instance.variance * (1 / labels - 1 / self.size)}

    def labelled(self, pool: Pool, labels: np.ndarray) -> Instance:
        """The instance in which `pool` has these true labels."""
        task = Task(pool, self.metric)
        self.metric.check(pool)
        if pool.features is not None:
            pool.features = pool.features.to(self.device)
        codes = task.encode(labels)
        check_rows(~codes.isnan(), "labels", "is missing, or is not one of the classes")
        codes = codes.to(task.label_type)
        variance = math.nan
        if isinstance(self.metric, Loss) and len(pool) > 1:
            variance = float(self.metric.losses(pool, torch.arange(len(pool)), codes).var())
        return Instance(task, self.metric.exact(pool, codes), {"labels": labels}, variance)
