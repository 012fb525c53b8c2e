"""CSV and its kin, with whatever a spreadsheet leaves around the table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from alframe.errors import InputError
from alframe.tables.table import TEXT, Layout, Table, as_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50
LONGEST_CELL = 1 << 24  # an exported image is one cell


def read_delimited(path: Path, layout: Layout) -> Table:
    """The table that starts at the first line to look like the header of `layout`."""
    data, source = path.read_bytes(), str(path)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    delimiter, last, names = _find_header(data, source, layout)
    if repeats := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{source}, line {last}: the column {repeats[0]!r} appears twice")
    rows = count_lines(data) - last
    layout.limits.check(source, rows=rows, cells=rows * len(names))
    kinds = [pa.float64() if re.fullmatch(layout.numeric, name, re.IGNORECASE) else TEXT for name in names]
    attempts = (_read_regular(data, delimiter, last, rows, tried) for tried in (kinds, [TEXT] * len(names)))
    if cells := next(filter(None, attempts), None):
        lines = np.arange(last + 1, last + rows + 1)
    else:
        cells, lines = _read_irregular(data, source, delimiter, last, len(names))
    columns = {name: column for name, column in zip(names, cells, strict=True) if name}
    table = Table(source, columns, lines, decimal_comma=delimiter == ";")
    empty = np.ones(len(table), dtype=bool)
    for column in cells:
        empty &= np.asarray(pc.equal(as_text(column), ""))
        if not empty.any():
            return table
    return table.take(np.flatnonzero(~empty))


def count_lines(data: bytes) -> int:
    """Up to the last line that is not empty."""
    ending = data[-1024:]
    return data.count(b"\n") - ending[len(ending.rstrip(b"\r\n")) :].count(b"\n") + 1


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def _find_header(data: bytes, source: str, layout: Layout) -> tuple[str, int, list[str]]:
    widest: list[str] = []
    for number, line in enumerate(islice(_lines(data[:LONGEST_CELL]), HEADER_WITHIN), start=1):
        for delimiter in DELIMITERS:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error:
                continue
            names = [cell.strip() for cell in cells]
            if layout.fits(names):
                return delimiter, number, names
            widest = max(widest, [name for name in names if name], key=len)
    raise layout.missing(source, widest)


def _read_regular(
    data: bytes, delimiter: str, last: int, rows: int, kinds: list[pa.DataType]
) -> list[pa.ChunkedArray] | None:
    """The quick way, for a file in which every line after the header is one full row of these `kinds`."""
    types = {str(place): kind for place, kind in enumerate(kinds)}
    point = "," if delimiter == ";" else "."
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(skip_rows=last, column_names=list(types)),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=point),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != rows or (b'"' in data and f'{delimiter} "'.encode() in data):
        return None
    return table.columns


def _read_irregular(
    data: bytes, source: str, delimiter: str, last: int, width: int
) -> tuple[list[pa.Array], np.ndarray]:
    """The careful way, for blank lines, short rows and cells of several lines."""
    reader = csv.reader(
        islice(_lines(data), last, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows, lines, line = [], [], last + 1
    try:
        for cells in reader:
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"{source}, line {line}: {len(cells)} cells under {width} columns; "
                    f"put quotes around a cell that holds {delimiter!r}"
                )
            rows.append(tuple(cells[:width]))
            lines.append(line)
            line = last + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: a quote is unclosed or out of place ({error})") from error
    columns = zip_longest([""] * width, *rows, fillvalue="")
    return [pa.array(column[1:], TEXT) for column in columns], np.array(lines, dtype=np.int64)
