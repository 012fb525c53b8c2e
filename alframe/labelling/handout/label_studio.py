"""Label Studio's tasks and labelling config."""

import json
from collections.abc import Sequence
from xml.etree import ElementTree

from alframe.labelling.handout.items import Item
from alframe.labelling.recording.label_studio import ID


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


def _data(item: Item) -> dict[str, str]:
    keys = ["image", *(f"image_{number}" for number in range(2, len(item.paths) + 1))]
    data = {
        key: item.images.get(name, path) for key, (name, path) in zip(keys, item.paths.items(), strict=False)
    }
    if item.texts or not data:
        named = [text if len(item.texts) == 1 else f"{name}: {text}" for name, text in item.texts.items()]
        data["text"] = "\n\n".join(named) if named else item.id
    return data
