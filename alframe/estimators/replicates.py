"""A metric under many replicate weights or labellings, and the spread of its values."""

import torch
from torch import Tensor

from alframe.core import Task
from alframe.data import Sample
from alframe.metrics.base import is_rounding
from alframe.progress import progress
from alframe.randomness import make_generator, uniform
from alframe.stats.intervals import t_score, z_score

REPLICATES = 200  # the 2.5% point is then the sixth, and is off by about a sixth of a standard error


def bootstrap(task: Task, sample: Sample, value: float) -> tuple[float, float]:
    """Half an interval about the metric's `value`, and its bias, by Rubin's (1981) bootstrap.

    Each row stands for itself for certain, so only the rest of its weight varies.
    """
    others = -uniform(make_generator(0), REPLICATES, len(sample)).neg_().log1p_() * (sample.weights - 1)
    weights = 1 + others * ((sample.weights - 1).sum() / others.sum(1, keepdim=True).clamp(min=1e-300))
    values = replicated(task, sample.rows, sample.labels.expand(REPLICATES, *sample.labels.shape), weights)
    low, _, high = spread(values, task.level)
    reach = max(high - value, value - low)
    small_sample = t_score(task.level, max(1, len(sample) - 1)) / z_score(task.level)
    bias = float((values.nanmean() - value).nan_to_num())
    return 0.0 if is_rounding(reach, value) else reach * small_sample, bias


def replicated(task: Task, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """(B,) the metric for each of (B, n, ...) `labels` with (B, n) `weights`."""
    if task.metric.smooth:
        return torch.as_tensor(task.metric.value(task.pool, rows, labels, weights))
    pairs = progress(list(zip(labels, weights, strict=True)), desc=task.metric.name, leave=False)
    return torch.tensor(
        [float(task.metric.value(task.pool, rows, *pair)) for pair in pairs], dtype=torch.float64
    )


def spread(values: Tensor, level: float) -> tuple[float, float, float]:
    """The replicates' low end, median and high end. Other levels scale the 95% ones, so that all nest."""
    low, middle, high = values.nanquantile(torch.tensor([0.025, 0.5, 0.975], dtype=torch.float64)).tolist()
    scale = z_score(level) / z_score(0.95)
    return middle - scale * (middle - low), middle, middle + scale * (high - middle)
