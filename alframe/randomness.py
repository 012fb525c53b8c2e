"""Explicit generators. They live on the CPU, so that a seed means the same on every device."""

import numpy as np
import torch
from torch import Tensor

from alframe.errors import check_whole


def derive_seed(seed: int, *stream: int) -> int:
    """A seed of its own for each stream of `seed`."""
    sequence = np.random.SeedSequence(check_whole(seed, "seed", 0), spawn_key=stream)
    return int(sequence.generate_state(1)[0])


def make_generator(seed: int, *stream: int) -> torch.Generator:
    """An independent generator for each stream of `seed`."""
    return torch.Generator().manual_seed(derive_seed(seed, *stream))


def uniform(generator: torch.Generator, *shape: int) -> Tensor:
    """Float64 draws from [0, 1)."""
    return torch.rand(shape, generator=generator, dtype=torch.float64)
