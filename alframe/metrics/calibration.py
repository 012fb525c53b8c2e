"""Whether a classifier is right as often as it says."""

from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import Metric, totals

BINS = 10  # part of the metric's definition


class CalibrationError(Metric):
    """The gap between confidence and accuracy, in bins of equal width, weighted by their rows."""

    name, bounds, greater_is_better, smooth = "ece", (0.0, 1.0), False, True

    def check(self, pool: Pool) -> None:
        super().check(pool)
        if pool.confidence is None:
            pool.require_scores(self.name)

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        sure = confidence(pool, rows)
        return binned(sure), (pool.predictions[rows] == labels).double() - sure

    def reduce(self, statistics: tuple[Tensor, Tensor], weights: Tensor) -> Tensor:
        bins, gaps = statistics
        return totals(weights * gaps, bins, BINS).abs().sum(-1) / weights.sum(-1)


def confidence(pool: Pool, rows: Tensor, purpose: str = "calibration") -> Tensor:
    """(n,) float64 probability that the model gives to its own prediction."""
    if pool.class_scores is None and pool.confidence is not None:
        return pool.confidence[rows]
    return pool.require_probs(purpose, rows, pool.predictions[rows]).double()


def binned(probabilities: Tensor) -> Tensor:
    return (BINS * probabilities).long().clamp(max=BINS - 1)
