"""Whether a score of lm-evaluation-harness is a mean, and of what."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from alframe.tables.harness_summary import Summary

NO_MEANS = ("perplexity", "bypass")  # a number for each document, even where no summary says more
MEANS = ("mean", "nanmean")
NOT_APPLICABLE = -1  # RULER's score, under each context length, of the documents of other lengths


class Score(NamedTuple):
    """The sum and the number of a document's marks: one as a rule, several in IFEval, none for a NaN."""

    total: float
    marks: int


def as_averaged(
    logged: Mapping[int, Any], score: str, task: str, summary: Summary
) -> dict[int, Score] | None:
    """The scores of the documents that count, if the task's figure is the mean of their marks; or None.

    A task may aggregate by any function, so the reading must give the figure that the summary reports.
    """
    metric = score.partition(",")[0]
    aggregation = summary.aggregation(task, metric) or "mean"
    scores = {place: found for place, value in logged.items() if (found := _score(value)) is not None}
    named_otherwise = aggregation.rstrip("+").isidentifier() and aggregation not in MEANS
    if len(scores) < len(logged) or metric in NO_MEANS or named_otherwise:
        return None
    applicable = {place: one for place, one in scores.items() if one != (NOT_APPLICABLE, 1)}
    readings = [applicable, scores] if metric.isdecimal() else [scores, applicable]
    reported = summary.get((int, float), "results", task, score if "," in score else f"{score},none")
    if reported is None or math.isnan(reported) or not applicable:
        # Lists of numbers are parts of a figure such as F1. Only truth values can be taken for marks.
        lists = (value for value in logged.values() if isinstance(value, list))
        return readings[0] if all(isinstance(mark, bool) for value in lists for mark in value) else None
    return next(
        (one for one in readings if math.isclose(_mean(one), reported, rel_tol=1e-5, abs_tol=1e-9)), None
    )


def _score(value: Any) -> Score | None:
    marks = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(mark, int | float) for mark in marks):
        return None
    marks = [mark for mark in marks if not math.isnan(mark)]
    return Score(float(sum(marks)), len(marks))


def _mean(scores: Mapping[int, Score]) -> float:
    return sum(one.total for one in scores.values()) / (sum(one.marks for one in scores.values()) or math.nan)
