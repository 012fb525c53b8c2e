"""Results as people and programs read them."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from torch import Tensor

from alframe.evaluation.display import as_html
from alframe.evaluation.plots import plot_intervals
from alframe.wording import counted, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

K = TypeVar("K")
STOPS = {
    "precision": "Stopped: the interval is as tight as asked.",
    "above": "Stopped: {subject} is above the threshold of {threshold}.",
    "below": "Stopped: {subject} is below the threshold of {threshold}.",
    "budget": "Stopped: the budget ran out before {question} was settled.",
}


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
        assumes: in words, what the interval rests on, or why there is none.
        stopped: given a precision or threshold, why it ended: "precision", "above", "below" or "budget".
        threshold: the one that this metric was tested against, if any.
        population: whether the interval is for the population that the pool was drawn from, or for the pool.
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
    _percent: bool = field(default=False)
    _unreached: int = 0

    @property
    def labels(self) -> int:
        """How many labels it rests on."""
        return len(self.indices)

    @property
    def undefined(self) -> bool:
        """Whether the metric has no value on these labels, and not merely none yet."""
        return math.isnan(self.value) and self.labels > 0 and not self._unreached

    @property
    def subject(self) -> str:
        """What was measured: the metric, with its positive class where its name leaves that out."""
        named = self.positive is None or ":" in self.metric
        return self.metric if named else f"{self.metric} of class {self.positive!r}"

    @property
    def stop(self) -> str:
        """Why the labelling stopped, as a sentence; empty if it did not."""
        threshold = "" if self.threshold is None else f"{self.threshold:.12g}"
        question = f"whether {self.subject} is above or below {threshold}" if threshold else "the question"
        said = STOPS.get(self.stopped or "", "")
        return said.format(subject=self.subject, threshold=threshold, question=question)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold; None stands for NaN and infinity."""
        return {
            "metric": self.metric,
            "positive": self.positive,
            "level": self.level,
            **{name: _finite(getattr(self, name)) for name in ("value", "low", "high", "worth")},
            "labels": self.labels,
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
        waiting = f", with {self.pending:,} pending" if self.pending else ""
        if math.isnan(self.value):
            lacking = f"unknown: {'too few' if self.labels else 'no'} labels"
            return f"{self.subject} {'undefined' if self.undefined else lacking}{waiting}"
        interval = "no interval"
        if not math.isnan(self.low):
            interval = f"{100 * self.level:.4g}% interval {self._span(self.low, self.high)}"
        worth = "" if self._worth is None else f", worth about {self._worth:,} random ones"
        labels = counted(self.labels, "label")
        return f"{self.subject} {self._show(self.value)}, {interval}, from {labels}{worth}{waiting}"

    def __str__(self) -> str:
        lines = [repr(self), self.stop, self.assumes]
        lines += [f"Warning: {warning}" for warning in self.warnings]
        if self.provisional:
            lines.append(f"If they are missing at random, the interval is {self._span(*self.provisional)}.")
        return "\n".join(filter(None, lines))

    @property
    def _worth(self) -> int | None:
        """The worth to two figures, if it is known and those tell it from the number of labels."""
        worth, labels = (float(f"{count:.2g}") for count in (self.worth, self.labels))
        return round(worth) if math.isfinite(worth) and abs(worth - labels) > 0.5 else None

    def _span(self, low: float, high: float) -> str:
        return f"{self._show(low)} to {self._show(high)}"

    def _show(self, number: float) -> str:
        """The number, to as many places as the interval's width makes meaningful."""
        scale, unit = (100, "%") if self._percent else (1, "")
        width = scale * (self.high - self.low)
        if not 0 < width < math.inf:
            return plain(scale * number) + unit
        places = max(self._percent, 1 - math.floor(math.log10(width)))
        return f"{scale * number:z,.{places:d}f}{unit}"


class Results(dict[K, Result]):
    """Several results, by name."""

    def title(self, key: K) -> str:
        return str(key)

    def to_dict(self) -> dict[str, dict[str, Any]]:
        return {self.title(key): result.to_dict() for key, result in self.items()}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw each estimate with its interval, and save the figure if there is a `path`."""
        return plot_intervals({self.title(key): result for key, result in self.items()}, path)

    def __repr__(self) -> str:
        width = max(len(self.title(key)) for key in self)
        return "\n".join(f"{self.title(key):{width}}  {result!r}" for key, result in self.items())

    def __str__(self) -> str:
        found = [result for result in self.values() if result.labels] or list(self.values())
        notes = [result.assumes for result in found]
        notes += [f"Warning: {warning}" for result in found for warning in result.warnings]
        return "\n".join([repr(self), *dict.fromkeys(notes)])


class Groups(Results[Any]):
    """A result for each group. Each interval has the stated level on its own, not jointly."""

    def _repr_html_(self) -> str:
        return as_html("groups", self)


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
