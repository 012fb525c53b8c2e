"""Other arrays by row, which a pool carries for users' own strategies and metrics."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alframe.tensors import as_array, as_tensor


class Extras(Mapping[str, Any]):
    """Arrays by name: CPU tensors for numbers, and NumPy arrays for all else.

    Args:
        given: arrays, which are copied.
        readers: functions that give further arrays when they are first wanted, such as a file's columns.
    """

    def __init__(
        self, given: Mapping[str, Any], readers: Mapping[str, Callable[[], Any]] | None = None
    ) -> None:
        self.given = {name: _copied(values, name) for name, values in given.items()}
        self._readers, self._read = dict(readers or {}), dict(self.given)

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(f"the pool has no extra array {name!r}: it has {', '.join(self) or 'none'}")
        if name not in self._read:
            self._read[name] = _copied(self._readers[name](), name)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self.given or name in self._readers

    def __iter__(self) -> Iterator[str]:
        return iter(self.given | self._readers)

    def __len__(self) -> int:
        return len(self.given | self._readers)

    def __repr__(self) -> str:
        return f"Extras({', '.join(self)})"

    def subset(self, rows: Tensor) -> "Extras":
        readers = {name: partial(self._take, name, rows) for name in self._readers}
        return Extras({name: self._take(name, rows) for name in self.given}, readers)

    def _take(self, name: str, rows: Tensor) -> Any:
        values = self[name]
        return values[rows if isinstance(values, Tensor) else rows.numpy()]


def _copied(values: Any, name: str) -> Tensor | np.ndarray:
    if isinstance(values, Tensor):
        return values.detach().to(torch.device("cpu"), copy=True)
    try:
        array = as_array(values)
    except ValueError:  # rows of unequal length
        array = np.fromiter(values, object, len(values))
    return as_tensor(array, name).clone() if array.dtype.kind in "biuf" else array.copy()
