"""CSV and its kin, with whatever a spreadsheet leaves around the table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from tqdm import tqdm

from alframe.errors import InputError
from alframe.tables.table import TEXT, Layout, Table, as_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50
LONGEST_CELL = 1 << 24  # an exported image is one cell

Rows = tuple[list[pa.Array], np.ndarray]  # the columns, and the line on which each row starts


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    line: int


def read_delimited(path: Path, layout: Layout) -> Table:
    """The table that starts at the first line to look like the header of `layout`."""
    data, source = path.read_bytes(), str(path)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    header = _find_header(data, source, layout)
    if repeats := [name for name, count in Counter(header.names).items() if name and count > 1]:
        raise InputError(f"{source}, line {header.line}: the column {repeats[0]!r} appears twice")
    rows = count_lines(data) - header.line
    layout.limits.check(source, rows=rows, cells=rows * len(header.names))
    cells, lines = _read_regular(data, header, rows, layout) or _read_irregular(data, header, source)
    columns = {name: column for name, column in zip(header.names, cells, strict=True) if name}
    table = Table(source, columns, lines, decimal_comma=header.delimiter == ";")
    empty = np.ones(len(table), dtype=bool)
    for column in cells:
        empty &= np.asarray(pc.equal(as_text(column), "") if column.type == TEXT else column.is_null())
        if not empty.any():
            return table
    return table.take(np.flatnonzero(~empty))


def count_lines(data: bytes) -> int:
    """Up to the last line that is not empty."""
    return data.count(b"\n", 0, _end(data)) + 1


def _end(data: bytes) -> int:
    ending = data[-1024:]
    return len(data) - len(ending) + len(ending.rstrip(b"\r\n"))


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def _find_header(data: bytes, source: str, layout: Layout) -> Header:
    widest: list[str] = []
    for number, line in enumerate(islice(_lines(data), HEADER_WITHIN), start=1):
        for delimiter in DELIMITERS if len(line) < LONGEST_CELL else "":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells]
            if layout.fits(names):
                return Header(names, delimiter, number)
            widest = max(widest, [name for name in names if name], key=len)
    raise layout.missing(source, widest)


def _read_regular(data: bytes, header: Header, lines: int, layout: Layout) -> Rows | None:
    """The quick way, for a file whose `lines` after the header hold only empty rows and full ones."""
    start = sum(map(len, islice(io.BytesIO(data), header.line)))
    if lines < 1 or data.count(b"\r", 0, start) > data.count(b"\r\n", 0, start):  # lines end in CR alone
        return None
    body, quotes = pa.py_buffer(data)[start : _end(data)], data.find(b'"', start) >= 0
    if quotes and not _well_quoted(body, header.delimiter):  # Arrow would let a stray quote swallow rows
        return None
    parse = pyarrow.csv.ParseOptions(
        delimiter=header.delimiter, ignore_empty_lines=False, newlines_in_values=quotes
    )
    for numbers in (pa.float64(), TEXT):  # as text if some are faulty, or formatted as in 25%
        types = {
            str(place): numbers if re.fullmatch(layout.numeric, name, re.IGNORECASE) else TEXT
            for place, name in enumerate(header.names)
        }
        point = "," if header.delimiter == ";" else "."
        convert = pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=point)
        try:
            table = pyarrow.csv.read_csv(body, pyarrow.csv.ReadOptions(column_names=[*types]), parse, convert)
        except pa.ArrowInvalid:
            continue
        heights = np.ones(len(table), dtype=np.int64)
        if len(table) != lines:  # some cells have several lines
            heights += sum(
                np.asarray(pc.count_substring(cells, "\n")) for cells in table if cells.type == TEXT
            )
        if heights.sum() == lines:
            return table.columns, header.line + 1 + heights.cumsum() - heights
    return None


def _well_quoted(body: pa.Buffer, delimiter: str) -> bool:
    """Whether each cell that opens with a quote does so at once, and ends with one."""
    ends = rf"{delimiter}\r\n"
    cell = rf'("([^"]|"")*"| *([^" {ends}][^{ends}]*)?)'
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, pa.py_buffer(np.array([0, len(body)])), body])
    return pc.match_substring_regex(whole, rf"^({cell}[{ends}])*{cell}$")[0].as_py()


def _read_irregular(data: bytes, header: Header, source: str) -> Rows:
    """The careful way, for short rows, spaces before quotes, and the line of a fault."""
    body, width = islice(_lines(data), header.line, None), len(header.names)
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    rows, lines, line = [], [], header.line + 1
    try:
        for cells in tqdm(reader, "reading", unit="row", delay=2):
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"{source}, line {line}: {len(cells)} cells under {width} columns; "
                    f"put quotes around a cell that holds {header.delimiter!r}"
                )
            rows.append(tuple(cells[:width]))
            lines.append(line)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: a quote is unclosed or out of place ({error})") from error
    columns = zip_longest([""] * width, *rows, fillvalue="")
    return [pa.array(column[1:], TEXT) for column in columns], np.array(lines, dtype=np.int64)
