"""Tensors inside dicts, lists, tuples and dataclasses."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from torch import Tensor
from torch.nn.utils.rnn import PackedSequence


def nested_map(function: Callable[[Tensor], Tensor], value: Any) -> Any:
    """The same structure, with `function` applied to each tensor in it."""
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, PackedSequence):  # its batch sizes stay on the CPU
        data = function(value.data)
        order = value.sorted_indices
        return PackedSequence(data, value.batch_sizes, None if order is None else order.to(data.device))
    if isinstance(value, Mapping):
        return {key: nested_map(function, part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        parts = [nested_map(function, part) for part in value]
        return type(value)(*parts) if hasattr(value, "_fields") else type(value)(parts)
    if is_dataclass(value) and not isinstance(value, type):
        value = copy.copy(value)
        for field in fields(value):
            object.__setattr__(value, field.name, nested_map(function, getattr(value, field.name)))
    return value


def tensors_in(value: Any) -> list[Tensor]:
    found: list[Tensor] = []

    def note(tensor: Tensor) -> Tensor:
        found.append(tensor)
        return tensor

    nested_map(note, value)
    return found


def is_text(value: Any) -> bool:
    """Whether this is a batch of strings."""
    return isinstance(value, tuple | list) and len(value) > 0 and all(isinstance(part, str) for part in value)


def rows_in(batch: Any) -> int | None:
    """How many rows a batch holds, going by its first entry."""
    if isinstance(batch, PackedSequence):
        return int(batch.batch_sizes[0])
    if is_text(batch) or (isinstance(batch, Tensor) and batch.ndim):
        return len(batch)
    parts = batch.values() if isinstance(batch, Mapping) else batch
    if not isinstance(batch, Mapping | tuple | list):
        parts = [tensor for tensor in tensors_in(batch) if tensor.ndim]
    return next(filter(None, map(rows_in, parts)), None)
