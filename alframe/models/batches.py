"""A user's data in batches, with each row where the data has it."""

import copy
from collections.abc import Iterator, Mapping, Sized
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, RandomSampler, SequentialSampler, default_collate

from alframe.errors import InputError, check_whole
from alframe.models.collation import Collate, ReorderedError, collate, collate_in_order
from alframe.models.lightning import loader_of
from alframe.models.parts import is_text, is_tuple, tensors_in
from alframe.tensors import as_tensor, on_cpu

BATCH_ROWS = 256


def checked(data: Any) -> Any:
    """The data, or a DataModule's loader. Refuses a loader whose rows are not those of its data set."""
    data = loader_of(data)
    readable = _is_loader_or_array(data) or is_stream(data) or isinstance(data, Sized)
    if isinstance(data, tuple | str | set) or not readable:
        raise InputError(
            f"data must be a Dataset, a DataLoader, a list or a tensor, not {type(data).__name__}"
        )
    if not isinstance(data, DataLoader) or is_stream(data):
        return data
    own_batches = data.batch_size is None and data.batch_sampler is not None
    sampler: Any = data.batch_sampler if own_batches else data.sampler
    size = count_rows(data.dataset) or 0
    plain = type(sampler) is SequentialSampler or (type(sampler) is RandomSampler and not sampler.replacement)
    if not plain or len(sampler) != size:
        rows = np.array([row for part in sampler for row in part] if own_batches else list(sampler), object)
        if not np.array_equal(np.sort(rows), np.arange(size)):
            raise InputError(
                f"the loader's {type(sampler).__name__} may skip or repeat rows: "
                "pass its dataset, or torch.utils.data.Subset(dataset, indices)"
            )
    return data


def is_stream(data: Any) -> bool:
    return isinstance(data.dataset if isinstance(data, DataLoader) else data, IterableDataset)


def count_rows(data: Any) -> int | None:
    """How many rows `in_batches` should give, where the data says."""
    if isinstance(data, DataLoader):  # without a batch sampler, each item is a batch of its own
        return None if data.batch_sampler is None else count_rows(data.dataset)
    if isinstance(data, Mapping):
        return common_length({key: count_rows(column) for key, column in data.items()})
    try:
        return data.shape[0] if sparse.issparse(data) else len(data)
    except TypeError:
        return None


def common_length(lengths: Mapping[Any, int | None]) -> int | None:
    if len({*lengths.values()}) > 1:
        raise InputError("lengths differ: " + ", ".join(f"{key} has {n} rows" for key, n in lengths.items()))
    return next(iter(lengths.values()), 0)


def in_batches(
    data: Any, batch_size: int = BATCH_ROWS, parts: list[Tensor] | None = None, collate_fn: Collate = collate
) -> Iterator[tuple[Any, int]]:
    """Each batch of `checked` data, with its number of rows.

    Args:
        parts: the rows of each batch; by default, all in order. A part may come one row at a time.
        collate_fn: for items, unless the data is a loader with its own.
    """
    size = getattr(data, "batch_size", None) if isinstance(data, DataLoader) else None
    size, count = size or check_whole(batch_size, "batch_size"), count_rows(data)
    rows = None if parts is None else [part.tolist() for part in parts]
    if rows is None and count is not None and not is_stream(data):
        rows = [list(range(start, min(start + size, count))) for start in range(0, count, size)]
    if isinstance(data, DataLoader) or not (isinstance(data, Mapping) or _is_loader_or_array(data)):
        loader = data if isinstance(data, DataLoader) else DataLoader(data, size)
        batches = _from_loader(loader, rows, collate_fn, whole=parts is None)
    else:
        batches = ((_take(data, part, "data"), len(part)) for part in rows or ())
    yield from iter(on_cpu(lambda: next(batches, None)), None)


def _is_loader_or_array(data: Any) -> bool:
    return isinstance(data, DataLoader) or hasattr(data, "__array__") or sparse.issparse(data)


def take(column: Any, rows: list[int]) -> Any:
    """Some rows of a list, array or table, as one of its kind. Only they are read, so it may lie on disk."""
    if isinstance(column, Mapping):
        return {key: take(part, rows) for key, part in column.items()}
    if isinstance(column, Tensor):
        return column.index_select(0, torch.tensor(rows, dtype=torch.int64, device=column.device))
    if hasattr(column, "iloc") or sparse.issparse(column):
        return column.iloc[rows] if hasattr(column, "iloc") else column.tocsr()[rows]
    return column[rows] if isinstance(column, np.ndarray) else [column[row] for row in rows]


def _take(column: Any, rows: list[int], name: str) -> Any:
    """The same as tensors, or lists of strings."""
    if isinstance(column, Mapping):
        return {key: _take(part, rows, str(key)) for key, part in column.items()}
    part = take(column, rows)
    if isinstance(part, Tensor | list):
        return collate(part) if isinstance(part, list) else part.detach().to_dense()
    part = part.toarray() if sparse.issparse(part) else np.asarray(part)
    return part.tolist() if part.ndim == 1 and isinstance(part[0], str) else as_tensor(part, name)


class _Batches(list[list[int]]):
    """A batch sampler that notes whether it was followed, which a subclass of DataLoader need not do."""

    followed = False

    def __iter__(self) -> Iterator[list[int]]:
        self.followed = True
        return super().__iter__()


def loader_with(loader: DataLoader[Any], **changes: Any) -> DataLoader[Any]:
    """A copy, which keeps a subclass's own behaviour. Its samplers cannot be assigned, hence `vars`."""
    vars(other := copy.copy(loader)).update(changes)
    return other


def _from_loader(
    given: DataLoader[Any], rows: list[list[int]] | None, collate_fn: Collate, whole: bool
) -> Iterator[tuple[Any, int]]:
    loader = loader_with(given, drop_last=False, persistent_workers=False, in_order=True, generator=None)
    if given.batch_sampler is not None:
        own = given.collate_fn is not default_collate
        loader.collate_fn = partial(collate_in_order, given.collate_fn) if own else collate_fn
    if is_stream(given):  # workers would interleave its rows, or each repeat them all
        loader = loader_with(loader, num_workers=0, prefetch_factor=None, timeout=0)
    else:
        loader = loader_with(loader, sampler=SequentialSampler(given.dataset))  # type: ignore[arg-type]
    if rows is None:
        yield from ((batch, _rows_in(batch)) for batch in loader)
        return
    order, done = _Batches(rows), 0
    try:
        for batch in loader_with(loader, batch_sampler=order):
            if not order.followed and not (whole and isinstance(given.sampler, SequentialSampler)):
                raise InputError(f"this {type(given).__name__} cannot be read in order: pass its dataset")
            yield batch, len(rows[done]) if order.followed else _rows_in(batch)
            done += 1
    except ReorderedError:
        yield from _from_loader(given, [[row] for part in rows[done:] for row in part], collate_fn, False)


def _rows_in(batch: Any) -> int:
    """Going by its first part."""
    first = batch[0] if is_tuple(batch) else batch
    return len(first) if is_text(first) else next(map(len, tensors_in(first)), 0)
