"""Groups in order of their mean score."""

import math
from typing import Any

from alframe.data.names import as_number
from alframe.evaluation import Groups
from alframe.wording import joined

MOST_NAMED = 4


def is_contest(groups: Groups) -> bool:
    """Whether these are mean scores of named groups. Groups that are numbers keep their own order."""
    rivals = len(groups) > 1 and any(math.isnan(as_number(name)) for name in groups)
    return rivals and next(iter(groups.values())).metric == "mean"


def ranked(groups: Groups) -> Groups:
    """The highest first, and last those without a value."""
    return Groups(
        sorted(groups.items(), key=lambda one: math.inf if math.isnan(one[1].value) else -one[1].value)
    )


def places(groups: Groups, name: Any) -> str:
    """The places that a group may hold: it is surely behind or ahead only of intervals clear of its own."""
    own, others = groups[name], groups.values()
    first = 1 + sum(other.low > own.high for other in others)
    last = len(groups) - sum(other.high < own.low for other in others)
    return f"place {first}" if first == last else f"place {first} to {last}"


def lead(groups: Groups) -> str:
    """Who is ahead among `ranked` groups, and whether that is sure."""
    (leader, top), *rest = groups.items()
    close = [name for name, other in rest if not other.high < top.low]
    if not close:
        return f"“{leader}” is highest, and clear of all the others."
    rivals = joined(close) if len(close) <= MOST_NAMED else f"{len(close):,} others"
    if all(groups[name].low == groups[name].high == top.low == top.high for name in close):
        return f"“{leader}” ties for highest with {rivals}."
    return f"“{leader}” looks highest, but the labels do not set it clear of {rivals}."
