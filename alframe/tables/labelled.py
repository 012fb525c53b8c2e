"""Files that hold the true labels beside the predictions, for experiments."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables import classes as named
from alframe.tables.columns import Columns
from alframe.tables.formats import read_table
from alframe.tables.lists import cells_of, lone
from alframe.tables.names import ClassNames
from alframe.tables.predictions import BY_CLASS, Predictions
from alframe.tables.reading import predictions_in
from alframe.tables.roles import LABEL
from alframe.tables.sets import parse_sets
from alframe.tables.table import Table, as_text, infer_type

if TYPE_CHECKING:
    from alframe.core import Pool


def read_labelled_pool(path: str | Path, regression: bool | None = None) -> tuple["Pool", np.ndarray]:
    """The pool in a predictions file, and apart from it the true labels, of the type that the file has."""
    predictions, labels = read_labelled(path, regression)
    return predictions.pool, labels


def read_labelled(
    path: str | Path, regression: bool | None = None, multilabel: bool = False
) -> tuple[Predictions, np.ndarray]:
    """With `multilabel`, the labels are a flag for each class."""
    columns = Columns(multilabel=multilabel)
    table = read_table(path, columns.layout())
    predictions = predictions_in(table, regression, columns)
    if not (column := predictions.roles and predictions.roles.label):
        raise InputError(f"{path} has no true labels: it needs a column or array called label or labels")
    if not multilabel and (not table.is_flat(column) or table.text(column)[0].as_py().startswith("[")):
        table = replace(table, columns={column: as_text([*map(lone, cells_of(table, column))])})
    if predictions.classes is None:
        return predictions, table.numbers(column)
    if multilabel:
        # Flags follow the file's own columns, which the pool may have put in order.
        own = named.widened((), predictions.roles.scores if predictions.roles else ()) or predictions.classes
        flags = parse_sets(table, column, own)[1]
        return predictions, flags[:, ClassNames(own).places(predictions.classes)]
    return _with_classes(table, column, predictions, predictions.classes)


def read_answered(path: str | Path, names: Sequence[str]) -> tuple[Predictions, np.ndarray]:
    """For a metric of the labels alone: what the file says of its rows, and its columns of true numbers."""
    table = read_table(path, Columns().layout(scored=False))
    answers = [table.called(name, "of true labels") for name in names or [table.find(*LABEL) or "label"]]
    labels = table.matrix(answers)
    predictions = predictions_in(table.without(answers), True, Columns(), scored=False)
    return predictions, labels[:, 0] if len(answers) == 1 else labels


def _with_classes(
    table: Table, column: str, predictions: Predictions, classes: Sequence[str]
) -> tuple[Predictions, np.ndarray]:
    found, known = named.classes_in(table, column), ClassNames(classes)
    for missing in filter(known.is_missing, found):
        good = pc.not_equal(pc.replace_substring_regex(table.text(column), named.INTEGER, r"\1"), missing)
        table.require(good, column, "marks a missing label, and an experiment needs them all")
    spelt = classes
    if table.classes and named.are_numbers(found) and not named.are_numbers(classes):
        spelt = [*map(str, range(len(classes)))]
    elif not predictions.outputs.keys() & BY_CLASS.keys() and (known.places(found) >= 0).any():
        predictions = predictions.with_classes(spelt := (classes := named.widened(classes, found)))
    places = named.class_places(table, column, spelt)
    # A user's oracle expects the file's own numbers or truth values, unless the pool would misread them.
    own = infer_type(table.text(column)) if table.may_be_respelt(column) else None
    if (
        own is not None
        and own.dtype != object
        and predictions.pool.space.codes(own, len(own)) == places.tolist()
    ):
        return predictions, own
    return predictions, np.array(classes)[places]
