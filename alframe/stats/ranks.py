"""Orders and ranks, which survive any miscalibration that keeps the order."""

import numpy as np
import torch
from torch import Tensor


def shuffled_argsort(scores: Tensor, generator: torch.Generator) -> Tensor:
    """Indices that sort a vector upwards, with ties in random order."""
    shuffle = torch.randperm(len(scores), generator=generator, dtype=torch.int32).long().to(scores.device)
    return shuffle[scores[shuffle].argsort(stable=True)]


def rank_span(values: Tensor) -> tuple[Tensor, Tensor]:
    """For each value, the share of all values below it, and the share equal to it."""
    _, place, counts = np.unique(values.numpy(), return_inverse=True, return_counts=True)
    below, tied = (counts.cumsum() - counts) / len(values), counts / len(values)
    return torch.from_numpy(below[place]), torch.from_numpy(tied[place])


def mid_ranks(values: Tensor) -> Tensor:
    """Ranks inside (0, 1). Ties share the middle of their span."""
    below, tied = rank_span(values)
    return below.add_(tied, alpha=0.5)
