"""The errors that the labels have found, worst first."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from alframe.labelling.handout.items import as_cell, load_items
from alframe.labelling.handout.sheet import to_csv
from alframe.labelling.plan import Plan
from alframe.labelling.report.row_errors import Column, RowErrors
from alframe.labelling.store import Store

MOST_SHOWN = 200


class ErrorList:
    """Each labelled row's label beside what the models said.

    Attributes:
        ids: of the labelled rows, which `shown` and `by_model` follow.
        shown: the columns that labellers saw.
        first: any model's errors, for the label and the words that they share.
        places: of the rows that some model gets wrong, worst first.
        items: of the first few of those, with their images.
    """

    def __init__(self, store: Store, plan: Plan, rows: np.ndarray, by_model: dict[str, RowErrors]) -> None:
        shared, severity = plan.shared, np.max([one.severity for one in by_model.values()], axis=0)
        self.ids = shared.ids.take(rows).to_pylist()
        self.by_model, self.first = by_model, next(iter(by_model.values()))
        self.places = (-severity).argsort(stable=True)[: np.count_nonzero(severity)].tolist()
        self.items = [*load_items(store, shared, [self.ids[place] for place in self.places[:MOST_SHOWN]])]
        columns = (name for name in plan.settings.shown if name in shared.columns)
        self.shown = [Column(name, shared.columns[name].take(rows).to_pylist()) for name in columns]

    def columns(self) -> list[tuple[Column, np.ndarray | None]]:
        """The label and what the models said, and for a model's own class, the rows where it is wrong."""
        found: list[tuple[Column, np.ndarray | None]] = [(column, None) for column in self.first.label]
        for model, errors in self.by_model.items():
            own = errors.predicted
            if len(self.by_model) > 1 and own:
                rest = (replace(one, name=f"{one.name} of {model}") for one in own[1:] if own[0].numeric)
                own = [replace(own[0], name=model), *rest]
            found += [(column, None if column.numeric else errors.severity > 0) for column in own]
        return found

    def kinds(self) -> Counter[str]:
        """How often each kind of error was seen."""
        return Counter(
            f"{model}: {kind}" if len(self.by_model) > 1 else kind
            for model, errors in self.by_model.items()
            for kind in errors.kinds
        )

    def predictions(self) -> dict[str, Any]:
        return {model: errors.predicted[0].values for model, errors in self.by_model.items()}

    def to_csv(self) -> str:
        """Every error, in cells that a spreadsheet will not take for formulas."""
        columns = [Column("Id", self.ids), *self.shown, *(column for column, _ in self.columns())]
        rows = ([str(column.values[place]) for column in columns] for place in self.places)
        return to_csv((as_cell(column.name) for column in columns), rows)
