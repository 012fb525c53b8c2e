"""The study's one SQLite file: its transactions, and arrays inside it."""

import hashlib
import io
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alframe.errors import InputError
from alframe.labelling.store import formats

FILE = "study.sqlite"
LOCK_TIMEOUT = 120  # seconds to wait for another writer
BUSY_TIMEOUT = 0.1  # seconds of that at a time, since SQLite does not heed Ctrl-C while it waits
CHUNK_BYTES = 1 << 20


class NoStudyError(InputError):
    """There is no file, or its first writer never finished."""


@contextmanager
def transaction(folder: Path, *, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
    """A connection whose writes are all kept if the block ends well, and otherwise none.

    Writers take turns from the start, so whatever one has read still holds when it writes.
    """
    path = folder / FILE
    missing = NoStudyError(f"there is no study in {folder}: start one with `alframe select`")
    try:
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        elif not path.is_file():
            raise missing
        with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT, isolation_level=None)) as connection:
            # The rollback journal keeps the study in one file. EXTRA makes a commit outlast a power cut.
            _retrying(connection, "PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the drive's cache
            connection.execute("PRAGMA page_size = 32768")  # of a new file; large arrays need fewer writes
            connection.execute("PRAGMA foreign_keys = ON")
            _retrying(connection, "BEGIN IMMEDIATE" if write else "BEGIN")
            if _retrying(connection, "SELECT 1 FROM sqlite_master").fetchone():
                if formats.checked_format(connection, path) < formats.FORMAT and write:
                    formats.migrate(connection, folder)
            elif create:
                formats.create(connection)
            else:
                raise missing
            yield connection
            _retrying(connection, "COMMIT")
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot use {path}: {error}; nothing was changed") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged, or is not a study: {error}") from error
    except OSError as error:
        raise InputError(f"cannot use {error.filename or path}: {error.strerror}") from error


def put_array(connection: sqlite3.Connection, array: np.ndarray | pa.Array) -> str:
    """Store an array, unless an equal one is there, and return its name."""
    parts: list[Any] = []
    if isinstance(array, np.ndarray):
        array, header = np.require(array, requirements="C"), io.BytesIO()
        np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
        parts, data = [header.getvalue()], array.reshape(-1).view(np.uint8).data  # np.save would copy it
    else:
        batch, sink = pa.record_batch([array], ["text"]), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as stream:
            stream.write_batch(batch)
        data = memoryview(sink.getvalue())
    parts += [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    rows = ((digest.hexdigest(), number, part) for number, part in enumerate(parts))
    connection.executemany("INSERT OR IGNORE INTO arrays VALUES (?, ?, ?)", rows)
    return digest.hexdigest()


def get_array(connection: sqlite3.Connection, name: str) -> Any:
    parts = connection.execute("SELECT data FROM arrays WHERE name = ? ORDER BY part", (name,))
    data = b"".join(part for (part,) in parts)
    if hashlib.sha256(data).hexdigest() != name:
        raise sqlite3.DatabaseError("an array does not match its checksum")
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return np.load(io.BytesIO(data), allow_pickle=False)
    return pa.ipc.open_stream(data).read_next_batch().column(0)


def _retrying(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Run a statement that needs a lock, as soon as the others let go of it."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
