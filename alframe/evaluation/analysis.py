"""Results from a history: of any metric, for the pool or a group, with answers outstanding."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from alframe.core import Estimate, History, Pool, RiskEstimator, Task
from alframe.core.checks import check_draw
from alframe.core.interfaces import estimate_with
from alframe.data import Classes, Quantities
from alframe.data.groups import group_members
from alframe.data.moving import moved
from alframe.errors import InputError
from alframe.evaluation.defaults import estimator_for
from alframe.evaluation.result import Groups, Result
from alframe.inference.estimate import ONLY_THEMSELVES
from alframe.inference.phantom import worst_case_labels
from alframe.metrics import MetricLike, get_metric
from alframe.metrics.base import UNBOUNDED
from alframe.metrics.gap import gap
from alframe.progress import progress
from alframe.tensors import on_cpu

AGREED = "The models agree on every row, so the difference is exactly zero."
NO_LABELS = "There are no labels, so nothing can be said."
UNREACHED = "No label stands for {:,} of the rows yet, so there is no estimate until more are labelled."
ADDED = (
    "The earlier model has no outputs for {:,} of these rows, so the change is unknown: "
    "run it on them too, and compare the two."
)
PENDING = "Pending answers may not be missing at random, so the value is provisional. The interval {}."
PEEKED = (
    "Labelling stopped on a look at these labels, which this approximate interval does not allow for. "
    "To rely on it, evaluate this metric with a fixed budget."
)


@dataclass(frozen=True, eq=False)
class Analysis:
    """A task, the labels that were bought for it, and the estimator that reads them.

    Attributes:
        own: whether the estimator is the user's. It then answers every question, or is refused by name. A
            built-in gives way to the default where it cannot serve.
        earlier: the model that the labels were carried from, on the same rows.
        added: (N,) marks the rows that it never saw.
        looks: how many budgets have been spent, for a gate to allow for.
        stops: whether a stopping rule ended the labelling.
        assumes, warnings: what every result is to add.
        stands_for: how many rows the pool stands for, if it holds only those that were drawn.
        members: if it is about a group, that group's rows in the whole pool.
        unknown: why no label can answer its question, if none can.
    """

    task: Task
    history: History
    estimator: RiskEstimator
    own: bool = False
    earlier: Pool | None = None
    added: Tensor | None = None
    looks: int = 1
    stops: bool = False
    seed: int | None = None
    assumes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    stands_for: int | None = None
    members: Tensor | None = None
    unknown: str = ""

    def measure(self, task: Task, members: Tensor | None = None, change: bool = False) -> Result:
        """What the labels say of `task`: on a group's sorted rows, or as a change from the earlier model."""
        return self.about(task, members, change).result()

    def by_group(self, task: Task, groups: Any) -> Groups:
        """A result for each group. `groups` has one name a row, or is "predicted"."""
        members = progress(group_members(groups, task.pool).items(), "groups", leave=False)
        return Groups({name: self.measure(task, rows) for name, rows in members})

    @on_cpu
    def about(self, task: Task, members: Tensor | None = None, change: bool = False) -> Self:
        """The analysis of one question. A group's has just a smaller task and history."""
        found = replace(self, task=task, members=members)
        if change:
            if self.earlier is None or self.added is None:
                raise InputError("there is no earlier model: use for_model, --from or --predictions")
            added = int((self.added if members is None or not len(members) else self.added[members]).sum())
            task = replace(task, metric=gap(task.metric, [task.pool, self.earlier]))
            found = replace(found, task=task, unknown=ADDED.format(added) if added else "")
        if members is None or len(members) in (0, len(task.pool)):
            return found
        history = (self.history.moved if self.stands_for else self.history.within)(members)
        estimator = moved(self.estimator, members, len(task.pool))
        return replace(found, task=task.within(members), history=history, estimator=estimator)

    @property
    def serving(self) -> RiskEstimator:
        """The estimator that reads the labels for this task."""
        task, history = self.task, self.history
        try:
            self.estimator.check(task)
            if history.queries and not self.estimator.anytime:
                check_draw(self.estimator, history.draw, "these labels")
        except InputError as error:
            if self.own:
                raise InputError(
                    f"{type(self.estimator).__name__} cannot estimate {task.metric.name}: {error}"
                ) from error
            return estimator_for(history.draw if history.queries else None, task.metric, task.pool)
        return self.estimator

    @on_cpu
    def result(self) -> Result:
        task, history, members = self.task, self.history, self.members
        if members is not None and not len(members):
            return _unlabelled(replace(self, members=None).result(), task)
        answered, estimator = history.answered(), self.serving
        found, provisional = _estimate(estimator, task, history, answered, self.unknown)
        sample, metric, positive = answered.sample(), task.metric, task.metric.positive(task.pool)
        if self.stands_for and self.stands_for > len(self.history) and not sample.free.any():
            found = Estimate(found.value, *metric.bounds, ONLY_THEMSELVES)
        if not self.stands_for and task.surrogate.matters.all():
            sample = sample.calibrated(len(task.pool))
        plain = metric.value(task.pool, sample.rows, sample.labels, sample.weights) if len(sample) else 0.0
        return Result(
            metric=metric.name,
            positive=None if positive is None else task.space.name(positive),
            level=task.level,
            value=float(found.value),
            low=float(found.low),
            high=float(found.high),
            indices=sample.rows if members is None else members[sample.rows],
            answers=task.space.decode(sample.labels),
            weights=sample.weights.numpy(),
            pending=len(history) - len(answered),
            provisional=provisional,
            # A group's share of the labels was not chosen for it, so their worth says little.
            worth=found.worth if members is None else math.nan,
            interval_worth=found.interval_worth if members is None else math.nan,
            assumes=" ".join(filter(None, [found.assumes, *self.assumes])),
            warnings=found.warnings + self.warnings + (PEEKED,) * (self.stops and not estimator.anytime),
            greater_is_better=metric.greater_is_better,
            is_share=metric.is_share,
            population=bool(task.population),
            rows=(self.stands_for if members is None else None) if self.stands_for else len(task.pool),
            seed=self.seed,
            undefined=math.isnan(found.value) and math.isnan(plain),
        )

    def task_for(
        self, metric: MetricLike | None, level: float | None = None, bounds: tuple[float, float] | None = None
    ) -> Task:
        """The task of another metric, level or `bounds` on a label, if these labels can serve it."""
        own = self.task
        same = (
            metric is None or metric is own.metric or (isinstance(metric, str) and metric == own.metric.name)
        )
        if same and level in (None, own.level) and bounds is None:
            return own
        other = own.metric if same or metric is None else get_metric(metric, pool=own.pool)
        if bounds is None and other.regression and other.label_bounds == UNBOUNDED != own.metric.label_bounds:
            bounds = own.metric.label_bounds
        task = replace(own, metric=get_metric(other, bounds), level=own.level if level is None else level)
        other.check(task.pool)
        # The code of a quantity, or of a class that has no name, is the label itself.
        as_given = isinstance(own.space, Quantities) or (
            isinstance(own.space, Classes) and own.space.names is None
        )
        alike = type(task.space) is type(own.space) and task.space.shape == own.space.shape
        if not (alike or (as_given and isinstance(task.space, Quantities))):
            raise InputError(
                f"{other.name} needs each label to be {task.space}, but each was taken as {own.space}"
            )
        if task.space != own.space and len(labels := self.history.labels):
            task.space.checked(own.space.decode(labels), len(labels), "the sample")
        return task


