"""Users' files, read as people and their tools save them."""

from alframe.tables.columns import Columns
from alframe.tables.labelled import read_labelled_pool
from alframe.tables.predictions import Predictions
from alframe.tables.reading import read_predictions

__all__ = ["Columns", "Predictions", "read_labelled_pool", "read_predictions"]
