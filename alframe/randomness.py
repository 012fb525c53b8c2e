"""Explicit generators. They live on the CPU, so that a seed means the same on every device."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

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


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Borrow the global generators, which are all that dropout, initial weights and transforms can read."""
    gpus = [device] if device is not None and device.type not in ("cpu", "meta") else []
    python, numpy = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(gpus, device_type=gpus[0].type if gpus else "cuda"):
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu) if gpu.type == "cuda" else nullcontext():
                torch.get_device_module(gpu).manual_seed(seed)  # of the current device
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
