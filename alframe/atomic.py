"""Files that are either whole or as they were, whenever their writer is killed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alframe.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path with the same suffix to write to, which becomes `path` on success.

    A file that is replaced keeps its permissions, and its new content is private until it has them.
    """
    temporary, exists = path.with_name(f".{os.getpid()}-{path.name}"), path.is_file()
    try:
        if exists:
            temporary.touch(0o600)
        yield temporary
        with temporary.open("rb+") as file:  # or a power cut could keep the name and lose the content
            os.fsync(file.fileno())
        if exists:
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    """Give `path` this text, unless it has it."""
    data = text.encode()
    try:
        if not (path.is_file() and path.read_bytes() == data):
            with replacing(path) as temporary:
                temporary.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
