"""Some rows of a user's data, and the labels that it holds for them."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    SequentialSampler,
    StackDataset,
    Subset,
    default_collate,
)

from alframe.errors import InputError
from alframe.models.batches import BATCH_ROWS, checked, count_rows, in_batches, is_stream, loader_with, take
from alframe.models.collation import with_tensors
from alframe.models.lightning import loader_of
from alframe.models.names import by_name
from alframe.models.parts import inputs_of, is_label, is_tuple
from alframe.tensors import as_array


def count_numbered(data: Any) -> int:
    """How many rows the data has, if each can be fetched by its number."""
    data = checked(data)
    if is_stream(data) or (rows := count_rows(data)) is None:
        raise InputError(
            f"the rows must be fetched by number, and this {type(data).__name__} has none: "
            "give a map-style Dataset, a list or a tensor"
        )
    return rows


def as_dataset(data: Any) -> Any:
    """Something whose item i is row i."""
    data = loader_of(data)
    if isinstance(data, DataLoader):
        return data.dataset
    if isinstance(data, Mapping):
        return StackDataset(**{str(key): as_dataset(column) for key, column in data.items()})
    if sparse.issparse(data):
        return data.tocsr()
    return data.to_numpy() if hasattr(data, "iloc") else data


def take_rows(data: Any, rows: list[int]) -> Any:
    """Those rows, in a form that a model takes as it takes `data`. A loader keeps its collation."""
    data = loader_of(data)
    if isinstance(data, DataLoader):
        order = SequentialSampler(part := Subset(data.dataset, rows))
        batches = BatchSampler(order, data.batch_size or len(rows), drop_last=False)
        return loader_with(data, dataset=part, sampler=order, batch_sampler=batches)
    is_table = isinstance(data, Mapping | list) or hasattr(data, "__array__") or sparse.issparse(data)
    return take(data, rows) if is_table else Subset(data, rows)


def labels_in(data: Any, rows: Sequence[int] | None = None, classes: Any = None) -> np.ndarray:
    """The labels that the data's items hold. Where it names its classes, they are matched to `classes`."""
    data = loader_of(data)
    rows = range(count_numbered(data)) if rows is None else rows
    if isinstance(data, DataLoader) and data.collate_fn is not default_collate:  # which may make the labels
        parts = list(torch.tensor(rows, device="cpu").split(data.batch_size or BATCH_ROWS))
        labels = np.concatenate([label_of(batch) for batch, _ in in_batches(data, parts=parts)])
    else:
        found = [*map(as_array, annotations_in(data, rows))]
        if len({label.shape for label in found}) > 1:
            raise InputError("the data's labels differ in size: for masks or tags, give kind=")
        labels = np.stack(found)
    return by_name(labels[:, 0] if labels.shape[1:] == (1,) else labels, data, classes)


def annotations_in(data: Any, rows: Sequence[int]) -> Iterator[Any]:
    """The label of each of those items as it is, where labels are structured and cannot be stacked."""
    items = as_dataset(data)
    return (_label_part(with_tensors(items[row]), axes=0) for row in rows)


def label_of(batch: Any) -> np.ndarray:
    return as_array(_label_part(batch, axes=1))


def _label_part(batch: Any, axes: int) -> Any:
    """The labels of a batch, or with no `axes` the label of an item."""
    found = []
    if isinstance(batch, Mapping):
        found = [part for key, part in batch.items() if is_label(key)]
    elif is_tuple(batch) if axes else isinstance(batch, tuple):
        # A mask has several numbers a row, but a length, an index or a weight looks like a label.
        found = [part for part in batch[1:-1] if np.ndim(part) == axes] + list(batch[1:][-1:])
    if len(found) != 1:
        raise InputError(
            ("it is unclear which part of an item is its label" if found else "the data holds no labels")
            + ": make its items (input, label), with several inputs in a tuple or a dict, "
            "or give the labels apart, as in test.with_labels(labels)"
        )
    return found[0]


def checksum(data: Any, rows: list[int]) -> int | None:
    """Of the first input of each of those rows; None if that is no array, image or text."""
    items, total = as_dataset(data), 0
    for row in rows:
        part = items[row]
        while isinstance(part, tuple | Mapping):
            part = next(iter(inputs_of(part).values() if isinstance(part, Mapping) else part), None)
        try:
            array = as_array(part)
        except (TypeError, ValueError):  # ragged or sparse
            return None
        if array.dtype == object:
            return None
        total = zlib.crc32(array.tobytes(), total)
    return total
