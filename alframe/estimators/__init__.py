"""What the labels prove."""

from alframe.estimators.mean import SampleMean

__all__ = ["SampleMean"]
