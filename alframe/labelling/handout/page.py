"""The labelling page: one file, which needs no server."""

from collections.abc import Sequence

import jinja2

from alframe.labelling.handout.items import Item
from alframe.labelling.handout.sheet import as_cell
from alframe.labelling.settings import Settings

KEYS = "1234567890abcdefghijklmnopqrstuvwxyz"


def _keys(classes: Sequence[str]) -> dict[str, str]:
    """A key for each class, or none if they are too many. No key may look like another class's name."""
    if len(classes) > len(KEYS):
        return {}
    owners = {name.lower(): name for name in classes if name.lower() in set(KEYS)}
    keys = {name: key for key, name in owners.items()}
    spare = sorted((key for key in KEYS if key not in owners), key=lambda key: bool(owners) and key.isdigit())
    return keys | dict(zip((name for name in classes if name not in keys), spare, strict=False))


def page(items: Sequence[Item], settings: Settings) -> str:
    classes = settings.classes or []
    keys = _keys(classes)
    study = {
        "key": settings.key,
        "regression": settings.classes is None,
        "classes": [{"name": name, "cell": as_cell(name), "key": keys.get(name)} for name in classes],
        "items": [
            {
                "id": item.id,
                "cell": as_cell(item.id),
                "texts": list(item.texts.items()),
                "images": [(path, item.images.get(name)) for name, path in item.paths.items()],
            }
            for item in items
        ],
    }
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    return environment.get_template("page.html").render(study=study)
