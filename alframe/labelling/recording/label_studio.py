"""Label Studio's exports: JSON, JSON-MIN and CSV."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.labelling.store import SKIPPED
from alframe.tables import Predictions
from alframe.tables.records import parse_json
from alframe.tables.table import Table, column_called
from alframe.wording import listed

ID = "sample_id"  # its exports overwrite a key called id
CONTROL = "label"
ANSWERED = ("id", "label", "labels", "choice", "mark")  # in a task's data, these are not its answer
OWN = ("annotation_id", "lead_time")  # beside these columns, id is Label Studio's number for the task
UPLOADED = r"^.*/upload/\d+/[0-9a-f]+-"  # what it puts before the name of a file that is uploaded
KINDS = ("choices", "taxonomy", "rating", "number", "text")


def flat_records(tasks: list[Any], source: str) -> Iterator[tuple[int, Any]]:
    """The numbered tasks of a full export as one record an answer. Any other record stays as it is."""
    control = _control(tasks, source)
    for number, task in enumerate(tasks, start=1):
        if not _is_task(task):
            yield number, task
            continue
        data, annotations = task["data"], task.get("annotations") or []
        if data.keys() & {ID, "id"}:
            row = {key: cell for key, cell in data.items() if not key.lower().startswith(("note", "comment"))}
            row[ID] = data.get(ID, data.get("id"))
        else:  # a task can then be told only by what it shows
            row = data | {OWN[0]: None}
        row = {key: cell for key, cell in row.items() if key.lower() not in ANSWERED} | {"id": None}
        answers = [result for result in _results(task) if result.get("from_name", CONTROL) == control]
        for result in answers:
            yield number, row | {CONTROL: [result["value"]]}
        if not answers:
            skip = {"mark": SKIPPED} if any(one.get("was_cancelled") for one in annotations) else {}
            yield number, row | {CONTROL: ""} | skip


def with_row_ids(table: Table, pool: Callable[[], Predictions]) -> Table:
    """An export that lacks the rows' own ids, with those that its texts or its images have in the `pool`."""
    if table.find(ID) or not table.find(*OWN):
        return table
    from alframe.data.shared_columns import rows_by_column  # only now, since recording needs no torch

    shared = pool()
    rows = rows_by_column(shared_with(table, shared), shared.columns)
    if rows is None:
        raise InputError(
            f"{table.source} is from Label Studio, whose id is its own number for a task, and no column of "
            f"texts or images tells its rows: export it as JSON, or give the rows' ids in a column {ID}"
        )
    return replace(table, columns={**table.columns, ID: shared.ids.take(rows)})


def shared_with(table: Table, pool: Predictions) -> dict[str, pa.Array]:
    """The table's columns that the pool has too, by the pool's names for them."""
    found = {name: column_called(table.columns, name) for name in pool.columns if name.lower() != "id"}
    return {
        name: pc.replace_substring_regex(table.text(column), UPLOADED, "")
        for name, column in found.items()
        if column and table.is_flat(column)
    }


def unwrapped(cell: str) -> str:
    """The answer in a cell that holds a control's value, as `[{"number": 3}]` or `{"choices": [...]}`."""
    if not cell.startswith(('[{"', '{"')):
        return cell
    try:
        values = parse_json(cell)
        return "|".join(map(_answer, values if isinstance(values, list) else [values]))
    except (ValueError, LookupError, TypeError):
        return cell


def _is_task(task: Any) -> bool:
    return isinstance(task, dict) and isinstance(task.get("data"), dict)


def _results(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that hold a value, which relations do not."""
    annotations = [one for one in task.get("annotations") or [] if not one.get("was_cancelled")]
    return [result for one in annotations for result in one["result"] if result.get("value", {}).keys()]


def _control(tasks: list[Any], source: str) -> str:
    """The control that holds the label: the one called so, or else the only one that can."""
    names, usable = set(), set()
    for number, task in enumerate(tasks, start=1):
        try:
            for result in _results(task) if _is_task(task) else ():
                names.add(name := result.get("from_name", CONTROL))
                usable |= {name} if result["value"].keys() & set(KINDS[:-1]) else set()
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{source}, item {number}: not a task as Label Studio exports it") from error
    if CONTROL in names or not names:
        return CONTROL
    if len(usable) != 1:
        raise InputError(
            f"{source} has answers from {listed(sorted(names))}: call the control that holds the label "
            f'name="{CONTROL}"; it may be Choices, Taxonomy, Rating or Number'
        )
    return usable.pop()


def _answer(value: dict[str, Any]) -> str:
    kind, *_ = (kind for kind in KINDS if kind in value)
    if kind == "taxonomy":  # each is a path, from the root to the class
        return "|".join(path[-1] for path in value[kind])
    return "|".join(value[kind]) if isinstance(value[kind], list) else value[kind] or ""
