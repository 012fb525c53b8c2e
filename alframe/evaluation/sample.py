"""Estimates from part of what was drawn: the rows answered so far, or the rows of one group."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from alframe.core import Draw, Estimate, History, Loop, Query, RiskEstimator, Task
from alframe.estimators import ConfidenceSequence, HorvitzThompson, SampleMean
from alframe.evaluation.result import Result
from alframe.stats.weighting import calibrated, successive_inclusion


@dataclass(frozen=True, eq=False)
class Sample:
    """What was asked for, and its float64 labels in that order, with NaN for each that is pending."""

    task: Task
    queries: tuple[Query, ...]
    labels: Tensor

    @classmethod
    def of(cls, loop: Loop, task: Task) -> Self:
        told = loop.labelled
        labels = [told.get(row, math.nan) for row in loop.history.rows.tolist()]
        return cls(task, loop.history.queries, torch.tensor(labels, dtype=torch.float64))

    @property
    def rows(self) -> Tensor:
        return History(self.queries).rows

    def history(self, labels: Tensor) -> History:
        """The first `len(labels)` rows asked for, with those labels."""
        history = History()
        for query in self.queries:
            if room := len(labels) - len(history):
                history = history.with_query(replace(query, rows=query.require_rows()[:room]))
        return history.with_labels(labels.to(self.task.label_type))

    def result(self, estimator: RiskEstimator | None) -> Result:
        """What `estimator` makes of the labels; without one, the rows are weighted by their chances."""
        if estimator is None and self.queries:
            whole, estimator = self._weighted()
            return whole.result(estimator)
        metric, known = self.task.metric, ~self.labels.isnan()
        pending, provisional = int((~known).sum()), None
        if estimator is None or not known.any():
            estimate = Estimate(math.nan, *metric.bounds, "There are no labels, so nothing can be said.")
        elif not pending:
            estimate = estimator.estimate(self.task, self.history(self.labels))
        else:
            hopeful = self._as_if_random(known)
            estimate = self._whatever_comes(estimator, hopeful)
            provisional = None if math.isnan(hopeful.low) else (float(hopeful.low), float(hopeful.high))
        return Result(
            metric=metric.name,
            level=self.task.level,
            value=float(estimate.value),
            low=float(estimate.low),
            high=float(estimate.high),
            indices=self.rows[known],
            pending=pending,
            provisional=provisional,
            worth=estimate.worth,
            assumes=estimate.assumes,
            warnings=estimate.warnings,
            _percent=metric.is_share,
        )

    def within(self, members: Tensor) -> "Sample":
        """The sample of a group, given its sorted rows, with weights that add up to the group's size."""
        task = replace(self.task, domain=self.task.pool.subset(members))
        inside = torch.isin(self.rows, members)
        if not inside.any():
            return Sample(task, (), self.labels[inside])
        query = self._weighted()[0].queries[0]
        rows = torch.searchsorted(members, self.rows[inside])
        chances = None if query.probabilities is None else calibrated(query.probabilities[members], rows)
        return Sample(task, (Query(rows, probabilities=chances, draw=query.draw),), self.labels[inside])

    def _weighted(self) -> tuple["Sample", RiskEstimator]:
        """The same sample as one query with inclusion probabilities, if any are known, and its estimator."""
        last, size, count = self.queries[-1], len(self.task.pool), len(self.labels)
        if last.draw is Draw.DETERMINISTIC:
            return replace(self, queries=(Query(self.rows),)), SampleMean()
        chances = last.probabilities
        if chances is None:
            chances = torch.full((size,), count / size, dtype=torch.float64)
        elif last.draw is Draw.STEPWISE:
            chances = successive_inclusion(chances, count)
        query = Query(self.rows, probabilities=chances, draw=Draw.INCLUSION)
        return replace(self, queries=(query,)), HorvitzThompson()

    def _as_if_random(self, known: Tensor) -> Estimate:
        """The estimate if it were pure chance which rows have been answered."""
        whole, estimator = self._weighted()
        query = whole.queries[0]
        chances = None if query.probabilities is None else query.probabilities * known.double().mean()
        answered = History().with_query(replace(query, rows=self.rows[known], probabilities=chances))
        return estimator.estimate(
            self.task, answered.with_labels(self.labels[known].to(self.task.label_type))
        )

    def _whatever_comes(self, estimator: RiskEstimator, hopeful: Estimate) -> Estimate:
        """An interval that holds whichever rows were left unanswered, around the provisional value."""
        metric, waiting = self.task.metric, self.labels.isnan()
        low, high = metric.bounds
        if isinstance(estimator, ConfidenceSequence):
            # It holds at every sample size, so also at the first gap.
            scope = "uses only the labels before the first gap"
            if unbroken := int(waiting.nonzero()[0]):
                sure = estimator.estimate(self.task, self.history(self.labels[:unbroken]))
                low, high, hopeful = float(sure.low), float(sure.high), replace(hopeful, assumes=sure.assumes)
        else:
            scope = "allows for any answers to them"
            least, most = (
                None if fill is None else self.history(self.labels.masked_scatter(waiting, fill.double()))
                for fill in metric.extremes(self.task.pool, self.rows[waiting])
            )
            low = low if least is None else float(estimator.estimate(self.task, least).low)
            high = high if most is None else float(estimator.estimate(self.task, most).high)
        if math.isinf(high - low) or math.isnan(hopeful.low):
            low, high, scope = math.nan, math.nan, "cannot be given without them"
        note = (
            "Pending answers may not be missing at random, so the value is provisional. "
            f"The interval {scope}."
        )
        value = hopeful.value if math.isnan(low) else min(max(hopeful.value, low), high)
        return Estimate(value, low, high, hopeful.assumes, (note, *hopeful.warnings))
