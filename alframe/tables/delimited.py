"""CSV and its kin. Arrow parses them; this file settles where the table starts, and what a quote means."""

import contextlib
import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from alframe.errors import InputError
from alframe.tables.header import HEADER_WITHIN, Header, cleaned, likeliest
from alframe.tables.table import TEXT, Layout, Table, as_text
from alframe.tables.text import open_text

DELIMITERS = ",;\t|"
BLOCK = 1 << 20  # characters; the header lies in the first
IN_QUOTES = '"(?:[^"]++|"")*+"'


def read_delimited(path: Path, layout: Layout) -> Table:
    with open_text(path) as file:
        start, source = file.read(BLOCK), str(path)
        body = bytearray(start.encode())
        while block := file.read(BLOCK):  # the whole as one string would take up to four times its size
            body += block.encode()
    if start.startswith("```"):  # a table that was copied from Markdown
        start, body = start.rstrip().removesuffix("```"), body.rstrip().removesuffix(b"```")
    header = likeliest([*_candidates(start)], layout)
    layout.require(source, header.names)
    while body.endswith(b"\n"):  # rstrip would copy it all
        body.pop()
    rows = body.count(b"\n") + 1 - header.line
    layout.limits.check(source, rows=rows, cells=rows * len(header.names))
    above = start.split("\n", header.line)[: header.line]
    del body[: len("\n".join(above).encode()) + 1]
    quotes = _settle_quotes(body, header, source)
    # R puts all its text in quotes, and writes a bare NA for what is missing.
    from_r = quotes and above[-1].count('"') == 2 * len(header.names)
    cells = _cells(body, header, layout, source, quotes=quotes, missing=["", "NA"] if from_r else [""])
    heights = np.ones(len(cells), dtype=np.int64)
    if quotes and len(cells) != rows:  # some cells have several lines
        heights += sum(np.asarray(pc.count_substring(c, "\n").fill_null(0)) for c in cells if c.type == TEXT)
    lines = header.line + 1 + heights.cumsum() - heights
    _check_width(cells, header, lines, source)
    return header.table(source, cells.columns[: len(header.names)], lines, layout)


def _candidates(text: str) -> Iterator[Header]:
    """Each of the first lines as a header, by each delimiter that it holds."""
    for line in islice(re.finditer("^.*", text, re.MULTILINE), HEADER_WITHIN):
        for delimiter in (
            [mark for mark in DELIMITERS if mark in line[0]] or DELIMITERS * ('"' in line[0]) or ","
        ):
            cell = f"(?: *{IN_QUOTES} *|[^{delimiter}\n]*)"
            found = re.compile(f"{cell}(?:[{delimiter}]{cell})*$", re.MULTILINE).match(text, line.start())
            if found and found[0].strip() and (names := _names(found[0], delimiter)):
                yield Header(names, text.count("\n", 0, found.end()) + 1, delimiter)


def _names(line: str, delimiter: str) -> list[str]:
    """Empty if a quote is left open. Arrow would take long to set up a wide line's columns."""
    line = _tidied(line.encode(), delimiter)[0].decode() if '"' in line else line
    with contextlib.suppress(csv.Error, ValueError):
        names, _ = csv.reader([line.removeprefix("\N{BYTE ORDER MARK}"), ""], delimiter=delimiter)
        return [*map(cleaned, names)]
    return []


def _settle_quotes(body: bytearray, header: Header, source: str) -> bool:
    """Whether the quotes enclose cells, tidying `body` if so. Arrow would let a stray one swallow rows."""
    if b'"' not in body:
        return False
    ends = header.delimiter + "\n"

    def well_quoted(inside: str) -> bool:
        cell = f'("({inside}|"")*"| *([^" {ends}][^{ends}]*)?)'
        return pc.match_substring_regex(_as_one_cell(body), f"^({cell}[{ends}])*{cell}$")[0].as_py()

    if header.delimiter == "\t" and not well_quoted('[^"\t\n]'):
        # Most writers of TSV leave quotes as they are. Then each line is a whole row.
        tabs = pc.count_substring(pc.split_pattern_regex(_as_one_cell(body), "\n+").flatten(), "\t")
        return tabs.unique().to_pylist() != [len(header.names) - 1] and well_quoted('[^"]')
    if not well_quoted('[^"]'):
        body[:], stray = _tidied(body, header.delimiter)
        if stray:
            raise InputError(f"{source}, line {header.line + stray}: a quote is unclosed or out of place")
    return True


