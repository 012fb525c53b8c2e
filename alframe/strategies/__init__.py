"""What to label next."""

from alframe.strategies.boundary_refit import BoundaryRefit
from alframe.strategies.boundary_sgd import BoundarySGD
from alframe.strategies.herding import Herding
from alframe.strategies.random import Random
from alframe.strategies.uncertainty import Uncertainty

__all__ = ["BoundaryRefit", "BoundarySGD", "Herding", "Random", "Uncertainty"]
