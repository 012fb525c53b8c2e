"""The files that a study writes for people."""

import os
from pathlib import Path

from alframe.errors import InputError


def write_whole(path: Path, text: str) -> None:
    """Give `path` this text, unless it has it. If the writer is killed, the old file is left whole."""
    data, temporary = text.encode(), path.with_name(f".{path.name}.{os.getpid()}")
    try:
        if path.is_file() and path.read_bytes() == data:
            return
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
