"""A study's one file, which holds its predictions, draws and answers."""

from alframe.labelling.store.contents import Answer, Store, open_store
from alframe.labelling.store.database import NoStudyError

__all__ = ["Answer", "NoStudyError", "Store", "open_store"]