def _unlabelled(like: Result, task: Task) -> Result:
    """The result of a group of which a test set has no row."""
    none = {"indices": like.indices[:0], "answers": like.answers[:0], "weights": like.weights[:0]}
    unknown = dict.fromkeys(("value", "worth", "interval_worth"), math.nan)
    (low, high), blank = task.metric.bounds, {"rows": None, "undefined": False, "assumes": NO_LABELS}
    return replace(like, low=low, high=high, **none | unknown | blank)  # type: ignore[arg-type]


def _estimate(
    estimator: RiskEstimator, task: Task, history: History, answered: History, unknown: str
) -> tuple[Estimate, tuple[float, float] | None]:
    """The estimate, and with answers outstanding, the interval if those are missing at random."""
    if not (unknown or len(history) or task.surrogate.matters.any()):
        low, high = task.metric.bounds if task.population else (0.0, 0.0)
        return Estimate(0.0, low, high, AGREED), None
    if not (unknown or len(answered)):
        unknown = NO_LABELS
    elif not unknown and (unreached := int((answered.inclusion().eq(0) & task.surrogate.matters).sum())):
        unknown = UNREACHED.format(unreached)
        if estimator.anytime:  # the labels in hand still set limits
            return replace(estimate_with(estimator, task, answered), value=math.nan, assumes=unknown), None
    if unknown:
        return Estimate(math.nan, *task.metric.bounds, unknown), None
    hopeful = estimate_with(estimator, task, answered)
    if history.waiting is None:
        return hopeful, None
    low, high, scope = worst_case_bounds(estimator, task, history, hopeful)
    if math.isinf(high - low) or math.isnan(hopeful.low):
        low, high, scope = math.nan, math.nan, "cannot be given without them"
    value = hopeful.value if math.isnan(low + hopeful.value) else min(max(hopeful.value, low), high)
    provisional = None if math.isnan(hopeful.low) else (float(hopeful.low), float(hopeful.high))
    return Estimate(
        value, low, high, hopeful.assumes, (PENDING.format(scope), *hopeful.warnings)
    ), provisional


def worst_case_bounds(
    estimator: RiskEstimator, task: Task, history: History, hopeful: Estimate
) -> tuple[float, float, str]:
    """An interval that holds whichever rows were left unanswered, and in words how."""
    assert history.waiting is not None
    if estimator.anytime:  # it holds at every sample size, so also at the first gap
        unbroken = int(history.waiting.nonzero()[0])
        found = [estimate_with(estimator, task, history.head(unbroken))] if unbroken else []
        scope = "uses only the labels before the first gap"
    else:
        fills = worst_case_labels(
            task.metric, task.pool, history.answered().sample(), history.rows[history.waiting]
        )
        found = [estimate_with(estimator, task, history.filled(labels)) for labels in fills]
        found += [hopeful] if found and not task.metric.linear else []
        scope = "allows for the best and the worst answers to them"
    ends = torch.tensor(
        [[float(one.low), float(one.high)] for one in found] or [task.metric.bounds], dtype=torch.float64
    )
    return float(ends[:, 0].min()), float(ends[:, 1].max()), scope
