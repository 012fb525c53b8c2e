"""An oracle for experiments, where every label is already known."""

from typing import Any

from alframe.core import Oracle, Query
from alframe.tensors import as_array


class StoredLabels(Oracle):
    """Looks up each row in `labels`, which has one for every row of the pool."""

    batched = True

    def __init__(self, labels: Any) -> None:
        self._labels = as_array(labels)

    def label(self, query: Query) -> Any:
        return self._labels[query.require_rows().numpy()]
