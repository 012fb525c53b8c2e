"""Which of several models is better, from labels where they disagree."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import combinations
from typing import Any, Self

from torch import Tensor

from alframe.core import Loop, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.core.interfaces import estimate_with
from alframe.data import Pool
from alframe.data.rivals import Pools, aligned
from alframe.errors import InputError
from alframe.evaluation.analysis import Analysis
from alframe.evaluation.carrying import BY_PLACE
from alframe.evaluation.defaults import fit_together, usual_metric
from alframe.evaluation.result import Groups, Results
from alframe.metrics import Metric, MetricLike, get_metric
from alframe.metrics.gap import gap
from alframe.report.display import as_html
from alframe.report.verdict import Verdict
from alframe.tensors import on_cpu

Pair = tuple[Hashable, Hashable]


class Differences(Results[Pair]):
    """For each pair of names, the first model's metric minus the second's. The intervals hold jointly."""

    _analysis: Analysis
    _tasks: dict[Pair, Task]
    _by_row: Callable[[Any], Any]
    _comparison: "Comparison | None" = None

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        pools: dict[Hashable, Pool],
        metric: Metric,
        indices: Tensor | None = None,
        by_row: Callable[[Any], Any] = lambda groups: groups,
    ) -> Self:
        """From the labels of `analysis`. A test set gives its `indices`, and how to read groups."""
        found = cls()
        found._analysis, found._tasks, found._by_row = analysis, _pairs(analysis.task, pools, metric), by_row
        for pair, task in found._tasks.items():
            one = replace(analysis.measure(task), level=analysis.task.level)
            if len(found._tasks) > 1 and one.low < one.high:
                one = replace(
                    one, assumes=f"{one.assumes} It is widened so that all {len(found._tasks)} hold together."
                )
            found[pair] = one if indices is None else replace(one, indices=indices)
        return found

    def title(self, key: Pair) -> str:
        return f"{key[0]} - {key[1]}"

    @property
    def indices(self) -> Tensor:
        """The rows that were labelled."""
        return next(iter(self.values())).indices

    @property
    def verdict(self) -> Verdict:
        """Which model is better and by how much, or how many more labels would tell."""
        return Verdict.of(self, self._analysis.stands_for or int(self._analysis.task.surrogate.matters.sum()))

    def top_up(self, oracle: Any, budget: int) -> "Differences":
        """New results from `budget` labels in all, of which only the new ones are asked for."""
        if self._comparison is None:
            raise InputError("a test set's comparison cannot be topped up: herd a larger set, or use compare")
        return self._comparison.fork().run(oracle, budget)

    def by_group(self, groups: Any) -> dict[Pair, Groups]:
        """For each pair, its difference in each group. "predicted" groups by the first model's class."""
        level, groups = self._analysis.task.level, self._by_row(groups)
        return {
            pair: self._analysis.by_group(replace(task, level=level), groups)
            for pair, task in self._tasks.items()
        }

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
        metric: MetricLike | None = None,
        level: float = 0.95,
        seed: int | None = None,
        strategy: QueryStrategy | str | None = None,
        estimator: RiskEstimator | str | None = None,
        precision: float | None = None,
        threshold: float | None = None,
        population: bool = False,
    ) -> None:
        self.pools, by = aligned(pools)
        models, stopping = list(self.pools.values()), Stopping(precision, threshold)
        self._given, self._budget = usual_metric(models[0]) if metric is None else metric, math.inf
        self._metric = get_metric(self._given, pool=models[0])
        task = Task(_with_clusters(models), gap(self._metric, models), level, population)
        self.seed = sum(pool.fingerprint for pool in models) % 2**32 if seed is None else seed
        super().__init__(
            task, *fit_together(strategy, estimator, task, stopping), self.seed, stopping=stopping
        )
        self._tasks = _pairs(task, self.pools, self._metric)
        own, assumes = isinstance(estimator, RiskEstimator), (BY_PLACE,) * (by == "place")
        self._analysis = Analysis(
            task, self.history, self.estimator, own, stops=bool(stopping), seed=self.seed, assumes=assumes
        )

    @on_cpu
    def wanted(self, budget: int, batch_size: int | None = None) -> int:
        self._budget = budget
        # Once every row that can tell the models apart is labelled, the differences are exact.
        left = int((self.task.surrogate.matters & self.history.unasked()).sum())
        return super().wanted(min(budget, self.spent + left), batch_size)

    def settled(self) -> bool:
        found = (estimate_with(self.estimator, task, self.history) for task in self._tasks.values())
        return all(
            one.low == one.high or self.stopping.reason(float(one.low), float(one.high)) for one in found
        )

    @on_cpu
    def result(self, metric: MetricLike | None = None) -> Differences:
        """What the labels so far prove, of the metric that they were drawn for or of another."""
        other = self._metric_for(metric)
        found = Differences.of(replace(self._analysis, history=self.observed), self.pools, other)
        found._comparison = self.fork()
        for pair, one in found.items():
            if self.stopping and other is self._metric and one.labels:
                stopped = self.stopping.reason(one.low, one.high) or (
                    "budget" if one.labels >= self._budget else None
                )
                found[pair] = replace(one, stopped=stopped, threshold=self.stopping.threshold)
        return found

    def by_group(self, groups: Any, metric: MetricLike | None = None) -> dict[Pair, Groups]:
        """For each pair, what the labels so far say of each group."""
        return self.result(metric).by_group(groups)

    def _metric_for(self, metric: MetricLike | None) -> Metric:
        # Only text is matched by name: two functions may share one, as partials and lambdas do.
        named = isinstance(metric, str) and metric in (self._given, self._metric.name)
        if (
            metric is None
            or metric is self._given
            or named
            or (other := get_metric(metric, pool=self.task.pool)) is self._metric
        ):
            return self._metric
        unreached = self.history.inclusion().eq(0) if self.history else ~self.task.surrogate.matters
        for task in _pairs(self.task, self.pools, other).values():
            task.metric.check(task.pool)
            if task.space != self.task.space or (task.surrogate.matters & unreached).any():
                raise InputError(
                    f"these labels cover only the rows that tell the models apart by {self._metric.name}: "
                    f"for {other.name}, start a comparison with that metric"
                )
        return other


