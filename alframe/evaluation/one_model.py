"""Evaluate one model from few labels."""

import math
from dataclasses import dataclass, replace
from typing import Any

from alframe.core import Loop, Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.data import Classes, Quantities
from alframe.errors import InputError
from alframe.evaluation.defaults import PEEKED, balanced, fit_together
from alframe.evaluation.diagnostics import Diagnostics
from alframe.evaluation.evidence import Evidence
from alframe.evaluation.result import Groups, Result
from alframe.metrics import MetricLike, get_metric
from alframe.strategies import BalancedHerding
from alframe.tensors import on_cpu


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelResult(Result, Diagnostics):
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

    def _evidence(self) -> Evidence:
        return Evidence.of(self._evaluation, self._task)


class Evaluation(Loop):
    """`evaluate` in steps: `advance` for rows, `tell` their labels as they come, and read the `result`."""

    paced = True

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
        bounds: tuple[float, float] | None = None,
    ) -> None:
        task, stopping = Task(pool, get_metric(metric, bounds), level), Stopping(precision, threshold)
        self.precision, self.threshold, self._budget = precision, threshold, math.inf
        if spread is not None:
            if strategy not in (None, "balanced_herding") or stopping:
                raise InputError("spread needs a fixed budget and the default strategy, balanced_herding")
            strategy = BalancedHerding(spread) if strategy else balanced(pool, spread)
        super().__init__(task, *fit_together(strategy, estimator, task, stopping), seed, stopping=stopping)

    def wanted(self, budget: int, batch_size: int | None = None) -> int:
        self._budget = budget
        return super().wanted(budget, batch_size)

    @on_cpu
    def result(self, metric: MetricLike | None = None, level: float | None = None) -> ModelResult:
        """What the labels so far prove, of the metric that they were drawn for or of another."""
        task = self._task_for(metric, level)
        estimator: RiskEstimator | None = self.estimator
        try:
            self.estimator.check(task)
        except InputError:
            estimator = None  # weighting by the rows' chances serves every metric
        found = Evidence.of(self, task).result(estimator)
        if self.stopping and estimator is None:
            found = replace(found, warnings=(*found.warnings, PEEKED))
        if self.stopping and task is self.task and found.labels:
            spent = "budget" if found.labels >= self._budget else None
            found = replace(found, stopped=self.stopping.reason(found.low, found.high) or spent)
        return ModelResult(**vars(found), _evaluation=self.fork(), _task=task)

    @on_cpu
    def by_group(self, groups: Any, metric: MetricLike | None = None, level: float | None = None) -> Groups:
        """What the labels so far say of each group. `groups` has one name a row, or is "predicted"."""
        evidence = Evidence.of(self, self._task_for(metric, level))
        return Groups(evidence.by_group(groups, (PEEKED,) if self.stopping else ()))

    def _task_for(self, metric: MetricLike | None, level: float | None) -> Task:
        own = self.task
        same = (
            metric is None or metric is own.metric or (isinstance(metric, str) and metric == own.metric.name)
        )
        if same and level in (None, own.level):
            return own
        other = own.metric if same or metric is None else get_metric(metric)
        task = Task(own.pool, other, own.level if level is None else level)
        other.check(task.pool)
        # The code of a quantity, or of a class that has no name, is the label itself.
        as_given = isinstance(own.space, Quantities) or (
            isinstance(own.space, Classes) and own.space.names is None
        )
        if task.space != own.space and not (as_given and task.space == Quantities()):
            raise InputError(
                f"{other.name} needs each label to be {task.space}, but each was taken as {own.space}"
            )
        return task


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
    bounds: tuple[float, float] | None = None,
    batch_size: int | None = None,
) -> ModelResult:
    """Estimate a metric on `pool` from at most `budget` labels.

    Args:
        oracle: an `Oracle`, or a function from a 1-D int64 tensor of rows to their labels.
        metric: a name, a scikit-learn metric, a `Metric`, or a function from the rows' outputs and labels
            to one loss a row.
        strategy, estimator: an instance or a built-in's name. By default, balanced herding with the
            Horvitz-Thompson estimate, or, to stop early, importance draws with a confidence sequence.
        precision: stop once half the interval's width is at most this.
        threshold: stop once the interval lies wholly above or below this.
        spread: a group for each row, or "predicted". Half the budget then goes equally to each group.
        bounds: the least and the greatest answer, for metric "mean", or loss, for a function.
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
        bounds=bounds,
    )
    return evaluation.run(oracle, budget, batch_size)
