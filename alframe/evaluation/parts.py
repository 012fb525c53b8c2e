"""The built-in parts by name, and which of them fit together."""

from collections.abc import Callable
from typing import Any

from alframe.core import Draw, Oracle, QueryStrategy, RiskEstimator
from alframe.errors import InputError, choose
from alframe.estimators import (
    ConfidenceSequence,
    Difference,
    HorvitzThompson,
    KernelQuadrature,
    Lure,
    SampleMean,
)
from alframe.metrics import Loss, Metric
from alframe.oracles import FunctionOracle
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
BETTING_POWER = 0.4  # see Importance


def default_estimator(strategy: QueryStrategy, metric: Metric) -> RiskEstimator:
    """The estimator that fits a strategy's draws from a pool."""
    if strategy.draw is Draw.STEPWISE:
        return Lure()
    if strategy.draw is Draw.INCLUSION or (strategy.draw is Draw.UNIFORM and not isinstance(metric, Loss)):
        return HorvitzThompson()
    return SampleMean()


def fit_together(
    strategy: Any, estimator: Any, metric: Metric, stops: bool, precision: float | None
) -> tuple[QueryStrategy, RiskEstimator]:
    """A strategy and an estimator, each from an instance, a name, or None for what fits the rest."""
    if estimator == "sequence" or (stops and estimator is None):
        # After random draws it is the plain baseline, which uses nothing that the model says.
        plain = strategy == "random" or isinstance(strategy, Random)
        estimator = ConfidenceSequence(control=not plain, precision=precision)
    elif estimator is not None and not isinstance(estimator, RiskEstimator):
        estimator = choose(ESTIMATORS, estimator, "estimator")()
    betting = isinstance(estimator, ConfidenceSequence)
    if betting and strategy in (None, "importance"):
        strategy = Importance(BETTING_POWER)
    elif strategy is None:
        usual = (BalancedHerding(), Importance(), Random(), Herding())
        strategy = next((one for one in usual if estimator is None or one.draw in estimator.draws), usual[0])
    elif not isinstance(strategy, QueryStrategy):
        strategy = choose(STRATEGIES, strategy, "strategy")()
    if stops and not (betting and strategy.draw in estimator.draws):
        raise InputError(
            "looking after every batch breaks an ordinary interval: with precision or threshold, "
            "use estimator 'sequence' and strategy 'importance' or 'random'"
        )
    return strategy, default_estimator(strategy, metric) if estimator is None else estimator


def as_oracle(oracle: Any) -> Oracle:
    if isinstance(oracle, Oracle):
        return oracle
    if not callable(oracle):
        raise InputError(
            f"the oracle must be an Oracle or a function from rows to labels, not {type(oracle).__name__}; "
            "for labels that you hold, pass lambda rows: np.asarray(labels)[rows]"
        )
    return FunctionOracle(oracle)
