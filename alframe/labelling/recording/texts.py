"""Whether a returned sheet's rows still hold together, as they do not once a column is sorted alone."""

import re
import unicodedata
from collections.abc import Mapping

from alframe.labelling.handout.items import as_shown, heading, load_items, shown_names
from alframe.labelling.recording import label_studio
from alframe.labelling.store import Store
from alframe.tables.table import Table, column_called, quoted

SHORTEST_CUT = 255  # spreadsheets cut long cells, at this length or a greater one
NO_TEXT = re.compile(r"|#[A-Z/0]+[?!]?|Err:\d+")  # or a spreadsheet's error in its place
DATE_OR_NUMBER = re.compile(
    r"(?i)(?=.*\d)([\W\de]|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*|[ap]m)+"
)


def mismatches(table: Table, ids: Mapping[int, str], store: Store) -> dict[int, str]:
    """For each row of the table whose shown columns are not those of its id, what is wrong."""
    settings, asked = store.settings(), list(store.asked())
    found = {
        name: column
        for name in shown_names(settings)
        if (column := column_called(table.columns, heading(name)))
    }
    if not found or table.find(label_studio.ID):
        return {}
    items = [as_shown(item, settings) for item in load_items(store, store.shown(), asked, images=False)]
    faults = {}
    for name, column in found.items():
        written = {item.id: _tidy(item.cells[name]) for item in items}
        owners, cells = {text: owner for owner, text in written.items()}, table.text(column).to_pylist()
        for row, owner in ids.items():
            cell, text = _tidy(cells[row]), written[owner]
            if cell == text or NO_TEXT.fullmatch(cell):
                continue
            if cell in owners:
                faults[row] = (
                    f"the {name} beside the id {quoted(owner)} is that of {quoted(owners[cell])}, as when "
                    "a column is sorted alone: undo that, or put each id back beside its own"
                )
            elif not _alike(cell, text):
                faults[row] = (
                    f"the {name} beside the id {quoted(owner)} is {quoted(cell)}, but was {quoted(text)}: "
                    f"if each label is beside the right id, remove the column {column}"
                )
    return faults


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).lstrip("'")


def _alike(cell: str, text: str) -> bool:
    """Whether a spreadsheet, or careless quoting, could have made `cell` of `text`."""
    letters, original = (re.sub(r"\W", "", words.casefold()) for words in (cell, text))
    cut = len(cell) >= SHORTEST_CUT - 1 and original.startswith(letters)
    return (
        letters == original
        or cut
        or all(len(one) < 40 and DATE_OR_NUMBER.fullmatch(one) for one in (cell, text))
    )
