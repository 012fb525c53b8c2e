"""Kernel herding, and what is computed from its picks: pure mathematics on tensors."""

from alframe.kernels.discrepancy import mmd
from alframe.kernels.herding import herd

__all__ = ["herd", "mmd"]
