"""Label Studio's tasks and labelling config."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from alframe.labelling.handout.forms import Form
from alframe.labelling.handout.items import Item
from alframe.labelling.preferences import LEFT, RIGHT
from alframe.labelling.recording.label_studio import CONTROL, ID
from alframe.labelling.settings import Settings
from alframe.labelling.vectors import asked_counts

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Field(NamedTuple):
    """Something to show: its tag, its key in a task's data, its heading if any, and its content."""

    tag: str
    key: str
    title: str
    content: str


def tasks(items: Sequence[Item], settings: Settings, origin: Mapping[str, str]) -> str:
    data = [{ID: item.id, **{one.key: one.content for one in _fields(item, settings)}} for item in items]
    return json.dumps([{"data": {**one, **origin}} for one in data], indent=1)


def config(example: Item, settings: Settings) -> str:
    view, fields = Element("View"), _fields(example, settings)
    for line in filter(str.strip, settings.instructions.splitlines()):
        SubElement(view, "Header", value=_literal(line), size="5", style="font-weight: normal; margin: 4px 0")
    sides = Element("View", style="display: flex; gap: 2em")
    for field in fields:
        parent = SubElement(sides, "View", style="flex: 1") if field.key in (LEFT, RIGHT) else view
        if field.title:
            SubElement(parent, "Header", value=_literal(field.title))
        SubElement(parent, field.tag, name=field.key, value=f"${field.key}")
    view.extend([sides] if len(sides) else [])
    view.append(_control(settings, fields[0].key))
    ElementTree.indent(view)
    return NOT_XML.sub(" ", ElementTree.tostring(view, encoding="unicode")) + "\n"


def _control(settings: Settings, target: str) -> Element:
    form, names = Form.of(settings), {"name": CONTROL, "toName": target}
    if settings.counts:
        prompt = f"Type {asked_counts(settings.counts)}"
        return Element("TextArea", names, rows="1", maxSubmissions="1", placeholder=prompt)
    if form.kind == "number":
        # With no step any number passes. Some versions parse a step of "any" as a number, and refuse all.
        bounds = zip(("min", "max"), map(repr, settings.bounds or ()), strict=False)
        return Element("Number", names | dict(bounds))
    control = Element("Choices", names, choice="multiple" if form.kind == "set" else "single")
    rating = form.kind in ("scale", "pair")
    control.attrib |= {"showInline": "true"} if rating else {}
    for name in form.options:
        choice = SubElement(control, "Choice", value=_literal(name))
        choice.attrib |= {"alias": name} if choice.get("value") != name else {}  # exports hold the alias
        choice.attrib |= {"hint": settings.descriptions[name]} if name in settings.descriptions else {}
    if rating and all(len(keys[0]) == 1 for keys in form.keys().values()):
        for choice, name in zip(control, form.options, strict=True):
            choice.set("hotkey", form.keys()[name][0])
    return control


def _literal(text: str) -> str:
    """Label Studio reads $word in a value as a task's data, and has no escape. An unseen joiner stops it."""
    return text.replace("$", "$\N{WORD JOINER}")


def _fields(item: Item, settings: Settings) -> list[Field]:
    images = {name: item.images.get(name, path) for name, path in item.paths.items()}
    texts, titled = item.texts, settings.metric == "mean"
    if not titled and len(texts) > 1:  # as one, which is what the projects set up for earlier batches expect
        texts = {"": "\n\n".join(f"{name}: {text}" for name, text in texts.items())}
    fields = []
    for tag, cells in (("Image", images), ("Text", texts)):
        for number, (name, content) in enumerate(cells.items(), start=1):
            key = tag.lower() + (f"_{number}" if number > 1 else "")
            side = bool(settings.pair) and name in (LEFT, RIGHT)
            fields.append(Field(tag, name if side else key, name if titled else "", content))
    return fields or [Field("Text", "text", "", item.id)]
