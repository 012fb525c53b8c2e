"""From a file of answers to the ids and labels that its writer meant."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.labelling import label_studio
from alframe.labelling.store import Store
from alframe.tables.formats import read_json_list, read_table, reading, table_of_records
from alframe.tables.limits import Limits
from alframe.tables.names import Names
from alframe.tables.table import Layout, Table, as_text, listed, quoted

ID = (label_studio.ID, "id", "ids")
LABEL = ("label", "labels", "choice")
LAYOUT = Layout(
    ("|".join(ID), "|".join(LABEL)), "id and label", limits=Limits(bytes=500 * 10**6, rows=2 * 10**6)
)
PADDED = re.compile(r"0\d+")


@dataclass
class Answers:
    """A table of answers, set against a study.

    Attributes:
        labels: by id, a class's name or a number as text.
        rows: by id, the table's first row to answer it.
        blank: the ids that the table names with no answer.
        faults: by the table's row, what is wrong with it.
    """

    table: Table
    labels: dict[str, str] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    blank: set[str] = field(default_factory=set)
    faults: dict[int, str] = field(default_factory=dict)

    def check(self) -> None:
        """Raise if there is any fault, with the first in full and the places of the rest."""
        if self.faults:
            first, *rest = sorted(self.faults)
            places = [str(self.table.places[row]) for row in rest[:10]] + ["..."] * (len(rest) > 10)
            more = f" ({len(rest):,} more at {self.table.unit} {', '.join(places)})" if rest else ""
            raise self.table.fault(first, f"{self.faults[first]}{more}; nothing was stored")


def read_answers(source: Any) -> Table:
    """A file or DataFrame with ids and labels, a Label Studio export, or a mapping from id to label."""
    if isinstance(source, Mapping | pd.Series):
        records = [{"id": _cell(name), "label": _cell(label)} for name, label in source.items()]
        return table_of_records("the labels", enumerate(records, start=1), "item")
    if isinstance(source, str | PathLike) and (path := Path(source)).suffix.lower() == ".json":
        with reading(path, LAYOUT):
            return LAYOUT.checked(table_of_records(str(path), _json_records(path), "item"))
    return read_table(source, LAYOUT)


def match(table: Table, store: Store) -> Answers:
    answers = Answers(table)
    if not len(table):
        return answers
    cells = table.text(table.find(*ID) or "id").to_pylist()
    find_id = _id_finder(cells, table.unit == "line", store)
    labels = _labels(table, store.settings().classes, answers.faults)
    for row, (cell, label) in enumerate(zip(cells, labels, strict=True)):
        try:
            name = find_id(cell)
        except InputError as error:
            if label or row in answers.faults:
                answers.faults[row] = str(error)
            continue
        if not label:
            answers.blank.add(name)
        elif answers.labels.setdefault(name, label) == label:
            answers.rows.setdefault(name, row)
        else:
            earlier = f"{quoted(answers.labels[name])} on {table.place(answers.rows[name])}"
            answers.faults[row] = f"the id {quoted(name)} is {quoted(label)} here, but {earlier}"
    answers.blank -= answers.labels.keys()
    return answers


def _json_records(path: Path) -> list[tuple[int, Any]]:
    records = []
    for number, task in enumerate(read_json_list(path), start=1):
        try:
            records += [(number, record) for record in label_studio.flat_records(task)]
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{path}, item {number}: not a task as Label Studio exports it") from error
    return records


def _cell(value: Any) -> str:
    value = value.item() if hasattr(value, "item") else value
    return "" if pd.isna(value) is True else str(value)


def _labels(table: Table, classes: Sequence[str] | None, faults: dict[int, str]) -> list[str]:
    """Each row's label as the study keeps it; empty where it is blank or at fault."""
    cells = [label_studio.unwrapped(cell) for cell in table.text(table.find(*LABEL) or "label").to_pylist()]
    given = [row for row, cell in enumerate(cells) if cell]
    labels = [""] * len(cells)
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


def _id_finder(cells: Sequence[str], from_sheet: bool, store: Store) -> Callable[[str], str]:
    """A function from a cell of this file to the id that it stands for."""
    asked = store.asked()
    names = Names(asked)
    # A spreadsheet that strips zeros strips them all, so one that is left shows the ids to be as written.
    intact = not from_sheet or any(map(PADDED.fullmatch, cells))

    @cache
    def unasked() -> set[str]:
        pool, strangers = store.ids(), as_text([cell for cell in cells if cell not in asked])
        return set(pool.filter(pc.is_in(pool, strangers)).to_pylist())

    def find(cell: str) -> str:
        exact, alike = names.exactly(cell), names.alike(cell)
        if exact and (intact or not cell.isdecimal() or not any(map(PADDED.fullmatch, alike))):
            return exact
        if not cell:
            raise InputError("this label has no id")
        if cell in unasked() and not alike:
            raise InputError(f"the id {quoted(cell)} is in the pool, but was not asked for")
        if cell in unasked() or len(alike) > 1:
            raise InputError(
                f"the id {quoted(cell)} may be any of {listed(sorted({*alike, *({cell} & unasked())}))}, "
                "if a spreadsheet has changed it: write it in full, after an apostrophe"
            )
        if not alike:
            rounded = re.fullmatch(r"\d[.,]\d+E\+\d+|\d{15}0+", cell)
            hint = ": a spreadsheet may have rounded it, so open the id column as text" if rounded else ""
            raise InputError(f"the id {quoted(cell)} is unknown to this study{hint}")
        return alike[0]

    return find
