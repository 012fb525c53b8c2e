"""Excel's workbooks."""

import datetime
import warnings
import zipfile
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alframe.errors import InputError
from alframe.progress import progress
from alframe.tables.header import HEADER_WITHIN, Header, cleaned, likeliest
from alframe.tables.table import TEXT, Layout, Table
from alframe.wording import listed


def read_workbook(path: Path, layout: Layout) -> Table:
    """The one sheet that fits `layout`, with formulas as their last computed values."""
    import openpyxl  # only now, since it takes a while

    with zipfile.ZipFile(path) as archive:
        layout.limits.check(path, bytes=sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # of styles that it would drop
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                return _read_sheet(*_choose_sheet(book.worksheets, path, layout), str(path), layout)
        except (LookupError, SyntaxError, TypeError) as error:
            raise InputError(f"{path} is damaged, or is not an Excel workbook") from error


def _choose_sheet(sheets: list[Any], path: Path, layout: Layout) -> tuple[Any, Header]:
    headers = {}
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers state them wrongly, which would cut the sheet short
        rows = enumerate(islice(sheet.values, HEADER_WITHIN), start=1)
        lines = [Header([cleaned(_text(cell)) for cell in cells], line) for line, cells in rows]
        if lines := [header for header in lines if any(header.names)]:
            headers[sheet] = likeliest(lines, layout)
    fitting = [sheet for sheet, header in headers.items() if layout.fits(header.names)]
    if len(fitting) > 1:
        titles = listed([sheet.title for sheet in fitting])
        raise InputError(f"{path} has such a table on each of the sheets {titles}: save each as its own file")
    sheet = (fitting or [*headers] or sheets)[0]
    return sheet, headers.get(sheet, Header([], 1))


def _read_sheet(sheet: Any, header: Header, source: str, layout: Layout) -> Table:
    layout.require(source, header.names)
    width, rows = len(header.names), []
    for cells in progress(islice(sheet.values, header.line, None), "reading", unit="row"):
        rows.append([_text(cell) for cell in cells[:width]])
        layout.limits.check(source, at_least=True, rows=len(rows), cells=len(rows) * width)
    columns = [pa.array(column[1:], TEXT) for column in zip_longest(header.names, *rows, fillvalue="")]
    return header.table(source, columns, header.line + 1 + np.arange(len(rows)), layout)


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    return "" if cell is None else str(cell)
