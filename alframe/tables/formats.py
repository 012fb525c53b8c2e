"""From a file in any supported format to a `Table`, within the size limits."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from alframe.errors import InputError
from alframe.progress import progress
from alframe.tables.columnar import read_frame, read_npz, read_parquet
from alframe.tables.delimited import count_lines, read_delimited
from alframe.tables.table import TEXT, VECTORS, Layout, Table
from alframe.tables.workbook import read_workbook

OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
OTHER_FILES = r"\.(npy|feather|arrow|pkl|pickle|joblib|pt|pth|h5|hdf5|mat|rds|gz|bz2|xz|zst|zip)"
ANY = Layout((), "")
# Numbers are left as written, so that the id 1e5 stays "1e5".
parse_json = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def read_table(source: str | PathLike[str] | pd.DataFrame, layout: Layout) -> Table:
    """Read a DataFrame, or a file by its suffix. Any suffix that is not known is taken for CSV or TSV."""
    if isinstance(source, pd.DataFrame):
        return layout.checked(read_frame(source, layout))
    if not isinstance(source, str | PathLike):
        raise InputError(f"expected a file with the columns {layout.in_words}, not {type(source).__name__}")
    with reading(path := Path(source), layout):
        return layout.checked(READERS.get(path.suffix.lower(), read_delimited)(path, layout))


@contextmanager
def reading(path: Path, layout: Layout) -> Iterator[None]:
    """Turn every way in which `path` can fail to be read into one line."""
    try:
        layout.limits.check(path, bytes=path.stat().st_size)
        if path.suffix.lower() in OTHER_WORKBOOKS:
            raise InputError(
                f'{path} is a kind of workbook that is not read: save it as .xlsx or "CSV UTF-8"'
            )
        yield
    except InputError:
        raise
    except UnicodeError as error:
        if re.fullmatch(OTHER_FILES, path.suffix.lower()):
            raise InputError(
                f"{path}: {path.suffix} files are not read; unpack it, or save it as CSV, Parquet or npz"
            ) from error
        raise InputError(f'{path} is not UTF-8 text: save it as "CSV UTF-8", or convert it') from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or 'it is damaged'}") from error
    except (ValueError, EOFError, RuntimeError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path}: it is damaged, or is not a {path.suffix} file") from error


def read_json_list(path: Path) -> list[Any]:
    records = parse_json(path.read_text(encoding="utf-8-sig"))
    if not isinstance(records, list):
        raise InputError(f"{path} must hold a list of objects, one a row")
    return records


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
        layout.limits.check(source, at_least=True, cells=len(rows) * len(names))
    columns = {name: pa.array([row.get(name) for row in rows], TEXT) for name in names}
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


def _read_json(path: Path, layout: Layout) -> Table:
    with path.open(encoding="utf-8-sig") as file:
        if re.match(r"\s*\{.*\}\s*\n\s*\{", file.readline() + file.readline()):  # as `Dataset.to_json` writes
            return _read_json_lines(path, layout)
    return table_of_records(str(path), enumerate(read_json_list(path), start=1), "item", layout)


def _read_json_lines(path: Path, layout: Layout) -> Table:
    layout.limits.check(path, rows=(total := count_lines(path.read_bytes())))
    first = table_of_records(str(path), islice(json_lines(path), 1), "line", layout)
    layout.limits.check(path, cells=total * len(first.columns))
    records = progress(json_lines(path), "reading", total, unit="line")
    return table_of_records(str(path), records, "line", layout)


def json_lines(path: Path, parse: Callable[[str], Any] = parse_json) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, start=1):
            try:
                if line.strip():
                    yield number, parse(line)
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {number}: not JSON ({error.msg})") from error


READERS: dict[str, Callable[[Path, Layout], Table]] = {
    ".json": _read_json,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".npz": read_npz,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
}
