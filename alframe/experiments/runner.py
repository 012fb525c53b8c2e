"""Runs replicates of the loop, and scores each against the truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from alframe.core import Draw, Estimate, Loop, Oracle, Pool, QueryStrategy, RiskEstimator, Sphere, Task
from alframe.core.checks import check_parts
from alframe.errors import InputError, check_whole
from alframe.experiments.problems.base import Instance, Problem
from alframe.experiments.recipes import Recipe, build
from alframe.randomness import derive_seed, make_generator
from alframe.strategies import Random, Stratified
from alframe.tensors import as_array

# Bounds the memory of a loop that replicates share.
NUMBERS_PER_LOOP = 12_000_000
PROBLEM_STREAM, STRATEGY_STREAM, ORACLE_STREAM = range(3)


def checkpoints(budget: int, count: int, least: int = 1) -> list[int]:
    """The budget, after as many round numbers below it as make `count`.

    >>> checkpoints(300, 4)
    [50, 100, 200, 300]
    """
    rounds = [digit * 10**power for power in range(len(str(budget))) for digit in (1, 2, 5)]
    return [*(labels for labels in rounds if least <= labels < budget), budget][-count:]


def _can_go_on(strategy: QueryStrategy) -> bool:
    """Stopping at a checkpoint would cut an adaptive batch short, or turn a design into a top-up."""
    if isinstance(strategy, Stratified):  # which orders the whole pool at its first call
        return True
    return not strategy.adaptive and strategy.draw is not Draw.INCLUSION


@dataclass(frozen=True)
class Experiment:
    """A strategy on a problem. An estimator or oracle of None is the problem's own choice.

    Making one checks it, and does no long work.
    """

    problem: Problem
    name: str
    strategy: Recipe
    estimator: Recipe | None
    oracle: Recipe | None
    budget: int
    replicates: int
    seed: int = 0
    checkpoints: int = 1
    batch_size: int | None = None
    level: float = 0.95

    def __post_init__(self) -> None:
        for name in ("budget", "replicates", "checkpoints"):
            check_whole(getattr(self, name), name)
        check_whole(self.seed, "seed", 0)
        if self.batch_size is not None:
            check_whole(self.batch_size, "batch_size")
        Task(Sphere(2), level=self.level)  # refuses a bad level
        strategy = self._strategy(self.budget)
        domain = self.problem.domain(strategy)
        if domain is Pool and self.budget > self.problem.size:
            raise InputError(f"a budget of {self.budget} is more than the pool's {self.problem.size} rows")
        _, estimator = self._parts(self.budget)
        check_parts(strategy, estimator, domain)
        self.problem.check(estimator)

    def run(self) -> pd.DataFrame:
        """One row for each replicate and checkpoint, of the strategy and then of the random baseline."""
        if type(self._strategy(self.budget)) is Random and self.estimator is None:
            return self._results().assign(baseline=True)
        name = "baseline" if self.name == "random" else "random"
        baseline = replace(self, name=name, strategy=Random, estimator=None, batch_size=None)
        tables = [self._results().assign(baseline=False), baseline._results().assign(baseline=True)]
        return pd.concat(tables, ignore_index=True)

    def _strategy(self, budget: int) -> QueryStrategy:
        return build(self.strategy, QueryStrategy, budget=budget, **self.problem.for_strategy())

    def _parts(self, budget: int) -> tuple[QueryStrategy, RiskEstimator]:
        strategy = self._strategy(budget)
        if self.estimator is None:
            return strategy, self.problem.estimator(strategy)
        return strategy, build(self.estimator, RiskEstimator, budget=budget, **self.problem.for_estimator())

    def _oracle(self, instance: Instance, replicate: int) -> Oracle:
        seed = derive_seed(self.seed, ORACLE_STREAM, replicate)
        return build(self.oracle or self.problem.oracle, Oracle, seed=seed, **instance.for_oracle)

    def _results(self) -> pd.DataFrame:
        strategy, estimator = self._parts(self.budget)

        def draw(replicate: int) -> Instance:
            generator = make_generator(self.seed, PROBLEM_STREAM, replicate)
            instance = self.problem.instance(self.problem.domain(strategy), generator)
            return replace(instance, task=replace(instance.task, level=self.level))

        instance = draw(0)
        parts = (strategy, estimator, self._oracle(instance, 0))
        shared = all(part.batched for part in parts) and not self.problem.varies
        step = max(1, NUMBERS_PER_LOOP // self.problem.footprint(self.budget)) if shared else 1
        budgets = checkpoints(self.budget, self.checkpoints, self.problem.fewest_labels)
        tables = []
        with tqdm(
            total=self.replicates * sum(budgets), desc=self.name, unit="label", mininterval=1, leave=False
        ) as progress:
            for first in range(0, self.replicates, step):
                instance = draw(first) if first and self.problem.varies else instance
                group = range(first, min(first + step, self.replicates))
                for labels, estimate in self._estimates(instance, budgets, group, shared):
                    tables.append(self._score(instance, group, labels, estimate))
                    progress.update(len(group) * labels)
        table = pd.DataFrame({key: np.concatenate([part[key] for part in tables]) for key in tables[0]})
        table.insert(0, "strategy", self.name)
        table.insert(1, "estimator", type(estimator).__name__)
        return table.sort_values(["replicate", "labels"], ignore_index=True)

    def _estimates(
        self, instance: Instance, budgets: list[int], group: range, shared: bool
    ) -> Iterator[tuple[int, Estimate]]:
        """What a run with each of the rising `budgets` gives."""
        seed = derive_seed(self.seed, STRATEGY_STREAM, group.start)
        loop = None
        for budget in budgets:
            if loop is None or not _can_go_on(loop.strategy):
                loop = Loop(instance.task, *self._parts(budget), seed, len(group) if shared else None)
                oracle = self._oracle(instance, group.start)
            yield budget, loop.run(oracle, budget, self.batch_size)

    def _score(
        self, instance: Instance, group: range, labels: int, estimate: Estimate
    ) -> dict[str, np.ndarray]:
        if not isinstance(estimate, Estimate):
            raise InputError(f"an estimator must return an Estimate, not {type(estimate).__name__}")
        value = as_array(estimate.value).astype(float)
        columns = {
            "replicate": group,
            "labels": labels,
            "estimate": value,
            "truth": instance.truth,
            "error": abs(value - instance.truth),
            "low": as_array(estimate.low),
            "high": as_array(estimate.high),
            **self.problem.references(instance, labels),
        }
        return {key: np.broadcast_to(np.asarray(column), len(group)) for key, column in columns.items()}
