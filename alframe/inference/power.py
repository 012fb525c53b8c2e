"""How many more labels would settle a question that an interval leaves open."""

import math
from typing import Any

from alframe.stats.intervals import z_score

POWER = 0.8  # the customary power of a test


def margin_for(distance: float, level: float) -> float:
    """How far an interval may reach from its value, to exclude a threshold at `distance` with `POWER`."""
    z = z_score(level)
    return distance * z / (z + z_score(2 * POWER - 1))


def labels_needed(result: Any, threshold: float, rows: float) -> int | None:
    """About how many more labels would put the interval wholly on one side of `threshold`.

    It is the usual sample size for a test of power `POWER`, if the true value is the estimate and the
    variance falls as 1 / labels - 1 / rows. Pending labels are among those counted.

    Args:
        rows: how many rows could be labelled in all. With all of them, the value is exact.

    Returns:
        0 if the interval is already on one side, and None if there is no estimate or no interval.
    """
    if result.low > threshold or result.high < threshold or result.labels >= rows:
        return 0
    low, high = result.provisional or (result.low, result.high)
    margin = result.value - low if result.value > threshold else high - result.value
    if not math.isfinite(margin):
        return None
    shrink = (margin_for(abs(result.value - threshold), result.level) / margin) ** 2 if margin else 1
    share = shrink * (1 / result.labels - 1 / rows) + 1 / rows
    if not share:
        return None
    more = max(math.ceil(1 / share) - result.labels, result.pending, 1)
    step = 10 ** max(0, len(str(more)) - 2)  # two figures are all that it is good for
    return int(min(math.ceil(more / step) * step, rows - result.labels))
