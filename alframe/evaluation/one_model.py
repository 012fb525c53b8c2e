"""Evaluate one model from few labels."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from alframe.core import History, Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.core.checks import check_draw
from alframe.data.moving import moved
from alframe.errors import InputError
from alframe.evaluation import carrying
from alframe.evaluation.defaults import balanced, estimator_for, usual_metric
from alframe.evaluation.diagnostics import Diagnostics
from alframe.evaluation.result import Groups, Result
from alframe.evaluation.sample_result import SampleResult
from alframe.evaluation.survey import Survey
from alframe.metrics import MetricLike, get_metric
from alframe.metrics.gap import gap
from alframe.strategies import BalancedHerding
from alframe.tensors import as_array, on_cpu


class Evaluation(Survey):
    """`evaluate` in steps: `advance` for rows, `tell` their labels as they come, and read the `result`."""

    @on_cpu
    def __init__(
        self,
        pool: Pool,
        *,
        metric: MetricLike | None = None,
        level: float = 0.95,
        seed: int | None = None,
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
        metric = usual_metric(pool, threshold) if metric is None else metric
        task = Task(pool, get_metric(metric, bounds, pool), level, population)
        stopping = Stopping(precision, threshold)
        self._given = strategy, estimator, spread
        if spread is not None:
            if strategy not in (None, "balanced_herding", "proxy_herding") or stopping:
                raise InputError("spread needs a fixed budget and the default strategy, balanced_herding")
            strategy = BalancedHerding(spread) if strategy == "balanced_herding" else balanced(pool, spread)
        super().__init__(task, strategy, estimator, seed, stopping)
        if known is None and known_at_random:
            raise InputError("known_at_random says how the known rows were picked: pass known=(rows, labels)")
        if known is not None:
            rows, labels, _ = pool.locate(known, "known")
            history = History.known(rows, len(pool), known_at_random, self.seed)
            self.carry(history, len(history))
            try:
                if len(rows):
                    self.tell(labels, rows)
            except InputError as error:
                raise InputError(f"known: {error}") from error

    @on_cpu
    def carry(
        self, history: History, known: int = 0, earlier: tuple[Pool, Tensor] | None = None, assumes: str = ""
    ) -> None:
        """Start from rows that were asked for elsewhere. Their labels are still to be told.

        Args:
            known: how many of them, from the first, no budget counts.
            earlier: the model that they were bought for, on this pool's rows; and where each was in its own
                pool, or -1.
            assumes: what every result is to say of them.
        """
        task, focus, analysis = self.task, None, self._analysis
        said, warnings = carrying.known_notes(task, history, known)
        if earlier is not None:
            pool, shared = earlier[0], earlier[1] >= 0
            focus = replace(task, metric=gap(task.metric, [task.pool, pool])).surrogate.std * shared
            said += (carrying.CARRIED,)
            warnings += () if carrying.resemble(pool, task.pool, shared) else (carrying.UNRELATED,)
            analysis = replace(analysis, earlier=pool, added=~shared)
        self.strategy, draw = carrying.continuing(self.strategy, self.estimator, history, focus)
        if not analysis.own and draw not in self.estimator.draws:
            self.estimator = estimator_for(draw, task.metric, task.pool)
        check_draw(self.estimator, draw, "new labels beside those in hand")
        self._analysis = replace(
            analysis, estimator=self.estimator, assumes=(*said, assumes), warnings=warnings
        )
        self.inherit(history.queries, known)

    @on_cpu
    def for_model(self, pool: Pool) -> "Evaluation":
        """The same evaluation of another model, which starts with this one's rows and labels."""
        carrying.check_carries(self.task.metric, self.history)
        if not isinstance(pool, Pool):
            raise InputError(f"expected an alframe.Pool, not {type(pool).__name__}: see Pool(probs=...)")
        places, by = pool.places_in(self.task.pool, "the new pool and the old one")
        earlier, pool = carrying.on_same_rows(self.task.pool, pool, places)
        strategy, estimator, spread = self._given
        size = len(self.task.pool)
        other = Evaluation(
            pool,
            metric=moved(self.task.metric, places, size),
            level=self.task.level,
            seed=self.seed,
            strategy=moved(strategy, places, size) if isinstance(strategy, QueryStrategy) else strategy,
            estimator=moved(estimator, places, size) if isinstance(estimator, RiskEstimator) else estimator,
            precision=self.stopping.precision,
            threshold=self.stopping.threshold,
            spread=spread if spread is None or isinstance(spread, str) else as_array(spread)[places],
            population=self.task.population,
        )
        history = self.observed.moved(places)
        known = int(torch.isin(self.history.rows[: self.known], places).sum())
        other.carry(history, known, (earlier, places), carrying.BY_PLACE * (by == "place"))
        if len(answered := history.answered()) and answered.answers:
            other.tell(self.task.space.decode(answered.labels), answered.rows)
        other._batch_size = self._batch_size
        return other

    @on_cpu
    def result(self, metric: MetricLike | None = None, level: float | None = None) -> "ModelResult":
        """What the labels so far prove, of the metric that they were drawn for or of another."""
        analysis = self.analysis
        found = analysis.measure(task := analysis.task_for(metric, level))
        found = self.stopped(found) if task is self.task else found
        return ModelResult(**vars(found), _analysis=analysis, _task=task, _evaluation=self.fork())

    def by_group(self, groups: Any, metric: MetricLike | None = None, level: float | None = None) -> Groups:
        """What the labels so far say of each group. `groups` has one name a row, or is "predicted"."""
        analysis = self.analysis
        return analysis.by_group(analysis.task_for(metric, level), groups)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelResult(SampleResult, Diagnostics):
    """The result of an evaluation. It keeps its labels, to answer more questions or to go on."""

    _evaluation: Evaluation

    def for_metric(self, metric: MetricLike, level: float | None = None) -> "ModelResult":
        """What the same labels say of another metric, or at another level."""
        return self._evaluation.result(metric, self.level if level is None else level)

    def top_up(self, oracle: Any, budget: int) -> "ModelResult":
        """A new result from `budget` labels in all, of which only the new ones are asked for."""
        found = self._evaluation.fork().run(oracle, budget)
        return found if found._task is self._task else found.for_metric(self._task.metric, self.level)

    def for_model(self, pool: Pool) -> "ModelResult":
        """What the same labels say of another model. `top_up` then buys labels where that one needs them.

        Rows are matched by their ids if both pools have some, and otherwise by place. A model that was
        trained, tuned or chosen on these labels voids the interval.
        """
        other, metric = self._evaluation.for_model(pool), self._task.metric
        if metric is self._analysis.task.metric:
            return other.result(None, self.level)
        places = pool.places_in(self._task.pool, "the new pool and the old one")[0]
        return other.result(moved(metric, places, len(self._task.pool)), self.level)

    @cached_property
    def change(self) -> Result | None:
        """After `for_model`, this model's metric minus the earlier one's; unknown if rows were added."""
        return None if self._analysis.earlier is None else self._analysis.measure(self._task, change=True)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | ({} if self.change is None else {"change": self.change.to_dict()})

    def __str__(self) -> str:
        if (change := self.change) is None:
            return super().__str__()
        said = (
            change.assumes.removesuffix(" ".join(self._analysis.assumes).strip())
            if math.isnan(change.value)
            else repr(change)
        )
        return f"{super().__str__()}\nChange from the earlier model: {said.strip()}"


def evaluate(
    pool: Pool,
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
            to one loss a row. By default, the error rate.
        seed: by default one from the pool's contents, so the same pool repeats and a changed one does not.
        strategy, estimator: an instance or a built-in's name. By default, balanced herding with the
            Horvitz-Thompson estimate, or, to stop early, importance draws with a confidence sequence.
        precision: stop once half the interval's width is at most this.
        threshold: stop once the interval of `metric` lies wholly above or below this.
        spread: a group for each row, or "predicted". Half the budget then goes equally to each group.
        bounds: the least and the greatest label, where those are numbers or counts; or loss, for a function.
        batch_size: the most rows in one call to the oracle.
        known: labels that you already have, as (rows, labels) or a dict. The budget counts only new ones.
        known_at_random: whether their rows are a simple random sample. If not, each counts for itself alone.
        population: give the interval for the population that the pool was drawn from, by the pool's clusters.

    >>> pool = Pool(probs=[[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.3, 0.7]])
    >>> evaluate(pool, lambda rows: [1 if row else 0 for row in rows], budget=4)
    error 25%, 95% interval 25% to 25%, on these 4 rows, from 4 labels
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
