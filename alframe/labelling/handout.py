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


def _page(items: Sequence[Item], settings: Settings) -> str:
    names = settings.classes or []
    own_keys = all(len(name) == 1 and name.lower() in KEYS for name in names)
    keys = (
        [name.lower() for name in names] if own_keys and len({*map(str.lower, names)}) == len(names) else KEYS
    )
    study = {
        "key": settings.key,
        "regression": settings.classes is None,
        "classes": [
            {"name": name, "cell": as_cell(name), "key": keys[place] if len(names) <= len(keys) else None}
            for place, name in enumerate(names)
        ],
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
