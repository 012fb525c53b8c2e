"""The choice of kernel."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from torch import Tensor

from alframe.errors import InputError, check_whole, choose

KERNELS = ("rbf", "laplacian", "linear", "polynomial")


def check_positive(value: Any, name: str) -> float:
    """`value` as a float, if it is one finite number above zero."""
    number = value.item() if isinstance(value, Tensor) and value.numel() == 1 else value
    if isinstance(number, bool) or not isinstance(number, Real) or not 0 < float(number) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(number)


@dataclass(frozen=True)
class Kernel:
    """A checked choice of kernel, with h the bandwidth (the median distance between rows if None).

    rbf         exp(-|x - y|^2 / (2 h^2))
    laplacian   exp(-|x - y| / h)
    linear      x . y
    polynomial  (1 + x . y / h^2)^degree
    """

    name: str = "rbf"
    bandwidth: float | None = None
    degree: int = 3
    whiten: bool = False

    def __post_init__(self) -> None:
        choose(dict.fromkeys(KERNELS), self.name, "kernel")
        check_whole(self.degree, "degree")
        if self.bandwidth is not None:
            check_positive(self.bandwidth, "bandwidth")

    @property
    def radial(self) -> bool:
        """Whether the kernel depends on the distance alone."""
        return self.name in ("rbf", "laplacian")

    @property
    def power(self) -> int:
        """The power to which the product of two rows is raised."""
        return int(self.degree) if self.name == "polynomial" else 1
