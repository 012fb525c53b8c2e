"""Orders and ranks, which survive any miscalibration that keeps the order."""

import numpy as np
import torch
from torch import Tensor


def shuffled_argsort(scores: Tensor, generator: torch.Generator) -> Tensor:
    """Indices that sort a vector upwards, with ties in random order."""
    shuffle = torch.randperm(len(scores), generator=generator, dtype=torch.int32).numpy()
    _, order = _sort(scores.cpu().double().numpy()[shuffle])
    order[:] = shuffle[order]
    return torch.from_numpy(order).to(scores.device)


def rank_span(values: Tensor) -> tuple[Tensor, Tensor]:
    """For each value, the share of all values below it, and the share equal to it."""
    keys, order = _sort(values.numpy().astype(np.float64))
    edges = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True])
    counts = np.diff(edges)
    # Both counts in one integer, so that one pass of scattered writes serves.
    keys[order] = (edges[:-1] << 32 | counts).repeat(counts)
    np.right_shift(keys, 32, out=order)
    keys &= 2**32 - 1
    return torch.from_numpy(order / len(keys)), torch.from_numpy(keys / len(keys))


def mid_ranks(values: Tensor) -> Tensor:
    """Ranks inside (0, 1). Ties share the middle of their span."""
    below, tied = rank_span(values)
    return below.add_(tied, alpha=0.5)


def _sort(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted keys of float64 values, which they overwrite, and their stable order.

    Each value's last bits make way for its index, since sorting plain integers is several times faster than
    an argsort. Values that agree to about eight digits may therefore tie, in a vector of ten million.
    """
    spare, order = len(values).bit_length(), np.arange(len(values))
    values += 0.0  # turns -0.0 into 0.0
    keys = values.view(np.int64)
    keys[keys < 0] ^= np.iinfo(np.int64).max  # negative floats count the other way
    keys &= -1 << spare
    keys |= order
    keys.sort()
    np.bitwise_and(keys, (1 << spare) - 1, out=order)
    keys >>= spare
    return keys, order
