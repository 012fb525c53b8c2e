"""Label Studio's exports: JSON, JSON-MIN and CSV."""

from collections.abc import Iterator
from typing import Any

from alframe.errors import InputError
from alframe.labelling.recording.origin import LABELLER, STUDY
from alframe.labelling.store import SKIPPED
from alframe.tables.formats import parse_json
from alframe.tables.table import listed

ID = "sample_id"  # its exports overwrite a key called id
CONTROL = "label"
KINDS = ("choices", "taxonomy", "rating", "number", "text")


def flat_records(tasks: list[Any], source: str) -> Iterator[tuple[int, Any]]:
    """The numbered tasks of a full export as one record an answer. Any other record stays as it is."""
    control = _control(tasks, source)
    for number, task in enumerate(tasks, start=1):
        if not _is_task(task):
            yield number, task
            continue
        data, annotations = task["data"], task.get("annotations") or []
        row = {ID: data.get(ID, data.get("id"))} | {
            key: data[key] for key in (STUDY, LABELLER) if key in data
        }
        answers = [result for result in _results(task) if result.get("from_name", CONTROL) == control]
        for result in answers:
            yield number, row | {CONTROL: [result["value"]]}
        if not answers:
            skip = {"mark": SKIPPED} if any(one.get("was_cancelled") for one in annotations) else {}
            yield number, row | {CONTROL: ""} | skip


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
