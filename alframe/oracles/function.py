"""Any function as an oracle. It is defined beside the interface, since the loop itself takes functions."""

from alframe.core.interfaces import FunctionOracle

__all__ = ["FunctionOracle"]
