"""What weighted labels prove: the one interval, and betting for a run that may stop early."""

from alframe.inference.estimate import Estimate
from alframe.inference.interval import Control, interval

__all__ = ["Control", "Estimate", "interval"]
