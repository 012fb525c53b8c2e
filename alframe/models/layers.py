"""A layer's output as one vector a row."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, unpack_sequence

from alframe.errors import InputError
from alframe.models.modules import parameters_of, unwrapped
from alframe.models.parts import tensors_in

CHANNELS_FIRST = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
CHANNELS_LAST = (nn.Linear, nn.Embedding, nn.RNNBase, nn.MultiheadAttention)


@contextmanager
def capture_layer(model: nn.Module, layer: str | nn.Module | None) -> Iterator[Callable[[int], Tensor]]:
    """A function from a batch's number of rows to its (rows, features), to call after each batch.

    They are the `layer`'s output, or with None the input of the `nn.Linear` that ran last.
    """
    inner = unwrapped(model)
    if isinstance(inner, torch.jit.ScriptModule):
        raise InputError("a traced or scripted model hides its layers: pass the original, or features=")
    capture = _Capture(None if layer is None else _find_layer(model, layer), layer)
    with ExitStack() as stack:
        if "torch._dynamo" in sys.modules:  # compiled code skips new hooks; the import is slow, so only then
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(inner.register_forward_pre_hook(capture.find_padding, with_kwargs=True))
        for module in inner.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                stack.enter_context(module.register_forward_hook(capture.see))
        yield capture.features


def _find_layer(model: nn.Module, layer: str | nn.Module) -> nn.Module:
    """A submodule, by its name in the model or in the one that it wraps."""
    if isinstance(layer, nn.Module):
        return unwrapped(model) if layer is model else layer
    named = dict(model.named_modules(remove_duplicate=False))
    named |= dict(unwrapped(model).named_modules(remove_duplicate=False))
    if str(layer) not in named:
        names = ", ".join(name for name, _ in unwrapped(model).named_children())
        raise InputError(f"the model has no layer {layer!r}; its top layers are: {names}")
    return named[str(layer)]


class _Capture:
    """Follows a forward pass up to the layer, to learn which axis holds channels and what is padding."""

    def __init__(self, layer: nn.Module | None, name: Any) -> None:
        self._layer, self._name = layer, name if isinstance(name, str) else type(layer).__name__
        self._seen: list[Tensor] = []
        self._kept: Tensor | None = None  # (rows, positions), false at padding
        self._channels: tuple[int, int] | None = None  # their axis and their number

    def find_padding(self, model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        inputs = dict(zip((one.name for one in parameters_of(model)), args, strict=False)) | kwargs
        inputs |= args[0] if args and isinstance(args[0], Mapping) else {}
        for name, value in inputs.items():
            if "mask" in str(name) and isinstance(value, Tensor) and value.ndim == 2:
                self._kept = value == 0 if "key_padding" in name else value != 0  # torch's own mark padding
            elif "len" in str(name) and isinstance(value, Tensor) and value.ndim == 1:
                positions = next((part.shape[1] for part in tensors_in(inputs) if part.ndim > 1), 0)
                self._kept = torch.arange(positions, device=value.device) < value[:, None]

    def see(self, module: nn.Module, args: tuple[Any, ...], output: Any) -> None:
        first = output[0] if type(output) in (tuple, list) and output else output
        if self._kept is None and isinstance(module, nn.Embedding) and module.padding_idx is not None:
            self._kept = args[0] != module.padding_idx if args else None
        if (
            isinstance(module, CHANNELS_FIRST + CHANNELS_LAST)
            and isinstance(first, Tensor)
            and first.ndim > 2
        ):
            axis = 1 if isinstance(module, CHANNELS_FIRST) else -1
            self._channels = axis, first.size(axis)
        if self._layer is None and isinstance(module, nn.Linear):
            self._seen = [args[0].clone()] if args and args[0].ndim == 2 else []
        elif module is self._layer:
            self._seen.append(self._channels_last(first if isinstance(first, PackedSequence) else output))

    def features(self, rows: int) -> Tensor:
        seen, kept, self._seen, self._kept, self._channels = self._seen, self._kept, [], None, None
        if self._layer is None and not seen:
            raise InputError("the module does not end in an nn.Linear: set the learner's layer to embed by")
        if len(seen) != 1:
            raise InputError(
                f"layer {self._name!r} must run once for each batch, and it ran {len(seen)} times"
            )
        values = seen[0].detach().float()
        if values.ndim < 3:
            return values.reshape(1 if rows == 1 and values.ndim < 2 else len(values), -1)
        parts = self._layer.modules() if self._layer else ()
        time_first = any(getattr(part, "batch_first", True) is False for part in parts)
        if values.ndim == 3 and values.shape[1] == rows and (time_first or len(values) != rows):
            values = values.transpose(0, 1)
        if len(values) != rows:
            raise InputError(
                f"the layer's output has {len(values)} rows for a batch of {rows}: choose a later one"
            )
        if kept is not None and kept.ndim == 2 and kept.shape != values.shape[:-1]:
            kept = kept.T
        if kept is None or kept.shape != values.shape[:-1]:
            return values.flatten(1, -2).mean(1)
        kept = kept.to(values.device)[..., None]
        return values.where(kept, 0).flatten(1, -2).sum(1) / kept.flatten(1, -2).sum(1).clamp(min=1)

    def _channels_last(self, output: Any) -> Tensor:
        """A copy, since the next layer may work in place. Sequences of unequal lengths come averaged."""
        if not (tensors := tensors_in(output)):
            raise InputError(f"layer {self._name!r} returns no tensor, but {type(output).__name__}")
        if isinstance(output, PackedSequence) or tensors[0].is_nested:
            sequences = tensors[0].unbind() if tensors[0].is_nested else unpack_sequence(output)
            return torch.stack([steps.float().mean(0) for steps in sequences])
        values = tensors[0].clone()
        if values.ndim < 3:
            return values
        axis, width = self._channels or (-1 if values.ndim == 3 else 1, None)
        moved = [other for other in range(1, values.ndim) if values.shape[other] == width]
        return values.movedim(moved[0] if len(moved) == 1 else axis, -1)
