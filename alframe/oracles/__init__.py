"""Where labels come from."""

from alframe.oracles.function import FunctionOracle
from alframe.oracles.stored import StoredLabels

__all__ = ["FunctionOracle", "StoredLabels"]
