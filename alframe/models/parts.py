"""What a batch is made of, and which part of it is the label."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from lightning_utilities import apply_to_collection
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from alframe.errors import InputError

LABEL_KEYS = {"label", "labels", "label_ids", "target", "targets", "y", "y_true"}


def is_label(key: Any) -> bool:
    return str(key).lower() in LABEL_KEYS


def is_text(batch: Any) -> bool:
    return isinstance(batch, tuple | list) and all(isinstance(part, str) for part in batch)


def is_tuple(batch: Any) -> bool:
    """Whether its entries are the parts of each row, and not the rows. Collation makes tuples lists."""
    return isinstance(batch, tuple | list) and not isinstance(batch, PackedSequence) and not is_text(batch)


def tensors_in(batch: Any) -> list[Tensor]:
    """Those with an axis, at any depth. Packed sequences come padded, a row each."""
    found: list[Any] = []
    kinds = (Tensor, PackedSequence)
    apply_to_collection(batch, kinds, lambda part: found.append(part) or part, allow_frozen=True)  # type: ignore[func-returns-value]
    padded = (part if isinstance(part, Tensor) else pad_packed_sequence(part, True)[0] for part in found)
    return [tensor for tensor in padded if tensor.ndim]


def label_key(batch: Any, axes: int = 1) -> Any:
    """The key or place of a batch's label, or with no `axes` an item's. None if it has no label."""
    keys: list[Any] = []
    if isinstance(batch, Mapping):
        keys = [key for key in batch if is_label(key)]
    elif is_tuple(batch) if axes else isinstance(batch, tuple):
        keys = list(range(1, len(batch)))
        if len(keys) > 1:  # a mask has several numbers a row, but an index or a weight looks like a label
            keys = [key for key in keys if np.ndim(batch[key]) == axes] or keys[-1:]
    if len(keys) > 1:
        raise InputError(
            f"it is unclear which of an item's parts {keys[0]!r} and {keys[1]!r} is its label: "
            "make the items (input, label), with several inputs in a tuple or a dict"
        )
    return keys[0] if keys else None


def hide_label(batch: Any) -> Any:
    """The same batch with None for its label."""
    if (key := label_key(batch)) is None:
        return batch
    if isinstance(batch, Mapping):
        return {**batch, key: None}
    parts = [None if place == key else part for place, part in enumerate(batch)]
    return type(batch)(*parts) if hasattr(batch, "_fields") else parts


def inputs_of(batch: Any) -> Any:
    """A batch without its label."""
    key = label_key(batch)
    if isinstance(batch, Mapping):
        return {name: part for name, part in batch.items() if name != key}
    parts = [part for place, part in enumerate(batch) if place != key] if is_tuple(batch) else [batch]
    return parts[0] if len(parts) == 1 else parts
