"""The errors that the labels have found, worst first."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from alframe.labelling.handout.items import Item, as_cell, load_items
from alframe.labelling.handout.sheet import to_csv
from alframe.labelling.plan import Plan
from alframe.labelling.report.marking import Column, Marks
from alframe.labelling.store import Store

MOST_SHOWN = 200


@dataclass(frozen=True, eq=False)
class Mistakes:
    """Each labelled row's label beside what the models said.

    Attributes:
        ids: of the labelled rows, which `shown` and `marks` follow.
        shown: the columns that labellers saw.
        marks: by model.
        places: of the rows that some model gets wrong, worst first.
        items: of the first few of those, with their images.
    """

    ids: list[str]
    shown: list[Column]
    marks: dict[str, Marks]
    places: list[int]
    items: list[Item]

    @classmethod
    def of(cls, store: Store, plan: Plan, rows: np.ndarray, marks: dict[str, Marks]) -> Self:
        shared, ids = plan.shared, plan.shared.ids.take(rows).to_pylist()
        gravity = np.max([one.gravity for one in marks.values()], axis=0)
        places = (-gravity).argsort(stable=True)[: np.count_nonzero(gravity)].tolist()
        items = [*load_items(store, shared, [ids[place] for place in places[:MOST_SHOWN]])]
        columns = (name for name in plan.settings.shown if name in shared.columns)
        shown = [Column(name, shared.columns[name].take(rows).to_pylist()) for name in columns]
        return cls(ids, shown, marks, places, items)

    @property
    def first(self) -> Marks:
        """Any model's marks, for the label and the words that they share."""
        return next(iter(self.marks.values()))

    def columns(self) -> list[tuple[Column, np.ndarray | None]]:
        """The label and what the models said, and for a model's own class, the rows where it is wrong."""
        found: list[tuple[Column, np.ndarray | None]] = [(column, None) for column in self.first.label]
        for model, marks in self.marks.items():
            said = marks.said
            if len(self.marks) > 1 and said:
                rest = (replace(one, name=f"{one.name} of {model}") for one in said[1:] if said[0].numeric)
                said = [replace(said[0], name=model), *rest]
            found += [(column, None if column.numeric else marks.gravity > 0) for column in said]
        return found

    def kinds(self) -> Counter[str]:
        """How often each kind of error was seen."""
        return Counter(
            f"{model}: {kind}" if len(self.marks) > 1 else kind
            for model, marks in self.marks.items()
            for kind in marks.kinds
        )

    def predictions(self) -> dict[str, Any]:
        return {model: marks.said[0].values for model, marks in self.marks.items()}

    def to_csv(self) -> str:
        """Every error, in cells that a spreadsheet will not take for formulas."""
        columns = [Column("Id", self.ids), *self.shown, *(column for column, _ in self.columns())]
        rows = ([str(column.values[place]) for column in columns] for place in self.places)
        return to_csv((as_cell(column.name) for column in columns), rows)
