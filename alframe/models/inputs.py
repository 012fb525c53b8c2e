"""The inputs of a Dataset, read in batches when they are needed and never with their labels."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, default_collate

from alframe.errors import InputError
from alframe.models.batches import collate
from alframe.models.binding import is_label
from alframe.randomness import seeded
from alframe.tensors import as_array

BATCH_ROWS = 256


class Inputs:
    """Some rows of a Dataset or tensor. It holds only their numbers, so the data may be larger than memory.

    Args:
        data: its items are inputs, `(input, label)` pairs or dicts. Of a DataLoader, the data set, the
            `collate_fn` and the workers are used.

    >>> Inputs([(torch.ones(2, 3), 0), (torch.ones(2, 3), 1)])[torch.tensor([1])].flattened().shape
    torch.Size([1, 6])
    """

    def __init__(self, data: Any) -> None:
        dataset = data.dataset if isinstance(data, DataLoader) else data
        if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__getitem__"):
            raise InputError("a learner needs rows by their number: give a map-style Dataset, or a list")
        self._data, self._rows = data, torch.arange(len(dataset))  # type: ignore[arg-type]
        if not len(self):
            raise InputError("the data set is empty")

    @classmethod
    def of(cls, data: Any) -> "Inputs":
        return data if isinstance(data, Inputs) else cls(data)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Tensor) -> Self:
        part = copy.copy(self)
        part._rows = self._rows[rows]
        return part

    def batches(self, places: Iterable[Tensor] | None = None) -> Iterator[Any]:
        """A batch for each tensor of `places`; by default, every row in order."""
        parts = self._rows.split(BATCH_ROWS) if places is None else [self._rows[part] for part in places]
        return (_split(batch)[0] for batch in _load(self._data, parts))

    def flattened(self) -> Tensor:
        """(n, d) numbers, all in memory, for what cannot read batches."""
        with seeded(0):
            batches = list(self.batches())
        if not isinstance(batches[0], Tensor):
            raise InputError(f"only tensors can be flattened, not inputs in a {type(batches[0]).__name__}")
        return torch.cat(batches).reshape(len(self), -1)


def as_matrix(inputs: Tensor | Inputs) -> Tensor:
    """`inputs` with one row of numbers each."""
    return inputs.flattened() if isinstance(inputs, Inputs) else inputs


def labelled_batches(data: Any, rows: Tensor | None = None) -> Iterator[tuple[Any, np.ndarray]]:
    """The inputs and labels of `rows`, or of all rows of a data set or a stream, in order."""
    for batch in _load(data, None if rows is None else rows.split(BATCH_ROWS)):
        inputs, labels = _split(batch)
        if labels is None:
            raise InputError(
                "the data's items have no label: make them (input, label), or dicts with 'label'"
            )
        labels = as_array(labels)
        yield inputs, labels[:, 0] if labels.shape[1:] == (1,) else labels


def read_labels(data: Any, rows: Tensor | None = None) -> np.ndarray:
    with seeded(0):
        return np.concatenate([labels for _, labels in labelled_batches(data, rows)])


def _load(data: Any, parts: Iterable[Tensor] | None) -> DataLoader[Any]:
    """A batch for each of `parts`, or all rows. A loader neither shuffles here nor drops a batch."""
    given = data if isinstance(data, DataLoader) else DataLoader(data)
    if given.batch_sampler is None:
        raise InputError("give the DataLoader a batch_size, or pass its data set")
    streams = isinstance(given.dataset, IterableDataset)
    return DataLoader(
        given.dataset,
        batch_size=BATCH_ROWS if parts is None else 1,
        batch_sampler=None if parts is None else [part.tolist() for part in parts],
        collate_fn=_collate if given.collate_fn is default_collate else given.collate_fn,
        num_workers=0 if streams else given.num_workers,  # each worker might repeat a stream
        worker_init_fn=given.worker_init_fn,
    )


def _collate(items: list[Any]) -> Any:
    if isinstance(items[0], tuple) and isinstance(items[0][0], Image):  # torchvision's, with no transform
        from torchvision.transforms.functional import to_tensor

        items = [(to_tensor(image), *rest) for image, *rest in items]
    return collate(items)


def _split(batch: Any) -> tuple[Any, Any]:
    """A batch's inputs, and its labels or None."""
    if isinstance(batch, Mapping):
        keys = [key for key in batch if is_label(key)]
        if len(keys) > 1:
            raise InputError(f"the data's items hold both {keys[0]!r} and {keys[1]!r}: keep one as the label")
        return {key: batch[key] for key in batch if key not in keys}, batch[keys[0]] if keys else None
    if not isinstance(batch, tuple | list) or isinstance(batch[0], str):
        return batch, None
    if len(batch) > 2:
        raise InputError(
            f"the data's items have {len(batch)} parts: make them (input, label), "
            "with several inputs in a tuple or a dict"
        )
    return batch[0], batch[1] if len(batch) == 2 else None
