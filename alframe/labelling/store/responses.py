"""Who said what of a row, and how sure they were.

The table is made on first use, in either format: 0.1.0 passes it by, and misreads nothing for that.
"""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

OWNER = ""  # the labeller of an answer that names none; such an answer is final
UNSURE, SKIPPED = "unsure", "skipped"
TABLE = """CREATE TABLE IF NOT EXISTS responses (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL REFERENCES asked (id),
    labeller TEXT NOT NULL,
    label TEXT NOT NULL,
    mark TEXT NOT NULL,
    note TEXT NOT NULL,
    source TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
)"""


class Response(NamedTuple):
    """One person's word on one row. The label may be empty, and the mark is empty, "unsure" or "skipped"."""

    id: str
    labeller: str = OWNER
    label: str = ""
    mark: str = ""
    note: str = ""


def get_responses(connection: sqlite3.Connection) -> list[Response]:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'responses'").fetchone():
        return []
    statement = "SELECT id, labeller, label, mark, note FROM responses ORDER BY number"
    return list(map(Response._make, connection.execute(statement)))


def put_responses(connection: sqlite3.Connection, responses: Sequence[Response], source: str) -> None:
    if responses:
        connection.execute(TABLE)
        connection.executemany(
            "INSERT INTO responses (id, labeller, label, mark, note, source) VALUES (?, ?, ?, ?, ?, ?)",
            ((*response, source) for response in responses),
        )
