"""A strategy and an estimator as a config names them, with `evaluate`'s defaults for what it leaves open."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from alframe.core import Draw, QueryStrategy, RiskEstimator, Stopping
from alframe.evaluation.defaults import ESTIMATORS, STRATEGIES
from alframe.experiments.problems import Problem
from alframe.experiments.recipes import Recipe, build, unpack, unset
from alframe.strategies import Stratified


@dataclass(frozen=True)
class Method:
    """A part of None is the problem's own choice.

    Attributes:
        name: of the strategy in the results; None is its name among the built-ins.
        batch_size: the most labels to ask for at once.
    """

    name: str | None
    strategy: Recipe | None
    estimator: Recipe | None = None
    batch_size: int | None = None

    def parts(self, problem: Problem, budget: int, stopping: Stopping) -> tuple[QueryStrategy, RiskEstimator]:
        """New ones, for one run."""
        strategy = estimator = None
        if self.strategy is not None:
            offers = {"budget": budget, "batch_size": self.batch_size, **problem.for_strategy()}
            strategy = _name_or_part(self.strategy, QueryStrategy, STRATEGIES, offers)
        if self.estimator is not None:
            offers = {"budget": budget, "precision": stopping.precision, **problem.for_estimator()}
            estimator = _name_or_part(self.estimator, RiskEstimator, ESTIMATORS, offers)
        return problem.parts(strategy, estimator, stopping)

    def name_of(self, strategy: QueryStrategy) -> str:
        return self.name or _name_in(STRATEGIES, type(strategy)) or type(strategy).__name__

    def nests(self, strategy: QueryStrategy) -> bool:
        """Whether a run's first labels are a smaller run, so that one run serves every checkpoint.

        A part that is told the budget may plan by it, and other inclusion designs would give top-ups.
        """
        planned = any("budget" in unset(recipe) for recipe in (self.strategy, self.estimator) if recipe)
        return not planned and (strategy.draw is not Draw.INCLUSION or isinstance(strategy, Stratified))


def _name_or_part(recipe: Recipe, kind: type, table: Mapping[str, Any], offers: dict[str, Any]) -> Any:
    """A built-in with nothing set stays a name, so that the table of defaults sets it up."""
    target, settings = unpack(recipe)
    offers = {key: value for key, value in offers.items() if value is not None}
    if name := _name_in(table, target):
        recipe = partial(target, **{key: value for key, value in settings.items() if value is not None})
        if not recipe.keywords and unset(recipe).isdisjoint(offers.keys() - {"precision"}):
            return name
    return build(recipe, kind, **offers)


def _name_in(table: Mapping[str, Any], target: Any) -> str | None:
    return next((name for name, part in table.items() if part is target), None)
