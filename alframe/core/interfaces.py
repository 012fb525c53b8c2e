"""The three parts of the loop. Each has one abstract method.

A part that sets `batched = True` takes and returns tensors with an optional leading replicate axis.
Replicates share a loop only if all three parts do; otherwise each has its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any, Self

import torch
from torch import Tensor

from alframe.core.history import History
from alframe.core.query import Draw, Query
from alframe.core.task import Task
from alframe.data import Pool
from alframe.errors import InputError
from alframe.inference import Estimate
from alframe.inference.superpopulation import for_population


class QueryStrategy(ABC):
    """Decides what to label next. It keeps nothing on itself between calls: see `Query.state`.

    Attributes:
        draw: how it draws.
        domains: what it can draw from.
        adaptive: whether it reads labels. If not, it may be asked again while labels are pending.
    """

    draw: Draw = Draw.DETERMINISTIC
    domains: tuple[type, ...] = (Pool,)
    adaptive: bool = True
    batched: bool = False

    @abstractmethod
    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        """Ask for at least one and at most `count` labels, and for no row in `history`."""

    def within(self, rows: Tensor) -> Self:
        """The same strategy for `task.within(rows)`. It differs only if it holds something for each row."""
        return self


class Oracle(ABC):
    """The only part that holds true labels."""

    batched: bool = False

    @abstractmethod
    def label(self, query: Query) -> Any:
        """One label for each row or point, as a tensor, array, list or pandas object."""


class FunctionOracle(Oracle):
    """Calls `function` on a 1-D int64 tensor of rows, or on a (k, d) tensor of points."""

    def __init__(self, function: Callable[[Tensor], Any]) -> None:
        self.function = function

    def label(self, query: Query) -> Any:
        asked = query.require_rows() if query.points is None else query.points
        return self.function(asked.clone())


def as_oracle(oracle: Any) -> Oracle:
    if isinstance(oracle, Oracle) or (not callable(oracle) and callable(getattr(oracle, "label", None))):
        return oracle
    if not callable(oracle):
        raise InputError(
            f"the oracle must be an Oracle or a function from rows to labels, not {type(oracle).__name__}; "
            "for labels that you hold, pass lambda rows: np.asarray(labels)[rows]"
        )
    return FunctionOracle(oracle)


class RiskEstimator(ABC):
    """Says what the labels so far prove.

    Attributes:
        draws: the draws it is valid for.
        domains: the domains it is valid for.
        anytime: whether its interval holds at every number of labels at once, as a stopping rule needs.
    """

    draws: Collection[Draw] = frozenset(Draw)
    domains: tuple[type, ...] = (Pool,)
    anytime: bool = False
    batched: bool = False

    @abstractmethod
    def estimate(self, task: Task, history: History) -> Estimate:
        """Estimate the risk on the pool, from a history of at least one label."""

    def within(self, rows: Tensor) -> Self:
        """The same estimator for `task.within(rows)`. It differs only if it holds something for each row."""
        return self

    def check(self, task: Task) -> None:  # noqa: B027 - an optional hook
        """Raise `InputError` if `task` is beyond this estimator. Called before a label is spent."""


def estimate_with(estimator: RiskEstimator, task: Task, history: History) -> Estimate:
    """The estimator's estimate, with its interval widened if the task is about the pool's population."""
    found = estimator.estimate(task, history)
    if not isinstance(found, Estimate):
        raise InputError(
            f"{type(estimator).__name__}.estimate must return an Estimate, not {type(found).__name__}"
        )
    if not task.population:
        return found
    return for_population(found, task.metric, task.pool, task.sample(history), task.level)
