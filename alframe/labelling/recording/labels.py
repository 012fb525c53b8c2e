"""From the cells of a label column to labels as the study keeps them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from alframe.errors import InputError
from alframe.labelling import preferences, vectors
from alframe.labelling.recording import label_studio
from alframe.labelling.settings import Settings
from alframe.tables.lists import cells_of, lone
from alframe.tables.names import ClassNames, Names
from alframe.tables.scores import as_verdicts
from alframe.tables.table import Table, as_text
from alframe.wording import listed, quoted

LABEL = ("label", "labels", "choice")

Cells = dict[int, str]  # by the table's row


def read_labels(
    table: Table, ids: Mapping[int, str], settings: Settings, faults: dict[int, str]
) -> list[str]:
    """Each row's label as the study keeps it; empty where it is blank or at fault.

    Args:
        ids: of the rows that this study handed out, since no others have sides.
    """
    column = table.find(*LABEL) or "label"
    written = [*map(label_studio.unwrapped, cells_of(table, column))]
    if not (settings.multilabel or settings.counts):
        written = [cell if cell in (settings.classes or ()) else lone(cell) for cell in written]
    if settings.bounds == [0, 1] and not (settings.pair or settings.counts):
        written = as_verdicts(written)
    cells = {row: cell for row, cell in enumerate(written) if cell}
    if settings.pair:
        labels = _preferences(table, cells, ids, settings, faults)
    elif settings.multilabel:
        labels = _each(cells, vectors.SetReader(settings.classes or ()), faults)
    elif settings.counts:
        labels = _each(
            cells, partial(vectors.read_counts, names=settings.counts, bounds=settings.bounds), faults
        )
    elif settings.classes is None:
        labels = _quantities(table, cells, settings.bounds, faults)
    else:
        labels = _classes(cells, settings.classes, table.may_be_respelt(column), faults)
    return [labels.get(row, "") for row in range(len(table))]


def _each(cells: Cells, read: Callable[[str], str], faults: dict[int, str]) -> Cells:
    labels = {}
    for row, cell in cells.items():
        try:
            labels[row] = read(cell)
        except InputError as error:
            faults[row] = str(error)
    return labels


def _classes(cells: Cells, classes: Sequence[str], respelt: bool, faults: dict[int, str]) -> Cells:
    known, labels = ClassNames(classes), {}
    doubtful = known.doubtful([*cells.values()]) if respelt else set()
    for row, cell in cells.items():
        if len(meant := known.alike(cell) if cell in doubtful else known.meant(cell)) == 1:
            labels[row] = meant[0]
        elif meant:
            faults[row] = (
                f"the label {quoted(cell)} may be any of the classes {listed(meant)}: "
                "write it in full, after an apostrophe"
            )
        elif not known.is_missing(cell):
            faults[row] = (
                f"the label {quoted(cell)} is not one of the classes {listed(classes)}: "
                "leave it blank to skip the row, or allow it with select --add-class"
            )
    return labels


def _quantities(table: Table, cells: Cells, bounds: Sequence[float] | None, faults: dict[int, str]) -> Cells:
    answered = replace(table.take(list(cells)), columns={"label": as_text(list(cells.values()))})
    numbers, labels = answered.numbers("label"), {}
    answered.require(np.isfinite(numbers), "label", "is not a finite number")
    low, high = bounds or (-np.inf, np.inf)
    for row, number in zip(cells, numbers.tolist(), strict=True):
        if bounds and high > 1 and cells[row].endswith("%"):  # 80% would pass as 0.8
            faults[row] = f"write the label {quoted(cells[row])} as a plain number from {low:g} to {high:g}"
        elif low <= number <= high:
            labels[row] = repr(number + 0.0)  # the sum turns -0.0 into 0.0
        else:
            faults[row] = f"the label {quoted(cells[row])} is outside the bounds, {low:g} to {high:g}"
    return labels


def _preferences(
    table: Table, cells: Cells, ids: Mapping[int, str], settings: Settings, faults: dict[int, str]
) -> Cells:
    """A side is undone. A table that shows no sides may also name the better column, or score the first."""
    columns = dict(zip(settings.pair or (), ("1.0", "0.0"), strict=True))
    plain = {} if table.find(preferences.LEFT) else {"1": "1.0", "0.5": "0.5", "0": "0.0"} | columns
    known, labels = Names([*preferences.SIDES, *plain]), {}
    for row, cell in cells.items():
        answers = (preferences.scores(settings, ids[row]) if row in ids else {preferences.TIE: "0.5"}) | plain
        if len(meant := known.meant(cell)) == 1 and meant[0] in answers:
            labels[row] = answers[meant[0]]
        else:
            faults[row] = f"the label {quoted(cell)} is not one of {listed([*answers])}"
    return labels
