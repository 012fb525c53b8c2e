"""Label Studio's exports."""

from collections.abc import Iterator
from typing import Any

from alframe.tables.formats import parse_json

ID = "sample_id"  # its exports overwrite a key called id


def flat_records(task: Any) -> Iterator[Any]:
    """A task of a full JSON export as one record an answer, or a blank one. Any other record as it is."""
    if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
        yield task
        return
    labels = [
        _answer(result["value"])
        for annotation in task.get("annotations") or []
        if not annotation.get("was_cancelled")
        for result in annotation["result"]
        if result["value"].keys() & {"choices", "number"}
    ]
    for label in labels or [""]:
        yield {ID: task["data"].get(ID, task["data"].get("id")), "label": label}


def unwrapped(cell: str) -> str:
    """The answer in a cell of a CSV or JSON-MIN export, which hold a number as `[{"number": 3}]`."""
    try:
        return ", ".join(map(_answer, parse_json(cell))) if cell.startswith('[{"') else cell
    except (ValueError, KeyError, TypeError):
        return cell


def _answer(value: dict[str, Any]) -> str:
    return ", ".join(value["choices"]) if "choices" in value else value["number"] or ""
