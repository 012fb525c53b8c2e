"""Each class's precision, recall and F1."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from alframe.errors import InputError
from alframe.evaluation.diagnostics.labelled import Labelled
from alframe.evaluation.result import Groups, Result
from alframe.progress import progress
from alframe.report.display import as_html
from alframe.report.plots import plot_panels
from alframe.wording import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCORES = ("precision", "recall", "f1")


@dataclass(frozen=True, eq=False, repr=False)
class ClassTable:
    """A result for each class, against the rest. Each interval has the stated level on its own.

    Attributes:
        labels: how many labelled rows are of each class.
    """

    precision: Groups
    recall: Groups
    f1: Groups
    labels: dict[Any, int]

    @classmethod
    def of(cls, labelled: Labelled, estimate: Callable[[str], Result], classes: Iterable[Any] | None) -> Self:
        """The table of some classes, or of all, given the `estimate` of a metric by name."""
        classes = [classes] if isinstance(classes, str) else classes
        codes = labelled.classes() if classes is None else {name: labelled.code(name) for name in classes}
        if not codes:
            raise InputError("name at least one class")
        labels = {name: int(labelled.true(code).sum()) for name, code in codes.items()}
        table = cls(Groups(), Groups(), Groups(), labels)
        for name in progress(codes, desc="scoring", unit="class"):
            for score, results in table._columns().items():
                results[name] = estimate(f"{score}:{name}")
        return table

    @property
    def warnings(self) -> dict[str, list[str]]:
        """Each warning, with the scores that it is about."""
        found: dict[str, list[str]] = {}
        for result in (result for results in self._columns().values() for result in results.values()):
            for warning in result.warnings:
                found.setdefault(warning, []).append(result.metric)
        return found

    def to_frame(self) -> pd.DataFrame:
        """A line for each class, with columns such as `recall`, `recall_low` and `recall_high`."""
        columns = {
            score + suffix: [getattr(result, part) for result in results.values()]
            for score, results in self._columns().items()
            for part, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
        }
        return pd.DataFrame(
            columns | {"labels": list(self.labels.values())}, pd.Index(self.labels, name="class")
        )

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each estimate with its interval, and save the figure if there is a `path`."""
        return plot_panels(self._columns(), self.labels, path)

    def _columns(self) -> dict[str, Groups]:
        return {score: getattr(self, score) for score in SCORES}

    def _repr_html_(self) -> str:
        return as_html("classes", self)

    def __repr__(self) -> str:
        return self.to_frame().round(3).to_string()

    def __str__(self) -> str:
        notes = (f"Warning, of {listed(tuple(of))}: {warning}" for warning, of in self.warnings.items())
        return "\n".join([repr(self), *notes])
