"""When the labels so far are enough."""

import math
from dataclasses import dataclass
from numbers import Real

from alframe.errors import InputError
from alframe.metrics import Metric


@dataclass(frozen=True)
class Stopping:
    """A loop's stopping rule. With both targets, the first to be met stops it.

    Args:
        precision: stop once half the interval's width is at most this.
        threshold: stop once the interval lies wholly above or below this.
    """

    precision: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        check_precision(self.precision)

    def __bool__(self) -> bool:
        return self.precision is not None or self.threshold is not None

    def check(self, metric: Metric) -> None:
        (least, most), threshold = metric.bounds, self.threshold
        if threshold is not None and not (isinstance(threshold, Real) and least < threshold < most):
            raise InputError(f"threshold must lie between {least:g} and {most:g}, not {threshold!r}")

    def reason(self, low: float, high: float) -> str | None:
        """Why this interval is enough: "above", "below" or "precision". None if it is not."""
        if self.threshold is not None and (low > self.threshold or high < self.threshold):
            return "above" if low > self.threshold else "below"
        if self.precision is not None and high - low <= 2 * self.precision:
            return "precision"
        return None


def check_precision(precision: float | None) -> None:
    if precision is not None and not (isinstance(precision, Real) and 0 < precision < math.inf):
        raise InputError(f"precision must be a positive half-width, such as 0.02, not {precision!r}")
