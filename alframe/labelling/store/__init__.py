"""A study's one file, which holds its predictions, draws and answers."""

from alframe.labelling.store.contents import FURTHER, INITIAL, Store, open_store
from alframe.labelling.store.database import NoStudyError
from alframe.labelling.store.formats import digest
from alframe.labelling.store.records import OWNER, SKIPPED, UNSURE, Accepted, Answer, Copy, Response

__all__ = [
    "FURTHER",
    "INITIAL",
    "OWNER",
    "SKIPPED",
    "UNSURE",
    "Accepted",
    "Answer",
    "Copy",
    "NoStudyError",
    "Response",
    "Store",
    "digest",
    "open_store",
]
