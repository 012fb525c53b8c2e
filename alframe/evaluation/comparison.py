"""Which of several models is best, from labels where they disagree."""

from dataclasses import replace
from typing import Any

from torch import Tensor

from alframe.core import QueryStrategy, RiskEstimator, Stopping, Task
from alframe.data import Pool
from alframe.data.rivals import Pools, aligned
from alframe.errors import InputError
from alframe.evaluation.carrying import BY_PLACE
from alframe.evaluation.defaults import usual_metric
from alframe.evaluation.ranking import Differences, Pair, check_direction, rivalry
from alframe.evaluation.result import Groups
from alframe.evaluation.survey import Survey
from alframe.metrics import Metric, MetricLike, get_metric
from alframe.strategies import Contenders
from alframe.tensors import on_cpu


class Comparison(Survey):
    """`compare` in steps: `advance` for rows, `tell` their labels as they come, and read the `result`."""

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
        self._given = usual_metric(models[0]) if metric is None else metric
        self.metric = get_metric(self._given, pool=models[0])
        task = Task(_with_clusters(models), rivalry(self.metric, models), level, population)
        super().__init__(task, strategy, estimator, seed, stopping, (BY_PLACE,) * (by == "place"))
        self.chooses = isinstance(self.strategy, Contenders)
        if self.chooses:
            check_direction(self.metric)

    @on_cpu
    def wanted(self, budget: int, batch_size: int | None = None) -> int:
        # Once every row that can tell the models apart is labelled, the differences are exact.
        left = int((self.task.surrogate.matters & self.history.unasked()).sum())
        return min(super().wanted(budget, batch_size), left)

    def settled(self) -> bool:
        return self.result().settles(
            lambda one: one.low == one.high or bool(self.stopping.reason(one.low, one.high))
        )

    @on_cpu
    def result(self, metric: MetricLike | None = None) -> Differences:
        """What the labels so far prove, of the metric that they were drawn for or of another."""
        return Differences(self.analysis, self.pools, self._metric_for(metric), _comparison=self.fork())

    @on_cpu
    def forecast(self, metric: Metric) -> Tensor | None:
        """(M,) the scores to pick by, if the draw was made to choose and the models' votes can tell."""
        if not (isinstance(self.strategy, Contenders) and metric is self.metric):
            return None
        return self.strategy.forecast(self.task, self.observed.answered())

    def by_group(self, groups: Any, metric: MetricLike | None = None) -> dict[Pair, Groups]:
        """For each pair, what the labels so far say of each group."""
        return self.result(metric).by_group(groups)

    def _metric_for(self, metric: MetricLike | None) -> Metric:
        # Only text is matched by name: two functions may share one, as partials and lambdas do.
        named = isinstance(metric, str) and metric in (self._given, self.metric.name)
        if (
            metric is None
            or metric is self._given
            or named
            or (other := get_metric(metric, pool=self.task.pool)) is self.metric
        ):
            return self.metric
        unreached = self.history.inclusion().eq(0) if self.history else ~self.task.surrogate.matters
        task = replace(self.task, metric=rivalry(other, list(self.pools.values())))
        task.metric.check(task.pool)
        if task.space != self.task.space or (task.surrogate.matters & unreached).any():
            raise InputError(
                f"these labels cover only the rows that tell the models apart by {self.metric.name}: "
                f"for {other.name}, start a comparison with that metric"
            )
        return other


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
    """Rank models by a metric, and estimate their differences, from at most `budget` labels.

    `pools` holds up to 1,000 models' outputs on the same rows, by name; in a list they are named 0, 1, ...
    The other arguments are those of `evaluate`. `threshold=0` stops once the best model is sure.

    >>> old, new = Pool(predictions=[0, 1, 1, 0]), Pool(predictions=[0, 1, 0, 0])
    >>> compare({"old": old, "new": new}, lambda rows: [0] * len(rows), budget=3)
    old - new  error difference 25 points, 95% interval 25 to 25 points, on these 4 rows, from 1 label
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


def choose(
    pools: Pools,
    oracle: Any,
    budget: int = 100,
    metric: MetricLike | None = None,
    level: float = 0.95,
    seed: int | None = None,
    *,
    strategy: QueryStrategy | str = "contenders",
    **options: Any,
) -> Differences:
    """`compare`, with labels spent batch by batch on the rows that separate the models which may be best.

    >>> old, new = Pool(predictions=[0, 1, 1, 0]), Pool(predictions=[0, 1, 0, 0])
    >>> found = choose({"old": old, "new": new}, lambda rows: [0] * len(rows), budget=3)
    >>> found.best, found.contenders, found.regret
    ('new', ['new'], 0.0)
    """
    return compare(pools, oracle, budget, metric, level, seed, strategy=strategy, **options)


def _with_clusters(pools: list[Pool]) -> Pool:
    """The first pool, with the rows' clusters from whichever is the first to have them."""
    given = [pool.clusters for pool in pools if pool.clusters is not None]
    return pools[0].with_columns(clusters=given[0]) if given and pools[0].clusters is None else pools[0]
