"""A user's data in batches, with each row once and in the data's own order."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    IterableDataset,
    RandomSampler,
    SequentialSampler,
    default_collate,
)

from alframe.errors import InputError, check_whole
from alframe.tensors import as_tensor


def in_batches(data: Any, batch_size: int) -> Iterator[Any]:
    """The batches of a Dataset, DataLoader, tensor, array, list, or dict of columns."""
    check_whole(batch_size, "batch_size")
    batches: Iterator[Any]
    if isinstance(data, tuple | str):
        raise InputError(f"data is a {type(data).__name__}: pass a list or tensor of inputs, or a Dataset")
    if isinstance(data, DataLoader):
        batches = _from_loader(data, batch_size)
    elif isinstance(data, Mapping) or _is_array(data):
        starts = range(0, count_rows(data) or 0, batch_size)
        batches = (_take(data, slice(start, start + batch_size), "data") for start in starts)
    elif isinstance(data, IterableDataset) or (isinstance(data, Sized) and hasattr(data, "__getitem__")):
        batches = _from_loader(DataLoader(data, batch_size, collate_fn=collate), batch_size)  # type: ignore[arg-type]
    else:
        raise InputError(f"data must be a Dataset, a DataLoader or a tensor, not {type(data).__name__}")
    while True:
        with torch.device("cpu"):  # whatever the default device is
            batch = next(batches, StopIteration)
        if batch is StopIteration:
            return
        yield batch


def count_rows(data: Any) -> int | None:
    """How many rows `in_batches` should give, where the data says."""
    if isinstance(data, DataLoader):  # without a batch sampler, each item is a batch of its own
        return None if data.batch_sampler is None else count_rows(data.dataset)
    if isinstance(data, Mapping):
        counts = {key: count_rows(column) for key, column in data.items()}
        if len(set(counts.values())) > 1:
            raise InputError(
                "lengths differ: " + ", ".join(f"{key} has {n} rows" for key, n in counts.items())
            )
        return next(iter(counts.values()), 0)
    if sparse.issparse(data):
        return data.shape[0]
    try:
        return len(data)
    except TypeError:
        return None


def collate(items: list[Any]) -> Any:
    """torch's default collation, but that a list of numbers is one input and not several."""
    try:
        return default_collate([_with_tensors(item) for item in items])
    except TypeError as error:
        raise InputError(
            f"the items cannot be batched, so give the data set a transform to tensors: {error}"
        ) from error
    except RuntimeError as error:
        raise InputError(
            f"the items differ in size, so pad them, or pass a DataLoader with a collate_fn: {error}"
        ) from error


def _with_tensors(item: Any) -> Any:
    if isinstance(item, Mapping):
        return {key: _with_tensors(part) for key, part in item.items()}
    if _is_numbers(item):
        return as_tensor(item, "data")
    return type(item)(map(_with_tensors, item)) if type(item) in (tuple, list) else item


def _is_numbers(item: Any) -> bool:
    return (
        isinstance(item, list) and len(item) > 0 and all(isinstance(x, Real) or _is_numbers(x) for x in item)
    )


def _is_array(data: Any) -> bool:
    return hasattr(data, "__array__") or sparse.issparse(data)


def _take(column: Any, rows: slice, name: str) -> Any:
    """Some rows, as a tensor or a list of strings. Only they are read, so the column may lie on disk."""
    if isinstance(column, Mapping):
        return {key: _take(part, rows, str(key)) for key, part in column.items()}
    if sparse.issparse(column):
        return as_tensor(column.tocsr()[rows].toarray(), name)
    if isinstance(column, Tensor):
        if column.is_sparse:
            return column.index_select(0, torch.arange(len(column), device=column.device)[rows]).to_dense()
        return column[rows].detach()
    part = getattr(column, "iloc", column)[rows]
    if isinstance(part, list):
        return collate(part)
    part = np.asarray(part)
    return part.tolist() if part.ndim == 1 and isinstance(part[0], str) else as_tensor(part, name)


class _InOrder(SequentialSampler):
    """Notes whether it was followed, which a subclass of DataLoader need not do."""

    followed = False

    def __iter__(self) -> Iterator[int]:
        self.followed = True
        return super().__iter__()


def _from_loader(loader: DataLoader[Any], batch_size: int) -> Iterator[Any]:
    # A copy keeps a subclass's own behaviour. Its sampler cannot be assigned, hence `vars`.
    twin = copy.copy(loader)
    vars(twin).update(drop_last=False, persistent_workers=False, in_order=True, generator=None)
    if isinstance(loader.dataset, IterableDataset):
        # Workers would interleave a stream's rows, or each repeat them all.
        vars(twin).update(num_workers=0, prefetch_factor=None, timeout=0)
        yield from twin
        return
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    _check_covers(loader, sampler)
    order = _InOrder(loader.dataset)  # type: ignore[arg-type]
    vars(twin).update(sampler=order)
    if loader.batch_sampler is not None:
        vars(twin).update(batch_sampler=BatchSampler(order, loader.batch_size or batch_size, drop_last=False))
    for batch in twin:
        if not order.followed and not isinstance(sampler, SequentialSampler):
            raise InputError(f"this {type(loader).__name__} cannot be read in order: pass shuffle=False")
        yield batch


def _check_covers(loader: DataLoader[Any], sampler: Any) -> None:
    size = len(loader.dataset)  # type: ignore[arg-type]
    rows: Iterable[Any] = sampler
    if loader.batch_sampler is not None and type(loader.batch_sampler) is not BatchSampler:
        sampler, rows = loader.batch_sampler, (row for batch in loader.batch_sampler for row in batch)
    elif type(sampler) in (SequentialSampler, RandomSampler) and len(sampler) == size:
        return
    if not np.array_equal(np.sort(np.array(list(rows), dtype=object)), np.arange(size)):
        raise InputError(
            f"the loader's {type(sampler).__name__} may skip or repeat rows: pass its dataset or a Subset"
        )
