"""A study's one file, which holds its predictions, draws and answers."""

from alframe.labelling.store.contents import INHERITED, Answer, Store, open_store
from alframe.labelling.store.database import NoStudyError
from alframe.labelling.store.responses import OWNER, SKIPPED, UNSURE, Response

__all__ = [
    "INHERITED",
    "OWNER",
    "SKIPPED",
    "UNSURE",
    "Answer",
    "NoStudyError",
    "Response",
    "Store",
    "open_store",
]
