"""A layer's output as one vector a row."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, unpack_sequence

from alframe.errors import InputError
from alframe.models.binding import is_mask
from alframe.models.borrowing import parameters_of, unwrapped
from alframe.models.nested import rows_in, tensors_in
from alframe.models.pooling import Layout, layout_after, pooled


@contextmanager
def tapped(model: nn.Module, layer: str | nn.Module) -> Iterator[list[Tensor]]:
    """A list that gains the layer's output, as (rows, features) on the CPU, at each call of the model."""
    inner = unwrapped(model)
    if isinstance(inner, torch.jit.ScriptModule):
        raise InputError("a traced or scripted model hides its layers: pass the original, or features=")
    tap = _Tap(inner, layer, find_layer(model, layer))
    with ExitStack() as stack:
        if "torch._dynamo" in sys.modules:  # compiled code skips new hooks; the import is slow, so only then
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(inner.register_forward_pre_hook(tap.start, with_kwargs=True))
        for module in inner.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                stack.enter_context(module.register_forward_hook(tap.see))
        stack.enter_context(inner.register_forward_hook(tap.finish))
        yield tap.features


def find_layer(model: nn.Module, layer: str | nn.Module) -> nn.Module:
    """A submodule, by its name in the model or in the one that it wraps."""
    if isinstance(layer, nn.Module):
        return unwrapped(model) if layer is model else layer
    for owner in (unwrapped(model), model):
        if found := [
            module for name, module in owner.named_modules(remove_duplicate=False) if name == str(layer)
        ]:
            return found[0]
    names = ", ".join(name for name, _ in unwrapped(model).named_children())
    raise InputError(f"the model has no layer {layer!r}; its top layers are: {names}")


class _Tap:
    """Follows each forward pass up to the layer, to learn which axis holds channels and what is padding."""

    def __init__(self, model: nn.Module, name: Any, layer: nn.Module) -> None:
        self.features: list[Tensor] = []
        self._names = [parameter.name for parameter in parameters_of(model)]
        self._name, self._layer = name if isinstance(name, str) else type(name).__name__, layer
        self._time_first = any(getattr(module, "batch_first", True) is False for module in layer.modules())

    def start(self, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        inputs = dict(zip(self._names, args, strict=False)) | kwargs
        for part in args:
            inputs |= part if isinstance(part, dict) else {}
        self._rows, self._kept = rows_in((args, kwargs)), _real_positions(inputs)
        self._layout: Layout | None = None
        self._seen: list[Tensor] = []

    def see(self, module: nn.Module, args: tuple[Any, ...], output: Any) -> None:
        if (
            self._kept is None
            and isinstance(module, nn.Embedding)
            and module.padding_idx is not None
            and args
        ):
            self._kept = args[0] != module.padding_idx
        self._layout = layout_after(module, output) or self._layout
        if module is self._layer:
            self._seen.append(self._pool(output).to("cpu", torch.float32, copy=True))

    def finish(self, *_: Any) -> None:
        if len(self._seen) != 1:
            raise InputError(
                f"layer {self._name!r} must run exactly once in the model's forward pass, "
                f"and it ran {len(self._seen)} times"
            )
        self.features += self._seen

    def _pool(self, output: Any) -> Tensor:
        first = output[0] if type(output) in (tuple, list) and output else output
        if isinstance(first, PackedSequence):
            return torch.stack([steps.float().mean(0) for steps in unpack_sequence(first)])
        tensors = [tensor for tensor in tensors_in(output) if tensor.ndim]
        if not tensors:
            raise InputError(f"layer {self._name!r} returns no tensor, but {type(output).__name__}")
        values = tensors[0].detach()
        if values.is_nested:
            return torch.stack([steps.float().mean(0) for steps in values.unbind()])
        return pooled(values, self._rows, self._layout, self._kept, self._time_first)


def _real_positions(inputs: dict[str, Any]) -> Tensor | None:
    """(rows, positions), true where the input is no padding, if a mask or the lengths say."""
    sequences = next((tensor for tensor in tensors_in(inputs) if tensor.ndim > 1), None)
    for name, value in inputs.items():
        if "mask" in str(name) and is_mask(value, value) and value.ndim == 2:
            mask = value.bool()
            # Some masks mark the padding. No row is all padding, so a uniform row tells which kind this is.
            marks_padding = not mask.all(1).any() and ("pad" in name or not mask.any(1).all())
            return ~mask if marks_padding and name != "attention_mask" else mask
        if "len" in str(name) and isinstance(value, Tensor) and value.ndim == 1 and sequences is not None:
            return torch.arange(sequences.shape[1], device=value.device) < value[:, None]
    return None
