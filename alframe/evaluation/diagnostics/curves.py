"""ROC, precision-recall and reliability curves, with each labelled row weighted by the rows it stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.evaluation.diagnostics.labelled import Labelled
from alframe.metrics.calibration import binned, confidence
from alframe.report.display import as_html
from alframe.report.plots import plot_curves
from alframe.wording import joined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOP_CLASS = "predicted class"
MOST_NAMED = 5
RANKING = "A curve is an estimate with no interval, and each of its large steps rests on one label."
RELIABILITY = "Each point is a tenth of the range. Below the diagonal, the model is too sure."


@dataclass(frozen=True, eq=False, repr=False)
class Curves:
    """One curve for each class, against the rest.

    Attributes:
        points: by class, a table whose first two columns are the curve's x and y.
    """

    title: str
    axes: tuple[str, str]
    points: dict[Any, pd.DataFrame]
    assumes: str

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the curves, and save the figure if there is a `path`."""
        return plot_curves(self.title, self.axes, self.points, self.axes[1] != "precision", path)

    def _repr_html_(self) -> str:
        return as_html("curves", self)

    def __repr__(self) -> str:
        return f"{self.title}: {', '.join(map(str, self.points)) or 'none'}. {self.assumes}"


def roc(labelled: Labelled, positive: Any) -> Curves:
    def curve(true: np.ndarray, false: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        bends = np.ones(len(true), bool)
        bends[2:-1] = np.diff([true[1:], false[1:]], 2).any(0)
        return np.stack([false / false[-1], true / true[-1], thresholds])[:, bends]

    return _ranking(labelled, positive, "ROC curve", ("false positive rate", "true positive rate"), curve)


def precision_recall(labelled: Labelled, positive: Any) -> Curves:
    def curve(true: np.ndarray, false: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        return np.stack([true / true[-1], np.r_[1, true[1:] / (true + false)[1:]], thresholds])[:, ::-1]

    return _ranking(labelled, positive, "Precision-recall curve", ("recall", "precision"), curve)


def reliability(labelled: Labelled, positive: Any) -> Curves:
    pool, sample = labelled.pool, labelled.sample
    if positive is not None or pool.multilabel:
        axes, probs = ("predicted probability", "share in the class"), pool.require_probs("this curve")
        found = {
            name: _binned(labelled, probs[:, code], labelled.true(code), axes)
            for name, code in _chosen(labelled, positive).items()
        }
    else:
        axes, right = ("confidence", "accuracy"), (pool.predictions[sample.rows] == sample.labels).numpy()
        found = {TOP_CLASS: _binned(labelled, confidence(pool, torch.arange(len(pool))), right, axes)}
    points = {name: table for name, table in found.items() if len(table)}
    bars = " Bars are approximate intervals." * (len(points) == 1)
    return Curves("Reliability", axes, points, labelled.assumes(RELIABILITY + bars))


def _chosen(labelled: Labelled, positive: Any) -> dict[Any, int]:
    """The class called `positive`; by default that of the metric or of two, or else every class."""
    code = labelled.positive if positive is None else labelled.code(positive)
    return labelled.classes() if code is None else {labelled.pool.space.name(code): code}


def _ranking(
    labelled: Labelled, positive: Any, title: str, axes: tuple[str, str], curve: Callable[..., Any]
) -> Curves:
    """A `curve` takes the weight of the true and the false positives at each threshold, from infinity down.

    The points are scikit-learn's, which takes longer to import than a report takes to write.
    """
    sample, classes = labelled.sample, _chosen(labelled, positive)
    probs = labelled.pool.require_probs("this curve", sample.rows).numpy()
    scores = labelled.pool.ranking_scores(sample.rows, "this curve", list(classes.values()))
    if len(sample) and not labelled.reached.all():
        return Curves(
            title, axes, {}, "Some rows had no chance of a label, so the labels cannot speak for all."
        )
    points, assumes = {}, labelled.assumes(RANKING)
    for (name, code), score in zip(classes.items(), scores, strict=True):
        if 0 < (true := labelled.true(code)).sum() < len(true):
            _, first, ranks = np.unique(-score.numpy(), return_index=True, return_inverse=True)
            above = (np.bincount(ranks + 1, sample.weights.numpy() * side).cumsum() for side in (true, ~true))
            columns = curve(*above, np.r_[np.inf, probs[first, code]])
            points[name] = pd.DataFrame(columns.T, columns=[*axes, "threshold"])
    if lacking := [name for name in classes if name not in points]:
        which = joined(lacking) if len(lacking) <= MOST_NAMED else f"{len(lacking):,} classes"
        assumes += f" There is no curve for {which}: it takes labels both in and out of a class."
    return Curves(title, axes, points, assumes)


def _binned(labelled: Labelled, scores: Tensor, hits: np.ndarray, axes: tuple[str, str]) -> pd.DataFrame:
    """For each bin with labels, the pool's mean score in it and the estimated share of `hits`."""
    bins, lines = binned(scores.double()), []
    for place in bins[labelled.sample.rows].unique():
        inside = bins == place
        rows = int(inside.sum())
        shares = labelled.counts(inside, hits[:, None])[:, 0] / rows
        lines.append([float(scores[inside].double().mean()), *shares, rows])
    return pd.DataFrame(lines, columns=[*axes, "low", "high", "rows"]).dropna(subset=axes[1])
