"""Parquet, npz and DataFrames, whose columns have types and may hold vectors."""

import math
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from urllib.parse import unquote
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from alframe.errors import InputError
from alframe.tables.table import TEXT, VECTORS, Layout, Table, holds_lists, nested, repeated

BATCH_CELLS = 1 << 22
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"  # the folder of rows that lack the value
UNNAMED_INDEX = "__index_level_0__"  # as pandas stores one


def parquet_parts(folder: Path) -> list[Path]:
    """The files of a partitioned data set, without those that its writer hides."""
    parts = sorted(path for path in folder.rglob("*.parquet") if path.is_file())
    return [path for path in parts if not any(name[0] in "._" for name in path.relative_to(folder).parts)]


def read_parquet(path: Path, layout: Layout) -> Table:
    """A file, or a folder of them, in which a subfolder called name=value adds that column."""
    if (path / "_delta_log").exists():
        raise InputError(f"{path} is a Delta table, whose files may hold deleted rows: export it as Parquet")
    if not (parts := parquet_parts(path) if path.is_dir() else [path]):
        raise InputError(f"cannot read {path}: it is a directory with no Parquet files")
    counts = [*map(_counts, parts)]
    layout.limits.check(path, at_least=False, **sum(counts, Counter()))
    tables, size = [], 0
    for part, count in zip(parts, counts, strict=True):
        with _opened(part) as file:
            batches, fitting = [], BATCH_CELLS * count["rows"] // max(1, count["cells"])
            for batch in file.iter_batches(min(1 << 16, 1 + fitting)):
                batches.append(batch)  # the metadata counts text that repeats only once
                layout.limits.check(path, at_least=True, bytes=(size := size + batch.nbytes))
            table = pa.Table.from_batches(batches, file.schema_arrow)
        for folder in part.relative_to(path).parent.parts:
            name, _, value = unquote(folder).partition("=")
            if value and name not in table.column_names:
                table = table.append_column(name, pa.repeat(value.replace(NO_PARTITION, ""), len(table)))
        tables.append(table)
    whole = pa.concat_tables(tables, promote_options="permissive") if len(tables) > 1 else tables[0]
    return _of_arrow(str(path), whole, layout)


def _opened(path: Path) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)


def _counts(path: Path) -> Counter[str]:
    with _opened(path) as file:
        about = file.metadata  # not its columns' own, where damage makes pyarrow abort the process
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        # The metadata counts a vector as one cell.
        vectors = [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]
        first = islice(file.iter_batches(1, columns=vectors), 1)
        width = sum(_cells(column) for batch in first for column in batch.columns)
        width += len(file.schema_arrow) - len(vectors)
        return Counter(bytes=size, rows=about.num_rows, cells=about.num_rows * max(width, about.num_columns))


def read_frame(frame: pd.DataFrame, layout: Layout) -> Table:
    layout.limits.check("the DataFrame", rows=len(frame), cells=frame.size)
    frame = frame.rename(columns=str)
    if frame.index.dtype == object and frame.index.nlevels == 1:
        frame.index = frame.index.astype("string")
    mixed = [  # pandas reads a spreadsheet's column of text so, if some cell is a number
        name
        for name, cells in frame.items()
        if cells.dtype == object and any(isinstance(cell, str | PathLike | UUID) for cell in cells)
    ]
    try:
        stored = pa.Table.from_pandas(frame.astype(dict.fromkeys(mixed, "string")) if mixed else frame)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"cannot read the DataFrame: {'; '.join(map(str, error.args))}") from error
    return _of_arrow("the DataFrame", stored, layout)


