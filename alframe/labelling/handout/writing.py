"""Keeps the labellers' files in step with the study."""

from pathlib import Path

from alframe.atomic import write_whole
from alframe.labelling.handout import label_studio
from alframe.labelling.handout.items import load_items
from alframe.labelling.handout.page import page
from alframe.labelling.handout.sheet import Sheet
from alframe.labelling.store import Store
from alframe.tables import Predictions

PAGE = "to_label.html"
TASKS = "label_studio_tasks.json"
CONFIG = "label_studio_config.xml"


def hand_out(folder: Path, store: Store, predictions: Predictions) -> None:
    """Write the pending rows' files. A sheet that lists them all stays, and the other two follow it."""
    settings, sheet = store.settings(), Sheet(folder, store, predictions.columns)
    sheet.check()
    ids = [name for name in store.asked() if name in sheet.ids] if sheet.current else store.pending()
    if items := load_items(store, predictions, ids):
        write_whole(folder / TASKS, label_studio.tasks(items))
        write_whole(folder / CONFIG, label_studio.config(items[0], settings.classes))
        write_whole(folder / PAGE, page(items, settings))
        if not sheet.current:
            sheet.replace(items)
