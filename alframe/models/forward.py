"""Calling a model on one batch: by the user's `forward`, or by the convention of docs/models.md."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from inspect import Parameter
from typing import Any

import torch
from lightning_utilities import apply_to_collection
from torch import Tensor, nn

from alframe.errors import InputError
from alframe.models.lightning import prepared, step_of
from alframe.models.modules import parameters_of, placement, unwrapped
from alframe.models.parts import TENSORS, inputs_of, is_text, is_tuple, tensors_in

Forward = Callable[[Any, Any], Any]
"""From a model and a batch, which is on the model's device, to the model's output."""

SAY_FORWARD = "Say how to call it, as in forward=lambda model, batch: model({})"


def call(model: Any, batch: Any, forward: Forward | None = None) -> Any:
    """The model's output on `batch`."""
    if forward is not None and not callable(forward):
        raise InputError(f"forward must be a function of the model and a batch, not {forward!r}")
    with explained(lambda: f"the model failed on ({_describe(batch)})", lambda: _advice(batch, forward)):
        placed = _to(batch, placement(model)) if isinstance(model, nn.Module) else batch
        if forward is not None:
            return forward(model, placed)
        step = step_of(inner := unwrapped(model))
        return step(prepared(inner, placed)) if step else call_module(model, placed)


@contextmanager
def explained(what: Callable[[], str], advice: Callable[[], str]) -> Iterator[None]:
    """Turns what a model raises on input that does not fit it into one line."""
    try:
        yield
    except (InputError, torch.OutOfMemoryError):
        raise
    except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(f"{what()}: {type(error).__name__}: {cause}. {advice()}".strip()) from error


def call_module(model: nn.Module, batch: Any) -> Any:
    """A dict gives the keywords of the module's `forward`, and a tuple its required arguments."""
    inner = unwrapped(model)
    parameters, batch = parameters_of(inner), prepared(inner, batch)
    first = batch[0] if is_tuple(batch) and len(batch) <= 2 else None  # as in (inputs, label)
    if isinstance(batch, Mapping) or isinstance(first, Mapping):
        args, kwargs = _from_dict(batch if first is None else first, parameters)
    elif is_tuple(first) and len(parameters) > 1:
        args, kwargs = _from_tuple([*first, None], parameters)  # type: ignore[misc]
    else:
        args, kwargs = _from_tuple(batch if is_tuple(batch) else [batch], parameters)
    if len(args) == 1 and _is_measurements(args[0], model):
        args = [args[0].to(placement(model).dtype)]
    return model(*args, **kwargs)


def _from_dict(batch: Any, parameters: list[Parameter]) -> tuple[list[Any], dict[str, Any]]:
    names = [one.name for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    inputs = inputs_of(batch)
    if names and inputs.keys().isdisjoint(names):
        tensors = [part for part in inputs.values() if isinstance(part, Tensor)] or list(inputs.values())
        return (tensors if len(tensors) == 1 and names[0] != "batch" else [inputs]), {}
    given, taken = ([key for key in keys if "mask" in str(key)] for keys in (inputs, names))
    if given and taken and set(given).isdisjoint(taken):
        raise InputError(f"the batch has {given[0]!r} and the model takes {taken[0]!r}: give them one name")
    args = [inputs.pop(name) for name in names[: _count_required(parameters)]]  # as an export wants them
    takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters)
    return args, {key: part for key, part in inputs.items() if takes_all or key in names}


def _from_tuple(items: Any, parameters: list[Parameter]) -> tuple[list[Any], dict[str, Any]]:
    count = max(1, _count_required(parameters))
    args, rest, kwargs = list(items[:count]), list(items[count:]), {}
    optional = [one.name for one in parameters[count:] if one.default is None or one.kind is one.VAR_KEYWORD]
    mask = next((name for name in optional if "mask" in name), None)
    if mask and rest and _per_position(rest[0], args[0]) and _is_padding(rest[0]):
        kwargs[mask] = rest.pop(0)
    if len(rest) > 1 or (rest and optional and _per_position(rest[0], args[0])):
        raise InputError(
            f"it is unclear which of a batch's {len(items)} items are the model's arguments. "
            + SAY_FORWARD.format(f"batch[0], {mask or 'attention_mask'}=batch[1]" if optional else "batch[0]")
        )
    return args, kwargs


def _count_required(parameters: list[Parameter]) -> int:
    return sum(one.default is one.empty and one.kind < one.VAR_POSITIONAL for one in parameters)


def _per_position(item: Any, inputs: Any) -> bool:
    return isinstance(item, Tensor) and item.ndim == 2 and item.shape == getattr(inputs, "shape", ())[:2]


def _is_padding(mask: Tensor) -> bool:
    """Whether it holds zeros and ones that change at most once in a row, which labels would not."""
    return bool((mask == mask.bool()).all() & (mask.bool().diff().sum(1) <= 1).all())


def _is_measurements(table: Any, model: nn.Module) -> bool:
    """Whether whole numbers go to a linear layer, and so are no token ids. Bytes would need a scale."""
    if not isinstance(table, Tensor) or table.is_floating_point() or not table.dtype.is_signed:
        return False
    layers = [part for part in model.modules() if list(part.parameters(recurse=False))]
    looks_up = any(isinstance(layer, nn.Embedding | nn.EmbeddingBag) for layer in layers)
    return table.ndim == 2 and bool(layers) and isinstance(layers[0], nn.Linear) and not looks_up


def _to(batch: Any, like: Tensor) -> Any:
    """A copy on that device and of that float type, since a model may work in place on the caller's data."""

    def move(part: Any) -> Any:
        if not isinstance(part, Tensor):  # a packed sequence
            return part.to(like.device)._replace(data=move(part.data))
        return part.to(like.device, like.dtype if part.is_floating_point() else part.dtype, copy=True)

    def place(part: Any) -> Any:
        if hasattr(part, "to") and not isinstance(part, (*TENSORS, Mapping)):
            return part.to(like.device)  # such as a batch of graphs
        return part if part is None else apply_to_collection(part, TENSORS, move, allow_frozen=True)

    return list(map(place, batch)) if type(batch) is list else place(batch)


def _describe(batch: Any) -> str:
    if isinstance(batch, Mapping):
        return ", ".join(f"{key}={_describe(part)}" for key, part in batch.items() if part is not None)
    if isinstance(batch, Tensor):
        return f"{str(batch.dtype).removeprefix('torch.')}{list(batch.shape)}"
    if is_tuple(batch):
        return ", ".join(_describe(part) for part in batch[:5] if part is not None)
    return "text" if is_text(batch) else type(batch).__name__


def _advice(batch: Any, forward: Forward | None) -> str:
    if forward is not None:
        return "The batch's last part is taken for its label." * (is_tuple(batch) and batch[-1] is None)
    if is_text(batch[0] if is_tuple(batch) else batch):
        return "Pass the tokenizer's output, or a pipeline as the model."
    if any(tensor.dtype == torch.uint8 for tensor in tensors_in(batch)[:1]):
        return "Turn bytes into floats, scaled as they were in training."
    part = f"[{next(iter(batch))!r}]" if isinstance(batch, Mapping) else "[0]" * is_tuple(batch)
    return SAY_FORWARD.format(f"batch{part}")
