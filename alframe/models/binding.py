"""Which parts of a batch are a model's arguments."""

from collections.abc import Iterator, Mapping, Sequence
from inspect import Parameter
from typing import Any

from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from alframe.errors import InputError
from alframe.models.nested import is_text

LABEL_KEYS = {"label", "labels", "label_ids", "target", "targets", "y", "y_true"}
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def bindings(batch: Any, parameters: list[Parameter], labelled: bool) -> Iterator[Arguments]:
    """The ways to hand `batch` to a `forward` with these parameters, to be tried in this order."""
    if isinstance(batch, Mapping):
        yield from _from_dict(batch, parameters)
    elif isinstance(batch, tuple | list) and not is_text(batch) and not isinstance(batch, PackedSequence):
        yield from _from_tuple(batch, parameters, labelled)
    else:
        yield (batch,), {}


def is_label(key: Any) -> bool:
    return str(key).lower() in LABEL_KEYS


def is_mask(value: Any, inputs: Any) -> bool:
    """Whether `value` holds a 0 or a 1 for each position of `inputs`."""
    if not (_is_table(value) and _is_table(inputs) and value.shape[:2] == inputs.shape[:2]):
        return False
    return bool(((value == 0) | (value == 1)).all())


def _is_table(value: Any) -> bool:
    """Whether `value` has several numbers a row, and so is no class, index or weight."""
    return isinstance(value, Tensor) and value.ndim > 1 and value.numel() > len(value)


def _is_padding(value: Any, inputs: Any) -> bool:
    """Whether `value` is a mask whose rows each change at most once, which labels would not."""
    return is_mask(value, inputs) and bool((value.bool().diff(dim=1).sum(1) <= 1).all())


def _from_dict(batch: Mapping[Any, Any], parameters: list[Parameter]) -> Iterator[Arguments]:
    names = [one.name for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    required = {one.name for one in parameters if one.default is one.empty}
    inputs = {key: part for key, part in batch.items() if key in required or not is_label(key)}
    named = {name: inputs[name] for name in names if name in inputs}
    tables = {key: part for key, part in inputs.items() if _is_table(part)}
    if any(one.kind is one.VAR_KEYWORD for one in parameters):
        if named or not names:
            yield (), inputs
            yield (), named | tables  # without ids and the like
            return
    elif named:
        given = [key for key in tables if "mask" in str(key) and key not in named]
        taken = [name for name in names if "mask" in name]
        if given and taken and not named.keys() & set(taken):
            raise InputError(
                f"the batch has {given[0]!r} and the model takes {taken[0]!r}: give them one name"
            )
        yield (), named
        if len(names) > 1:
            return
    tensors = [part for part in inputs.values() if isinstance(part, Tensor)] or list(inputs.values())
    if len(tensors) == 1 and names[:1] != ["batch"]:
        yield (tensors[0],), {}
    yield (inputs,), {}
    yield (dict(batch),), {}  # for a model that always computes its loss
    if len(tables) == 1:
        yield tuple(tables.values()), {}


def _from_tuple(items: Sequence[Any], parameters: list[Parameter], labelled: bool) -> Iterator[Arguments]:
    """Required parameters take the first items. With `labelled`, the last of the rest is the label."""
    positional = [one for one in parameters if one.kind in POSITIONAL]
    count = max(1, sum(one.default is one.empty for one in positional))
    if labelled and isinstance(items[0], Mapping | tuple | list) and not is_text(items[0]):  # (inputs, label)
        yield from bindings(items[0], parameters, labelled=False)
        if count > 1:
            yield tuple(items[:count]), {}
        return
    leading, rest = tuple(items[:count]), list(items[count:])
    optional = [one.name for one in positional[count:] if one.default is None]
    if labelled:
        rest = [item for item in rest if isinstance(item, Tensor)]
        takes_mask = any("mask" in name for name in optional)
        if rest and not (takes_mask and _is_padding(rest[-1], items[0])):
            rest.pop()
    kinds = {one.kind for one in parameters}
    masked = any(is_mask(item, items[0]) for item in rest) and (optional or Parameter.VAR_KEYWORD in kinds)
    if Parameter.VAR_POSITIONAL in kinds:
        yield (*leading, *rest), {}
    elif labelled and not masked and (not optional or is_label(optional[0])):
        yield leading, {}
    elif (named := _match(rest, optional, items[0])) is not None:
        yield leading, named
    elif labelled:
        raise InputError(
            f"it is unclear which of a batch's {len(items)} items are the model's arguments: "
            "name them, as in torch.utils.data.StackDataset(input_ids=..., attention_mask=...)"
        )
    if not labelled:
        yield (items,), {}
        yield tuple(items), {}


def _match(items: list[Tensor], names: list[str], inputs: Any) -> dict[str, Tensor] | None:
    """The optional parameter that each item is, or None where that is unclear."""
    found = {}
    # Tokenizers and models put the mask in different places. Token types look like one, but start with 0.
    masks = [item for item in items if is_mask(item, inputs)]
    masks = masks if len(masks) == 1 else [mask for mask in masks if mask[:, 0].all()]
    mask_names = [name for name in names if "mask" in name]
    if len(masks) == 1 and mask_names:
        found[mask_names[0]] = masks[0]
        items, names = [item for item in items if item is not masks[0]], [n for n in names if n not in found]
    if len(items) > len(names):
        return None
    for item, name in zip(items, names, strict=False):
        if "mask" in name or is_label(name) or not (_is_table(item) or "len" in name):
            return None
        found[name] = item
    return found
