"""What to label next."""

from alframe.strategies.random import Random

__all__ = ["Random"]
