"""Whether a classifier is right as often as it says."""

from torch import Tensor

from alframe.data import Pool
from alframe.metrics.base import Metric

BINS = 10  # part of the metric's definition


class CalibrationError(Metric):
    """The gap between confidence and accuracy, in bins of equal width, weighted by their rows."""

    name, bounds, greater_is_better, smooth, plug_in = "ece", (0.0, 1.0), False, True, False

    def check(self, pool: Pool) -> None:
        super().check(pool)
        if pool.confidence is None:
            pool.require_probs(self.name)

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        return self.gaps(pool, rows, labels, weights).abs().sum(-1)

    def gaps(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        sure = confidence(pool, rows)
        bins, gaps = binned(sure), (pool.predictions[rows] == labels).double() - sure
        totals = weights.new_zeros(*weights.shape[:-1], BINS).index_add(-1, bins, weights * gaps)
        return totals / weights.sum(-1, keepdim=True)


def confidence(pool: Pool, rows: Tensor) -> Tensor:
    """(n,) float64 probability that the model gives to its own prediction."""
    if pool.probs is None and pool.confidence is not None:
        return pool.confidence[rows]
    return pool.require_probs("calibration")[rows, pool.predictions[rows]].double()


def binned(probabilities: Tensor) -> Tensor:
    return (BINS * probabilities).long().clamp(max=BINS - 1)
