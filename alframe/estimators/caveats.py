"""What each interval assumes, in words, and when it has been measured to fall short."""

import math

from alframe.core import Estimate, Task
from alframe.data import Classes, Sample
from alframe.metrics import Metric

EXACT = "Every row is labelled, so the value is exact."
SETTLED = "Every row that can matter is labelled, so the value is exact."
SCORE_INTERVAL = (
    "The interval is approximate: it assumes that the chance of a mistake varies smoothly with the model's "
    "confidence, but for a few mistakes that no label has met."
)
SMOOTHED = (
    "The value and the interval are approximate: both rest on a curve of the chance of a mistake, fitted to "
    "these labels."
)
WEIGHTED_INTERVAL = (
    "The interval is approximate: it assumes that no unlabelled row has a loss far beyond those seen."
)
UNKNOWN_CHANCES = "No interval: the rows were not drawn with known chances, so the value may be far off."
FEW_LABELS = 30  # the customary limit of a normal approximation


def exact(value: float, metric: Metric) -> Estimate:
    """The estimate when every row is labelled."""
    return Estimate(value, value, value, undefined(metric, "these rows") if math.isnan(value) else EXACT)


def undefined(metric: Metric, where: str) -> str:
    return f"{metric.name} is undefined on {where}: it would divide by zero, as when no row is of a class."


def warnings(task: Task, labels: int) -> tuple[str, ...]:
    metric, found = task.metric, []
    if labels < FEW_LABELS:
        found.append(f"With fewer than {FEW_LABELS} labels, the interval is only a rough guide.")
    if math.isinf(metric.bounds[1] - metric.bounds[0]) and task.surrogate.mistakes is None:
        found.append(
            f"{metric.name} has no {'upper' if math.isinf(metric.bounds[1]) else 'lower'} limit. A few "
            "unlabelled rows with very large losses can put the true value outside the interval more often "
            "than its level says."
        )
    return tuple(found)


def of_labels(task: Task, sample: Sample, guessed: bool, width: float) -> tuple[str, ...]:
    """What these labels leave open, for a metric of a classifier that is no mean."""
    found, space, one_class = [], task.space, task.metric.positive(task.pool) is not None
    if guessed:
        found.append("No label bears on one side of this score, so the value is a guess.")
    if one_class and task.metric.sees_misses and width > 0.5:
        found.append(
            "Misses of a rare class are easily overlooked, so the value may be far too high: "
            "go by the interval."
        )
    if isinstance(space, Classes) and not one_class and not task.metric.plug_in:
        if space.names is None:
            found.append(
                "The interval allows for a class that is never predicted: pass classes= to rule it out."
            )
        elif unmet := len(space.names) - len(sample.labels.unique()):
            found.append(f"Classes that no label has shown: {unmet}. What they add rests on the others.")
    return tuple(found)
