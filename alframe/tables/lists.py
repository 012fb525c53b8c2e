"""Cells that hold a list, such as pandas writes to CSV as text."""

import re
from dataclasses import replace

import pyarrow as pa

from alframe.tables.columnar import split_vectors
from alframe.tables.columns import Columns
from alframe.tables.table import TEXT, Table, as_text, column_called

ENTRY = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,\[\]]+)""")


def entries(cell: str) -> list[str]:
    """Those of a list as NumPy, Python or JSON prints it.

    >>> entries("[0.2 0.8]"), entries("['a, b', 'c']")
    (['0.2', '0.8'], ['a, b', 'c'])
    """
    return list(map("".join, ENTRY.findall(cell)))


def by_place(table: Table, name: str) -> list[pa.Array]:
    """A column of text for each place in a column's lists; or the column itself, if it holds none."""
    if not table.is_flat(name):
        rows = [[str(entry) for entry in cell or ()] for cell in table.columns[name].to_pylist()]
    elif _prints_lists(table, name):
        rows = list(map(entries, table.text(name).to_pylist()))
    else:
        return [table.text(name)]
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


def _prints_lists(table: Table, name: str) -> bool:
    return table.is_flat(name) and bool(
        re.match(r"\[\s*[^\s\[\],]", as_text(table.columns[name][:1])[0].as_py())
    )
