"""Evaluate one model from few labels."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from alframe.core import Estimate, Loop, Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.data import Classes, Quantities
from alframe.errors import InputError
from alframe.estimators.population import Scoped
from alframe.evaluation.defaults import PEEKED, balanced, fit_together
from alframe.evaluation.earlier import Earlier
from alframe.evaluation.evidence import Evidence
from alframe.evaluation.model_result import ModelResult
from alframe.evaluation.result import Groups, Result
from alframe.evaluation.reuse import Reuse, check_carries
from alframe.metrics import MetricLike, get_metric
from alframe.strategies import BalancedHerding
from alframe.tensors import as_array, on_cpu

LOOKS_LIKE_ACCURACY = (
    "The threshold of {:g} is tested against the error rate: "
    "for the share of right answers, use metric 'accuracy'."
)


class Evaluation(Loop):
    """`evaluate` in steps: `advance` for rows, `tell` their labels as they come, and read the `result`."""

    paced = True

    @on_cpu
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
        known: Any = None,
        known_at_random: bool = False,
        population: bool = False,
    ) -> None:
        task = Task(pool, get_metric(metric, bounds), level, population)
        stopping = Stopping(precision, threshold)
        self.precision, self.threshold, self._budget = precision, threshold, math.inf
        self._given = strategy, estimator, seed, spread
        if spread is not None:
            if strategy not in (None, "balanced_herding", "proxy_herding") or stopping:
                raise InputError("spread needs a fixed budget and the default strategy, balanced_herding")
            strategy = BalancedHerding(spread) if strategy == "balanced_herding" else balanced(pool, spread)
        parts = fit_together(strategy, estimator, task, stopping)
        if known is None and known_at_random:
            raise InputError("known_at_random says how the known rows were picked: pass known=(rows, labels)")
        if known is None or isinstance(known, Reuse):  # whoever gives a Reuse tells its labels
            self.reuse, rows, labels = known or Reuse(), torch.empty(0), None
        else:
            rows, labels, _ = pool.locate(known, "known")
            self.reuse = Reuse.of_known(rows, len(pool), known_at_random, seed)
        super().__init__(task, *self.reuse.parts(task, *parts), seed, stopping=stopping)
        self.inherit(self.reuse.queries, self.reuse.known)
        self._doubts = self.reuse.doubts(task)
        if len(rows):
            try:
                self.tell(labels, rows)
            except InputError as error:
                raise InputError(f"known: {error}") from error

    @on_cpu
    def for_model(self, pool: Pool) -> "Evaluation":
        """The same evaluation of another model, which starts with this one's rows and labels."""
        check_carries(self.task.metric, self.history)
        earlier, pool = Earlier.matched(self.task.pool, pool)
        strategy, estimator, seed, spread = self._given
        other = Evaluation(
            pool,
            metric=self.task.metric,
            level=self.task.level,
            seed=seed,
            strategy=strategy.within(earlier.places) if isinstance(strategy, QueryStrategy) else strategy,
            estimator=estimator,
            precision=self.precision,
            threshold=self.threshold,
            spread=spread if spread is None or isinstance(spread, str) else as_array(spread)[earlier.places],
            known=self.reuse.carried(self.history, len(self.task.pool), earlier),
            population=self.task.population,
        )
        sample = Evidence.of(self, self.task).sample
        rows = earlier.rows_now(len(self.task.pool))[sample.rows]
        if (kept := rows >= 0).any():
            other.tell(self.task.space.decode(sample.labels[kept]), rows[kept])
        other._batch_size = self._batch_size
        return other

    @on_cpu
    def estimate(self) -> Estimate:
        if self.task.population and self.history and not len(self.pending):
            return Scoped(self.estimator).estimate(self.task, self.history)
        return super().estimate()

    def wanted(self, budget: int, batch_size: int | None = None) -> int:
        self._budget = budget
        return super().wanted(budget, batch_size)

    @on_cpu
    def result(self, metric: MetricLike | None = None, level: float | None = None) -> ModelResult:
        """What the labels so far prove, of the metric that they were drawn for or of another."""
        task = self.task_for(metric, level)
        found = self.measure(task)
        if self.stopping and task is self.task and found.labels:
            spent = "budget" if found.labels - self.known >= self._budget else None
            stopped = self.stopping.reason(found.low, found.high) or spent
            found = replace(found, stopped=stopped, threshold=self.threshold)
            if task.metric.name == "error" and (self.threshold or 0) > 0.5 > found.value:
                found = replace(found, warnings=(*found.warnings, LOOKS_LIKE_ACCURACY.format(self.threshold)))
        return ModelResult(**vars(found), _evaluation=self.fork(), _task=task)

    @on_cpu
    def measure(self, task: Task, members: Tensor | None = None, change: bool = False) -> Result:
        """What the labels say of `task`: on a group's sorted rows, or as a change from the last model."""
        earlier, notes = self.reuse.earlier, (PEEKED,) if self.stopping else ()
        if change and earlier is None:
            raise InputError(
                "there is no earlier model to measure a change from: use for_model, --from or --predictions"
            )
        about = earlier.change(task) if earlier and change else task
        if earlier and change and earlier.added:
            members = earlier.shared if members is None else members[earlier.places[members] >= 0]
            if not len(members):
                raise InputError("the earlier model has none of this group's rows, so there is no change")
        evidence = Evidence.of(self, about)
        if members is not None:
            found = evidence.of_rows(members, notes)
        elif self._serves(about):
            found = evidence.result(self.estimator)
        else:  # weighting by the rows' chances serves every metric
            found = evidence.result()
            found = replace(found, warnings=found.warnings + notes)
        return self.reuse.noted(found, self.spent, self._doubts)

    @on_cpu
    def by_group(self, groups: Any, metric: MetricLike | None = None, level: float | None = None) -> Groups:
        """What the labels so far say of each group. `groups` has one name a row, or is "predicted"."""
        task = self.task_for(metric, level)
        found = Evidence.of(self, task).by_group(groups, (PEEKED,) if self.stopping else ())
        return Groups({name: self.reuse.noted(one, self.spent, self._doubts) for name, one in found.items()})

    def _serves(self, task: Task) -> bool:
        """Whether the estimator suits `task`, and the last draw, which may have been made for another."""
        try:
            self.estimator.check(task)
        except InputError:
            return False
        return not self.history or self.estimator.anytime or self.history.draw in self.estimator.draws

    def task_for(self, metric: MetricLike | None, level: float | None) -> Task:
        """The task of another metric or level, if these labels can serve it."""
        own = self.task
        same = (
            metric is None or metric is own.metric or (isinstance(metric, str) and metric == own.metric.name)
        )
        if same and level in (None, own.level):
            return own
        other = own.metric if same or metric is None else get_metric(metric)
        task = replace(own, metric=other, level=own.level if level is None else level)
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
    known: Any = None,
    known_at_random: bool = False,
    population: bool = False,
) -> ModelResult:
    """Estimate a metric on `pool` from at most `budget` labels.

    Args:
        oracle: an `Oracle`, or a function from a 1-D int64 tensor of rows to their labels.
        metric: a name, a scikit-learn metric, a `Metric`, or a function from the rows' outputs and labels
            to one loss a row.
        strategy, estimator: an instance or a built-in's name. By default, balanced herding with the
            Horvitz-Thompson estimate, or, to stop early, importance draws with a confidence sequence.
        precision: stop once half the interval's width is at most this.
        threshold: stop once the interval of `metric` lies wholly above or below this.
        spread: a group for each row, or "predicted". Half the budget then goes equally to each group.
        bounds: the least and the greatest answer, for metric "mean", or loss, for a function.
        batch_size: the most rows in one call to the oracle.
        known: labels that you already have, as (rows, labels) or a dict. The budget counts only new ones.
        known_at_random: whether their rows are a simple random sample. If not, each counts for itself alone.
        population: give the interval for the population that the pool was drawn from, by the pool's clusters.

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
        known=known,
        known_at_random=known_at_random,
        population=population,
    )
    return evaluation.run(oracle, budget, batch_size)
