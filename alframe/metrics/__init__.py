"""Metrics, and what each can guess of a row before its label is bought."""

import torch
from torch import Tensor

from alframe.errors import choose
from alframe.metrics.base import Guess, Loss, Metric
from alframe.metrics.outputs import Outputs

__all__ = ["Guess", "Loss", "Metric", "Outputs", "get_metric"]


class Error(Loss):
    name = "error"
    bounds = (0.0, 1.0)

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        return (outputs.predictions[rows] != labels).double()

    def guess(self, outputs: Outputs) -> Guess:
        doubt = outputs.doubt
        _, place, counts = doubt.unique(return_inverse=True, return_counts=True)
        rank = ((counts.cumsum(0) - counts / 2).double() / len(doubt))[place]
        raw, ranked = (doubt * (1 - doubt)).sqrt() + 1e-9, torch.exp(1.5 * rank)
        return Guess(doubt, 0.2 * raw / raw.mean() + 0.6 * ranked / ranked.mean() + 0.2, doubt)


class AbsoluteError(Loss):
    name = "mae"
    regression = True

    def losses(self, outputs: Outputs, rows: Tensor, labels: Tensor) -> Tensor:
        return (outputs.predictions[rows] - labels).abs().double()

    def guess(self, outputs: Outputs) -> Guess:
        score = outputs.predictions.double()
        return Guess(score, torch.ones_like(score), torch.zeros_like(score))


def get_metric(metric: str) -> Metric:
    options: dict[str, Metric] = {"error": Error(), "mae": AbsoluteError()}
    return choose(options, metric, "metric")
