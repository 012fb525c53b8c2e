"""From a file in any supported format to a `Table`, within the size limits."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from alframe.errors import InputError
from alframe.tables.delimited import read_delimited
from alframe.tables.table import Header, Table

MAX_BYTES = 2 * 10**9
MAX_ROWS = 10**7
MAX_CELLS = 25 * 10**7
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
# A column of vectors under the first name is the same as one column an entry under the second.
VECTORS = {"probs": "prob_", "logits": "logit_", "helper_probs": "helper_prob_", "features": "feature_"}


def read_table(path: Path, header: Header) -> Table:
    """Read a file by its suffix. Any suffix that is not known is taken for CSV or TSV."""
    with reading(path):
        reader = READERS.get(path.suffix.lower())
        table = reader(path) if reader else read_delimited(path.read_bytes(), str(path), header)
    if not header.fits(table.columns):
        raise header.missing(table.source, list(table.columns))
    check_size(path, rows=len(table), cells=len(table) * len(table.columns))
    return table


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn every way in which `path` can fail to be read into one line."""
    try:
        check_size(path, size=path.stat().st_size)
        if path.suffix.lower() in WORKBOOKS:
            raise InputError(f'{path} is a workbook: save its sheet as "CSV UTF-8"')
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f'{path} is not UTF-8 text: save it as "CSV UTF-8", or convert it') from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, EOFError, RecursionError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path}: {str(error).splitlines()[0]}") from error


def check_size(source: Path | str, *, size: int = 0, rows: int = 0, cells: int = 0) -> None:
    for count, most, unit in (
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (cells, MAX_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(f"{source} has {count:,} {unit}, and the limit is {most:,}")


def parse_json(text: str) -> Any:
    """JSON with its numbers left as written, so that the id 1e5 stays "1e5"."""
    return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)


def table_of_records(source: str, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    """A table of numbered JSON objects."""
    places, rows = [], []
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}, {unit} {place}: expected an object with an id")
        places.append(place)
        rows.append(dict(_flat(record)))
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: pa.array([row.get(name) for row in rows], pa.large_string()) for name in names}
    return Table(source, columns, np.array(places, dtype=np.int64), unit)


def _flat(record: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        prefix = VECTORS.get(key.strip().lower())
        if prefix and isinstance(value, list | dict):
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            yield from _flat({f"{prefix}{name}": entry for name, entry in entries})
        else:
            yield key.strip(), value if isinstance(value, str | None) else json.dumps(value)


def _read_json(path: Path) -> Table:
    records = parse_json(path.read_text(encoding="utf-8-sig"))
    if not isinstance(records, list):
        raise InputError(f"{path} must hold a list of objects, one a row")
    return table_of_records(str(path), enumerate(records, start=1), "item")


def _read_json_lines(path: Path) -> Table:
    def records() -> Iterator[tuple[int, Any]]:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                try:
                    if line.strip():
                        yield number, parse_json(line)
                except json.JSONDecodeError as error:
                    raise InputError(f"{path}, line {number}: not JSON ({error.msg})") from error

    return table_of_records(str(path), records(), "line")


def _read_parquet(path: Path) -> Table:
    with pyarrow.parquet.ParquetFile(path) as file:
        groups = [file.metadata.row_group(group) for group in range(file.metadata.num_row_groups)]
        cells = sum(group.column(place).num_values for group in groups for place in range(group.num_columns))
        size = sum(group.total_byte_size for group in groups)
        check_size(path, size=size, rows=file.metadata.num_rows, cells=cells)
        stored = file.read()
    columns = {}
    for name, chunks in zip(map(str.strip, stored.column_names), stored.columns, strict=True):
        column = chunks.combine_chunks()
        if name.lower() in VECTORS and hasattr(column, "value_lengths") and len(column):
            if len(column.value_lengths().unique()) > 1 or column.null_count:
                raise InputError(f"{path}: every row of {name} must have the same length")
            columns |= _split(name, np.asarray(column.flatten()).reshape(len(column), -1))
        else:
            columns[name] = column
    return Table(str(path), columns, np.arange(len(stored)), "row")


def _read_npz(path: Path) -> Table:
    with zipfile.ZipFile(path) as archive:
        check_size(path, size=sum(member.file_size for member in archive.infolist()))
    with np.load(path, allow_pickle=False) as archive:
        try:
            arrays = {name.lower(): np.asarray(archive[name]) for name in archive}
        except ValueError as error:
            raise InputError(f"{path} holds pickled or damaged arrays: save text with dtype=str") from error
    classes = arrays.pop("classes", np.array([])).astype(str).ravel().tolist()
    arrays = {
        name: array.astype(array.dtype.newbyteorder("=")) for name, array in arrays.items() if array.ndim
    }
    size = max(map(len, arrays.values()), default=0)
    if not size:
        raise InputError(f"{path} has no rows")
    columns = {} if {"id", "ids"} & set(arrays) else {"id": pa.array(np.arange(size))}
    for name, array in arrays.items():
        if len(array) != size:
            raise InputError(f"{path}: {name} has {len(array)} rows, and another array has {size}")
        if name in VECTORS:
            columns |= _split(name, array.reshape(size, -1), () if name == "features" else classes)
        elif array.size == size:
            columns[name] = pa.array(array.ravel())
    return Table(str(path), columns, np.arange(size), "row", classes=tuple(classes))


def _split(name: str, vectors: np.ndarray, classes: Sequence[str] = ()) -> dict[str, pa.Array]:
    if vectors.shape[1] == 1 and name != "features":  # the second of two classes
        vectors = np.hstack([np.zeros_like(vectors) if name == "logits" else 1 - vectors, vectors])
    if classes and len(set(classes)) != vectors.shape[1]:
        raise ValueError(f"{name} has {vectors.shape[1]} columns for {len(set(classes))} classes")
    names = classes or map(str, range(vectors.shape[1]))
    columns = np.ascontiguousarray(vectors.T)
    return {VECTORS[name.lower()] + key: pa.array(column) for key, column in zip(names, columns, strict=True)}


READERS: dict[str, Callable[[Path], Table]] = {
    ".json": _read_json,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".npz": _read_npz,
}
