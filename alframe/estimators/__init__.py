"""What the labels prove."""

from alframe.estimators.active_surrogate import ActiveSurrogate
from alframe.estimators.difference import Difference
from alframe.estimators.held_out import HeldOut
from alframe.estimators.horvitz_thompson import HorvitzThompson
from alframe.estimators.lure import Lure
from alframe.estimators.mean import SampleMean
from alframe.estimators.quadrature import KernelQuadrature
from alframe.estimators.regression import Regression
from alframe.estimators.sequence import ConfidenceSequence
from alframe.estimators.sphere_error import SphereError

__all__ = [
    "ActiveSurrogate",
    "ConfidenceSequence",
    "Difference",
    "HeldOut",
    "HorvitzThompson",
    "KernelQuadrature",
    "Lure",
    "Regression",
    "SampleMean",
    "SphereError",
]
