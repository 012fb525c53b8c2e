"""The study's format, which is its file's `user_version`.

Formats 1 and 2 lack some tables, a column and some settings. They are read as they are, and their first write
migrates them, in its own transaction.
"""

import hashlib
import re
import sqlite3
from importlib import resources
from pathlib import Path

from alframe.errors import InputError

APPLICATION, FORMAT = int.from_bytes(b"ALFR"), 3
HANDED_OUT = re.compile(  # by the releases that kept no list of their files
    r"to_label(-.+)?\.(csv|html)|to_label_instructions\.txt|disagreements\.(csv|html)"
    r"|label_studio_(tasks(-.+)?\.json|config\.xml)"
)


def create(connection: sqlite3.Connection) -> None:
    """Make the tables that the file lacks."""
    schema = resources.files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
    for statement in re.split(r";$", schema, flags=re.MULTILINE):  # executescript would commit
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def checked_format(connection: sqlite3.Connection, path: Path) -> int:
    statement = "SELECT * FROM pragma_application_id, pragma_user_version"
    application, version = connection.execute(statement).fetchone()
    if application != APPLICATION:
        raise InputError(f"{path} is not a study")
    if version > FORMAT:
        raise InputError(
            f"{path} is from a newer alframe: its format is version {version}, "
            f"and this one reads up to {FORMAT}; upgrade alframe"
        )
    return version


def migrate(connection: sqlite3.Connection, folder: Path) -> None:
    create(connection)
    connection.execute("ALTER TABLE images ADD COLUMN original TEXT NOT NULL DEFAULT ''")
    # Any earlier answer may be in a file that comes back again.
    connection.execute(
        "INSERT INTO accepted SELECT id, '', label, '', 0, 0 FROM answers "
        "UNION SELECT id, labeller, label, '', 0, 0 FROM responses"
    )
    statement = "SELECT json_extract(json, '$.scores') FROM documents WHERE name = 'settings'"
    (benchmark,) = connection.execute(statement).fetchone()
    for path in folder.iterdir():
        if path.is_file() and (path.name == "samples.json" if benchmark else HANDED_OUT.fullmatch(path.name)):
            connection.execute("INSERT INTO files VALUES (?, ?)", (path.name, digest(path.read_bytes())))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
