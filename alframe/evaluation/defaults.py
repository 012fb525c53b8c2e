"""The one table of defaults: the built-in parts by name, and which of them fit together."""

from collections.abc import Callable
from numbers import Real
from typing import Any

from alframe.core import Draw, Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.data import Classes, Kind
from alframe.errors import InputError, choose
from alframe.estimators import (
    ActiveSurrogate,
    ConfidenceSequence,
    Difference,
    HorvitzThompson,
    KernelQuadrature,
    Lure,
    Regression,
    SampleMean,
)
from alframe.metrics import Metric
from alframe.strategies import (
    ActiveTesting,
    BalancedHerding,
    Contenders,
    Crossing,
    Herding,
    Importance,
    ModelPicker,
    ProxyHerding,
    Random,
    Stratified,
    Uncertainty,
)

STRATEGIES: dict[str, Callable[[], QueryStrategy]] = {
    "balanced_herding": BalancedHerding,
    "proxy_herding": ProxyHerding,
    "stratified": Stratified,
    "importance": Importance,
    "active_testing": ActiveTesting,
    "random": Random,
    "herding": Herding,
    "uncertainty": Uncertainty,
    "contenders": Contenders,
    "crossing": Crossing,
    "model_picker": ModelPicker,
}
ESTIMATORS: dict[str, Callable[[], RiskEstimator]] = {
    "horvitz_thompson": HorvitzThompson,
    "regression": Regression,
    "difference": Difference,
    "lure": Lure,
    "sequence": ConfidenceSequence,
    "mean": SampleMean,
    "quadrature": KernelQuadrature,
    "active_surrogate": ActiveSurrogate,
}
BETTING_POWER = 0.4  # of Importance, beside a confidence sequence; scripts/bench_stopping.py measures it
MOST_UNNAMED = 20  # more distinct whole numbers than this may well be quantities


def usual_metric(pool: Pool, threshold: float | None = None) -> str:
    """The metric where none is named. It is refused where that would be a guess at the question."""
    if not isinstance(pool, Pool) or not pool.predicts:
        return "error"
    if isinstance(pool.space, Kind) and pool.space.metrics:
        return pool.space.metrics[0].name
    unnamed = isinstance(pool.space, Classes) and pool.classes is None and pool.confidence is None
    if unnamed and (count := len(pool.predictions.unique())) > MOST_UNNAMED:
        raise InputError(
            f"the predictions are {count:,} distinct whole numbers: if they are classes pass classes= to "
            "Pool or metric='error', and if they are quantities pass metric='mae'"
        )
    if isinstance(threshold, Real) and 0.5 < float(threshold) < 1:
        raise InputError(
            f"say what the threshold of {threshold:g} is for: metric='accuracy' for the share of right "
            "answers, or metric='error' for the share of wrong ones"
        )
    return "error"


def balanced(pool: Pool, spread: Any = None, weighted: bool = True) -> QueryStrategy:
    """The default strategy for a fixed budget."""
    return (BalancedHerding if pool.proxies is None or pool.classifies else ProxyHerding)(spread, weighted)


def estimator_for(draw: Draw | None, metric: Metric, pool: Pool | None = None) -> RiskEstimator:
    """The default estimator after a kind of draw."""
    # Between two models most rows' differences are zero, and then a t interval is too narrow.
    if draw is None or (draw is Draw.UNIFORM and (metric.models or not metric.linear)):
        return HorvitzThompson()
    if draw is Draw.INCLUSION and pool is not None and pool.proxies is not None:
        return Regression()
    return ESTIMATORS[draw.estimator]()


def default_estimator(strategy: QueryStrategy, metric: Metric, pool: Pool | None = None) -> RiskEstimator:
    """The estimator that fits a strategy's draws from a pool."""
    return estimator_for(strategy.draw, metric, pool)


def fit_together(
    strategy: Any, estimator: Any, task: Task, stopping: Stopping
) -> tuple[QueryStrategy, RiskEstimator]:
    """A strategy and an estimator, each from an instance, a name, or None for what fits the rest."""
    if estimator == "sequence" or (stopping and estimator is None):
        # After random draws it is the plain baseline, which uses nothing that the model says.
        plain = strategy == "random" or isinstance(strategy, Random)
        estimator = ConfidenceSequence(control=not plain, precision=stopping.precision)
    elif estimator is not None and not isinstance(estimator, RiskEstimator):
        estimator = choose(ESTIMATORS, estimator, "estimator")()
    if estimator is not None and estimator.anytime and strategy in (None, "importance"):
        strategy = Importance(BETTING_POWER)
    elif strategy is None:
        usual = (balanced(task.pool), Importance(), Random(), Herding())
        strategy = next((one for one in usual if estimator is None or one.draw in estimator.draws), usual[0])
    elif not isinstance(strategy, QueryStrategy):
        strategy = choose(STRATEGIES, strategy, "strategy")()
    return strategy, default_estimator(strategy, task.metric, task.pool) if estimator is None else estimator
