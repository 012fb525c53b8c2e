"""The owner's own strategy and estimator. A study keeps their names, and never imports what it names."""

from dataclasses import dataclass
from typing import Any

import torch

from alframe.core import Draw, History, Query, QueryStrategy, RiskEstimator, Task
from alframe.errors import InputError
from alframe.labelling.settings import Settings

OWN = "()"  # ends the stored name of an instance, which no built-in's name does


@dataclass(frozen=True)
class Parts:
    """What one call was given: for each, an instance, a built-in's name or None."""

    strategy: QueryStrategy | str | None = None
    estimator: RiskEstimator | str | None = None

    @property
    def names(self) -> dict[str, str]:
        """Of those that were given, as a study keeps them."""
        names = {}
        for role, kind in (("strategy", QueryStrategy), ("estimator", RiskEstimator)):
            if isinstance(part := getattr(self, role), kind):
                names[role] = type(part).__name__ + OWN
            elif isinstance(part, str):
                names[role] = part
            elif part is not None:
                raise InputError(f"the {role} must be a name or an instance of {kind.__name__}, not {part!r}")
        return names

    @property
    def own(self) -> bool:
        return any(name.endswith(OWN) for name in self.names.values())

    def for_loop(self, settings: Settings) -> dict[str, Any]:
        """The strategy and the estimator that `settings` name."""
        strategy, estimator = self.strategy or settings.strategy, self.estimator or settings.estimator
        if isinstance(estimator, str) and estimator.endswith(OWN):
            raise _lacking("estimator", estimator)
        if isinstance(strategy, str) and strategy.endswith(OWN):
            if settings.own_draw is None:
                raise _lacking("strategy", strategy)
            strategy = MissingStrategy(strategy, Draw(settings.own_draw))
        return {"strategy": strategy, "estimator": estimator}


class MissingStrategy(QueryStrategy):
    """In place of a strategy that was not given again: its draws can be weighed, and no more made."""

    adaptive = False  # so that a top-up is refused, and does not wait for the pending labels

    def __init__(self, name: str, draw: Draw) -> None:
        self.name, self.draw = name, draw

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        raise _lacking("strategy", self.name)


def _lacking(role: str, name: str) -> InputError:
    return InputError(
        f"this study has its owner's {role}, {name.removesuffix(OWN)}, and keeps only the name: "
        f"give it again from Python, as {role}={name}"
    )
