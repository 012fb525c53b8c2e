"""The one table of defaults: the built-in parts by name, and which of them fit together."""

from collections.abc import Callable
from typing import Any

from alframe.core import Draw, Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.errors import choose
from alframe.estimators import (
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
    BalancedHerding,
    Herding,
    Importance,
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
    "random": Random,
    "herding": Herding,
    "uncertainty": Uncertainty,
}
ESTIMATORS: dict[str, Callable[[], RiskEstimator]] = {
    "horvitz_thompson": HorvitzThompson,
    "regression": Regression,
    "difference": Difference,
    "lure": Lure,
    "sequence": ConfidenceSequence,
    "mean": SampleMean,
    "quadrature": KernelQuadrature,
}
BETTING_POWER = 0.4  # of Importance, beside a confidence sequence; scripts/bench_stopping.py measures it
PEEKED = "Labelling stopped on a look at these labels, which this approximate interval does not allow for."


def balanced(pool: Pool, spread: Any = None) -> QueryStrategy:
    """The default strategy for a fixed budget."""
    return BalancedHerding(spread) if pool.proxies is None or pool.classifies else ProxyHerding(spread)


def by_chances(pool: Pool) -> RiskEstimator:
    """The default estimator for rows whose inclusion probabilities are known."""
    return HorvitzThompson() if pool.proxies is None else Regression()


def default_estimator(strategy: QueryStrategy, metric: Metric, pool: Pool | None = None) -> RiskEstimator:
    """The estimator that fits a strategy's draws from a pool."""
    if pool is not None and strategy.draw is Draw.INCLUSION:
        return by_chances(pool)
    draw = Draw.INCLUSION if strategy.draw is Draw.UNIFORM and not metric.linear else strategy.draw
    return ESTIMATORS[draw.estimator]()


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
