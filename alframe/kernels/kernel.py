"""The choice of kernel."""

from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor

from alframe.errors import check_whole, choose
from alframe.kernels.features import median_distance, whiten
from alframe.tensors import check_positive

KERNELS = ("rbf", "laplacian", "linear", "polynomial")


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

    def fitted(self, features: Tensor) -> tuple[Tensor, Self]:
        """The features as the kernel sees them, and the kernel with nothing left to take from them."""
        features = whiten(features) if self.whiten else features
        bandwidth = self.bandwidth or median_distance(features, self.whiten)
        return features, replace(self, bandwidth=bandwidth, whiten=False)

    @property
    def radial(self) -> bool:
        """Whether the kernel depends on the distance alone."""
        return self.name in ("rbf", "laplacian")

    @property
    def power(self) -> int:
        """The power to which the product of two rows is raised."""
        return int(self.degree) if self.name == "polynomial" else 1
