"""What a problem is. It alone knows the truth, and hands the true labels to the oracle only."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import torch

from alframe.core import History, Pool, QueryStrategy, RiskEstimator, Stopping, Task
from alframe.errors import InputError, check_whole
from alframe.evaluation.defaults import ESTIMATORS, STRATEGIES
from alframe.experiments.recipes import Recipe
from alframe.oracles import StoredLabels


@dataclass(frozen=True, eq=False)
class Instance:
    """One draw of a problem.

    Attributes:
        for_oracle: what an oracle's constructor may ask for by name.
        variance: of the rows' losses, where the metric is their mean.
        known: rows whose labels a run starts with, for free.
    """

    task: Task
    truth: float
    for_oracle: dict[str, Any]
    variance: float = math.nan
    known: History = field(default_factory=History)


class Problem(ABC):
    """A setting whose truth is known, for an experiment to score strategies in.

    Its constructor checks its arguments. Long work waits for `instance`, where that is possible.

    Attributes:
        size: the rows in its pool.
        varies: whether each replicate draws an instance of its own.
        oracle: the oracle, unless the user names one.
        fewest_labels: where its curves may start.
    """

    size: int
    varies: bool = False
    oracle: Recipe = StoredLabels
    fewest_labels: int = 1

    @abstractmethod
    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        """The task, its truth and the true labels. All its randomness comes from `generator`."""

    def estimator(self, strategy: QueryStrategy) -> RiskEstimator:
        """The estimator, unless the user names one."""
        raise InputError(f"{type(self).__name__} defines no estimator: name one, as in estimator=mean")

    def parts(self, strategy: Any, estimator: Any, stopping: Stopping) -> tuple[QueryStrategy, RiskEstimator]:
        """A strategy and an estimator, each from an instance, a built-in's name, or None for the default."""
        if stopping and estimator is None:
            raise InputError("stopping is for experiments that evaluate a model: leave it out of this one")
        if not isinstance(strategy, QueryStrategy):
            strategy = STRATEGIES[strategy or "random"]()
        if estimator is None:
            return strategy, self.estimator(strategy)
        return strategy, ESTIMATORS[estimator]() if isinstance(estimator, str) else estimator

    def domain(self, strategy: QueryStrategy) -> type:
        """The kind of domain that `strategy` is given."""
        return Pool

    def check(self, estimator: RiskEstimator) -> None:  # noqa: B027 - an optional hook
        """Refuse an estimator now, where the loop could do so only after a slow `instance`."""

    def footprint(self, budget: int) -> int:
        """About how many numbers one replicate holds."""
        return self.size + budget

    def reseeded(self, seed: int) -> Self:
        """The problem that gives one replicate its parts, if those depend on chance, as weights do."""
        return self

    def for_strategy(self) -> dict[str, Any]:
        """What a strategy's constructor may ask for by name."""
        return {}

    def for_estimator(self) -> dict[str, Any]:
        """What an estimator's constructor may ask for by name."""
        return {}

    def references(self, instance: Instance, labels: int) -> dict[str, float]:
        """Further columns of results: exact figures to set beside a run with this many labels."""
        return {}


def check_device(name: str) -> torch.device:
    try:
        return torch.ones(1, device=name).nonzero().device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise InputError(f"device {name!r} is not available to torch {torch.__version__}") from error


def check_at_most(value: int, name: str, most: int) -> int:
    if check_whole(value, name) > most:
        raise InputError(f"{name} must be at most {most}, not {value}")
    return value