def _as_one_cell(body: bytearray) -> pa.Array:
    """With no copy."""
    offsets = pa.py_buffer(np.array([0, len(body)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(body)])


def _tidied(text: bytes | bytearray, delimiter: str) -> tuple[bytes, int | None]:
    """`text` without spaces around its quoted cells, and the line of the first quote that opens none."""
    strays = []

    def bare(found: re.Match[bytes]) -> bytes:
        if not found[1]:
            strays.append(found.start())
        return found[1] or found[0]

    ends = delimiter + "\n"
    tidied = re.sub(f'(?<![^{ends}]) *(?:({IN_QUOTES}) *(?![^{ends}])|")'.encode(), bare, text)
    return tidied, text.count(b"\n", 0, strays[0]) + 1 if strays else None


def _cells(body: bytearray, header: Header, layout: Layout, source: str, **dialect: Any) -> pa.Table:
    """Every row, short and long ones too, in as many columns as the longest has."""

    def texts(width: int) -> dict[str, pa.DataType]:
        return dict.fromkeys(map(str, range(width)), TEXT)

    types, ragged = texts(len(header.names)), list[pyarrow.csv.InvalidRow]()
    if not body:
        return pa.schema(types).empty_table()
    numeric = (key for key, name in zip(types, header.names, strict=True) if layout.is_numeric(name))
    with contextlib.suppress(pa.ArrowInvalid):  # rows are ragged, or numbers are formatted, as in 25%
        return _parse(body, header.delimiter, types | dict.fromkeys(numeric, pa.float64()), **dialect)
    even = _parse(body, header.delimiter, types, ragged, **dialect)
    if not ragged:
        return even
    width, size = max(len(types), *(row.actual_columns for row in ragged)), len(even) + len(ragged)
    layout.limits.check(source, cells=size * width)
    padded = "\n".join(row.text + header.delimiter * (width - row.actual_columns) for row in ragged)
    evened = _parse(padded.encode(), header.delimiter, texts(width), [], **dialect)
    places = np.array([row.number - 1 for row in ragged])
    order = np.concatenate([np.delete(np.arange(size), places), places]).argsort()
    return pa.concat_tables([even, evened], promote_options="default").take(order)


def _parse(
    text: bytes | bytearray,
    delimiter: str,
    types: Mapping[str, pa.DataType],
    ragged: list[pyarrow.csv.InvalidRow] | None = None,
    *,
    quotes: bool,
    missing: list[str],
) -> pa.Table:
    """Rows of these `types`. Rows of another width are put in `ragged`, if it is given."""

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        assert ragged is not None
        ragged.append(row)
        return "skip"

    quick = ragged is None  # only a single block numbers its rows, and holds a cell of any length
    return pyarrow.csv.read_csv(
        pa.py_buffer(text),
        pyarrow.csv.ReadOptions(
            use_threads=quick, block_size=None if quick else len(text) + 1, column_names=[*types]
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=quotes and '"',
            newlines_in_values=quotes,
            ignore_empty_lines=False,
            invalid_row_handler=None if ragged is None else set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=missing,
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            decimal_point="," if delimiter == ";" else ".",
        ),
    )


def _check_width(cells: pa.Table, header: Header, lines: np.ndarray, source: str) -> None:
    width = len(header.names)
    filled = np.array([pc.not_equal(as_text(column), "") for column in cells.columns[width:]])
    if filled.any():
        row = filled.any(0).argmax()
        unnamed = ", or if the first is the row's name, give it a heading" * bool(filled[0].all())
        raise InputError(
            f"{source}, line {lines[row]}: {width + np.flatnonzero(filled[:, row])[-1] + 1} cells under "
            f"{width} columns; put quotes around a cell that holds {header.delimiter!r}{unnamed}"
        )
