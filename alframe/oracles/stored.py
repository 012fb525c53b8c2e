"""An oracle for experiments, where every label is already known."""

from typing import Any

import numpy as np
import pandas as pd

from alframe.core import Oracle, Query
from alframe.tensors import as_array


class StoredLabels(Oracle):
    """Looks up each row in `labels`, which has one for every row of the pool."""

    batched = True

    def __init__(self, labels: Any) -> None:
        try:
            self._labels = as_array(labels)
        except ValueError:  # they differ in size, as masks may
            self._labels = np.fromiter(labels, object)
        self._indexed = labels.copy() if isinstance(labels, pd.Series | pd.DataFrame) else None

    def label(self, query: Query) -> Any:
        rows = query.require_rows().numpy()
        # With their index, the pool can tell whether they are in its order.
        return self._labels[rows] if self._indexed is None or rows.ndim > 1 else self._indexed.iloc[rows]
