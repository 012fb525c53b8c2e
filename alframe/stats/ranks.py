"""Orders and ranks, which survive any miscalibration that keeps the order."""

import numpy as np
import torch
from torch import Tensor


def shuffled_argsort(scores: Tensor, generator: torch.Generator) -> Tensor:
    """Indices that sort a vector upwards, with ties in random order."""
    values = scores.cpu().numpy()
    order = values.argsort()
    steps = np.r_[True, values[order[1:]] != values[order[:-1]], True]
    tied = np.flatnonzero(~(steps[:-1] & steps[1:]))
    luck = torch.rand(len(values), generator=generator, dtype=torch.float64).numpy()
    order[tied] = order[tied[(steps.cumsum()[tied] + luck[order[tied]]).argsort()]]
    return torch.from_numpy(order).to(scores.device)


def rank_span(values: Tensor) -> tuple[Tensor, Tensor]:
    """For each value, the share of all values below it, and the share equal to it."""
    _, place, counts = np.unique(values.numpy(), return_inverse=True, return_counts=True)
    below, tied = (counts.cumsum() - counts) / len(values), counts / len(values)
    return torch.from_numpy(below[place]), torch.from_numpy(tied[place])


def mid_ranks(values: Tensor) -> Tensor:
    """Ranks inside (0, 1). Ties share the middle of their span."""
    below, tied = rank_span(values)
    return below.add_(tied, alpha=0.5)
