"""Metrics from other libraries."""

import inspect
import math
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alframe.data import Classes, Pool
from alframe.errors import InputError
from alframe.metrics.base import Metric

# What a scikit-learn metric calls its second argument, and whether that means probabilities.
WANTS_PROBS = {"y_pred": False, "y2": False, "y_score": True, "y_proba": True, "y_prob": True}
OF_QUANTITIES = r"(?<!coverage)_error$|^r2_|explained_variance|deviance|pinball|tweedie|absolute_error"
OF_LOGITS = r"^cross_?entropy|^nll|with_?logits|^multi_?margin"
BUILT_IN = {
    "auroc": "roc_auc",
    "averageprecision": "average_precision",
    "calibrationerror": "ece",
    "matthews": "mcc",
    "f1": "f1",
    "precision": "precision",
    "recall": "recall",
    "accuracy": "accuracy",
    "meansquarederror": "mse' or 'rmse",
    "meanabsoluteerror": "mae",
    "r2": "r2",
    "errorrate": "ratio",
}


class ScikitLearnMetric(Metric):
    """Any `function(y_true, y_pred or y_score, sample_weight=...)`; use `functools.partial` for its options.

    It gets classes by name, and the columns of probabilities in sorted order, as scikit-learn expects.
    """

    multilabel = True

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self._parameters = function, inspect.signature(function).parameters
        self.name = _name(function)
        self.regression = _library(function) == "sklearn" and bool(re.search(OF_QUANTITIES, self.name))
        second = [*self._parameters, "", ""][1]
        if second not in WANTS_PROBS or "sample_weight" not in self._parameters:
            raise InputError(
                f"{self.name} must take (y_true, y_pred or y_score, sample_weight=), as the functions of "
                "sklearn.metrics do"
            )
        self._wants_probs = WANTS_PROBS[second] or "log_loss" in self.name  # which once said y_pred

    def positive(self, pool: Pool) -> int | None:
        if not isinstance(pool.space, Classes) or len(pool.classes or ()) != 2:
            return None
        one_class = self._wants_probs or self._option("average") in (None, "binary")
        if one_class and (named := self._option("pos_label")) is not None:
            return pool.space.positive(str(named), pool.predictions)
        return int(self._sorted(pool)[1]) if self._wants_probs else None

    def check(self, pool: Pool) -> None:
        """A trial on the model's own answers shows a function that does not fit before a label is spent."""
        if self.regression:
            super().check(pool)
        rows = torch.arange(len(pool))[:: -(-len(pool) // 1000)]
        labels = pool.predictions[rows]
        if isinstance(pool.space, Classes) and pool.classes is not None:
            labels = torch.arange(max(len(rows), len(pool.classes))) % len(pool.classes)
            rows = rows[torch.arange(len(labels)) % len(rows)]
        try:
            self._call(pool, rows, labels, torch.ones(len(rows), dtype=torch.float64))
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name} cannot score this pool: {error}") from error

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> float:
        try:
            return self._call(pool, rows, labels, weights)
        except ValueError:  # how scikit-learn says that these labels leave it undefined
            return math.nan

    def _call(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> float:
        said, options = self._decoded(pool, pool.predictions[rows]), {}
        if self._wants_probs:
            said = pool.require_probs(self.name, rows).numpy()
        if self._wants_probs and not pool.multilabel:
            order, positive = self._sorted(pool), self.positive(pool)
            said = said[:, order if positive is None else positive]
            if "labels" in self._parameters and self._option("labels") is None:
                options["labels"] = self._decoded(pool, torch.from_numpy(order))
            # Left to itself, scikit-learn would guess the positive class from those that the rows have.
            if positive is not None and "pos_label" in self._parameters and self._option("pos_label") is None:
                options["pos_label"] = self._decoded(pool, torch.tensor([positive])).tolist()[0]
        elif pool.classes and "labels" in self._parameters and "average" not in self._parameters:
            # A weighted kappa takes its distances from this order, which would otherwise be the alphabet's.
            names = self._decoded(pool, torch.arange(len(pool.classes)))
            if self._option("labels") is None and not pool.multilabel:
                options["labels"] = np.sort(names) if names.dtype.kind in "biuf" else names
        with warnings.catch_warnings(action="ignore"):  # of classes that a replicate happens to lack
            return float(
                self.function(self._decoded(pool, labels), said, sample_weight=weights.numpy(), **options)
            )

    def _option(self, name: str) -> Any:
        return self._parameters[name].default if name in self._parameters else None

    def _sorted(self, pool: Pool) -> np.ndarray:
        return self._decoded(pool, torch.arange(len(pool.classes or ()))).argsort()

    def _decoded(self, pool: Pool, codes: Tensor) -> np.ndarray:
        """A file's classes "0" and "1" go as numbers, which is what the default `pos_label` names."""
        values = self.space(pool).decode(codes)
        spelt = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", str(name)) for name in pool.classes or ())
        by_text = any(np.asarray(self._option(name)).dtype.kind == "U" for name in ("pos_label", "labels"))
        return values.astype(np.int64) if values.dtype == object and spelt and not by_text else values


def is_scikit_learn(function: Callable[..., Any]) -> bool:
    """Whether it scores a whole sample, by its home or its signature."""
    try:
        return _library(function) == "sklearn" or "sample_weight" in inspect.signature(function).parameters
    except ValueError:  # a built-in without a signature
        return False


def refuse_torchmetrics(metric: Any) -> None:
    """Those take no weights, so on a designed sample they would be biased."""
    if "torchmetrics" in (_library(metric), *map(_library, type(metric).__mro__)):
        name = re.sub("[^a-z0-9]", "", _name(metric).lower())
        own = next((own for word, own in BUILT_IN.items() if word in name), None)
        advice = f"use metric='{own}'" if own else "use its twin in sklearn.metrics"
        raise InputError(
            f"TorchMetrics' {_name(metric)} cannot weight rows, so it would be biased here: {advice} "
            "(add _macro for an average over classes)"
        )


def refuse_logit_loss(function: Callable[..., Any]) -> None:
    """torch's own would take probabilities for logits, and give a wrong number."""
    if _library(function) == "torch" and re.search(OF_LOGITS, _name(function).lower()):
        raise InputError(
            f"torch's {_name(function)} takes logits, and a loss function is given probabilities: "
            "use metric='cross_entropy', or a function that passes it probs.log()"
        )


def _bare(function: Any) -> Any:
    return _bare(function.func) if isinstance(function, partial) else function


def _name(function: Any) -> str:
    return getattr(_bare(function), "__name__", type(function).__name__).replace("<lambda>", "score")


def _library(function: Any) -> str:
    return str(getattr(_bare(function), "__module__", "")).partition(".")[0]
