"""One model's predictions set against the labels, in the way that fits each kind of label and metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from alframe.data import Counts, Pool
from alframe.metrics import Metric
from alframe.metrics.answers import EntityF1
from alframe.metrics.calibration import CalibrationError
from alframe.metrics.classification import ScoringRule, TopK
from alframe.metrics.ranking import Ranking
from alframe.tables.sets import NO_CLASS
from alframe.wording import percent, plain


@dataclass(frozen=True)
class Column:
    """A value for each labelled row. The CSV holds it as it is, and the page as `show` gives it."""

    name: str
    values: Sequence[Any] | np.ndarray
    show: Callable[[Any], str] = str

    @property
    def numeric(self) -> bool:
        return self.show is not str


@dataclass(frozen=True)
class RowErrors:
    """How a model fared on the labelled rows.

    Attributes:
        severity: how bad each row is, and 0 where the model is right.
        label: the columns of the label.
        predicted: what the model said, then whatever explains the severity.
        note: what counts as an error, and which come first.
        kinds: in words, the kind of each error, where errors have kinds.
        heading: what the list is called, where errors are a matter of degree and so are not counted.
    """

    severity: np.ndarray
    label: list[Column]
    predicted: list[Column]
    note: str
    kinds: list[str] = field(default_factory=list)
    heading: str = ""


def row_errors(metric: Metric, pool: Pool, rows: np.ndarray, codes: np.ndarray) -> RowErrors:
    if isinstance(space := metric.space(pool), Counts):
        return _counts(space.names, codes, isinstance(metric, EntityF1))
    if metric.regression:
        return _quantities(pool, rows, codes)
    if isinstance(metric, TopK):
        return _top(pool, rows, codes, metric.k)
    notes = []
    if isinstance(metric, Ranking | ScoringRule | CalibrationError):
        notes.append("This metric scores probabilities; an error here is a wrong prediction.")
    if (positive := metric.positive(pool)) is not None and (pool.multilabel or len(_names(pool)) > 2):
        notes.append(f"Only rows wrongly put in or left out of “{_names(pool)[positive]}” count here.")
    return (_sets if pool.multilabel else _classes)(pool, rows, codes, positive, notes)


def quantity(number: float) -> str:
    return plain(number, 6)


def signed(number: float) -> str:
    return "+" * int(number > 0) + plain(number)


def _quantities(pool: Pool, rows: np.ndarray, labels: np.ndarray) -> RowErrors:
    predicted = pool.predictions.numpy()[rows]
    # The predictions may have been float32, whose 0.1 does not miss the label 0.1.
    errors = np.where(predicted == labels.astype(np.float32), 0, predicted - labels)
    columns = [Column("Prediction", predicted, quantity), Column("Error", errors, signed)]
    note = "An error is the prediction minus the label. The largest come first."
    return RowErrors(
        abs(errors), [Column("Label", labels, quantity)], columns, note, [], "The largest errors"
    )


def _counts(names: Sequence[str], counts: np.ndarray, entities: bool) -> RowErrors:
    label = [
        Column(name.capitalize(), column, quantity) for name, column in zip(names, counts.T, strict=True)
    ]
    if entities:
        note = "An error is a row with a false or a missed entity. Those with the most come first."
        return RowErrors(counts[:, 1:].sum(1), label, [], note)
    note = "The largest numerators come first."
    return RowErrors(counts[:, 0], label, [], note, [], "The rows that add most to the ratio")


def _classes(
    pool: Pool, rows: np.ndarray, labels: np.ndarray, positive: int | None, notes: list[str]
) -> RowErrors:
    names, predicted = _names(pool), pool.predictions.numpy()[rows]
    wrong = predicted != labels if positive is None else (predicted == positive) != (labels == positive)
    severity, columns = wrong.astype(float), [Column("Prediction", names[predicted])]
    if pool.class_scores is not None or pool.confidence is not None:
        confidence = 1 - pool.error_probability.numpy()[rows]
        severity *= 1 + confidence
        columns.append(Column("Confidence", confidence, _sure))
        notes = [*notes, "The most confident come first."]
    pairs = zip(names[labels[wrong]], names[predicted[wrong]], strict=True)
    kinds = [f"{true} taken for {other}" for true, other in pairs]
    return RowErrors(severity, [Column("Label", names[labels])], columns, " ".join(notes), kinds)


def _sets(
    pool: Pool, rows: np.ndarray, labels: np.ndarray, positive: int | None, notes: list[str]
) -> RowErrors:
    names, predicted, true = _names(pool), pool.predictions.numpy()[rows] == 1, labels == 1
    wrong = (predicted != true) & (True if positive is None else np.arange(len(names)) == positive)
    label, prediction = ([", ".join(names[row]) or NO_CLASS for row in table] for table in (true, predicted))
    kinds = [
        f"{names[code]} {'missed' if true[row, code] else 'wrongly given'}"
        for row, code in np.argwhere(wrong)
    ]
    note = " ".join([*notes, "The rows with the most wrong classes come first."])
    return RowErrors(wrong.sum(1), [Column("Label", label)], [Column("Prediction", prediction)], note, kinds)


def _top(pool: Pool, rows: np.ndarray, labels: np.ndarray, k: int) -> RowErrors:
    # Among equal probabilities the later class ranks higher, as in the metric.
    order = pool.require_probs(f"top_{k}", torch.from_numpy(rows)).numpy().argsort(stable=True)[:, ::-1]
    ranks, names = 1 + (order == labels[:, None]).argmax(1), _names(pool)
    columns = [
        Column(f"Top {k}", [", ".join(top) for top in names[order[:, :k]]]),
        Column("Rank", ranks, plain),
    ]
    note = f"An error is a label outside the model's top {k}. The labels that it ranks lowest come first."
    kinds = [f"{name} missed" for name in names[labels[ranks > k]]]
    return RowErrors(ranks * (ranks > k), [Column("Label", names[labels])], columns, note, kinds)


def _names(pool: Pool) -> np.ndarray:
    return np.array(pool.classes, dtype=object)


def _sure(confidence: float) -> str:
    return "over 99%" if 0.995 <= confidence < 1 else percent(round(confidence, 2))
