"""Which row a cell names, after a spreadsheet has had its way with it."""

import re
from collections.abc import Callable, Collection
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.names import Names
from alframe.tables.table import Table, as_text
from alframe.wording import listed, quoted


def find_ids(
    table: Table, column: str, asked: Collection[str], pool: Callable[[], pa.Array]
) -> tuple[dict[int, str], dict[int, str]]:
    """By row, the one of `asked` that this column names; and for each other row, why it names none.

    Args:
        pool: gives every id that there is. It is called only if some cell is not among `asked`.
    """
    names, cells = Names(asked), table.text(column).to_pylist()
    doubtful = names.doubtful(cells) if table.may_be_respelt(column) else set()

    @cache
    def unasked() -> set[str]:
        ids, unknown = pool(), as_text([cell for cell in cells if cell not in asked])
        return set(ids.filter(pc.is_in(ids, unknown)).to_pylist())

    def find(cell: str) -> str:
        if (exact := names.exactly(cell)) and cell not in doubtful:
            return exact
        alike = names.alike(cell)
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

    ids, faults = {}, {}
    for row, cell in enumerate(cells):
        try:
            ids[row] = find(cell)
        except InputError as error:
            faults[row] = str(error)
    return ids, faults
