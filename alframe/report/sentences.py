"""Results in words."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from alframe.wording import counted, plain

POINTS = " points"  # a difference of shares is in these, since per cent would read as a relative change
STOPS = {
    "precision": "Stopped: the interval is as tight as asked.",
    "above": "Stopped: {subject} is above the threshold of {threshold}.",
    "below": "Stopped: {subject} is below the threshold of {threshold}.",
    "budget": "Stopped: the budget ran out before {question} was settled.",
}


def number(result: Any, value: float) -> str:
    """A value in the units of `result`, to as many places as its interval's width makes meaningful.

    It has more where rounding would put an end of the interval on the threshold, or on a difference of zero.
    """
    scale, unit = (100, POINTS if is_difference(result) else "%") if result.is_share else (1, "")
    width = scale * (result.high - result.low)
    if not 0 < width < math.inf:
        return plain(scale * value) + unit
    places = max(result.is_share and width < 20, 1 - math.floor(math.log10(width)))
    mark = mark_of(result)
    gaps = [gap for end in (result.low, result.high) if (gap := scale * abs(end - mark)) > 1e-9 * width]
    places = max([places, *(-math.floor(math.log10(2 * gap)) for gap in gaps)])
    return f"{scale * value:z,.{places:d}f}{unit}"


def mark_of(result: Any) -> float:
    """The value that its interval is set against: a threshold, or a difference of zero; NaN if none."""
    return result.threshold if result.threshold is not None else 0 if is_difference(result) else math.nan


def is_difference(result: Any) -> bool:
    return bool(result.metric.endswith(" difference"))


def span(result: Any, low: float, high: float) -> str:
    return f"{number(result, low).removesuffix(POINTS)} to {number(result, high)}"


def worth(result: Any) -> str:
    """What its labels are worth in random ones, to two figures; empty if that is unknown, or their number."""
    value, interval, labels = (
        float(f"{one:.2g}") for one in (result.worth, result.interval_worth, result.labels)
    )
    if not math.isfinite(value) or value == interval == labels:
        return ""
    narrow = f" ({round(interval):,} for the interval)" if math.isfinite(interval) else ""
    return f"worth about {round(value):,} random ones{narrow}"


def scope(result: Any) -> str:
    if result.rows is None:
        return ""
    rows = "this row" if result.rows == 1 else f"these {result.rows:,} rows"
    return f"for the population behind {rows}" if result.population else f"on {rows}"


def stop(result: Any) -> str:
    threshold = "" if result.threshold is None else f"{result.threshold:.12g}"
    question = f"whether {result.subject} is above or below {threshold}" if threshold else "the question"
    return STOPS.get(result.stopped or "", "").format(
        subject=result.subject, threshold=threshold, question=question
    )


def line(result: Any) -> str:
    """The result in one line."""
    waiting = f"with {result.pending:,} pending" if result.pending else ""
    known, width = not math.isnan(result.value), result.high - result.low
    if not known and (
        result.undefined or not result.labels or not width < (1 if result.is_share else math.inf)
    ):
        lacking = (
            "undefined" if result.undefined else f"unknown: {'too few' if result.labels else 'no'} labels"
        )
        return ", ".join(filter(None, [f"{result.subject} {lacking}", waiting]))
    value, interval = number(result, result.value) if known else "unknown", "no interval"
    if not math.isnan(result.low):
        interval = f"{100 * result.level:.4g}% interval {span(result, result.low, result.high)}"
    basis = [scope(result), f"from {counted(result.labels, 'label')}", worth(result), waiting]
    return ", ".join(filter(None, [f"{result.subject} {value}", interval, *basis]))


def paragraph(result: Any) -> str:
    """The result, with what it assumes."""
    seed = "" if result.seed is None else f"The seed was {result.seed}."
    lines = [line(result), stop(result), f"{result.assumes} {seed}".strip()]
    lines += [f"Warning: {warning}" for warning in result.warnings]
    if result.provisional:
        lines.append(f"If they are missing at random, the interval is {span(result, *result.provisional)}.")
    return "\n".join(filter(None, lines))


def lines(results: Mapping[str, Any]) -> str:
    width = max(map(len, results))
    return "\n".join(f"{title:{width}}  {line(result)}" for title, result in results.items())


def notes(results: Collection[Any]) -> list[str]:
    """What several results assume and warn of, each thing once."""
    found = [result for result in results if result.labels] or results
    warnings = [f"Warning: {warning}" for result in found for warning in result.warnings]
    return list(dict.fromkeys([result.assumes for result in found] + warnings))


def paragraphs(results: Mapping[str, Any]) -> str:
    return "\n".join([lines(results), *notes(results.values())])
