"""The labelling page: one file, which needs no server. templates/page.html lists the parts of its script."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jinja2

from alframe.labelling.handout.forms import Form
from alframe.labelling.handout.items import Item, as_cell
from alframe.labelling.settings import Settings
from alframe.labelling.vectors import asked_counts

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
)


class OnRecord(NamedTuple):
    """A row's answer on record, and what a page needs to tell whether its own is newer: see `Revisions`."""

    label: str
    revision: int
    browsers: Mapping[str, tuple[int, int]]


@dataclass(frozen=True)
class Page:
    """A page of the study called `name`.

    Attributes:
        reader: whom or what it is for, if the study has several pages.
        origin: cells that go into each row of the saved file, by column.
    """

    settings: Settings
    name: str
    reader: str
    origin: Mapping[str, str]

    def html(
        self, items: Sequence[Item], recorded: Mapping[str, OnRecord], votes: Mapping[str, str] | None = None
    ) -> str:
        """The `recorded` rows show only in a browser that answered them. With `votes`, the owner decides."""
        settings, form, code = self.settings, Form.of(self.settings), self.settings.key[:8]
        keys, words = form.keys(), filter(None, (self.name[:40], code, self.reader, "labels"))
        options = [
            {"name": name, "keys": keys.get(name, []), "description": settings.descriptions.get(name, "")}
            for name in form.options
        ]
        counts = settings.counts and {"size": len(settings.counts), "asked": asked_counts(settings.counts)}
        study = {
            "key": settings.key,
            "reader": self.reader,
            "file": re.sub(r"\W+", "-", "-".join(words)).strip("-") + ".csv",
            "origin": [(column, as_cell(cell)) for column, cell in self.origin.items()],
            "instructions": settings.instructions,
            "form": {"kind": form.kind, "options": options, "bounds": settings.bounds, "counts": counts},
            "decides": votes is not None,
            "rows": [_row(item, recorded.get(item.id), (votes or {}).get(item.id)) for item in items],
        }
        title = f"{self.name}: {self.reader}" if self.reader else self.name
        return TEMPLATES.get_template("page.html").render(study=study, title=title, code=code)


def _row(item: Item, record: OnRecord | None, votes: str | None) -> dict[str, Any]:
    images = [{"name": name, "path": path, "src": item.images.get(name)} for name, path in item.paths.items()]
    texts = [{"name": name, "text": text} for name, text in item.texts.items()]
    return {"id": item.id, "parts": images + texts, "record": record and record._asdict(), "votes": votes}
