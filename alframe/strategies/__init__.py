"""What to label next."""

from alframe.strategies.active_testing import ActiveTesting
from alframe.strategies.badge import Badge
from alframe.strategies.balanced_herding import BalancedHerding
from alframe.strategies.bald import Bald
from alframe.strategies.boundary_refit import BoundaryRefit
from alframe.strategies.boundary_sgd import BoundarySGD
from alframe.strategies.contenders import Contenders
from alframe.strategies.crossing import Crossing
from alframe.strategies.herding import Herding
from alframe.strategies.importance import Importance
from alframe.strategies.k_center import KCenter
from alframe.strategies.max_herding import MaxHerding
from alframe.strategies.model_picker import ModelPicker
from alframe.strategies.proxy_herding import ProxyHerding
from alframe.strategies.random import Random
from alframe.strategies.refitting import Refitting
from alframe.strategies.stratified import Stratified
from alframe.strategies.uncertainty import Uncertainty
from alframe.strategies.uncertainty_herding import UncertaintyHerding

__all__ = [
    "ActiveTesting",
    "Badge",
    "BalancedHerding",
    "Bald",
    "BoundaryRefit",
    "BoundarySGD",
    "Contenders",
    "Crossing",
    "Herding",
    "Importance",
    "KCenter",
    "MaxHerding",
    "ModelPicker",
    "ProxyHerding",
    "Random",
    "Refitting",
    "Stratified",
    "Uncertainty",
    "UncertaintyHerding",
]
