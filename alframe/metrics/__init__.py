"""Metrics: formulas on weighted rows."""

import copy
from collections.abc import Callable
from typing import Any

from alframe.data.kind import Kind, built_in_kinds
from alframe.errors import InputError, check_bounds
from alframe.metrics.adapters import ScikitLearnMetric, is_scikit_learn, refuse_torchmetrics
from alframe.metrics.answers import CountRatio, EntityF1, Mean
from alframe.metrics.base import Loss, Metric, OfMeans
from alframe.metrics.calibration import CalibrationError
from alframe.metrics.classification import Accuracy, Brier, CrossEntropy, Error, TopK
from alframe.metrics.confusion import PRECISION_WEIGHT, BalancedAccuracy, Matthews, PrecisionRecallF1
from alframe.metrics.function import LossFunction
from alframe.metrics.ranking import AveragePrecision, RocAuc
from alframe.metrics.regression import PowerError, RootMeanSquare, RSquared

__all__ = ["Loss", "LossFunction", "Metric", "MetricLike", "OfMeans", "get_metric"]

MetricLike = str | Metric | Callable[..., Any]

_RANKINGS = {"roc_auc": RocAuc, "average_precision": AveragePrecision}
_OF_CLASSES = dict.fromkeys(PRECISION_WEIGHT, PrecisionRecallF1) | _RANKINGS
_NAMED: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        *(Error(), Accuracy(), BalancedAccuracy(), Matthews(), CrossEntropy(), Brier(), CalibrationError()),
        *(make(kind, average=average) for kind, make in _OF_CLASSES.items() for average in (None, "macro")),
        *(
            PrecisionRecallF1(kind, average=average)
            for kind in PRECISION_WEIGHT
            for average in ("micro", "weighted")
        ),
        *(PowerError("mae", 1), PowerError("mse", 2), RootMeanSquare(), RSquared()),
        *(Mean(), CountRatio(), EntityF1()),
    )
}


def get_metric(metric: MetricLike, bounds: tuple[float, float] | None = None, pool: Any = None) -> Metric:
    """A metric from its name, a per-row loss function, or a scikit-learn metric.

    `bounds` are those of the losses for a function, and otherwise of labels that are numbers or counts.
    The `Kind` of a `pool` has the first say on what a name means.

    >>> [get_metric(name).name for name in ("top_5", "f1:spam", "sklearn:cohen_kappa_score")]
    ['top_5', 'f1:spam', 'cohen_kappa_score']
    """
    refuse_torchmetrics(metric)
    found: Metric
    if callable(metric) and not isinstance(metric, Metric):
        found = ScikitLearnMetric(metric) if is_scikit_learn(metric) else LossFunction(metric)
    else:
        found = metric if isinstance(metric, Metric) else _by_name(str(metric), getattr(pool, "space", None))
    if bounds is None or (check_bounds(bounds) == found.bounds and not found.regression):
        return found
    if isinstance(found, LossFunction):
        return LossFunction(found.function, bounds, found.classes)
    if isinstance(found, Mean):
        return Mean(bounds)
    if not found.regression:
        raise InputError(f"bounds are for labels that are numbers, or a loss function, not for {found.name}")
    found = copy.copy(found)
    found.label_bounds = check_bounds(bounds)
    return found


def _by_name(name: str, space: Any) -> Metric:
    if isinstance(space, Kind) and (own := space.metric(name)) is not None:
        return own
    kind, _, which = name.partition(":")
    if name in _NAMED:
        return _NAMED[name]
    if kind in _OF_CLASSES:
        return _OF_CLASSES[kind](kind, which)
    if name.startswith("top_") and name[4:].isdecimal():
        return TopK(int(name[4:]))
    if kind == "sklearn":
        from sklearn import metrics  # slow to import

        if callable(function := getattr(metrics, which, None)):
            return ScikitLearnMetric(function)
    for make in built_in_kinds().values():
        if (own := make().metric(name)) is not None:
            return own
    if isinstance(space, Kind):
        names = ", ".join(metric.name for metric in space.metrics)
        raise InputError(f"unknown metric {name!r} for {space.kind}: choose one like {names}")
    raise InputError(
        f"unknown metric {name!r}: choose from {', '.join(_NAMED)}, or one like top_5, f1:CLASS or "
        "sklearn:cohen_kappa_score"
    )
