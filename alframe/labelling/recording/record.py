"""Storing a file of answers, whole or not at all."""

from collections import Counter
from pathlib import Path

from alframe.labelling.preferences import as_answered
from alframe.labelling.receipts import Change, Receipt
from alframe.labelling.recording.answers import MARK, match
from alframe.labelling.recording.origin import check_folder
from alframe.labelling.recording.progress import Progress
from alframe.labelling.recording.revisions import Revisions, read_versions
from alframe.labelling.recording.team import Team
from alframe.labelling.settings import Settings
from alframe.labelling.store import OWNER, SKIPPED, Response, Store
from alframe.tables.table import Table
from alframe.wording import quoted


def record(folder: Path, store: Store, table: Table, labeller: str | None, correct: bool) -> Receipt:
    check_folder(Path(table.source), folder, settings := store.settings())
    answers, team, revisions = match(table, store, labeller), Team(store), Revisions(store)
    given, labels = read_versions(table, answers.responses, settings), store.labels()
    counts, has_marks = Counter[str](), bool(table.find(MARK))
    updates, accepted, changes, superseded = [], [], [], []
    for row, response in answers.responses.items():
        before = team.response(response.id, response.labeller)
        kind, change = _kind(before.label, response.label), _change(settings, before, response.label)
        if row in given and before.label and response.label and revisions.supersede(response, given[row]):
            counts["repeated"] += kind == "repeated"
            superseded += [change] * (kind == "corrected")
            if kind == "corrected" or given[row].browser:  # a sheet may have gained a note
                continue
        else:
            counts[kind] += 1
            accepted += [(response, given[row])] if row in given and response.label else []
        if kind == "corrected":
            changes.append(change)
            if not correct:
                answers.faults.setdefault(
                    row,
                    f"the id {quoted(change.id)} is {quoted(change.new)} here, but {quoted(change.old)} "
                    "on record, which only --correct replaces",
                )
        if (after := _updated(before, response, has_marks)) != before:
            updates.append(after)
    answers.check()
    team.add(updates, Path(table.source).name)
    revisions, now = Revisions(store), store.labels()
    store.add_accepted(revisions.accepted(*one) for one in accepted)
    for name, label in labels.items():  # a labeller's correction may withdraw an agreed label
        if now.get(name) != label:
            changes.append(_change(settings, Response(name, OWNER, label), now.get(name, "")))
    return Receipt(
        *(counts["new"], counts["corrected"], counts["repeated"], counts["blank"]),
        *(len(now), len(store.pending()), Progress.of(store, team)),
        changes=tuple(dict.fromkeys(changes)),
        superseded=tuple(superseded),
    )


def _change(settings: Settings, before: Response, label: str) -> Change:
    return Change(*before[:2], *(as_answered(settings, before.id, one) for one in (before.label, label)))


def _kind(before: str, label: str) -> str:
    if not label:
        return "blank"
    return "repeated" if label == before else "corrected" if before else "new"


def _updated(before: Response, given: Response, has_marks: bool) -> Response:
    """A blank takes nothing back, and nor does the same label in a table that has no marks."""
    if given.label and (has_marks or given.label != before.label):
        return given._replace(mark="") if given.mark == SKIPPED else given
    if given.mark and not before.label:
        return given
    return before._replace(note=given.note or before.note) if not has_marks or not before.label else before
