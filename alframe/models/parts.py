"""What a batch is made of, and which part of it is the label."""

from collections.abc import Mapping
from typing import Any

from lightning_utilities import apply_to_collection
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

LABEL_KEYS = {"label", "labels", "label_ids", "target", "targets", "y", "y_true"}
TENSORS = (Tensor, PackedSequence)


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
    apply_to_collection(batch, TENSORS, lambda part: found.append(part) or part, allow_frozen=True)  # type: ignore[func-returns-value]
    padded = (part if isinstance(part, Tensor) else pad_packed_sequence(part, True)[0] for part in found)
    return [tensor for tensor in padded if tensor.ndim]


def hide_label(batch: Any) -> Any:
    """The same batch with None for its label."""
    if isinstance(batch, Mapping):
        return {**batch, **dict.fromkeys(filter(is_label, batch))}
    if not is_tuple(batch) or len(batch) < 2:
        return batch
    return type(batch)(*batch[:-1], None) if hasattr(batch, "_fields") else [*batch[:-1], None]


def inputs_of(batch: Any) -> Any:
    """A batch without its label."""
    if isinstance(batch, Mapping):
        return {key: part for key, part in batch.items() if not is_label(key)}
    return batch if not is_tuple(batch) else batch[0] if len(batch) <= 2 else batch[:-1]
