"""Which of a classifier's tables and curves its report shows."""

from collections import Counter
from typing import Any

import numpy as np

from alframe.data import Pool
from alframe.evaluation import ModelResult

MOST_IN_MATRIX = 30
MOST_IN_TABLE = 20
MOST_ROWS_SCORED = 4_000_000  # over all the table's classes, each of which takes three estimates
ROWS_A_LABEL = 200  # an estimate has so many replicates of each label
MOST_CURVES = 10  # that one plot can tell apart


def class_diagnostics(result: ModelResult, pool: Pool) -> dict[str, Any]:
    """Its `matrix`, `table` and `curves`. With many classes or rows, some are left out or cut short."""
    names, curves = list(pool.classes or ()), []
    few = len(names) <= MOST_CURVES or result.positive is not None
    if pool.class_scores is not None and few:
        curves = [result.roc_curve(), result.precision_recall_curve()]
    if pool.multilabel and curves:
        curves.append(result.reliability_curve(result.positive))
    elif not pool.multilabel and (pool.class_scores is not None or pool.confidence is not None):
        curves.append(result.reliability_curve())
    matrix = result.confusion_matrix() if len(names) <= MOST_IN_MATRIX else None
    work = len(pool) + ROWS_A_LABEL * result.labels * (result.labels < len(pool))
    scored = _most_labelled(result, names, min(MOST_IN_TABLE, MOST_ROWS_SCORED // work))
    return {"matrix": matrix, "table": result.per_class(scored) if scored else None, "curves": curves}


def _most_labelled(result: ModelResult, names: list[Any], count: int) -> list[Any]:
    """The classes that the labels say most about, in their own order. The metric's own class is one."""
    answers = result.answers
    seen = Counter(answers if answers.ndim == 1 else np.array(names, dtype=object)[answers.nonzero()[1]])
    kept = sorted(names, key=lambda name: (name != result.positive, -seen[name]))[:count]
    return [name for name in names if name in kept]
