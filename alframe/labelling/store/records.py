"""The rows of a study's tables."""

from typing import NamedTuple

OWNER = ""  # the labeller of an answer that names none; such an answer is final
UNSURE, SKIPPED = "unsure", "skipped"


class Answer(NamedTuple):
    id: str
    label: str
    source: str
    time: str


class Response(NamedTuple):
    """One person's word on one row. The label may be empty, and the mark is empty, "unsure" or "skipped"."""

    id: str
    labeller: str = OWNER
    label: str = ""
    mark: str = ""
    note: str = ""


class Accepted(NamedTuple):
    """An answer taken from a page, or with no `browser` from a sheet, and the row's revision after it."""

    id: str
    labeller: str
    label: str
    browser: str
    serial: int
    revision: int


class Copy(NamedTuple):
    """An image, and the digest of its file. Formats 1 and 2 have no digest, and kept small files whole."""

    path: str
    uri: str
    original: str = ""
