"""The domain of Mussmann and Dasgupta (2022)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from alframe.errors import InputError, check_whole


@dataclass(frozen=True)
class Sphere:
    """Every point at distance `radius` from the origin. Any of them can be labelled, as class 0 or 1."""

    dim: int
    radius: float = 1.0

    def __post_init__(self) -> None:
        check_whole(self.dim, "dim", 2)
        if not self.radius > 0:
            raise InputError(f"radius must be positive, not {self.radius!r}")

    def sample(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        """(*shape, dim) uniform points, in float64."""
        # Torch draws float32 normals several times faster than float64 ones.
        normal = torch.randn(*shape, self.dim, generator=generator, dtype=torch.float32).double()
        return normal * (self.radius / normal.norm(dim=-1, keepdim=True))
