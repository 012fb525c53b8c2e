"""The one table of defaults: the built-in parts by name, and which of them fit together."""

from collections.abc import Callable
from typing import Any

from alframe.core import Draw, QueryStrategy, RiskEstimator, Stopping
from alframe.errors import choose
from alframe.estimators import (
    ConfidenceSequence,
    Difference,
    HorvitzThompson,
    KernelQuadrature,
    Lure,
    SampleMean,
)
from alframe.metrics import Metric
from alframe.strategies import BalancedHerding, Herding, Importance, Random, Stratified, Uncertainty

STRATEGIES: dict[str, Callable[[], QueryStrategy]] = {
    "balanced_herding": BalancedHerding,
    "stratified": Stratified,
    "importance": Importance,
    "random": Random,
    "herding": Herding,
    "uncertainty": Uncertainty,
}
ESTIMATORS: dict[str, Callable[[], RiskEstimator]] = {
    "horvitz_thompson": HorvitzThompson,
    "difference": Difference,
    "lure": Lure,
    "sequence": ConfidenceSequence,
    "mean": SampleMean,
    "quadrature": KernelQuadrature,
}
BETTING_POWER = 0.4  # of Importance, beside a confidence sequence; scripts/bench_stopping.py measures it
PEEKED = "Labelling stopped on a look at these labels, which this approximate interval does not allow for."


def default_estimator(strategy: QueryStrategy, metric: Metric) -> RiskEstimator:
    """The estimator that fits a strategy's draws from a pool."""
    draw = Draw.INCLUSION if strategy.draw is Draw.UNIFORM and not metric.linear else strategy.draw
    return ESTIMATORS[draw.estimator]()


def fit_together(
    strategy: Any, estimator: Any, metric: Metric, stopping: Stopping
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
        usual = (BalancedHerding(), Importance(), Random(), Herding())
        strategy = next((one for one in usual if estimator is None or one.draw in estimator.draws), usual[0])
    elif not isinstance(strategy, QueryStrategy):
        strategy = choose(STRATEGIES, strategy, "strategy")()
    return strategy, default_estimator(strategy, metric) if estimator is None else estimator
