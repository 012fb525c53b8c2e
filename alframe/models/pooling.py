"""Averaging a layer's output over its positions, whichever axes those are."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from alframe.errors import InputError

CHANNELS_FIRST = (
    *(nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d),
    *(nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.GroupNorm),
    *(nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d, nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d),
    *(nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool2d, nn.AdaptiveMaxPool1d, nn.AdaptiveMaxPool2d),
)
CHANNELS_LAST = (nn.Linear, nn.Embedding, nn.RNNBase, nn.MultiheadAttention)


class Layout(NamedTuple):
    """A tensor's shape and strides, and which of its axes holds the channels."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    axis: int


def layout_after(module: nn.Module, output: Any) -> Layout | None:
    """The layout of a module's output, if its type fixes one."""
    values = output[0] if type(output) is tuple and output else output
    if not isinstance(values, Tensor) or values.is_nested or values.ndim < 3:
        return None
    if isinstance(module, CHANNELS_FIRST):
        return Layout(values.shape, values.stride(), 1)
    # Subclasses of LayerNorm often take channels first.
    if isinstance(module, CHANNELS_LAST) or (
        type(module) is nn.LayerNorm and len(module.normalized_shape) == 1
    ):
        return Layout(values.shape, values.stride(), values.ndim - 1)
    return None


def pooled(
    values: Tensor, rows: int | None, last: Layout | None, kept: Tensor | None, time_first: bool
) -> Tensor:
    """(rows, channels) means over the positions.

    Args:
        last: the layout that the forward pass was last known to have.
        kept: (rows, positions), false at padding.
        time_first: whether the layer takes (positions, rows, channels), as torch's do by default.
    """
    if values.ndim > 2:
        values = values.movedim(_channel_axis(values, last), -1)
        if values.ndim == 3 and values.shape[1] == rows and (time_first or len(values) != rows):
            values = values.transpose(0, 1)
    elif rows == 1:  # it may have been squeezed
        values = values.reshape(1, -1) if values.ndim == 1 else values
    if rows not in (None, len(values)) and values.ndim > 2:
        raise InputError(
            f"the layer's output has {len(values)} rows for a batch of {rows}: choose a later layer"
        )
    if values.ndim <= 2:
        return values.reshape(len(values), -1)
    values = values.float()
    if kept is not None and kept.shape != values.shape[:-1] and kept.ndim == 2:
        kept = kept.T
    if kept is None or kept.shape != values.shape[:-1]:
        return values.flatten(1, -2).mean(1)
    kept = kept.to(values.device)[..., None]
    return values.where(kept, 0).flatten(1, -2).sum(1) / kept.flatten(1, -2).sum(1).clamp(min=1)


def _channel_axis(values: Tensor, last: Layout | None) -> int:
    usual = 2 if values.ndim == 3 else 1
    if last is None:
        return usual
    wide = [axis for axis in range(1, values.ndim) if values.shape[axis] == last.shape[last.axis]]
    if tuple(values.shape) == tuple(last.shape):
        # Where two axes are equally long, only the strides show a transposition.
        moved = [axis for axis in wide if values.stride(axis) == last.strides[last.axis]]
        return moved[0] if moved and last.axis not in moved else last.axis
    if values.ndim == len(last.shape):
        others = [axis for axis in range(values.ndim) if axis != last.axis]
        if last.axis in wide or not wide or all(values.shape[axis] == last.shape[axis] for axis in others):
            return last.axis  # pooled, or joined to other channels
    return wide[0] if len(wide) == 1 else usual
