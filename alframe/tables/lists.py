"""The one parser of cells that hold a list, such as pandas writes to CSV as text."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from alframe.tables.columnar import split_vectors
from alframe.tables.columns import Columns
from alframe.tables.table import TEXT, Table, as_text, column_called

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
NUMPY_SCALAR = re.compile(rf"np\.\w+\(({QUOTED}|[^()]*)\)")


def entries(cell: str) -> list[str] | None:
    """Those of a list, a tuple or a set as NumPy, Python or JSON prints it; None for any other cell.

    >>> entries("[1. 0.5]"), entries("['a, b', np.str_('c')]"), entries("(big cat, dog)"), entries("cat")
    (['1', '0.5'], ['a, b', 'c'], ['big cat', 'dog'], None)
    """
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return [] if cell == "set()" else None
    inside = NUMPY_SCALAR.sub(r"\1", cell[1:-1])
    rest = r"[^,\[\]]*" if "," in re.sub(QUOTED, "", inside) else r"[^\s\[\]]*"
    return [
        _unquoted(quoted) if quoted else re.sub(r"^(\d+)\.$", r"\1", bare.strip())
        for quoted, bare in re.findall(rf"({QUOTED})|([^\s,\[\]]{rest})", inside)
    ]


def lone(cell: str) -> str:
    """The entry of a list of one, as doccano writes a class; blank for an empty list; or else the cell."""
    found = entries(cell) if cell.startswith("[") else None
    return cell if found is None or len(found) > 1 else "".join(found)


def cells_of(table: Table, name: str) -> list[str]:
    """A column as text, with its lists as Python prints them."""
    if table.is_flat(name):
        return table.text(name).to_pylist()
    return ["" if cell is None else str(cell) for cell in table.columns[name].to_pylist()]


def by_place(table: Table, name: str) -> list[pa.Array]:
    """A column of text for each place in a column's lists; or the column itself, if it holds none."""
    if table.is_flat(name) and not _prints_lists(table, name):
        return [table.text(name)]
    rows = [entries(cell) or () for cell in cells_of(table, name)]
    if uneven := [row for row, found in enumerate(rows) if len(found) != len(rows[0])]:
        raise table.fault(
            uneven[0], f"{name} has {len(rows[uneven[0]])} entries, and the first has {len(rows[0])}"
        )
    return [pa.array(column, TEXT) for column in zip(*rows, strict=True)]


def with_vectors(table: Table, columns: Columns) -> Table:
    """With a column for each class, where the probabilities or logits are printed lists."""
    predicts = columns.prediction_column or Columns().layout().fits(table.columns)
    for wanted in columns.prob_columns[:1] or (() if predicts else ("probs", "logits")):
        name = column_called(table.columns, wanted)
        if name and _prints_lists(table, name) and not table.prefixed(f"{name.lower()}."):
            parts = {f"{name}.{place}": cells for place, cells in enumerate(by_place(table, name))}
            vectors = replace(table, columns=parts).matrix([*parts])
            table = replace(table, columns={**table.without([name]).columns, **split_vectors(name, vectors)})
    return table


def _unquoted(text: str) -> str:
    if "\\" in text:
        with suppress(ValueError, SyntaxError):
            return json.loads(text) if text[0] == '"' else ast.literal_eval(text)
    return text[1:-1]


def _prints_lists(table: Table, name: str) -> bool:
    return table.is_flat(name) and bool(
        re.match(r"\[\s*[^\s\[\],]", as_text(table.columns[name][:1])[0].as_py())
    )
