"""From a file in any supported format to a `Table`, within the size limits."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa

from alframe.errors import InputError
from alframe.tables.columnar import read_frame, read_npz, read_parquet
from alframe.tables.delimited import read_delimited
from alframe.tables.records import read_json_lines, read_json_table
from alframe.tables.table import Layout, Table
from alframe.tables.workbook import read_workbook

OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
OTHER_FILES = r"\.(npy|feather|arrow|pkl|pickle|joblib|pt|pth|h5|hdf5|mat|rds|gz|bz2|xz|zst|zip)"


def read_table(source: str | PathLike[str] | pd.DataFrame, layout: Layout) -> Table:
    """Read a DataFrame, or a file by its suffix. Any suffix that is not known is taken for CSV or TSV."""
    if isinstance(source, pd.DataFrame):
        return layout.checked(read_frame(source, layout))
    if not isinstance(source, str | PathLike):
        raise InputError(f"expected a file with the columns {layout.in_words}, not {type(source).__name__}")
    with reading(path := Path(source), layout):
        read = read_parquet if path.is_dir() else READERS.get(path.suffix.lower(), read_delimited)
        return layout.checked(read(path, layout))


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


READERS: dict[str, Callable[[Path, Layout], Table]] = {
    ".json": read_json_table,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".npz": read_npz,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
}
