"""The three interfaces, their records, and the loop."""

from alframe.core.interfaces import Oracle, QueryStrategy, RiskEstimator
from alframe.core.loop import Loop
from alframe.core.pool import Pool
from alframe.core.records import Draw, Estimate, History, Query
from alframe.core.sphere import Sphere
from alframe.core.task import Task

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
    "Task",
]
