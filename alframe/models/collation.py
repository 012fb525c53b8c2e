"""From items to a batch that holds them in the same order."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

import torch
from lightning_utilities import apply_to_collection
from torch import Tensor
from torch.utils.data import default_collate

from alframe.errors import InputError
from alframe.models.parts import tensors_in
from alframe.tensors import as_tensor

Collate = Callable[[list[Any]], Any]


class ReorderedError(InputError):
    """A `collate_fn` moves the rows of its batch."""


def collate(items: list[Any]) -> Any:
    """torch's default collation, but that a list of numbers is one input and not several."""
    try:
        return default_collate([with_tensors(item) for item in items])
    except TypeError as error:
        raise InputError(
            f"the items cannot be batched, so give the data set a transform to tensors: {error}"
        ) from error
    except RuntimeError as error:
        raise InputError(
            f"the items differ in size, so pad them, or pass a DataLoader with a collate_fn: {error}"
        ) from error


def with_tensors(item: Any) -> Any:
    """The item with each list of numbers as a tensor, and each other list of parts as a tuple."""
    if isinstance(item, Tensor):
        return item
    if _is_numbers(item):
        return as_tensor(item, "data")
    if type(item) in (tuple, list):
        return tuple(map(with_tensors, item))
    return {key: with_tensors(part) for key, part in item.items()} if isinstance(item, Mapping) else item


def _is_numbers(item: Any) -> bool:
    if not isinstance(item, list) or not item:
        return False
    return all(issubclass(kind, Real) for kind in {*map(type, item)}) or all(map(_is_numbers, item))


def collate_in_order(collate_fn: Collate, items: list[Any]) -> Any:
    """The user's batch, unless `collate_fn` sorts it, as packed sequences once needed."""

    def collated(*some: Any) -> Any:  # of copies, since it may work in place
        return collate_fn(apply_to_collection(list(some), Tensor, torch.clone, allow_frozen=True))

    def tensors(batch: Any) -> list[Tensor]:
        return tensors_in(batch) or tensors_in(getattr(batch, "__dict__", None))

    def mirrored(ahead: Tensor, back: Tensor) -> bool:
        axes = (axis for axis, size in enumerate(ahead.shape[:2]) if size == len(items))
        return any(torch.equal(ahead, back.flip(axis)) for axis in axes)

    def equal(batch: Any, other: Any) -> list[bool]:
        return list(map(torch.equal, tensors(batch), tensors(other)))

    def sorts(a: Any, b: Any) -> bool:
        """Whatever its layout, a sorted pair is the same in both orders although its items differ."""
        same = equal(collated(a, b), collated(b, a))
        alike = equal(collated(a, a), collated(b, b)) if any(same) else same
        return any(both and not twins for both, twins in zip(same, alike, strict=False))

    if len(items) == 1:
        return collate_fn(items)
    # Where reversing the items just reverses the rows, no pair needs to be tried.
    in_order = all(map(mirrored, tensors(batch := collated(*items)), tensors(collated(*items[::-1]))))
    if not in_order and any(sorts(a, b) for a, b in pairwise(items)):
        raise ReorderedError("the collate_fn reorders its batch: leave out the sort, or set batch_size=1")
    return batch
