"""The files that a study writes for people."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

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


def render(template: str, **values: Any) -> str:
    """A page from templates/, in which every value stays text."""
    return _templates().get_template(template).render(values)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("alframe.labelling"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = counted
    return environment
