"""JSON and JSON Lines, whose rows are objects."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alframe.errors import InputError
from alframe.progress import progress
from alframe.tables.table import ANY, GLANCE, TEXT, VECTORS, Layout, Table, listed
from alframe.tables.text import open_text, read_text

MOST_BYTES = 200 * 10**6  # of one JSON value, which takes ten times its size or more once it is parsed
# Numbers are left as written, so that the id 1e5 stays "1e5".
parse_json = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def read_json(path: Path, parse: Callable[[str], Any] = parse_json) -> Any:
    if (size := path.stat().st_size) > MOST_BYTES:
        raise InputError(
            f"{path} has {size:,} bytes, and the limit for JSON is {MOST_BYTES:,}: "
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
        if layout.fits(table_of_records(str(path), enumerate(rows[:GLANCE]), "item", layout).columns)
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
    places, rows, names = [], [], dict[str, Any]()
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}, {unit} {place}: expected an object, with a key for each column")
        places.append(place)
        rows.append(dict(_flat(record, layout)))
        names |= rows[-1]
        layout.limits.check(source, at_least=True, rows=len(rows), cells=len(rows) * len(names))
    keys = pa.array([*names], TEXT).to_pylist()  # a name must be valid text, as a cell must
    columns = {name: pa.array([row.get(name) for row in rows], TEXT) for name in keys}
    return Table(source, columns, np.array(places, dtype=np.int64), unit)


def _flat(
    record: Mapping[str, Any] | list[Any], layout: Layout, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """A record's values as text. What lies inside one is also a column, under a dotted name."""
    for key, value in record.items() if isinstance(record, dict) else enumerate(record):
        name = prefix + str(key).strip()
        if value is None or isinstance(value, str):
            yield name, value
        elif isinstance(value, list | dict) and name.lower() in VECTORS:
            yield from _flat(value, layout, VECTORS[name.lower()])
        else:
            yield name, json.dumps(value, ensure_ascii=False)
            if isinstance(value, dict) or (isinstance(value, list) and layout.opens(name)):
                yield from _flat(value, layout, f"{name}.")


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
