"""From a file in any supported format to a `Table`, within the size limits."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from tqdm import tqdm

from alframe.errors import InputError
from alframe.tables.delimited import count_lines, read_delimited
from alframe.tables.table import TEXT, Layout, Table

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
# A column of vectors under the first name is the same as one column an entry under the second.
VECTORS = {"probs": "prob_", "logits": "logit_", "helper_probs": "helper_prob_", "features": "feature_"}
# Numbers are left as written, so that the id 1e5 stays "1e5".
parse_json = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def read_table(source: str | PathLike[str] | pd.DataFrame, layout: Layout) -> Table:
    """Read a DataFrame, or a file by its suffix. Any suffix that is not known is taken for CSV or TSV."""
    if isinstance(source, pd.DataFrame):
        return layout.checked(_read_frame(source))
    if not isinstance(source, str | PathLike):
        raise InputError(f"expected a file with the columns {layout.in_words}, not {type(source).__name__}")
    with reading(path := Path(source), layout):
        return layout.checked(READERS.get(path.suffix.lower(), read_delimited)(path, layout))


@contextmanager
def reading(path: Path, layout: Layout) -> Iterator[None]:
    """Turn every way in which `path` can fail to be read into one line."""
    try:
        layout.limits.check(path, bytes=path.stat().st_size)
        if path.suffix.lower() in WORKBOOKS:
            raise InputError(f'{path} is a workbook: save its sheet as "CSV UTF-8"')
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f'{path} is not UTF-8 text: save it as "CSV UTF-8", or convert it') from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or _first_line(error)}") from error
    except (ValueError, EOFError, RuntimeError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path}: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or "it is damaged"


def read_json_list(path: Path) -> list[Any]:
    records = parse_json(path.read_text(encoding="utf-8-sig"))
    if not isinstance(records, list):
        raise InputError(f"{path} must hold a list of objects, one a row")
    return records


def table_of_records(source: str, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    """A table of numbered JSON objects."""
    places, rows = [], []
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}, {unit} {place}: expected an object with an id")
        places.append(place)
        rows.append(dict(_flat(record)))
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: pa.array([row.get(name) for row in rows], TEXT) for name in names}
    return Table(source, columns, np.array(places, dtype=np.int64), unit)


def _flat(record: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if value is None or isinstance(value, str):
            yield key.strip(), value
        elif (prefix := VECTORS.get(key.strip().lower())) and isinstance(value, list | dict):
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            yield from _flat({f"{prefix}{name}": entry for name, entry in entries})
        else:
            yield key.strip(), json.dumps(value, ensure_ascii=False)


def _read_json(path: Path, layout: Layout) -> Table:
    return table_of_records(str(path), enumerate(read_json_list(path), start=1), "item")


def _read_json_lines(path: Path, layout: Layout) -> Table:
    layout.limits.check(path, rows=(total := count_lines(path.read_bytes())))

    def records(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(tqdm(lines, "reading", total, unit="line", delay=2), start=1):
            try:
                if line.strip():
                    yield number, parse_json(line)
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {number}: not JSON ({error.msg})") from error

    with path.open(encoding="utf-8-sig") as file:
        return table_of_records(str(path), records(file), "line")


def _read_parquet(path: Path, layout: Layout) -> Table:
    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata  # not its columns' own, where damage makes pyarrow abort the process
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        layout.limits.check(path, bytes=size, rows=about.num_rows, cells=about.num_rows * about.num_columns)
        return _of_arrow(str(path), file.read())


def _read_frame(frame: pd.DataFrame) -> Table:
    try:
        return _of_arrow("the DataFrame", pa.Table.from_pandas(frame.rename(columns=str)))
    except InputError:
        raise
    except (ValueError, pa.ArrowException) as error:
        raise InputError(f"cannot read the DataFrame: {error.args[-1]}") from error


def _of_arrow(source: str, stored: pa.Table) -> Table:
    columns: dict[str, pa.Array] = {}
    for name, chunks in zip(map(str.strip, stored.column_names), stored.columns, strict=True):
        column = chunks.combine_chunks()
        if name.lower() in VECTORS and hasattr(column, "value_lengths") and len(column):
            if len(column.value_lengths().unique()) > 1 or column.null_count:
                raise InputError(f"{source}: every row of {name} must have the same length")
            columns |= _split(name.lower(), np.asarray(column.flatten()).reshape(len(column), -1))
        else:
            columns[name] = column
    for index in (stored.schema.pandas_metadata or {}).get("index_columns", []):
        match index:  # pandas keeps an index of consecutive ids in the metadata, with no column
            case {"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}:
                if len(range(start, stop, step)) == len(stored):
                    columns.setdefault(name, pa.array(np.arange(start, stop, step)))
    return Table(source, columns, np.arange(len(stored)), "row")


def _read_npz(path: Path, layout: Layout) -> Table:
    with zipfile.ZipFile(path) as archive:
        layout.limits.check(path, bytes=sum(member.file_size for member in archive.infolist()))
    with np.load(path, allow_pickle=False) as archive:
        try:
            arrays = {name.lower(): np.asarray(archive[name]) for name in archive}
        except (ValueError, MemoryError) as error:
            raise InputError(f"{path} holds pickled or damaged arrays: save text with dtype=str") from error
    classes = arrays.pop("classes", np.array([])).astype(str).ravel().tolist()
    arrays = {
        name: array.astype(array.dtype.newbyteorder("="), copy=False)
        for name, array in arrays.items()
        if array.ndim
    }
    size = max(map(len, arrays.values()), default=0)
    if not size:
        raise InputError(f"{path} has no rows")
    layout.limits.check(path, rows=size, cells=sum(array.size for array in arrays.values()))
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
    if vectors.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers")
    if vectors.shape[1] == 1 and name != "features":  # the second of two classes
        vectors = np.hstack([np.zeros_like(vectors) if name == "logits" else 1 - vectors, vectors])
    if classes and len(set(classes)) != vectors.shape[1]:
        raise ValueError(f"{name} has {vectors.shape[1]} columns for {len(set(classes))} classes")
    names = classes or map(str, range(vectors.shape[1]))
    columns = np.ascontiguousarray(vectors.T)
    return {VECTORS[name] + key: pa.array(column) for key, column in zip(names, columns, strict=True)}


READERS: dict[str, Callable[[Path, Layout], Table]] = {
    ".json": _read_json,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".npz": _read_npz,
}