def _pairs(task: Task, pools: dict[Hashable, Pool], metric: Metric) -> dict[Pair, Task]:
    if not metric.scores_model:
        raise InputError(
            f"{metric.name} is of the labels alone, so it cannot tell models apart: evaluate each "
            "with labels of its own outputs"
        )
    pairs = list(combinations(pools, 2))
    each = 1 - (1 - task.level) / len(pairs)  # Bonferroni's correction
    return {
        pair: replace(task, metric=gap(metric, [pools[name] for name in pair]), level=each) for pair in pairs
    }


def compare(
    pools: Pools,
    oracle: Any,
    budget: int = 100,
    metric: MetricLike | None = None,
    level: float = 0.95,
    seed: int | None = None,
    *,
    strategy: QueryStrategy | str | None = None,
    estimator: RiskEstimator | str | None = None,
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
    old - new  error difference 25%, 95% interval 25% to 25%, on these 4 rows, from 1 label
    """
    steps = Comparison(
        pools,
        metric=metric,
        level=level,
        seed=seed,
        strategy=strategy,
        estimator=estimator,
        precision=precision,
        threshold=threshold,
        population=population,
    )
    return steps.run(oracle, budget, batch_size)


def _with_clusters(pools: list[Pool]) -> Pool:
    """The first pool, with the rows' clusters from whichever is the first to have them."""
    given = [pool.clusters for pool in pools if pool.clusters is not None]
    return pools[0].with_columns(clusters=given[0]) if given and pools[0].clusters is None else pools[0]
