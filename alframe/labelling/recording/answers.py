"""From a file of answers to the ids and labels that its writer meant."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from alframe.errors import InputError
from alframe.labelling.recording import label_studio
from alframe.labelling.recording.ids import id_finder
from alframe.labelling.recording.labels import LABEL, read_labels
from alframe.labelling.store import Store
from alframe.tables.formats import read_json_list, read_table, reading, table_of_records
from alframe.tables.limits import Limits
from alframe.tables.table import Layout, Table, quoted

ID = (label_studio.ID, "id", "ids")
LAYOUT = Layout(
    ("|".join(ID), "|".join(LABEL)), "id and label", limits=Limits(bytes=500 * 10**6, rows=2 * 10**6)
)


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
    find_id = id_finder(cells, table.unit == "line", store)
    labels = read_labels(table, store.settings(), answers.faults)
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
