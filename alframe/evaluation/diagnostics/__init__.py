"""Where a classifier goes wrong: tables and curves from an evaluation's weighted labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from alframe.evaluation.diagnostics import curves
from alframe.evaluation.diagnostics.confusion import ConfusionMatrix
from alframe.evaluation.diagnostics.labelled import Labelled
from alframe.evaluation.diagnostics.per_class import ClassTable
from alframe.evaluation.evidence import Evidence
from alframe.evaluation.result import Result
from alframe.tensors import on_cpu


class Diagnostics(ABC):
    """What the labels behind a result say besides it. Each answer has a `plot`, and shows in a notebook."""

    @abstractmethod
    def for_metric(self, metric: str) -> Result: ...

    @abstractmethod
    def _evidence(self) -> Evidence: ...

    @on_cpu
    def confusion_matrix(self) -> ConfusionMatrix:
        """How many rows of the pool have each label and prediction, with an interval for each count."""
        return ConfusionMatrix.of(Labelled.of(self._evidence()))

    @on_cpu
    def per_class(self, classes: Iterable[Any] | None = None) -> ClassTable:
        """Precision, recall and F1 with their intervals, for each of `classes`; by default, for all."""
        return ClassTable.of(Labelled.of(self._evidence()), self.for_metric, classes)

    @on_cpu
    def roc_curve(self, positive: Any = None) -> curves.Curves:
        """Of one class against the rest. By default, of the result's positive class, or else of each."""
        return curves.roc(Labelled.of(self._evidence()), positive)

    @on_cpu
    def precision_recall_curve(self, positive: Any = None) -> curves.Curves:
        """Of one class against the rest. By default, of the result's positive class, or else of each."""
        return curves.precision_recall(Labelled.of(self._evidence()), positive)

    @on_cpu
    def reliability_curve(self, positive: Any = None) -> curves.Curves:
        """Accuracy against confidence, or how often a row is of one class against its probability."""
        return curves.reliability(Labelled.of(self._evidence()), positive)
