"""The rows to label, in three forms: a sheet, a page, and tasks for Label Studio."""

from collections.abc import Sequence
from pathlib import Path

from alframe.labelling import label_studio
from alframe.labelling.files import render, write_whole
from alframe.labelling.items import Item, load_items
from alframe.labelling.settings import Settings
from alframe.labelling.sheet import Sheet, as_cell
from alframe.labelling.store import Store
from alframe.tables import Predictions

PAGE = "to_label.html"
TASKS = "label_studio_tasks.json"
CONFIG = "label_studio_config.xml"
KEYS = "1234567890abcdefghijklmnopqrstuvwxyz"


def hand_out(folder: Path, store: Store, predictions: Predictions) -> None:
    """Write the pending rows' files. A sheet that lists them all stays, and the other two follow it."""
    settings, sheet = store.settings(), Sheet(folder, store, predictions.columns)
    sheet.check()
    ids = [name for name in store.asked() if name in sheet.ids] if sheet.current else store.pending()
    if items := load_items(store, predictions, ids):
        write_whole(folder / TASKS, label_studio.tasks(items))
        write_whole(folder / CONFIG, label_studio.config(items[0], settings.classes))
        write_whole(folder / PAGE, _page(items, settings))
        if not sheet.current:
            sheet.replace(items)


def _keys(classes: Sequence[str]) -> dict[str, str]:
    """A key for each class, or none if they are too many. No key may look like another class's name."""
    if len(classes) > len(KEYS):
        return {}
    owners = {name.lower(): name for name in classes if name.lower() in set(KEYS)}
    keys = {name: key for key, name in owners.items()}
    spare = sorted((key for key in KEYS if key not in owners), key=lambda key: bool(owners) and key.isdigit())
    return keys | dict(zip((name for name in classes if name not in keys), spare, strict=False))


def _page(items: Sequence[Item], settings: Settings) -> str:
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
    return render("label.html", study=study)
