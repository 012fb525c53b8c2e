"""What the report says of an automatic judge: how far off its mean is, and where it misses most."""

import math

import numpy as np

from alframe.evaluation import Result
from alframe.labelling.judges import Judge
from alframe.labelling.plan import Plan
from alframe.labelling.report.error_list import ErrorList
from alframe.labelling.report.row_errors import Column, RowErrors, quantity, signed
from alframe.labelling.store import Store
from alframe.report.sentences import number
from alframe.wording import plain


def bias(judge: Judge, result: Result) -> str:
    """A judge's own mean beside the corrected one, in a sentence. The table has the bias."""
    if judge.mean is None or judge.bias is None or judge.bias_low is None or judge.bias_high is None:
        return f"“{judge.name}” is not known to be on the ratings' scale, so its own mean says nothing."
    rows = "On its own" if judge.scored is None else f"On the {judge.scored:,} rows that it scored"
    own = f"{rows}, “{judge.name}” gives {number(result, judge.mean)}"
    if judge.bias_low == judge.bias_high and math.isclose(judge.mean, judge.mean - judge.bias):
        return f"{own}, which is right."
    if judge.bias_low > 0 or judge.bias_high < 0:
        return f"{own}, which is too {'high' if judge.bias > 0 else 'low'}."
    return f"{own}, which the ratings cannot tell from the true mean."


def misses(store: Store, plan: Plan, judge: Judge) -> ErrorList | None:
    """The rated rows on which it is furthest out; None if its scores cannot be set beside the ratings."""
    if judge.mean is None and math.isnan(judge.correlation):
        return None
    gaps = np.where(np.isclose(judge.expected, judge.ratings), 0, judge.expected - judge.ratings)
    columns = [Column(judge.name, judge.scores, quantity), Column("Miss", gaps, signed)]
    note = "A miss is the judge's score minus the rating."
    if judge.mean is None or not np.array_equal(judge.expected, judge.scores):
        columns.insert(0, Column("Implied rating", judge.expected, plain))
        note = "A miss is the judge's score, on the ratings' scale, minus the rating."
    if judge.mean is None:
        note = "A miss is the rating that the judge's score implies, by a fitted line, minus the true rating."
    errors = RowErrors(abs(gaps), [Column("Rating", judge.ratings, quantity)], columns, note)
    return ErrorList(store, plan, np.array([store.asked()[name] for name in judge.ids]), {judge.name: errors})
