"""Whether a returned sheet's rows still hold together, as they do not once a column is sorted alone."""

import re
import unicodedata
from collections.abc import Mapping

from alframe.labelling.handout.items import as_shown, heading, load_items, shown_names
from alframe.labelling.recording import label_studio
from alframe.labelling.store import Store
from alframe.tables.table import Table, column_called
from alframe.wording import quoted

SHORTEST_CUT = 255  # spreadsheets cut long cells, at this length or a greater one
NO_TEXT = re.compile(r"|#[A-Z/0]+[?!]?|Err:\d+")  # or a spreadsheet's error in its place
DATE_OR_NUMBER = re.compile(
    r"(?i)(?=.*\d)([\W\de]|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*|[ap]m)+"
)

Texts = Mapping[str, Mapping[str, str]]  # by column, then by id


def shown_texts(table: Table, store: Store) -> Texts:
    """What the study handed out in those of its columns that `table` has too."""
    settings = store.settings()
    if not (names := [name for name in shown_names(settings) if _column(table, name)]):
        return {}
    items = load_items(store, store.shown(), [*store.asked()], images=False)
    cells = {item.id: as_shown(item, settings).cells for item in items}
    return {name: {owner: row[name] for owner, row in cells.items()} for name in names}


def mismatches(table: Table, ids: Mapping[int, str], texts: Texts) -> dict[int, str]:
    """For each row of the table whose `texts` are not those of its id, what is wrong."""
    faults = {}
    for name in texts:
        if not (column := _column(table, name)):
            continue
        written = {owner: _tidy(text) for owner, text in texts[name].items()}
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


def _column(table: Table, name: str) -> str | None:
    """None in Label Studio's exports, which join texts and cannot be sorted apart."""
    return None if table.find(label_studio.ID) else column_called(table.columns, heading(name))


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
