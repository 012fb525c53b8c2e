"""Where labels come from."""

from alframe.core.interfaces import FunctionOracle
from alframe.oracles.logistic import LogisticOracle
from alframe.oracles.stored import StoredLabels

__all__ = ["FunctionOracle", "LogisticOracle", "StoredLabels"]
