"""Storing a file of answers, whole or not at all."""

from pathlib import Path

from alframe.labelling.receipts import Receipt
from alframe.labelling.recording.answers import MARK, match
from alframe.labelling.recording.origin import check_folder
from alframe.labelling.recording.progress import Progress
from alframe.labelling.recording.team import Team
from alframe.labelling.store import SKIPPED, Response, Store
from alframe.tables.table import Table, quoted


def record(folder: Path, store: Store, table: Table, labeller: str | None, correct: bool) -> Receipt:
    check_folder(Path(table.source), folder, store.settings())
    given, team = match(table, store, labeller), Team(store)
    counts, changes = dict.fromkeys(("new", "corrected", "repeated", "blank"), 0), []
    for row, response in given.responses.items():
        before = team.response(response.id, response.labeller)
        counts[kind := _kind(before.label, response.label)] += 1
        if kind == "corrected" and not correct:
            given.faults.setdefault(
                row,
                f"the id {quoted(response.id)} is {quoted(response.label)} here, but {quoted(before.label)} "
                "on record, which only --correct replaces",
            )
        if (after := _updated(before, response, has_marks=bool(table.find(MARK)))) != before:
            changes.append(after)
    given.check()
    team.add(changes, Path(table.source).name)
    new, corrected, repeated, blank = counts.values()
    labels, pending = len(store.labels()), len(store.pending())
    return Receipt(new, corrected, repeated, blank, labels, pending, Progress.of(store))


def _kind(before: str, label: str) -> str:
    if not label:
        return "blank"
    return "repeated" if label == before else "corrected" if before else "new"


def _updated(before: Response, given: Response, has_marks: bool) -> Response:
    """A blank takes nothing back, and nor does the same label in a table that has no marks."""
    if not given.label:
        return given if given.mark and not before.label else before
    if given.label == before.label and not has_marks:
        return before
    return given._replace(mark="") if given.mark == SKIPPED else given
