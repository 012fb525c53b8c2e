"""The inputs of a Dataset, read in batches when they are needed and never with their labels."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from PIL.Image import Image
from scipy import sparse
from torch import Tensor

from alframe.errors import InputError
from alframe.models.batches import BATCH_ROWS, in_batches, take
from alframe.models.collation import collate
from alframe.models.lightning import loader_of
from alframe.models.parts import hide_label, inputs_of, is_label, is_text
from alframe.models.rows import count_numbered
from alframe.randomness import seeded
from alframe.tensors import as_array


class Inputs:
    """Some rows of a Dataset or table. It holds only their numbers, so the data may be larger than memory.

    Args:
        data: what `Pool.from_model` takes, but no stream. Of a DataModule, the training data is used.

    >>> Inputs([(torch.ones(2, 3), 0), (torch.ones(2, 3), 1)])[torch.tensor([1])].flattened().shape
    torch.Size([1, 6])
    """

    def __init__(self, data: Any) -> None:
        self.data = loader_of(data, ("train",))
        if isinstance(data, pd.DataFrame) and (named := [name for name in data if is_label(name)]):
            raise InputError(f"the column {named[0]!r} may hold the labels: drop it, or rename it")
        self._rows = torch.arange(count_numbered(self.data))
        if not len(self):
            raise InputError("the data set is empty")

    @classmethod
    def of(cls, data: Any) -> "Inputs":
        return data if isinstance(data, Inputs) else cls(data)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Tensor) -> Self:
        part = copy.copy(self)
        part._rows = self._rows[rows.cpu()]
        return part

    def read(self, places: Iterable[Tensor] | None = None) -> Iterator[tuple[Any, int]]:
        """The loader's batches with None for the labels, each with its number of rows."""
        parts = self._rows.split(BATCH_ROWS) if places is None else [self._rows[part] for part in places]
        batches = in_batches(self.data, parts=list(parts), collate_fn=collate_images)
        return ((hide_label(batch), rows) for batch, rows in batches)

    def batches(self, places: Iterable[Tensor] | None = None) -> Iterator[Any]:
        """A batch of inputs for each tensor of `places`; by default, every row in order."""
        return (inputs_of(batch) for batch, _ in self.read(places))

    def table(self) -> Any:
        """In memory, as scikit-learn takes them: texts, a DataFrame, a sparse matrix or (n, d) numbers."""
        if isinstance(self.data, pd.DataFrame) or sparse.issparse(self.data):
            return take(self.data, self._rows.tolist())
        with seeded(0):
            first = next(self[torch.tensor([0])].batches())
            if is_text(first):
                return [text for batch in self.batches() for text in batch]
            if isinstance(first, Mapping) and all(np.ndim(column) == 1 for column in first.values()):
                frame = pd.concat(map(_frame, self.batches()), ignore_index=True)
                return frame.iloc[:, 0].tolist() if len(first) == 1 and is_text(*first.values()) else frame
        return as_array(self.flattened())

    def flattened(self) -> Tensor:
        """(n, d) numbers, all in memory, for what cannot read batches."""
        with seeded(0):
            batches = list(self.batches())
        if not isinstance(batches[0], Tensor):
            raise InputError(f"only tensors can be flattened, not inputs in a {type(batches[0]).__name__}")
        if len({batch.shape[1:] for batch in batches}) > 1:
            raise InputError("only inputs of one size can be flattened")
        return torch.cat(batches).reshape(len(self), -1)


def _frame(batch: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({name: as_array(column) for name, column in batch.items()})


def as_matrix(inputs: Tensor | Inputs) -> Tensor:
    """`inputs` with one row of numbers each."""
    return inputs.flattened() if isinstance(inputs, Inputs) else inputs


def collate_images(items: list[Any]) -> Any:
    """Also takes torchvision's data sets with no transform."""
    if isinstance(items[0], tuple) and isinstance(items[0][0], Image):
        from torchvision.transforms.functional import to_tensor

        items = [(to_tensor(image), *rest) for image, *rest in items]
    return collate(items)
