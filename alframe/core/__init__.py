"""The three interfaces, their records, and the loop."""

from alframe.core.history import History
from alframe.core.interfaces import Oracle, QueryStrategy, RiskEstimator
from alframe.core.loop import Loop
from alframe.core.query import Draw, Query
from alframe.core.stopping import Stopping
from alframe.core.task import Task
from alframe.data import Pool, Sphere
from alframe.inference import Estimate

__all__ = [
    "Draw",
    "Estimate",
    "History",
    "Loop",
    "Oracle",
    "Pool",
    "Query",
    "QueryStrategy",
    "RiskEstimator",
    "Sphere",
    "Stopping",
    "Task",
]
