"""Labels that are already paid for: those known beforehand, and those bought for an earlier model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, RiskEstimator, Task
from alframe.errors import InputError
from alframe.estimators import SampleMean
from alframe.estimators.caveats import FEW_LABELS
from alframe.evaluation.defaults import by_chances
from alframe.evaluation.earlier import Earlier
from alframe.evaluation.result import Result
from alframe.metrics import Metric
from alframe.metrics.answers import OfAnswers
from alframe.randomness import make_generator
from alframe.stats.ranks import mid_ranks
from alframe.strategies import Importance
from alframe.strategies.waves import Remainder, Waves
from alframe.tensors import as_array

CARRIED = (
    "Labels are carried over from an earlier model: if this one was trained, tuned or chosen on them, the "
    "interval is void."
)
FOR_THEMSELVES = "The known labels count for their own rows alone."
AT_RANDOM = (
    "The known labels are taken as a simple random sample, on which the model was not trained or tuned."
)
NOT_RANDOM = (
    "The known rows do not look like a random sample: the model's outputs on them are unlike the pool's. If "
    "they were picked for any reason, the interval is void, so do not count them as random."
)
UNRELATED = (
    "The two models' predictions agree little more than by chance. If their rows are not the same ones, with "
    "the same ids or in the same order, the result is void."
)
FEW_DRAWN = f"With fewer than {FEW_LABELS} labels besides the known ones, the interval is only a rough guide."
SUSPECT = 4.0  # standard errors in the known rows' mean rank; a random sample is that far out once in 16,000


@dataclass(frozen=True, eq=False)
class Reuse:
    """What an evaluation starts with.

    Attributes:
        queries: the draws that the rows in hand amount to.
        known: how many of those rows, from the first, were known beforehand. The rest were bought.
        at_random: whether the known rows are a simple random sample.
    """

    queries: tuple[Query, ...] = ()
    known: int = 0
    at_random: bool = False
    earlier: Earlier | None = None

    @classmethod
    def of_known(cls, rows: Tensor, size: int, at_random: bool, seed: int) -> Self:
        rows = rows.unique()
        if not len(rows):
            return cls()
        if at_random:  # they may have been sorted since, and a confidence sequence reads their order
            order = torch.randperm(len(rows), generator=make_generator(seed))
            return cls((Query(rows[order], draw=Draw.UNIFORM),), len(rows), True)
        chances = torch.zeros(size, dtype=torch.float64).index_fill_(0, rows, 1)
        return cls((Query(rows, probabilities=chances, draw=Draw.INCLUSION),), len(rows))

    def carried(self, history: History, size: int, earlier: Earlier) -> Self:
        """What the next model starts with, after `history` on the `earlier` one's pool of `size`."""
        known = int((earlier.rows_now(size)[history.rows[: self.known]] >= 0).sum())
        return replace(self, queries=earlier.queries(history, size), known=known, earlier=earlier)

    @property
    def history(self) -> History:
        return History.asking(self.queries)

    def parts(
        self, task: Task, design: QueryStrategy, estimator: RiskEstimator
    ) -> tuple[QueryStrategy, RiskEstimator]:
        """The strategy and the estimator that go on from here, as those given would from nothing."""
        if not self.queries or design.draw is Draw.STEPWISE:
            return design, estimator
        if design.draw is Draw.DETERMINISTIC:
            raise InputError(
                f"{type(design).__name__} draws with no known chances, so its rows cannot be weighed against "
                "those in hand: use the default strategy"
            )
        if design.draw is Draw.UNIFORM and Draw.STEPWISE in estimator.draws:
            return Importance(power=0), estimator
        history = self.history
        chances = history.chances(len(task.pool))
        alone = chances is not None and chances.count_nonzero() == len(history)
        strategy = Remainder(design, history) if alone else Waves(design, self._focus(task))
        if isinstance(estimator, SampleMean):
            estimator = by_chances(task.pool)
        return strategy, estimator

    def doubts(self, task: Task) -> tuple[str, ...]:
        """Signs that the rows in hand are not what they are said to be."""
        found = []
        if self.at_random and self.known and not _look_random(task, self.history.rows[: self.known]):
            found.append(NOT_RANDOM)
        if self.earlier is not None and not self.earlier.resembles(task.pool):
            found.append(UNRELATED)
        return tuple(found)

    def noted(self, result: Result, spent: int, doubts: tuple[str, ...]) -> Result:
        """The `result`, saying what it reuses. `spent` labels are not among the known."""
        said = [result.assumes]
        if self.known:
            said.append(AT_RANDOM if self.at_random else FOR_THEMSELVES)
            if not self.at_random and 0 < spent < FEW_LABELS <= result.labels and result.low < result.high:
                doubts += (FEW_DRAWN,)
        if self.earlier is not None:
            said.append(CARRIED)
        return replace(result, assumes=" ".join(said), warnings=result.warnings + doubts)

    def _focus(self, task: Task) -> Tensor | None:
        """Where labels tell most of the change."""
        if self.earlier is None:
            return None
        return self.earlier.change(task).surrogate.loss_std * (self.earlier.places >= 0)


def known_rows(known: Any, size: int) -> tuple[Tensor, Any]:
    """The rows and the labels of `evaluate`'s argument. A row may repeat, with the same label."""
    if isinstance(known, Mapping):
        known = list(known), list(known.values())
    if not isinstance(known, tuple) or len(known) != 2:
        series = ", such as (labels.index, labels)" * isinstance(known, pd.Series)
        raise InputError(f"known must be a tuple (rows, labels){series}, or a dict from row to label")
    rows = as_array(known[0])
    if rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
        raise InputError(
            "known rows must be a list of row numbers: for a mask use np.flatnonzero(mask), "
            "and for ids pool.ids.get_indexer(ids)"
        )
    if len(outside := rows[(rows < 0) | (rows >= size)]):
        raise InputError(f"known rows must lie from 0 to {size - 1}, and {outside[0]} does not")
    return torch.from_numpy(rows.astype(np.int64)), known[1]


def _look_random(task: Task, rows: Tensor) -> bool:
    """Wilcoxon's test of whether `rows` lie where others do along the surrogate's score."""
    ranks = mid_ranks(task.surrogate.score) - 0.5
    variance = float(ranks.square().mean()) * len(rows) * (1 - (len(rows) - 1) / max(len(ranks) - 1, 1))
    return float(ranks[rows].sum()) ** 2 <= SUSPECT**2 * variance + 1e-9


def check_carries(metric: Metric, history: History) -> None:
    """Refuse labels that cannot score another model."""
    if isinstance(metric, OfAnswers):
        raise InputError(
            f"the labels of metric {metric.name!r} score the old model's own outputs, so they say nothing of "
            "another's: evaluate the new model afresh, with the old scores as proxies if all rows have them"
        )
    if history.queries and history.draw is Draw.DETERMINISTIC:
        raise InputError(
            "these rows were not drawn with known chances, so they stand for no others: "
            "evaluate the new model afresh, and give their labels as known ones"
        )
