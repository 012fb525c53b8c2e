"""Ranks, which survive any miscalibration that keeps the order."""

import numpy as np
import torch
from torch import Tensor


def rank_span(values: Tensor) -> tuple[Tensor, Tensor]:
    """For each value, the share of all values below it, and the share equal to it."""
    # NumPy sorts a vector several times faster than torch does on the CPU.
    place, counts = map(
        torch.from_numpy, np.unique(values.numpy(), return_inverse=True, return_counts=True)[1:]
    )
    tied = counts.double() / len(values)
    return (tied.cumsum(0) - tied)[place], tied[place]


def mid_ranks(values: Tensor) -> Tensor:
    """Ranks inside (0, 1). Ties share the middle of their span."""
    below, tied = rank_span(values)
    return below.add_(tied, alpha=0.5)
