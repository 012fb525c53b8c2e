"""The labelling page: one file, which needs no server. templates/page.html lists the parts of its script."""

import re
from collections.abc import Mapping
from typing import Any

import jinja2

from alframe.labelling.handout.forms import Form
from alframe.labelling.handout.items import Item, as_cell
from alframe.labelling.settings import Settings
from alframe.labelling.vectors import asked_counts

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
)


def labelling_page(
    settings: Settings, name: str, reader: str, origin: Mapping[str, str], rows: list[Any], decides: bool
) -> str:
    """A page of the study called `name`.

    Args:
        reader: whom or what it is for, if the study has several pages.
        origin: cells that go into each row of the saved file, by column.
        rows: as from `page_row`.
        decides: whether it is for the owner to decide between the labellers' answers.
    """
    form, code = Form.of(settings), settings.key[:8]
    keys, words = form.keys(), filter(None, (name[:40], code, reader, "labels"))
    options = [
        {"name": name, "keys": keys.get(name, []), "description": settings.descriptions.get(name, "")}
        for name in form.options
    ]
    counts = settings.counts and {"size": len(settings.counts), "asked": asked_counts(settings.counts)}
    study = {
        "key": settings.key,
        "reader": reader,
        "file": re.sub(r"\W+", "-", "-".join(words)).strip("-") + ".csv",
        "origin": [(column, as_cell(cell)) for column, cell in origin.items()],
        "instructions": settings.instructions,
        "form": {"kind": form.kind, "options": options, "bounds": settings.bounds, "counts": counts},
        "decides": decides,
        "rows": rows,
    }
    title = f"{name}: {reader}" if reader else name
    return TEMPLATES.get_template("page.html").render(study=study, title=title, code=code)


def page_row(item: Item, record: Mapping[str, Any] | None = None, votes: str | None = None) -> dict[str, Any]:
    """A row with an answer on `record` shows only in a browser that answered it."""
    images = [{"name": name, "path": path, "src": item.images.get(name)} for name, path in item.paths.items()]
    texts = [{"name": name, "text": text} for name, text in item.texts.items()]
    return {"id": item.id, "parts": images + texts, "record": record, "votes": votes}