def read_npz(path: Path, layout: Layout) -> Table:
    try:
        with zipfile.ZipFile(path) as archive:
            layout.limits.check(path, bytes=sum(member.file_size for member in archive.infolist()))
            shapes = [shape for shape in _shapes(archive) if shape]
        size = max((shape[0] for shape in shapes), default=0)
        layout.limits.check(path, rows=size, cells=sum(map(math.prod, shapes)))
        with np.load(path, allow_pickle=False) as archive:
            arrays = {name.lower(): np.asarray(archive[name]) for name in archive}
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path} holds pickled or damaged arrays: save text with dtype=str") from error
    names = arrays.pop("classes", arrays.pop("class_names", np.array([])))
    classes = names.astype(str).ravel().tolist()
    arrays = {
        name: array.astype(array.dtype.newbyteorder("="), copy=False)
        for name, array in arrays.items()
        if array.ndim
    }
    if not (size := max(map(len, arrays.values()), default=0)):
        raise InputError(f"{path} has no rows")
    columns: dict[str, pa.Array] = {}
    for name, array in arrays.items():
        if len(array) != size:
            raise InputError(f"{path}: {name} has {len(array)} rows, and another array has {size}")
        if name in VECTORS.keys() - {"features"} and array.size > size * max(array.shape[1:], default=1):
            raise InputError(f"{path}: {name} must be rows by classes, not of shape {array.shape}")
        if name in VECTORS or (array.size > size and layout.opens(name)):
            columns |= split_vectors(name, array.reshape(size, -1), () if name == "features" else classes)
        elif array.size == size:
            columns[name] = pa.array(array.ravel())
        elif array.size and array.dtype.kind in "biufU":
            columns[name] = nested(array)
    return Table(str(path), columns, np.arange(size), "row", classes=tuple(classes))


def _cells(column: pa.Array) -> int:
    if pa.types.is_struct(column.type):
        return sum(map(_cells, column.flatten()))
    return _cells(column.flatten()) if holds_lists(column) else len(column)


def _shapes(archive: zipfile.ZipFile) -> Iterator[tuple[int, ...]]:
    npy = np.lib.format
    for name in archive.namelist():
        if name.endswith(".npy"):
            with archive.open(name) as file:
                old = npy.read_magic(file) == (1, 0)
                yield (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)[0]


def _of_arrow(source: str, stored: pa.Table, layout: Layout) -> Table:
    def opened(name: str, column: pa.Array) -> dict[str, pa.Array]:
        if (uuids := getattr(column, "storage", column)).type == pa.binary(16):
            return {name: pa.array([cell and str(UUID(bytes=cell)) for cell in uuids.to_pylist()], TEXT)}
        if pa.types.is_struct(column.type):
            prefix = VECTORS.get(name.lower(), f"{name}.")
            parts = (
                opened(prefix + key.name, part)
                for key, part in zip(column.type, column.flatten(), strict=True)
            )
            return {key: cells for part in parts for key, cells in part.items()}
        if not (holds_lists(column) and len(column) and (name.lower() in VECTORS or layout.opens(name))):
            return {name: column}
        if len(column.value_lengths().unique()) > 1 or column.null_count:
            raise InputError(f"{source}: every row of {name} must have the same length")
        return split_vectors(name, np.asarray(column.flatten()).reshape(len(column), -1))

    columns: dict[str, pa.Array] = {}
    if repeats := repeated(names := [*map(str.strip, stored.column_names)]):
        raise InputError(f"{source}: the column {repeats[0]!r} appears twice")
    for name, chunks in zip(names, stored.columns, strict=True):
        column = chunks if pa.types.is_primitive(chunks.type) else chunks.combine_chunks()
        columns |= opened("" if name == UNNAMED_INDEX else name, column)
    for index in (stored.schema.pandas_metadata or {}).get("index_columns", []):
        match index:  # pandas keeps an index of consecutive ids in the metadata, with no column
            case {"name": str() | None as key, "start": int(start), "stop": int(stop), "step": int(step)}:
                if len(range(start, stop, step)) == len(stored) and (key or (start, step) != (0, 1)):
                    columns.setdefault(key or "", pa.array(np.arange(start, stop, step)))
    return Table(source, columns, np.arange(len(stored)), "row")


def split_vectors(name: str, vectors: np.ndarray, classes: Sequence[str] = ()) -> dict[str, pa.Array]:
    """One column an entry. A lone probability or logit is that of the second of two classes."""
    if vectors.dtype.kind not in "biuf" and name.lower() in VECTORS:
        raise InputError(f"{name} must hold numbers")
    width = vectors.shape[1]
    lone = width == 1 and name.lower() in ("probs", "logits", "helper_probs")
    names = (list(classes) or [str(place) for place in range(width + lone)])[lone:]
    if len(set(names)) != width:
        raise InputError(f"{name} has {width} columns for {len(set(classes))} classes")
    prefix, columns = VECTORS.get(name.lower(), f"{name}."), np.ascontiguousarray(vectors.T)
    return {prefix + key: pa.array(column) for key, column in zip(names, columns, strict=True)}
