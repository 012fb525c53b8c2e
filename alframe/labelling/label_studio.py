"""Label Studio's tasks and labelling config, and its exports."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from alframe.labelling.items import Item
from alframe.tables.formats import parse_json

ID = "sample_id"  # its exports overwrite a key called id


def tasks(items: Sequence[Item]) -> str:
    return json.dumps([{"data": {ID: item.id, **_data(item)}} for item in items], indent=1)


def config(example: Item, classes: Sequence[str] | None) -> str:
    view, keys = ElementTree.Element("View"), list(_data(example))
    for key in keys:
        ElementTree.SubElement(view, "Text" if key == "text" else "Image", name=key, value=f"${key}")
    if classes is None:
        ElementTree.SubElement(view, "Number", name="label", toName=keys[0], step="any")
    else:
        choices = ElementTree.SubElement(view, "Choices", name="label", toName=keys[0], choice="single")
        for name in classes:
            ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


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


def _data(item: Item) -> dict[str, str]:
    keys = ["image", *(f"image_{number}" for number in range(2, len(item.paths) + 1))]
    data = {
        key: item.images.get(name, path) for key, (name, path) in zip(keys, item.paths.items(), strict=False)
    }
    if item.texts or not data:
        named = [text if len(item.texts) == 1 else f"{name}: {text}" for name, text in item.texts.items()]
        data["text"] = "\n\n".join(named) if named else item.id
    return data
