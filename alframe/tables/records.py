"""JSON and JSON Lines, whose rows are objects."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.progress import progress
from alframe.tables.table import ANY, SNIFF_ROWS, TEXT, VECTORS, Layout, Table
from alframe.tables.text import open_text, read_text
from alframe.wording import listed

MAX_BYTES = 200 * 10**6  # of one JSON value, which takes ten times its size or more once it is parsed
# Numbers are left as written, so that the id 1e5 stays "1e5".
parse_json = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
print_json = json.JSONEncoder(ensure_ascii=False).encode
BATCH_ROWS = 1024


def read_json(path: Path, parse: Callable[[str], Any] = parse_json) -> Any:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"{path} has {size:,} bytes, and the limit for JSON is {MAX_BYTES:,}: "
            "save it as JSON Lines, CSV or Parquet"
        )
    return parse(read_text(path))


def read_json_list(path: Path, layout: Layout = ANY) -> list[Any]:
    """The file's list; or of the lists of objects inside its object, the one that has the columns."""
    if isinstance(held := read_json(path), list):
        return held
    lists = dict(_lists_in(held))
    fitting = [
        name
        for name, rows in lists.items()
        if layout.fits(table_of_records(str(path), enumerate(rows[:SNIFF_ROWS]), "item", layout).columns)
    ]
    if len(fitting or lists) == 1:
        return lists[next(iter(fitting or lists))]
    if lists:
        fault = "each has" if fitting else "none has"
        raise InputError(
            f"{path} has the lists {listed(fitting or [*lists])}, and {fault} the columns "
            f"{listed(layout.named) or layout.in_words}: name a column of one, or save that list alone"
        )
    raise InputError(f"{path} must hold a list of objects, one a row")


def _lists_in(held: Any, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in held.items() if isinstance(held, dict) else ():
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            yield prefix + key, value
        yield from _lists_in(value, f"{prefix}{key}.")


def table_of_records(
    source: str, records: Iterable[tuple[int, Any]], unit: str, layout: Layout = ANY
) -> Table:
    """A table of numbered JSON objects."""
    places, sizes, records = list[int](), list[int](), iter(records)
    chunks: dict[str, dict[int, pa.Array]] = defaultdict(dict)  # of each column, by batch
    while batch := [*islice(records, BATCH_ROWS)]:
        for place in (place for place, record in batch if not isinstance(record, dict)):
            raise InputError(f"{source}, {unit} {place}: expected an object, with a key for each column")
        places += (place for place, _ in batch)
        for name, cells in _columns([record for _, record in batch], layout):
            chunk, twin = pa.array(cells, TEXT), chunks[name].get(len(sizes))  # as "a.b" is of {"a": {"b"}}
            chunks[name][len(sizes)] = chunk if twin is None else pc.coalesce(chunk, twin)
            layout.limits.check(source, at_least=True, rows=len(places), cells=len(places) * len(chunks))
        sizes.append(len(batch))
    columns = {
        name: pa.chunked_array(chunks[name].get(n, pa.nulls(size, TEXT)) for n, size in enumerate(sizes))
        for name in pa.array([*chunks], TEXT).to_pylist()  # a name must be valid text, as a cell must
    }
    return Table(source, columns, np.array(places, dtype=np.int64), unit)


def _columns(
    values: Sequence[Any], layout: Layout, prefix: str = "", lists: bool = True
) -> Iterator[tuple[str, Sequence[str | None]]]:
    """What the objects and any `lists` among `values` hold, as text. Their parts have dotted names."""
    objects = [value if isinstance(value, dict) else {} for value in values]
    by_key = ((key, [one.get(key) for one in objects]) for key in dict.fromkeys(chain.from_iterable(objects)))
    by_place = zip_longest(*(value if lists and isinstance(value, list) else () for value in values))
    for key, cells in chain(by_key, enumerate(by_place)):
        name, kinds = prefix + str(key).strip(), {*map(type, cells)} - {NoneType}
        if kinds <= {str}:
            yield name, cells
        elif kinds & {list, dict} and name.lower() in VECTORS:  # any other cell is a gap in it
            yield from _columns(cells, layout, VECTORS[name.lower()])
        else:
            yield name, [cell if isinstance(cell, str | None) else print_json(cell) for cell in cells]
            yield from _columns(cells, layout, f"{name}.", layout.opens(name))


def read_json_table(path: Path, layout: Layout) -> Table:
    with open_text(path) as file:
        start = file.readline(1 << 24) + file.readline(1 << 24)
    if re.match(r"\s*\{.*\}\s*\n\s*\{", start):  # as `Dataset.to_json` writes
        return read_json_lines(path, layout)
    return table_of_records(str(path), enumerate(read_json_list(path, layout), start=1), "item", layout)


def read_json_lines(path: Path, layout: Layout) -> Table:
    with open_text(path) as file:
        layout.limits.check(path, rows=(total := sum(not line.isspace() for line in file)))
    first = table_of_records(str(path), islice(json_lines(path), 1), "line", layout)
    layout.limits.check(path, cells=total * len(first.columns))
    records = progress(json_lines(path), "reading", total, unit="line")
    return table_of_records(str(path), records, "line", layout)


def json_lines(path: Path, parse: Callable[[str], Any] = parse_json) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            try:
                if line.strip():
                    yield number, parse(line)
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {number}: not JSON ({error.msg})") from error
