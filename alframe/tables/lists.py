"""The one parser of cells that hold a list, such as pandas writes to CSV as text."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alframe.tables.columnar import split_vectors
from alframe.tables.columns import Columns
from alframe.tables.table import TEXT, Table, as_text, column_called

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
NUMBERS = r"^\[ *{0}((, *{0})*|([ \n]+{0})*) *\]$".format(r"-?\d+\.?\d*(e[+-]?\d+)?")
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
    lists = _as_lists(table, name)
    lengths, cells = np.asarray(lists.value_lengths()), lists.flatten()
    for row in np.flatnonzero(lengths != lengths[0]).tolist():
        raise table.fault(row, f"{name} has {lengths[row]} entries, and the first has {lengths[0]}")
    return [cells.take(np.arange(place, len(cells), lengths[0])) for place in range(lengths[0])]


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


def _as_lists(table: Table, name: str) -> pa.Array:
    """Each cell's `entries`. Arrow splits plain numbers some twenty times faster."""
    if table.is_flat(name) and np.all(pc.match_substring_regex(text := table.text(name), NUMBERS)):
        for mark in (",", "]", ". "):
            text = pc.replace_substring(text, mark, " ")
        return pc.ascii_split_whitespace(pc.ascii_trim(text, "[ \n"))
    return pa.array([entries(cell) or [] for cell in cells_of(table, name)], pa.list_(TEXT))


def _unquoted(text: str) -> str:
    if "\\" in text:
        with suppress(ValueError, SyntaxError):
            return json.loads(text) if text[0] == '"' else ast.literal_eval(text)
    return text[1:-1]


def _prints_lists(table: Table, name: str) -> bool:
    return table.is_flat(name) and bool(
        re.match(r"\[\s*[^\s\[\],]", as_text(table.columns[name][:1])[0].as_py())
    )
