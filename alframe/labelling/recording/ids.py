"""Which row a cell names, after a spreadsheet has had its way with it."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.labelling.store import Store
from alframe.tables.names import Names
from alframe.tables.table import as_text, listed, quoted

PADDED = re.compile(r"0\d+")


def id_finder(cells: Sequence[str], from_sheet: bool, store: Store) -> Callable[[str], str]:
    """A function from a cell of this file to the id that it stands for."""
    asked = store.asked()
    names = Names(asked)
    # A spreadsheet that strips zeros strips them all, so one that is left shows the ids to be as written.
    intact = not from_sheet or any(map(PADDED.fullmatch, cells))

    @cache
    def unasked() -> set[str]:
        pool, strangers = store.ids(), as_text([cell for cell in cells if cell not in asked])
        return set(pool.filter(pc.is_in(pool, strangers)).to_pylist())

    def find(cell: str) -> str:
        exact, alike = names.exactly(cell), names.alike(cell)
        if exact and (intact or not cell.isdecimal() or not any(map(PADDED.fullmatch, alike))):
            return exact
        if not cell:
            raise InputError("this label has no id")
        if cell in unasked() and not alike:
            raise InputError(f"the id {quoted(cell)} is in the pool, but was not asked for")
        if cell in unasked() or len(alike) > 1:
            raise InputError(
                f"the id {quoted(cell)} may be any of {listed(sorted({*alike, *({cell} & unasked())}))}, "
                "if a spreadsheet has changed it: write it in full, after an apostrophe"
            )
        if not alike:
            rounded = re.fullmatch(r"\d[.,]\d+E\+\d+|\d{15}0+", cell)
            hint = ": a spreadsheet may have rounded it, so open the id column as text" if rounded else ""
            raise InputError(f"the id {quoted(cell)} is unknown to this study{hint}")
        return alike[0]

    return find
