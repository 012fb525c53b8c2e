"""The one way in which a user's file becomes text."""

from pathlib import Path
from typing import TextIO


def open_text(path: Path) -> TextIO:
    """UTF-8, without a byte-order mark, and with any line ending as a newline."""
    return path.open(encoding="utf-8-sig")


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()
