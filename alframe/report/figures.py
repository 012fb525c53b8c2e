"""Numbers and requirements as a page gives them, to readers who know neither the metrics nor the flags."""

import math
from dataclasses import replace
from typing import Any

from alframe.report.glossary import measured
from alframe.report.sentences import is_difference, number
from alframe.wording import plain

SIGNS = {">=": "at least", ">": "above", "<=": "at most", "<": "below"}


def as_difference(result: Any) -> Any:
    """For the units of a difference from `result`."""
    return replace(result, metric=f"{result.metric} difference")


def range_alone(result: Any, bounds: Any = None) -> str:
    """The interval in words, where the value would claim too much; otherwise nothing.

    That is where the interval spans most of what is possible, or where the value is one of its ends, as when
    no error has been found.
    """
    low, high = result.low, result.high
    if not 0 < high - low < math.inf or is_difference(result):
        return ""
    least, most = bounds or ((0, 1) if result.is_share else (-math.inf, math.inf))
    shown = {end: number(result, end) for end in (low, result.value, high)}
    if high - low > (most - least) / 2 or shown[result.value] in (shown[low], shown[high]):
        if (low <= least) != (high >= most):
            return f"at most {shown[high]}" if low <= least else f"at least {shown[low]}"
        return f"between {shown[low]} and {shown[high]}"
    return ""


def as_typed(ruling: Any) -> Any:
    """A ruling's result, in the unit of its requirement. A bound of 0 has none."""
    required, result = ruling.requirement, ruling.result
    is_share = required.percent if required.bound else result.is_share
    return replace(result, is_share=is_share, threshold=required.bound)


def requirement(ruling: Any) -> str:
    """As in "the accuracy is at least 90% where language is “de”"."""
    required, title = ruling.requirement, measured(ruling.result).title
    unit = "" if not required.percent else " points" if required.change else "%"
    bound = plain(required.bound * (100 if required.percent else 1), 12) + unit
    rows = "" if required.column is None else f" where {required.column} is “{required.group}”"
    return f"the {'change in ' * required.change}{title} is {SIGNS[required.sign]} {bound}{rows}"
