"""Users' files, read as people save them."""

from alframe.tables.predictions import Predictions, read_labelled_pool, read_predictions

__all__ = ["Predictions", "read_labelled_pool", "read_predictions"]
