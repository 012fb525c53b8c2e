"""Some rows of a user's data, and the labels that it holds for them."""

import copy
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    IterableDataset,
    SequentialSampler,
    StackDataset,
    Subset,
)

from alframe.errors import InputError
from alframe.models.batches import count_rows, in_batches
from alframe.models.binding import is_label
from alframe.tensors import as_array

_NO_LABELS = "so give the test set its labels: test.with_labels(labels)"


def count_numbered(data: Any) -> int:
    """How many rows the data has, if each can be fetched by its number."""
    source = data.dataset if isinstance(data, DataLoader) else data
    rows = None if isinstance(source, IterableDataset) else count_rows(data)
    if rows is None:
        raise InputError(
            f"a test set needs rows that can be fetched by number, and this {type(data).__name__} has none: "
            "pass a list, a tensor, or a Dataset with __getitem__ and __len__"
        )
    return rows


def as_dataset(data: Any) -> Any:
    """Something whose item i is row i."""
    if isinstance(data, DataLoader):
        return data.dataset
    if isinstance(data, Mapping):
        return StackDataset(**{str(key): as_dataset(column) for key, column in data.items()})
    if sparse.issparse(data):
        return data.tocsr()
    return data.to_numpy() if hasattr(data, "iloc") else data


def take_rows(data: Any, rows: list[int]) -> Any:
    """Those rows, in a form that a model takes as it takes `data`. A loader keeps its collation."""
    if isinstance(data, DataLoader):
        twin, part = copy.copy(data), Subset(data.dataset, rows)
        order = SequentialSampler(part)
        batches = BatchSampler(order, data.batch_size or len(rows), drop_last=False)
        vars(twin).update(dataset=part, sampler=order, batch_sampler=batches)  # these cannot be assigned
        return twin
    if isinstance(data, Mapping):
        return {key: take_rows(column, rows) for key, column in data.items()}
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if isinstance(data, Tensor) and data.is_sparse:
        return data.index_select(0, torch.tensor(rows, device=data.device))
    if isinstance(data, Tensor | np.ndarray) or sparse.issparse(data):
        return as_dataset(data)[rows]
    return [data[row] for row in rows] if isinstance(data, list) else Subset(data, rows)


def labels_in(data: Any, rows: list[int]) -> np.ndarray:
    """The labels that the data's items hold, as a loader collates them."""
    if isinstance(data, DataLoader):
        batches = in_batches(take_rows(data, rows), data.batch_size or len(rows))
        return np.concatenate([as_array(_label(batch, 1)) for batch in batches])
    items = as_dataset(data)
    return np.stack([as_array(_label(items[row], 0)) for row in rows])


def checksum(data: Any, rows: list[int]) -> int | None:
    """Of the first input of each of those rows; None if that is no array, image or text."""
    items, total = as_dataset(data), 0
    for row in rows:
        part = items[row]
        while isinstance(part, tuple | Mapping):
            inputs = (
                (value for key, value in part.items() if not is_label(key))
                if isinstance(part, Mapping)
                else part
            )
            part = next(iter(inputs), None)
        try:
            array = as_array(part)
        except (TypeError, ValueError):  # ragged or sparse
            return None
        if array.dtype == object:
            return None
        total = zlib.crc32(array.tobytes(), total)
    return total


def _label(item: Any, axes: int) -> Any:
    """The label of an item, or with one leading axis the labels of a batch."""
    if isinstance(item, Mapping):
        found = [part for key, part in item.items() if is_label(key)]
    elif isinstance(item, tuple) or (isinstance(item, list) and (axes or np.ndim(item[0]))):
        found = list(item[1:])
        if len(found) > 1:  # a mask has several numbers a row, but an index or a weight looks like a label
            found = [part for part in found if np.ndim(part) == axes]
    else:
        found = []
    if len(found) != 1:
        what = "it is unclear which part of an item is its label" if found else "the data holds no labels"
        raise InputError(f"{what}, {_NO_LABELS}")
    return found[0]
