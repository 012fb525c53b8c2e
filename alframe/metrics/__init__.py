"""Metrics, and what each can guess of a row before its label is bought."""

from collections.abc import Callable
from typing import Any

from alframe.errors import InputError
from alframe.metrics.base import EventGuess, Guess, Loss, Metric
from alframe.metrics.classification import Accuracy, Brier, CrossEntropy, Error, TopK
from alframe.metrics.confusion import PRECISION_WEIGHT, Binary, Macro
from alframe.metrics.function import LossFunction
from alframe.metrics.outputs import Outputs
from alframe.metrics.regression import PowerError

__all__ = ["EventGuess", "Guess", "Loss", "LossFunction", "Metric", "MetricLike", "Outputs", "get_metric"]

MetricLike = str | Metric | Callable[..., Any]

_NAMED: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        Error(),
        Accuracy(),
        CrossEntropy(),
        Brier(),
        PowerError("mae", 1),
        PowerError("mse", 2),
        *map(Binary, PRECISION_WEIGHT),
        *map(Macro, PRECISION_WEIGHT),
    )
}


def get_metric(metric: MetricLike) -> Metric:
    """A metric from its name, or from a per-row loss function.

    >>> [get_metric(name).name for name in ("error", "top_5", "f1:spam")]
    ['error', 'top_5', 'f1:spam']
    """
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        return LossFunction(metric)
    name = str(metric)
    kind, _, positive = name.partition(":")
    if name in _NAMED:
        return _NAMED[name]
    if kind in PRECISION_WEIGHT:
        return Binary(kind, positive)
    if name.startswith("top_") and name[4:].isdecimal():
        return TopK(int(name[4:]))
    raise InputError(f"unknown metric {metric!r}: choose from {', '.join(_NAMED)}, top_5 or the like")
