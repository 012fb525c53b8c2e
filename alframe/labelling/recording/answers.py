"""From a file of answers to the responses that its writers meant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from alframe.errors import InputError
from alframe.labelling.handout.items import heading
from alframe.labelling.preferences import SIDES
from alframe.labelling.recording import label_studio
from alframe.labelling.recording.labels import LABEL, read_labels
from alframe.labelling.recording.origin import GIVEN, LABELLER, STUDY, check_study, read_labellers
from alframe.labelling.recording.texts import mismatches, shown_texts
from alframe.labelling.store import SKIPPED, UNSURE, Response, Store
from alframe.tables.formats import read_table, reading
from alframe.tables.ids import find_ids
from alframe.tables.limits import Limits
from alframe.tables.records import read_json_list, table_of_records
from alframe.tables.table import Layout, Table
from alframe.wording import quoted

ID = (label_studio.ID, "id", "ids")
MARK, NOTES = "mark", ("note", "notes", "comment", "comments")
ANSWERS = "labellers' answers"  # shown to whoever decides a disagreement
LAYOUT = Layout(
    ("|".join(ID), "|".join(LABEL)), "id and label", limits=Limits(bytes=500 * 10**6, rows=2 * 10**6)
)


@dataclass
class Answers:
    """A table of answers, set against a study.

    Attributes:
        ids: by the table's row, the asked row that it names.
        responses: by the table's row, one for each id and labeller: its first label, or else a blank.
        faults: by the table's row, what is wrong with it.
        altered: whether some row's shown columns are not as they were handed out.
    """

    table: Table
    ids: dict[int, str] = field(default_factory=dict)
    responses: dict[int, Response] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    altered: bool = False

    def add_faults(self, faults: Mapping[int, str], labels: Sequence[str]) -> None:
        """Take on those of `faults` that are in rows with an answer, since a blank row can mislead no one."""
        self.faults |= {row: fault for row, fault in faults.items() if labels[row] or row in self.faults}

    def collect(self, given: Mapping[int, Response]) -> None:
        """Keep one response for each id and labeller, and find fault with a second label that differs."""
        first: dict[tuple[str, str], int] = {}
        for row, response in sorted(given.items(), key=lambda entry: not entry[1].label):
            earlier = first.setdefault((response.id, response.labeller), row)
            if response.label and response.label != given[earlier].label:
                self.faults[row] = (
                    f"the id {quoted(response.id)} is {quoted(response.label)} here, "
                    f"but {quoted(given[earlier].label)} on {self.table.place(earlier)}"
                )
        self.responses = {row: given[row] for row in sorted(first.values())}

    def check(self) -> None:
        """Raise if there is any fault, with the first in full and the places of the rest."""
        if self.faults:
            first, *rest = sorted(self.faults)
            places = [str(self.table.places[row]) for row in rest[:10]] + ["..."] * (len(rest) > 10)
            more = f" ({len(rest):,} more at {self.table.unit} {', '.join(places)})" if rest else ""
            raise self.table.fault(first, f"{self.faults[first]}{more}; nothing was stored")


def read_answers(source: Any, layout: Layout = LAYOUT) -> Table:
    """A file or DataFrame with ids and labels, a Label Studio export, or a mapping from id to label."""
    if isinstance(source, Mapping | pd.Series):
        records = [{"id": _cell(name), "label": _cell(label)} for name, label in source.items()]
        return table_of_records("the labels", enumerate(records, start=1), "item")
    if not isinstance(source, str | PathLike):
        return read_table(source, layout)
    with reading(path := Path(source), layout):
        if path.stat().st_size < 10 and path.read_bytes().strip(b'\xef\xbb\xbf[]" \r\n') == b"":
            raise InputError(f"{path} is empty: a Label Studio export has only the submitted tasks")
        if path.suffix.lower() != ".json":
            return read_table(path, layout)
        tasks = label_studio.flat_records(read_json_list(path, layout), str(path))
        return layout.checked(table_of_records(str(path), tasks, "item"))


def match(table: Table, store: Store, labeller: str | None = None) -> Answers:
    """Set a table against a study. Its rows that name no labeller are `labeller`'s, or else the owner's."""
    if not len(table):
        return Answers(table)
    table = label_studio.with_row_ids(table, store.shown)
    answers, settings = Answers(table), store.settings()
    check_study(table, settings)
    answers.ids, unknown = find_ids(table, table.find(*ID) or "id", store.asked(), store.ids)
    labels = read_labels(table, answers.ids, settings, answers.faults)
    labellers = read_labellers(table, settings, labeller, answers.faults)
    misplaced = mismatches(table, answers.ids, shown_texts(table, store))
    answers.altered = bool(misplaced)
    answers.add_faults(unknown | misplaced, labels)
    marks = _marks(table, store)
    rows = answers.ids.items()
    answers.collect({row: Response(name, labellers[row], labels[row], *marks[row]) for row, name in rows})
    return answers


def _marks(table: Table, store: Store) -> list[tuple[str, str]]:
    """Each row's mark and note. Whatever is written beside the cells of a sheet is a note."""
    marks = table.text(column).to_pylist() if (column := table.find(MARK)) else [""] * len(table)
    marks = [mark if mark in (UNSURE, SKIPPED) else "" for mark in map(str.lower, marks)]
    shown = {heading(name).lower() for name in (*store.document("pool")["columns"], *SIDES)}
    ours = {*ID, *LABEL, MARK, STUDY, GIVEN, LABELLER, ANSWERS, *(() if table.find(MARK) else shown)}
    sheet = table.find(STUDY) and not table.find(label_studio.ID)
    names = [name for name in table.columns if name.lower() not in ours and (sheet or name.lower() in NOTES)]
    columns = [table.text(name).to_pylist() for name in names if table.is_flat(name)]
    notes = (
        "; ".join(_unguarded(cells[row]) for cells in columns if cells[row]) for row in range(len(table))
    )
    return list(zip(marks, notes, strict=True))


def _unguarded(note: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return note.removeprefix("'") if note.lstrip("'").startswith(tuple("=+-@")) else note


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple | set):
        return str([*map(_cell, value)])
    if hasattr(value, "tolist"):  # an array, a tensor or one of their numbers
        return _cell(value.tolist())
    return "" if pd.isna(value) is True else str(value)
