"""What the labels prove."""

from alframe.estimators.held_out import HeldOut
from alframe.estimators.mean import SampleMean
from alframe.estimators.quadrature import KernelQuadrature
from alframe.estimators.sphere_error import SphereError

__all__ = ["HeldOut", "KernelQuadrature", "SampleMean", "SphereError"]
