"""Features made ready for a kernel: checked, measured and whitened."""

import math
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError, RowError
from alframe.tensors import as_floats, as_tensor, float_type, row_blocks

_BANDWIDTH_ROWS = 256  # 32,640 distances for the median
_MIDDLE_ROWS = 31  # the centre only limits rounding, so a rough one will do


def as_table(values: Any) -> Tensor:
    """(rows, columns) numbers, as yet unread. A vector is one column, and an image is flattened."""
    table = as_tensor(values, "features", in_place=True)
    if table.ndim == 0 or table.numel() == 0:
        raise InputError(f"features need at least one row and one column, not shape {tuple(table.shape)}")
    return table.reshape(len(table), -1)


def as_features(values: Any) -> Tensor:
    """The table as finite floats."""
    return as_floats(as_table(values), "features")


def check_table(table: Tensor) -> None:
    """Name the first row that is not finite, with no mask the size of the table."""
    for rows, block in row_blocks(table.shape[1], torch.arange(len(table), device=table.device), table):
        if len(bad := rows[~block.isfinite().all(1)]):
            raise RowError("features", int(bad[0]), "is NaN or infinite")


def subsample(features: Tensor, count: int) -> Tensor:
    """At most `count` rows. They are the same under every seed, so the kernel is too."""
    if len(features) <= count:
        return features
    rows = torch.randint(len(features), (count,), generator=torch.Generator().manual_seed(0))
    return features[rows.to(features.device)]


def middle(features: Tensor) -> Tensor:
    """A point among the rows, which no outlier can drag away."""
    return subsample(features, _MIDDLE_ROWS).to(float_type(features)).median(0).values


def median_distance(features: Tensor, whitened: bool = False) -> float:
    """The median distance between unequal rows of a subsample. It is never zero."""
    sample = subsample(features, _BANDWIDTH_ROWS).double()
    if not sample.isfinite().all():
        check_table(features)
    scale = float(sample.abs().max()) or 1.0  # so that no square overflows
    distances = torch.pdist(sample / scale) * scale
    # Whitening can round two copies of a row differently.
    distances = distances[distances > (1e-5 if whitened else 0)]
    if len(distances):
        return float(distances.median())
    ends = torch.cat(
        [torch.stack(block.double().aminmax(dim=0)) for (block,) in row_blocks(features.shape[1], features)]
    )
    return float((ends.amax(0) - ends.amin(0)).norm()) or 1.0


def whiten(features: Tensor) -> Tensor:
    """Map the rows to zero mean and identity covariance, dropping directions that hold only rounding.

    Any two invertible affine images of the same rows whiten to rotations of each other.
    """
    count, width = features.shape
    # Blocks keep the float64 copies small, but are tall enough for each QR step to pay.
    chunks = features.split(max(2**19 // width, 4 * width))
    mean = torch.stack([chunk.sum(0, dtype=torch.float64) for chunk in chunks]).sum(0) / count
    # In units of each column's largest entry, rounding is the same size in every direction.
    unit = torch.maximum(features.amax(0).double(), -features.amin(0).double())
    unit = unit.where(unit > 0, 1.0)

    # A running QR factor, since forming the covariance would square the condition number.
    triangle = mean.new_empty(0, width)
    for chunk in chunks:
        triangle = torch.linalg.qr(torch.cat([triangle, (chunk - mean) / unit]), mode="r").R
    _, spread, axes = torch.linalg.svd(triangle / math.sqrt(count), full_matrices=False)
    real = spread > max(torch.finfo(features.dtype).eps, 1e-14) * math.sqrt(width)
    if not real.any():
        return features.new_zeros(count, 1)

    transform = (axes[real] / unit).T / spread[real]
    white = features.new_empty(count, transform.shape[1])
    for chunk, target in zip(chunks, white.split(len(chunks[0])), strict=True):
        target.copy_((chunk - mean) @ transform)
    return white
