"""From the cells of a label column to labels as the study keeps them."""

from dataclasses import replace

import numpy as np

from alframe.labelling.recording import label_studio
from alframe.labelling.settings import Settings
from alframe.tables.names import Names
from alframe.tables.table import Table, as_text, listed, quoted

LABEL = ("label", "labels", "choice")


def read_labels(table: Table, settings: Settings, faults: dict[int, str]) -> list[str]:
    """Each row's label as the study keeps it; empty where it is blank or at fault."""
    cells = [label_studio.unwrapped(cell) for cell in table.text(table.find(*LABEL) or "label").to_pylist()]
    given = [row for row, cell in enumerate(cells) if cell]
    labels, classes = [""] * len(cells), settings.classes
    if classes is None:
        answered = replace(table, columns={"label": as_text(cells)}).take(given)
        numbers = answered.numbers("label")
        answered.require(np.isfinite(numbers), "label", "is not a finite number")
        for row, number in zip(given, numbers.tolist(), strict=True):
            labels[row] = repr(number + 0.0)  # the sum turns -0.0 into 0.0
        return labels
    known = Names(classes)
    for row in given:
        if len(meant := known.meant(cells[row])) == 1:
            labels[row] = meant[0]
        elif meant:
            faults[row] = f"the label {quoted(cells[row])} may be any of the classes {listed(meant)}"
        else:
            faults[row] = (
                f"the label {quoted(cells[row])} is not one of the classes {listed(classes)}: "
                "leave it blank to skip the row, or allow it with select --add-class"
            )
    return labels
