"""Decisions, scored by their regret: the best of several models, or a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alframe.core import Estimate, History, Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.errors import InputError
from alframe.evaluation import Comparison, Thresholding
from alframe.evaluation.ranking import check_direction
from alframe.experiments.problems.base import Instance, Problem
from alframe.metrics.gap import Gap
from alframe.tables.align import aligned, matched
from alframe.tables.labelled import read_labelled


class Choosing(Problem):
    """Regret is how far the model picked is behind the best, in the metric's units.

    With a `requirement`, it is the share of the best threshold's rows that the one picked forgoes: of those
    accepted, or for recall, of those rejected. A threshold that breaks the requirement has the regret 1.

    Args:
        paths: a file of predictions and true labels for each model; or one npz with `labels`, and with
            `predictions` of classes, rows by models. None is nearest neighbours on scikit-learn's digits.
    """

    def __init__(
        self, paths: str | Sequence[str] | None, metric: str | None, requirement: str | None
    ) -> None:
        self.pools, self.labels = _digits() if paths is None else _read(paths, requirement is None)
        self.metric, self.requirement, self.size = metric, requirement, len(self.labels)
        if requirement and (metric or (paths is not None and len(self.pools) > 1)):
            raise InputError("a requirement is for one model's file, and names its own metric")
        self.task = self.decision(None).task
        self.codes = self.task.checked(self.labels, "labels")
        check_direction(self.task.metric)

    def decision(
        self, strategy: Any, level: float = 0.95, estimator: Any = None
    ) -> Comparison | Thresholding:
        """`choose` or `choose_threshold`, in steps."""
        parts = {"level": level, "estimator": estimator}
        if self.requirement:
            return Thresholding(self.pools[0], self.requirement, strategy=strategy, **parts)
        return Comparison(self.pools, metric=self.metric, strategy=strategy or "contenders", **parts)

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        return Instance(self.task, 0.0, {"labels": self.labels})

    def parts(self, strategy: Any, estimator: Any, stopping: Stopping) -> tuple[QueryStrategy, RiskEstimator]:
        if stopping:
            raise InputError("a regret is for a fixed budget: leave out stopping")
        design = self.decision(strategy, estimator=estimator).strategy
        return design, Regret(self, design, estimator)

    def references(self, instance: Instance, labels: int) -> dict[str, float]:
        return {"decides": 1.0}


@dataclass
class Regret(RiskEstimator):
    """The true regret of the decision that a history leads to. Its `high` is the bound that was promised."""

    problem: Choosing
    strategy: QueryStrategy
    estimator: Any = None

    def estimate(self, task: Task, history: History) -> Estimate:
        decision = self.problem.decision(self.strategy, task.level, self.estimator)
        decision.history, labels = history, self.problem.codes
        if isinstance(decision, Thresholding):
            return Estimate(_threshold_regret(decision, labels))
        found, metric = decision.result(), task.metric
        assert isinstance(metric, Gap)
        truths = {name: metric.metric.exact(pool, labels) for name, pool in decision.pools.items()}
        best = (max if metric.greater_is_better else min)(truths.values())
        return Estimate(abs(best - truths[found.best]), 0.0, found.regret)


def _threshold_regret(decision: Thresholding, labels: Tensor) -> float:
    pool, hits = decision.task.pool, decision.hits
    order, cuts = hits.cuts(pool)
    met = cuts[decision.least(order, hits.losses(pool, torch.arange(len(pool)), labels))[cuts] >= hits.target]
    accepted = round(decision.result().accepted * len(pool))
    cut = len(pool) - accepted if hits.recalls else accepted
    return 1 - cut / int(met[-1]) if cut in met else float(bool(cut or len(met)))


def _read(paths: str | Sequence[str], several: bool) -> tuple[list[Pool], np.ndarray]:
    paths = [paths] if isinstance(paths, str) else list(paths)
    if several and len(paths) == 1 and Path(paths[0]).suffix == ".npz" and Path(paths[0]).is_file():
        with np.load(paths[0]) as file:
            if "labels" in file and (predicted := file.get("predictions", np.empty(0))).ndim == 2:
                classes = np.union1d(predicted, file["labels"]).tolist()
                return [Pool(predictions=column, classes=classes) for column in predicted.T], file["labels"]
    found = {str(path): read_labelled(path) for path in paths}
    (first, (leader, labels)), *others = found.items()
    pools = [model.pool for model in aligned({path: model for path, (model, _) in found.items()}).values()]
    for path, (model, its_labels) in others:
        both = its_labels, labels[matched(path, model, first, leader)[1]]
        if not np.array_equal(*(pools[0].space.checked(one, len(one), "labels") for one in both)):
            raise InputError(f"{path} and {first} differ in their labels: give both the same rows, with ids")
    return pools, labels


def _digits() -> tuple[list[Pool], np.ndarray]:
    from sklearn.datasets import load_digits  # slow to import
    from sklearn.neighbors import KNeighborsClassifier

    images, labels = load_digits(return_X_y=True)
    models = (
        KNeighborsClassifier(count, weights="distance").fit(images[part], labels[part])
        for count in (9, 5, 1)
        for part in np.arange(600).reshape(4, -1)
    )
    return [Pool(probs=model.predict_proba(images[600:])) for model in models], labels[600:]
