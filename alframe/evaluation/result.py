"""Results: numbers, and what they are about. `alframe.report` puts them into words and pictures."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from torch import Tensor

from alframe.report import sentences
from alframe.report.display import as_html
from alframe.report.plots import plot_intervals

if TYPE_CHECKING:
    from matplotlib.figure import Figure

K = TypeVar("K")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """An estimate with its interval.

    Attributes:
        low, high: the interval, or NaN where there is none.
        indices: the rows that were labelled, in the order drawn.
        answers: their labels, with classes by name.
        weights: how many pool rows each stands for, as scikit-learn's `sample_weight` takes them.
        positive: the class that the metric scores against the rest, if it does.
        pending: how many more were asked for and have no label yet. The value is then provisional.
        provisional: the interval if those were missing at random; `low` and `high` do not assume it.
        worth: about how many uniformly random labels would be as precise, or NaN if unknown.
        interval_worth: about how many would give an interval as narrow.
        assumes: in words, what the interval rests on, or why there is none.
        stopped: given a precision or threshold, why it ended: "precision", "above", "below" or "budget".
        threshold: the one that this metric was tested against, if any.
        population: whether the interval is for the population that the pool was drawn from, or for the pool.
        rows: how many rows it is about, if that is known.
        seed: that the rows were drawn with.
        undefined: whether the metric has no value on these labels, and not merely none yet.
        is_share: whether it reads best as a percentage.
    """

    metric: str
    level: float
    value: float
    low: float
    high: float
    indices: Tensor
    pending: int
    provisional: tuple[float, float] | None
    worth: float
    assumes: str
    warnings: tuple[str, ...]
    stopped: str | None = None
    answers: np.ndarray = field(default_factory=lambda: np.empty(0))
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    positive: Any = None
    greater_is_better: bool | None = None
    threshold: float | None = None
    population: bool = False
    interval_worth: float = math.nan
    rows: int | None = None
    seed: int | None = None
    undefined: bool = False
    is_share: bool = False

    @property
    def labels(self) -> int:
        """How many labels it rests on."""
        return len(self.indices)

    @property
    def subject(self) -> str:
        """What was measured: the metric, with its positive class where its name leaves that out."""
        named = self.positive is None or ":" in self.metric
        return self.metric if named else f"{self.metric} of class {self.positive!r}"

    @property
    def stop(self) -> str:
        """Why the labelling stopped, as a sentence; empty if it did not."""
        return sentences.stop(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold; None stands for NaN and infinity."""
        return {
            "metric": self.metric,
            "positive": self.positive,
            "level": self.level,
            **{
                name: _finite(getattr(self, name))
                for name in ("value", "low", "high", "worth", "interval_worth")
            },
            "labels": self.labels,
            "rows": self.rows,
            "seed": self.seed,
            "pending": self.pending,
            "provisional": self.provisional and [_finite(end) for end in self.provisional],
            "stopped": self.stopped,
            "threshold": self.threshold,
            "population": self.population,
            "assumes": self.assumes,
            "warnings": list(self.warnings),
            "indices": self.indices.tolist(),
            "weights": self.weights.tolist(),
        }

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the estimate and its interval, and save the figure if there is a `path`."""
        return plot_intervals({self.metric: self}, path)

    def _repr_html_(self) -> str:
        return as_html("result", self)

    def __repr__(self) -> str:
        return sentences.line(self)

    def __str__(self) -> str:
        return sentences.paragraph(self)


class Results(dict[K, Result]):
    """Several results, by name."""

    def title(self, key: K) -> str:
        return str(key)

    def to_dict(self) -> dict[str, dict[str, Any]]:
        return {title: result.to_dict() for title, result in self._titled.items()}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each estimate with its interval, and save the figure if there is a `path`."""
        return plot_intervals(self._titled, path)

    def __repr__(self) -> str:
        return sentences.lines(self._titled)

    def __str__(self) -> str:
        return sentences.paragraphs(self._titled)

    @property
    def _titled(self) -> dict[str, Result]:
        return {self.title(key): result for key, result in self.items()}


class Groups(Results[Any]):
    """A result for each group. Each interval has the stated level on its own, not jointly."""

    def _repr_html_(self) -> str:
        return as_html("groups", self)


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
