"""Finds the header of a table, under whatever a spreadsheet leaves above it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.names import NUMBER
from alframe.tables.table import TEXT, Layout, Table, as_text, repeated

HEADER_WITHIN = 50  # lines


@dataclass(frozen=True)
class Header:
    """A line that may be the header, and the last of its lines if a name has several."""

    names: list[str]
    line: int
    delimiter: str = ""

    @property
    def words(self) -> list[str]:
        return [name for name in self.names if name and not NUMBER.fullmatch(name)]

    def table(self, source: str, cells: Sequence[pa.Array], lines: np.ndarray, layout: Layout) -> Table:
        """The `cells` under these names, without empty rows. Only a column of row names may lack a name."""
        if repeats := repeated(self.names):
            raise InputError(f"{source}, line {self.line}: the column {repeats[0]!r} appears twice")
        if self.delimiter == "|" and len(lines) and all(map(_starts_with_rule, cells)):
            cells, lines = [column[1:] for column in cells], lines[1:]
        columns = {
            name: cells[place]
            for place, name in enumerate(self.names)
            if name or (layout.loose and not place)
        }
        table = Table(source, columns, lines, decimal_comma=self.delimiter == ";")
        self._refuse_repeat(table)
        empty = np.ones(len(table), dtype=bool)
        for column in cells:
            empty &= np.asarray(pc.equal(as_text(column), "") if column.type == TEXT else column.is_null())
            if not empty.any():
                return table
        kept = np.flatnonzero(~empty)
        # In a lone column, a gap is a missing value, and dropping it would renumber the later rows.
        return table.take(np.arange(kept[0], kept[-1] + 1) if len(cells) == 1 and len(kept) else kept)

    def _refuse_repeat(self, rows: Table) -> None:
        """Files that were joined end to end keep their headers, each of which would pass for a row."""
        repeats = np.full(len(rows), bool(self.words))
        for name in self.words:
            if not repeats.any() or rows.columns[name].type != TEXT:
                return
            repeats &= pc.is_in(rows.columns[name], pa.array([name, f"\N{BYTE ORDER MARK}{name}"], TEXT))
        for row in np.flatnonzero(repeats).tolist():
            raise rows.fault(row, "the header stands here again, as when files are joined: remove it")


def _starts_with_rule(column: pa.Array) -> bool:
    """As every column does under the header of a table in Markdown."""
    return bool(re.fullmatch("(:?-+:?)?", as_text(column[:1])[0].as_py()))


def cleaned(name: str) -> str:
    return name.replace("\n", " ").strip()


def likeliest(candidates: Sequence[Header], layout: Layout) -> Header:
    """The fullest line to fit `layout`; or if none does, the first of the commonest width."""
    if fitting := [header for header in candidates if layout.fits(header.names)]:
        return max(fitting, key=lambda header: len(header.words))
    widths = Counter((header.delimiter, len(header.names)) for header in candidates)

    def merit(header: Header) -> tuple[bool, int, int]:
        return (
            len(header.names) > 1,
            widths[header.delimiter, len(header.names)],
            sum(map(bool, header.names[1:])),
        )

    return max(candidates, key=merit, default=Header([], 1))
