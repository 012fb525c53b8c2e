"""Results from what was asked and answered so far: of the whole pool or a group, with answers outstanding."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import torch
from torch import Tensor

from alframe.core import Estimate, History, Loop, RiskEstimator, Task
from alframe.data import Classes, Sample
from alframe.data.groups import group_members
from alframe.estimators import SampleMean
from alframe.estimators.caveats import SETTLED
from alframe.estimators.population import in_scope
from alframe.evaluation.defaults import by_chances
from alframe.evaluation.extremes import extreme_labels
from alframe.evaluation.result import Result
from alframe.stats.waves import answered_chances

MANY_CLASSES = 10  # more distinct whole numbers than this, with no names, may well be quantities
AGREED = "The models agree on every row, so the difference is exactly zero."
UNREACHED = "No label stands for {:,} of the rows yet, so there is no estimate until more are labelled."


@dataclass(frozen=True, eq=False)
class Evidence:
    """What was asked for, and the (n, ...) float64 codes of its labels, with NaN for each that is pending.

    Attributes:
        answering: (N,) each row's chance of having an answer, where the pending rows are not spread evenly.
    """

    task: Task
    asked: History
    codes: Tensor
    answering: Tensor | None = None

    @classmethod
    def of(cls, loop: Loop, task: Task) -> Self:
        told, shape = loop.labelled, loop.task.space.shape
        waiting = torch.full(shape, math.nan).tolist()
        codes = [told.get(row, waiting) for row in loop.history.rows.tolist()]
        found = cls(task, loop.history, torch.tensor(codes, dtype=torch.float64).reshape(-1, *shape))
        if loop.inherited and not found.answered.all():
            return replace(found, answering=answered_chances(found._waves(), found.answered))
        return found

    @property
    def answered(self) -> Tensor:
        """(n,) mask of the rows asked for that have a label."""
        return ~(self.codes[:, 0] if self.codes.ndim > 1 else self.codes).isnan()

    @property
    def sample(self) -> Sample:
        """The answered rows, as if it were pure chance which those are."""
        found = self._all_asked.where(self.answered)
        chances = found.chances if self.answering is None else self.answering
        return Sample(found.rows, found.labels.to(self.task.space.dtype), chances)

    def result(self, estimator: RiskEstimator | None = None) -> Result:
        """What `estimator` makes of the labels; without one, the rows are weighted by their chances."""
        task, sample = self.task, self.sample
        if estimator is None:
            return replace(self, asked=History.of(self._all_asked)).result(self._weighting)
        pending, provisional = len(self.codes) - len(sample), None
        stepped = estimator.anytime and not pending and self.asked.queries and self.asked.draw.one_by_one
        unreached = 0 if stepped else self._unreached(sample)
        if not task.surrogate.loss_std.any():  # no label can matter
            value = float(task.surrogate.mean.mean())
            estimate = Estimate(value, value, value, SETTLED if value else AGREED)
        elif not len(sample):
            estimate = Estimate(math.nan, *task.metric.bounds, "There are no labels, so nothing can be said.")
        elif estimator.anytime and not (stepped or pending):
            estimate = self._before_steps(estimator, unreached)
        elif unreached:
            estimate = Estimate(math.nan, *task.metric.bounds, UNREACHED.format(unreached))
        elif not pending:
            estimate = self._estimate(estimator, self.codes)
        else:
            hopeful = self._weighting.estimate(task, History.of(sample))
            estimate, hopeful = self._whatever_comes(estimator, hopeful), in_scope(task, sample, hopeful)
            provisional = None if math.isnan(hopeful.low) else (float(hopeful.low), float(hopeful.high))
        estimate = in_scope(task, sample, estimate)
        positive = task.metric.positive(task.pool)
        side = None if positive is None else task.surrogate.side
        return Result(
            metric=task.metric.name,
            positive=None if positive is None else task.space.name(positive),
            level=task.level,
            value=float(estimate.value),
            low=float(estimate.low),
            high=float(estimate.high),
            indices=sample.rows,
            answers=task.space.decode(sample.labels),
            weights=sample.calibrated(side).weights.numpy(),
            pending=pending,
            provisional=provisional,
            worth=estimate.worth,
            assumes=estimate.assumes,
            warnings=estimate.warnings + _whole_numbers(task),
            greater_is_better=task.metric.greater_is_better,
            population=bool(task.population),
            _unreached=unreached,
            _percent=task.metric.is_share,
        )

    def by_group(self, groups: Any, notes: tuple[str, ...] = ()) -> dict[Any, Result]:
        """A result for each group, with further warnings. `groups` is as for `group_codes`."""
        return {
            name: self.of_rows(rows, notes) for name, rows in group_members(groups, self.task.pool).items()
        }

    def of_rows(self, members: Tensor, notes: tuple[str, ...] = ()) -> Result:
        """The result for one group, given its sorted rows."""
        part = self._all_asked.within(members)
        answering = None if self.answering is None else self.sample.within(members).chances
        found = Evidence(self.task.within(members), History.of(part), part.labels, answering).result()
        # A group's share of the labels was not chosen for it, so their worth says little.
        return replace(found, indices=members[found.indices], worth=math.nan, warnings=found.warnings + notes)

    def _unreached(self, sample: Sample) -> int:
        """How many rows bear on the metric, and have had no chance of a label."""
        if sample.chances is None or sample.chances.min() > 0:
            return 0
        return int(self.task.surrogate.loss_std[sample.chances == 0].count_nonzero())

    def _waves(self) -> Iterator[tuple[Tensor, Tensor]]:
        """The rows and their chances after each query, from the last before any pending row."""
        whole = int((~self.answered).nonzero()[0])
        ends = list(accumulate(map(len, self.asked.queries)))
        for count in range(max(bisect_right(ends, whole), 1), len(ends) + 1):
            so_far = self.asked.first(count)
            chances = so_far.chances(len(self.task.pool))
            assert chances is not None
            yield so_far.rows, chances

    @cached_property
    def _all_asked(self) -> Sample:
        return Sample(self.asked.rows, self.codes, self.asked.chances(len(self.task.pool)))

    @property
    def _weighting(self) -> RiskEstimator:
        return SampleMean() if self._all_asked.chances is None else by_chances(self.task.pool)

    def _estimate(self, estimator: RiskEstimator, codes: Tensor) -> Estimate:
        """From the first `len(codes)` rows asked for."""
        history = History()
        for query in self.asked.queries:
            if room := len(codes) - len(history):
                history = history.with_query(replace(query, rows=query.require_rows()[:room]))
        return estimator.estimate(self.task, history.with_labels(codes.to(self.task.space.dtype)))

    def _before_steps(self, estimator: RiskEstimator, unreached: int) -> Estimate:
        """Before its first draw a confidence sequence has the limits that the labels set, but no value."""
        sure = self._estimate(estimator, self.codes)
        if unreached:
            return replace(sure, value=math.nan, assumes=UNREACHED.format(unreached))
        weighted = self._weighting.estimate(self.task, History.of(self.sample)).value
        return replace(sure, value=min(max(weighted, sure.low), sure.high))

    def _whatever_comes(self, estimator: RiskEstimator, hopeful: Estimate) -> Estimate:
        """An interval that holds whichever rows were left unanswered, around the provisional value."""
        (low, high), waiting = self.task.metric.bounds, ~self.answered
        scope = "allows for the best and the worst answers to them"
        if estimator.anytime:  # it holds at every sample size, so also at the first gap
            scope = "uses only the labels before the first gap"
            if unbroken := int(waiting.nonzero()[0]):
                sure = self._estimate(estimator, self.codes[:unbroken])
                low, high, hopeful = float(sure.low), float(sure.high), replace(hopeful, assumes=sure.assumes)
        elif fills := extreme_labels(self.task, self.sample, self.asked.rows[waiting]):
            found = [
                self._estimate(estimator, self.codes.index_put((waiting,), one.double())) for one in fills
            ]
            found += [] if self.task.metric.linear else [hopeful]
            low, high = min(float(one.low) for one in found), max(float(one.high) for one in found)
        if math.isinf(high - low) or math.isnan(hopeful.low):
            low, high, scope = math.nan, math.nan, "cannot be given without them"
        note = (
            "Pending answers may not be missing at random, so the value is provisional. "
            f"The interval {scope}."
        )
        value = hopeful.value if math.isnan(low) else min(max(hopeful.value, low), high)
        return Estimate(value, low, high, hopeful.assumes, (note, *hopeful.warnings))


def _whole_numbers(task: Task) -> tuple[str, ...]:
    if not (isinstance(task.space, Classes) and task.space.names is None and task.pool.confidence is None):
        return ()
    met = task.pool.predictions.unique()
    if len(met) <= MANY_CLASSES and met[0] <= 1:
        return ()
    return (
        f"The predictions are whole numbers from {met[0]} to {met[-1]}, and were read as "
        f"{len(met):,} classes. If they are quantities, use metric 'mae'; if not, pass classes=.",
    )
