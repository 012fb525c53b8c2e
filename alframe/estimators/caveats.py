"""What each interval assumes, in words, and when it has been measured to fall short."""

import math

from alframe.metrics import Metric

EXACT = "Every row is labelled, so the value is exact."
SETTLED = "Every row that can matter is labelled, so the value is exact."
_SCOPE = " It describes this pool, and takes the labels as true."
SCORE_INTERVAL = (
    "The interval is approximate: it assumes that errors grow smoothly likelier with the model's doubt."
    + _SCOPE
)
WEIGHTED_INTERVAL = (
    "The interval is approximate: it assumes that no unlabelled row has a loss far beyond those seen."
    + _SCOPE
)
UNKNOWN_CHANCES = "No interval: the rows were not drawn with known chances, so the value may be far off."
LOOSE_RATIO = (
    "Misses of a rare class are easily overlooked, so the value may be far too high: go by the interval."
)
FEW_LABELS = 30


def warnings(metric: Metric, labels: int) -> tuple[str, ...]:
    found = []
    if labels < FEW_LABELS:
        found.append(f"With fewer than {FEW_LABELS} labels, the interval is only a rough guide.")
    if math.isinf(metric.bounds[1] - metric.bounds[0]):
        found.append(
            f"{metric.name} has no upper limit. A few unlabelled rows with very large losses can put the "
            "true value above the interval more often than its level says."
        )
    return tuple(found)
