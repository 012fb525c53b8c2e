"""Groups in order of their mean score."""

import math
from typing import Any

from alframe.data.names import as_number
from alframe.evaluation import Groups
from alframe.wording import joined

MOST_NAMED = 4


def is_contest(groups: Groups) -> bool:
    return len(groups) > 1 and next(iter(groups.values())).metric == "mean"


def in_order(groups: Groups) -> Groups:
    """A contest of named groups by rank. Groups that are numbers, such as years, keep their own order."""
    return _ranked(groups) if is_contest(groups) and math.isnan(sum(map(as_number, groups))) else groups


def places(groups: Groups, name: Any) -> str:
    """The places that a group may hold: it is surely behind or ahead only of intervals clear of its own."""
    own, others = groups[name], groups.values()
    first = 1 + sum(other.low > own.high for other in others)
    last = len(groups) - sum(other.high < own.low for other in others)
    return f"place {first}" if first == last else f"place {first} to {last}"


def lead(groups: Groups) -> str:
    """Who is ahead, and whether that is sure."""
    (leader, top), *rest = _ranked(groups).items()
    close = [name for name, other in rest if not other.high < top.low]
    if not close:
        return f"“{leader}” is highest, and clear of all the others."
    rivals = joined(close) if len(close) <= MOST_NAMED else f"{len(close):,} others"
    if all(groups[name].low == groups[name].high == top.low == top.high for name in close):
        return f"“{leader}” ties for highest with {rivals}."
    which = joined([leader, *close]) if len(close) <= MOST_NAMED else f"{len(close) + 1:,} groups"
    return f"The labels cannot tell which of {which} is highest."


def _ranked(groups: Groups) -> Groups:
    """The highest first, and last those without a value."""
    return Groups(
        sorted(groups.items(), key=lambda one: math.inf if math.isnan(one[1].value) else -one[1].value)
    )
