"""Where a classifier goes wrong: tables and curves from an evaluation's weighted labels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from alframe.core import Task
from alframe.evaluation.analysis import Analysis
from alframe.evaluation.defaults import estimator_for
from alframe.evaluation.diagnostics import curves
from alframe.evaluation.diagnostics.confusion import ConfusionMatrix
from alframe.evaluation.diagnostics.labelled import Labelled
from alframe.evaluation.diagnostics.per_class import ClassTable
from alframe.metrics import get_metric
from alframe.tensors import on_cpu


class Diagnostics:
    """What the labels behind a result say besides it. Each answer has a `plot`, and shows in a notebook.

    They come from the rows' weights, whatever the result's estimator is.
    """

    _analysis: Analysis
    _task: Task

    @on_cpu
    def confusion_matrix(self) -> ConfusionMatrix:
        """How many rows of the pool have each label and prediction, with an interval for each count."""
        return ConfusionMatrix.of(self._labelled())

    @on_cpu
    def per_class(self, classes: Iterable[Any] | None = None) -> ClassTable:
        """Precision, recall and F1 with their intervals, for each of `classes`; by default, for all."""
        task, history = self._task, self._analysis.history
        weighting = estimator_for(history.draw if history else None, get_metric("f1"), task.pool)
        analysis = replace(self._analysis, estimator=weighting, own=False)
        return ClassTable.of(
            self._labelled(), lambda name: analysis.measure(analysis.task_for(name, task.level)), classes
        )

    @on_cpu
    def roc_curve(self, positive: Any = None) -> curves.Curves:
        """Of one class against the rest. By default, of the result's positive class, or else of each."""
        return curves.roc(self._labelled(), positive)

    @on_cpu
    def precision_recall_curve(self, positive: Any = None) -> curves.Curves:
        """Of one class against the rest. By default, of the result's positive class, or else of each."""
        return curves.precision_recall(self._labelled(), positive)

    @on_cpu
    def reliability_curve(self, positive: Any = None) -> curves.Curves:
        """Accuracy against confidence, or how often a row is of one class against its probability."""
        return curves.reliability(self._labelled(), positive)

    def _labelled(self) -> Labelled:
        return Labelled(self._task, self._analysis.history)
