"""The best and the worst answers that pending rows could get."""

import math

import torch
from torch import Tensor

from alframe.core import Task
from alframe.data import Sample


def extreme_labels(task: Task, sample: Sample, rows: Tensor) -> list[Tensor]:
    """Labels for pending `rows` that make the metric least and greatest, where such are known."""
    pool, metric = task.pool, task.metric
    said = pool.predictions[rows] if pool.predicts else rows
    options = task.space.corners(said)
    if options is None or not metric.smooth or math.isinf(metric.bounds[1] - metric.bounds[0]):
        return []
    options = torch.stack([*options, *metric.decisive(pool, rows)])
    every_row, labels = torch.cat([sample.rows, rows.repeat(len(options))]), options.flatten(0, 1)
    weights = torch.cat([sample.weights, (sample.weights.mean() / len(options)).expand(len(labels))])
    pull = metric.influence(pool, every_row, torch.cat([sample.labels, labels]), weights)[len(sample) :]
    pull, place = pull.view(len(options), -1).nan_to_num(), torch.arange(len(rows))
    fills = [options[pull.argmin(0), place], options[pull.argmax(0), place]]
    if not metric.linear and pool.predicts and pool.classifies:
        # The influence holds only nearby, so the model's being always and never right are tried too.
        right = (options == said).reshape(*pull.shape, -1).all(-1)
        fills += [said, options[pull.masked_fill(right, math.inf).argmin(0), place]]
    return fills
