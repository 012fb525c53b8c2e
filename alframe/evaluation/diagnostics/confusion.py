"""The confusion matrix of the whole pool, estimated from its labelled rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from alframe.evaluation.diagnostics.labelled import Labelled
from alframe.report.display import as_html
from alframe.report.plots import plot_matrix
from alframe.wording import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OUTCOMES = ("true negative", "false positive", "false negative", "true positive")
ASSUMES = (
    "Each count is an estimate for the whole pool, with its own approximate {} interval. "
    "A zero means only that no such row was labelled."
)


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix:
    """How many rows of the pool have each label (down) and prediction (across), as in scikit-learn.

    A multi-label pool has a line for each class, with its true and false negatives and positives.

    Attributes:
        counts: the estimates. They are NaN for a prediction of which the labels say nothing.
        low, high: each count's own interval.
    """

    counts: pd.DataFrame
    low: pd.DataFrame
    high: pd.DataFrame
    level: float
    assumes: str

    @classmethod
    def of(cls, labelled: Labelled) -> Self:
        """How often each prediction is made is known, so only its share of each label is estimated."""
        classes = labelled.classes()
        true = np.stack([labelled.true(code) for code in classes.values()], axis=1)
        if labelled.pool.multilabel:
            axes = pd.Index(classes, name="class"), pd.Index(OUTCOMES, name="outcome")
            found = np.stack([_outcomes(labelled, code) for code in classes.values()], axis=1)
        else:
            axes = pd.Index(classes, name="label"), pd.Index(classes, name="prediction")
            columns = [labelled.counts(labelled.predicted(code), true) for code in classes.values()]
            found = np.stack(columns, axis=2)
        counts, low, high = (pd.DataFrame(part, *axes) for part in found)
        assumes = labelled.assumes(ASSUMES.format(percent(labelled.level)))
        return cls(counts, low, high, labelled.level, assumes)

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the counts, and save the figure if there is a `path`."""
        return plot_matrix(self.counts, self._shades(), path)

    def _shades(self) -> np.ndarray:
        """Each count's depth of colour: up to 1 where the model is right, down to -1 where it is wrong."""
        counts = self.counts.fillna(0).to_numpy()
        by_label = self.counts.index.name == "label"
        right = np.eye(len(counts), dtype=bool) if by_label else [True, False, False, True]
        parts = (np.where(right, counts, 0), np.where(right, 0, counts))
        good, bad = (np.sqrt(part / (part.max() or 1)) for part in parts)
        return good - bad

    def _repr_html_(self) -> str:
        return as_html("confusion", self)

    def __repr__(self) -> str:
        return repr(self.counts.round().astype("Int64"))

    def __str__(self) -> str:
        return f"{self!r}\n{self.assumes}"


def _outcomes(labelled: Labelled, code: int) -> np.ndarray:
    """The (3, 4) counts of one class's `OUTCOMES`."""
    predicted, kinds = labelled.predicted(code), np.stack([~labelled.true(code), labelled.true(code)], axis=1)
    return np.stack([labelled.counts(side, kinds) for side in (~predicted, predicted)], axis=2).reshape(3, 4)
