"""Runs replicates of the loop, and scores each against the truth."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from alframe.core import Loop, Oracle, Pool, QueryStrategy, RiskEstimator, Sphere, Stopping, Task
from alframe.core.checks import check_parts
from alframe.core.interfaces import estimate_with
from alframe.errors import InputError, check_whole
from alframe.evaluation.carrying import continuing
from alframe.experiments.method import Method
from alframe.experiments.problems import Instance, Problem
from alframe.experiments.recipes import Recipe, build
from alframe.progress import progress
from alframe.randomness import derive_seed, make_generator
from alframe.strategies import Random
from alframe.tensors import as_array

# Bounds the memory of a loop that replicates share.
NUMBERS_PER_LOOP = 12_000_000
PROBLEM_STREAM, STRATEGY_STREAM, ORACLE_STREAM, PARTS_STREAM = range(4)


@dataclass(frozen=True)
class Experiment:
    """A method on a problem. An oracle of None is the problem's own. Making one checks it."""

    problem: Problem
    method: Method
    oracle: Recipe | None
    budget: int
    replicates: int
    seed: int = 0
    checkpoints: int | Sequence[int] = 1
    level: float = 0.95
    stopping: Stopping = field(default_factory=Stopping)

    def __post_init__(self) -> None:
        for name in ("budget", "replicates"):
            check_whole(getattr(self, name), name)
        check_whole(self.seed, "seed", 0)
        checkpoints(self.budget, self.checkpoints, self.problem.fewest_labels)
        if self.method.batch_size is not None:
            check_whole(self.method.batch_size, "batch_size")
        Task(Sphere(2), level=self.level)  # refuses a bad level
        strategy, estimator = self._parts
        domain = self.problem.domain(strategy)
        if domain is Pool and self.budget > self.problem.size:
            raise InputError(f"a budget of {self.budget} is more than the pool's {self.problem.size} rows")
        check_parts(strategy, estimator, domain, self.stopping)
        self.problem.check(estimator)

    @property
    def name(self) -> str:
        return self.method.name_of(self._parts[0])

    @property
    def is_baseline(self) -> bool:
        return type(self._parts[0]) is Random and self.method.estimator is None

    def baseline(self) -> "Experiment":
        """Random sampling, on the same draws of the problem and under the same stopping rule."""
        return replace(self, method=Method("random", Random))

    def run(self) -> pd.DataFrame:
        """One row for each replicate and checkpoint."""
        strategy, estimator = self._parts
        instance = self._instance(0)
        parts = (strategy, estimator, self._oracle(instance, 0))
        shared = all(part.batched for part in parts) and not (self.problem.varies or self.stopping)
        step = max(1, NUMBERS_PER_LOOP // self.problem.footprint(self.budget)) if shared else 1
        budgets = checkpoints(self.budget, self.checkpoints, self.problem.fewest_labels)
        runs = [budgets] if self.method.nests(strategy) else [[one] for one in budgets]
        total, tables = self.replicates * sum(run[-1] for run in runs), []
        with progress(total=total, desc=self.name, unit="label", leave=False) as bar:
            for first in range(0, self.replicates, step):
                if first and self.problem.varies:
                    instance = self._instance(first, instance.task)
                group = np.arange(first, min(first + step, self.replicates))
                for run in runs:
                    loop = self._loop(instance, run[-1], first, len(group) if shared else None)
                    for budget in self._label(loop, self._oracle(instance, first), run, bar.update):
                        tables.append(self._score(instance, group, loop, budget))
                    bar.update(run[-1] - loop.spent)
        table = pd.DataFrame({key: np.concatenate([part[key] for part in tables]) for key in tables[0]})
        table.insert(0, "strategy", self.name)
        table.insert(1, "estimator", type(estimator).__name__)
        return table.sort_values(["replicate", "labels"], ignore_index=True)

    @cached_property
    def _parts(self) -> tuple[QueryStrategy, RiskEstimator]:
        return self.method.parts(self.problem, self.budget, self.stopping)

    def _instance(self, replicate: int, last: Task | None = None) -> Instance:
        generator = make_generator(self.seed, PROBLEM_STREAM, replicate)
        instance = self.problem.instance(self.problem.domain(self._parts[0]), generator)
        if not isinstance(instance, Instance):
            raise InputError(f"a problem's instance must return an Instance, not {type(instance).__name__}")
        task = replace(instance.task, level=self.level)
        # Replicates that differ only in their labels share a task, and so the fit of its surrogate.
        if last and all(getattr(task, one.name) == getattr(last, one.name) for one in fields(task)):
            task = last
        return replace(instance, task=task)

    def _oracle(self, instance: Instance, replicate: int) -> Oracle:
        seed = derive_seed(self.seed, ORACLE_STREAM, replicate)
        return build(self.oracle or self.problem.oracle, Oracle, seed=seed, **instance.for_oracle)

    def _loop(self, instance: Instance, budget: int, first: int, replicates: int | None) -> Loop:
        problem = self.problem.reseeded(derive_seed(self.seed, PARTS_STREAM, first))
        task, known = instance.task, instance.known
        strategy, estimator = self.method.parts(problem, budget, self.stopping)
        strategy, _ = continuing(strategy, estimator, known)
        seed = derive_seed(self.seed, STRATEGY_STREAM, first)
        loop = Loop(task, strategy, estimator, seed, replicates, self.stopping)
        loop.inherit(known.queries, len(known))
        for query in known.queries:
            loop.tell(self._oracle(instance, first).label(query), query.rows)
        return loop

    def _label(
        self, loop: Loop, oracle: Oracle, budgets: list[int], advance: Callable[[int], object]
    ) -> Iterator[int]:
        """Each of the rising `budgets`, once the loop's history holds a run with it."""
        # A pause at a checkpoint would cut an adaptive batch short, and single draws of rows need none.
        one_by_one = loop.strategy.draw.one_by_one and isinstance(loop.task.domain, Pool)
        pauses = not (loop.strategy.adaptive or self.stopping or one_by_one)
        for reached in [[budget] for budget in budgets] if pauses else [budgets]:
            while count := loop.wanted(reached[-1], self.method.batch_size):
                loop.consult(oracle, query := loop.ask(count))
                advance(math.prod(query.shape))
            yield from reached

    def _score(self, instance: Instance, group: np.ndarray, loop: Loop, budget: int) -> dict[str, np.ndarray]:
        history = loop.history.head(loop.known + budget)
        estimate = estimate_with(loop.estimator, loop.task, history)
        value = as_array(estimate.value).astype(float)
        columns = {
            "replicate": group,
            "labels": budget,
            "estimate": value,
            "truth": instance.truth,
            "error": abs(value - instance.truth),
            "low": as_array(estimate.low),
            "high": as_array(estimate.high),
            **self.problem.references(instance, budget),
        }
        if self.stopping:
            reason = self.stopping.reason(float(estimate.low), float(estimate.high))
            columns |= {"spent": len(history) - loop.known, "stopped": reason or "budget"}
        return {key: np.full(len(group), column) for key, column in columns.items()}


def checkpoints(budget: int, wanted: int | Sequence[int], least: int = 1) -> list[int]:
    """The budget, after those of a `wanted` list below it, or as many round numbers as make `wanted`.

    >>> checkpoints(300, 4), checkpoints(300, [250, 25, 400])
    ([50, 100, 200, 300], [25, 250, 300])
    """
    if isinstance(wanted, list | tuple):
        listed = {check_whole(labels, "a checkpoint", least) for labels in wanted}
        return [*sorted(labels for labels in listed if labels < budget), budget]
    rounds = [digit * 10**power for power in range(len(str(budget))) for digit in (1, 2, 5)]
    below = [labels for labels in rounds if least <= labels < budget]
    return [*below, budget][-check_whole(wanted, "checkpoints") :]
