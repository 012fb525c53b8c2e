"""Evaluate one model from few labels."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from alframe.core import Pool, QueryStrategy, RiskEstimator, Task
from alframe.core.classes import group_codes
from alframe.errors import InputError
from alframe.estimators.sequence import check_precision
from alframe.evaluation.campaign import Campaign, usual_batch
from alframe.evaluation.parts import fit_together
from alframe.evaluation.result import Groups, Result
from alframe.evaluation.sample import Sample
from alframe.metrics import MetricLike, get_metric
from alframe.strategies import BalancedHerding

PEEKED = "Labelling stopped on a look at these labels, which this approximate interval does not allow for."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelResult(Result):
    """The result of an evaluation. It keeps its labels, to answer more questions or to go on."""

    _evaluation: "Evaluation"
    _task: Task

    def top_up(self, oracle: Any, budget: int) -> "ModelResult":
        """A new result from `budget` labels in all, of which only the new ones are asked for."""
        found = self._evaluation.fork().run(oracle, budget)
        return found if found._task is self._task else found.for_metric(self._task.metric, self.level)

    def for_metric(self, metric: MetricLike, level: float | None = None) -> "ModelResult":
        """What the same labels say of another metric, or at another level."""
        return self._evaluation.result(metric, self.level if level is None else level)

    def by_group(self, groups: Any, metric: MetricLike | None = None) -> Groups:
        """What the same labels say of each group. `groups` has one name a row, or is "predicted"."""
        return self._evaluation.by_group(groups, self._task.metric if metric is None else metric, self.level)


class Evaluation(Campaign[ModelResult]):
    """`evaluate` in steps: `advance` for rows, `tell` their labels as they come, and read the `result`."""

    def __init__(
        self,
        pool: Pool,
        *,
        metric: MetricLike = "error",
        level: float = 0.95,
        seed: int = 0,
        strategy: QueryStrategy | str | None = None,
        estimator: RiskEstimator | str | None = None,
        precision: float | None = None,
        threshold: float | None = None,
        spread: Any = None,
    ) -> None:
        task = Task(pool, get_metric(metric), level)
        check_precision(precision)
        least, most = task.metric.bounds
        if threshold is not None and not (isinstance(threshold, Real) and least < threshold < most):
            raise InputError(f"threshold must lie between {least:g} and {most:g}, not {threshold!r}")
        self.precision, self.threshold = precision, threshold
        self._stops = precision is not None or threshold is not None
        self._budget = math.inf
        if spread is not None:
            if strategy not in (None, "balanced_herding") or self._stops:
                raise InputError("spread needs a fixed budget and the default strategy, balanced_herding")
            strategy = BalancedHerding(spread)
        super().__init__(task, *fit_together(strategy, estimator, task.metric, self._stops, precision), seed)

    def wanted(self, budget: int, batch_size: int | None) -> int:
        self._budget = budget
        if not self._stops:
            return super().wanted(budget, batch_size)
        if self._pending or (self.history and self._settled(self.estimate())):
            return 0
        return min(budget - len(self.history), batch_size or usual_batch(len(self.history)))

    def result(self, metric: MetricLike | None = None, level: float | None = None) -> ModelResult:
        """What the labels so far prove, of the metric that they were drawn for or of another."""
        task = self._task_for(metric, level)
        estimator: RiskEstimator | None = self.estimator
        try:
            self.estimator.check(task)
        except InputError:
            estimator = None  # weighting by the rows' chances serves every metric
        found = Sample.of(self, task).result(estimator)
        if self._stops and estimator is None:
            found = replace(found, warnings=(*found.warnings, PEEKED))
        if self._stops and task is self.task and found.labels:
            spent = "budget" if found.labels >= self._budget else None
            found = replace(found, stopped=self._settled(found) or spent)
        return ModelResult(**vars(found), _evaluation=self.fork(), _task=task)

    def by_group(self, groups: Any, metric: MetricLike | None = None, level: float | None = None) -> Groups:
        """What the labels so far say of each group. `groups` has one name a row, or is "predicted"."""
        sample = Sample.of(self, self._task_for(metric, level))
        codes, names = group_codes(groups, self.task.pool)
        members = codes.argsort(stable=True).split(codes.bincount().tolist())
        found = (sample.within(rows).result(None) for rows in members)
        notes = (PEEKED,) if self._stops else ()
        # A group's share of the labels was not chosen for it, so their worth says little.
        found = (replace(one, worth=math.nan, warnings=one.warnings + notes) for one in found)
        return Groups(zip(names, found, strict=True))

    def _task_for(self, metric: MetricLike | None, level: float | None) -> Task:
        if metric in (None, self.task.metric, self.task.metric.name) and level in (None, self.task.level):
            return self.task
        task = Task(
            self.task.pool,
            self.task.metric if metric is None else get_metric(metric),
            self.task.level if level is None else level,
        )
        task.metric.check(task.pool)
        if self.task.metric.regression and task.label_type != self.task.label_type:
            raise InputError(f"{task.metric.name} scores classes, but these labels were taken as quantities")
        return task

    def _settled(self, interval: Any) -> str | None:
        if self.threshold is not None and not interval.low <= self.threshold <= interval.high:
            return "above" if interval.low > self.threshold else "below"
        if self.precision is not None and interval.high - interval.low <= 2 * self.precision:
            return "precision"
        return None


def evaluate(
    pool: Pool,
    oracle: Any,
    budget: int = 100,
    metric: MetricLike = "error",
    level: float = 0.95,
    seed: int = 0,
    *,
    strategy: QueryStrategy | str | None = None,
    estimator: RiskEstimator | str | None = None,
    precision: float | None = None,
    threshold: float | None = None,
    spread: Any = None,
    batch_size: int | None = None,
) -> ModelResult:
    """Estimate a metric on `pool` from at most `budget` labels.

    Args:
        oracle: an `Oracle`, or a function from a 1-D int64 tensor of rows to their labels.
        metric: a name, or a function from the rows' outputs and labels to one loss a row.
        strategy, estimator: an instance or a built-in's name. By default, balanced herding with the
            Horvitz-Thompson estimate, or, to stop early, importance draws with a confidence sequence.
        precision: stop once half the interval's width is at most this.
        threshold: stop once the interval lies wholly above or below this.
        spread: a group for each row, or "predicted". Half the budget then goes equally to each group.
        batch_size: the most rows in one call to the oracle.

    >>> pool = Pool(probs=[[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.3, 0.7]])
    >>> evaluate(pool, lambda rows: [1 if row else 0 for row in rows], budget=4)
    error 25%, 95% interval 25% to 25%, from 4 labels
    """
    evaluation = Evaluation(
        pool,
        metric=metric,
        level=level,
        seed=seed,
        strategy=strategy,
        estimator=estimator,
        precision=precision,
        threshold=threshold,
        spread=spread,
    )
    return evaluation.run(oracle, budget, batch_size)
