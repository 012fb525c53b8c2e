"""Which of several models is better, from labels where they disagree."""

import math
from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations
from typing import Any

from torch import Tensor

from alframe.core import Loop, Stopping, Task
from alframe.data import Pool
from alframe.data.rivals import Pools, aligned
from alframe.errors import InputError
from alframe.estimators.population import Scoped
from alframe.evaluation.defaults import PEEKED, fit_together
from alframe.evaluation.display import as_html
from alframe.evaluation.evidence import Evidence
from alframe.evaluation.result import Groups, Result, Results
from alframe.evaluation.verdict import Verdict
from alframe.metrics import Metric, MetricLike, get_metric
from alframe.metrics.answers import OfAnswers
from alframe.metrics.gap import gap
from alframe.tensors import on_cpu

Pair = tuple[Hashable, Hashable]


class Differences(Results[Pair]):
    """For each pair of names, the first model's metric minus the second's. The intervals hold jointly."""

    _comparison: "Comparison"

    def title(self, key: Pair) -> str:
        return f"{key[0]} - {key[1]}"

    @property
    def indices(self) -> Tensor:
        """The rows that were labelled."""
        return next(iter(self.values())).indices

    @property
    def verdict(self) -> Verdict:
        """Which model is better and by how much, or how many more labels would tell."""
        return Verdict.of(self, int(self._comparison.task.surrogate.loss_std.count_nonzero()))

    def top_up(self, oracle: Any, budget: int) -> "Differences":
        """New results from `budget` labels in all, of which only the new ones are asked for."""
        return self._comparison.fork().run(oracle, budget)

    def by_group(self, groups: Any) -> dict[Pair, Groups]:
        """For each pair, its difference in each group. "predicted" groups by the first model's class."""
        return self._comparison.by_group(groups)

    def _repr_html_(self) -> str:
        return as_html("differences", self)

    def __str__(self) -> str:
        return f"{self.verdict}\n{super().__str__()}"


class Comparison(Loop):
    """`compare` in steps: `advance` for rows, `tell` their labels as they come, and read the `result`."""

    paced = True

    @on_cpu
    def __init__(
        self,
        pools: Pools,
        *,
        metric: MetricLike = "error",
        level: float = 0.95,
        seed: int = 0,
        precision: float | None = None,
        threshold: float | None = None,
        population: bool = False,
    ) -> None:
        self.pools, self._metric, self._budget = aligned(pools)[0], get_metric(metric), math.inf
        models, stopping = list(self.pools.values()), Stopping(precision, threshold)
        self._given = metric
        task = Task(_with_clusters(models), gap(self._metric, models), level, population)
        super().__init__(task, *fit_together(None, None, task, stopping), seed, stopping=stopping)
        self._tasks = self._pairs(self._metric)

    @on_cpu
    def wanted(self, budget: int, batch_size: int | None = None) -> int:
        self._budget = budget
        # Once every row that can tell the models apart is labelled, the differences are exact.
        return super().wanted(min(budget, int(self.task.surrogate.loss_std.count_nonzero())), batch_size)

    def settled(self) -> bool:
        found = (Scoped(self.estimator).estimate(task, self.history) for task in self._tasks.values())
        return all(
            one.low == one.high or self.stopping.reason(float(one.low), float(one.high)) for one in found
        )

    @on_cpu
    def result(self, metric: MetricLike | None = None) -> Differences:
        """What the labels so far prove, of the metric that they were drawn for or of another."""
        found = Differences({pair: self._difference(task) for pair, task in self._tasks_for(metric).items()})
        found._comparison = self.fork()
        return found

    @on_cpu
    def by_group(self, groups: Any, metric: MetricLike | None = None) -> dict[Pair, Groups]:
        """For each pair, what the labels so far say of each group."""
        notes, level = (PEEKED,) if self.stopping else (), self.task.level
        tasks = {pair: replace(task, level=level) for pair, task in self._tasks_for(metric).items()}
        return {pair: Groups(Evidence.of(self, task).by_group(groups, notes)) for pair, task in tasks.items()}

    def _pairs(self, metric: Metric) -> dict[Pair, Task]:
        if isinstance(metric, OfAnswers):
            raise InputError(
                f"{metric.name} is of the labels alone, so it cannot tell models apart: evaluate each "
                "with labels of its own outputs"
            )
        pairs = list(combinations(self.pools, 2))
        each = 1 - (1 - self.task.level) / len(pairs)  # Bonferroni's correction
        gaps = {pair: gap(metric, [self.pools[name] for name in pair]) for pair in pairs}
        return {pair: replace(self.task, metric=one, level=each) for pair, one in gaps.items()}

    def _tasks_for(self, metric: MetricLike | None) -> dict[Pair, Task]:
        if metric is None or metric is self._given:
            return self._tasks
        other = get_metric(metric)
        # Only text is matched by name: two functions may share one, as partials and lambdas do.
        named = isinstance(metric, str) and metric in (self._given, self._metric.name)
        if named or other is self._metric:
            return self._tasks
        tasks, idle = self._pairs(other), self.task.surrogate.loss_std == 0
        for task in tasks.values():
            task.metric.check(task.pool)
            if task.space != self.task.space or task.surrogate.loss_std[idle].any():
                raise InputError(
                    f"these labels cover only the rows that tell the models apart by {self._metric.name}: "
                    f"for {other.name}, start a comparison with that metric"
                )
        return tasks

    def _difference(self, task: Task) -> Result:
        own = task in self._tasks.values()
        found = replace(
            Evidence.of(self, task).result(self.estimator if own else None), level=self.task.level
        )
        if self.stopping and not own:
            found = replace(found, warnings=(*found.warnings, PEEKED))
        elif self.stopping and found.labels:
            spent = "budget" if found.labels >= self._budget else None
            stopped = self.stopping.reason(found.low, found.high) or spent
            found = replace(found, stopped=stopped, threshold=self.stopping.threshold)
        if len(self._tasks) > 1 and found.low < found.high:
            jointly = f" It is widened so that all {len(self._tasks)} hold together."
            return replace(found, assumes=found.assumes + jointly)
        return found


def compare(
    pools: Pools,
    oracle: Any,
    budget: int = 100,
    metric: MetricLike = "error",
    level: float = 0.95,
    seed: int = 0,
    *,
    precision: float | None = None,
    threshold: float | None = None,
    batch_size: int | None = None,
    population: bool = False,
) -> Differences:
    """Estimate the difference in a metric between each pair of models, from at most `budget` labels.

    `pools` holds two or more models' outputs on the same rows, by name; in a list they are named 0, 1, ...
    The other arguments are those of `evaluate`. `threshold=0` stops once each pair has a sure winner.

    >>> old, new = Pool(predictions=[0, 1, 1, 0]), Pool(predictions=[0, 1, 0, 0])
    >>> compare({"old": old, "new": new}, lambda rows: [0] * len(rows), budget=3)
    old - new  error difference 25%, 95% interval 25% to 25%, from 1 label
    """
    steps = Comparison(
        pools,
        metric=metric,
        level=level,
        seed=seed,
        precision=precision,
        threshold=threshold,
        population=population,
    )
    return steps.run(oracle, budget, batch_size)


def _with_clusters(pools: list[Pool]) -> Pool:
    """The first pool, with the rows' clusters from whichever is the first to have them."""
    given = [pool.clusters for pool in pools if pool.clusters is not None]
    return pools[0].with_columns(clusters=given[0]) if given and pools[0].clusters is None else pools[0]
