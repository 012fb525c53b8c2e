"""Runs replicates of the loop, and scores each against the truth."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alframe.core import (
    Estimate,
    Loop,
    Oracle,
    Pool,
    Query,
    QueryStrategy,
    RiskEstimator,
    Sphere,
    Stopping,
    Task,
)
from alframe.core.checks import check_parts
from alframe.core.interfaces import estimate_with
from alframe.errors import InputError, check_whole
from alframe.evaluation.carrying import continuing
from alframe.experiments.checkpoints import checkpoints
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
        passes = [budgets] if self.method.one_pass(strategy) else [[one] for one in budgets]
        total, tables = self.replicates * sum(stops[-1] for stops in passes), []
        with progress(total=total, desc=self.name, unit="label", leave=False) as bar:
            for first in range(0, self.replicates, step):
                instance = self._instance(first) if first and self.problem.varies else instance
                group = range(first, min(first + step, self.replicates))
                for stops in passes:
                    loop = self._loop(instance, stops[-1], first, len(group) if shared else None)
                    oracle = _Counted(self._oracle(instance, first), bar.update)
                    for point in self._curve(loop, oracle, stops):
                        tables.append(self._score(instance, group, *point))
                    bar.update(stops[-1] - loop.spent)
        table = pd.DataFrame({key: np.concatenate([part[key] for part in tables]) for key in tables[0]})
        table.insert(0, "strategy", self.name)
        table.insert(1, "estimator", type(estimator).__name__)
        return table.sort_values(["replicate", "labels"], ignore_index=True)

    @cached_property
    def _parts(self) -> tuple[QueryStrategy, RiskEstimator]:
        return self.method.parts(self.problem, self.budget, self.stopping)

    def _instance(self, replicate: int) -> Instance:
        generator = make_generator(self.seed, PROBLEM_STREAM, replicate)
        instance = self.problem.instance(self.problem.domain(self._parts[0]), generator)
        if not isinstance(instance, Instance):
            raise InputError(f"a problem's instance must return an Instance, not {type(instance).__name__}")
        return replace(instance, task=replace(instance.task, level=self.level))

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

    def _curve(self, loop: Loop, oracle: Oracle, budgets: list[int]) -> Iterator[tuple[int, int, Estimate]]:
        """Each of the rising `budgets`, the labels that a run with it spends, and what that run gives."""
        if not (loop.strategy.adaptive or self.stopping):
            yield from ((one, one, loop.run(oracle, one, self.method.batch_size)) for one in budgets)
            return
        # A pause at a checkpoint would cut a batch short, so run to the end and look back.
        while count := loop.wanted(budgets[-1], self.method.batch_size):
            loop.tell(oracle.label(loop.ask(count)))
        for budget in budgets:
            history = loop.history.head(loop.known + budget)
            yield budget, len(history) - loop.known, estimate_with(loop.estimator, loop.task, history)

    def _score(
        self, instance: Instance, group: range, labels: int, spent: int, estimate: Estimate
    ) -> dict[str, np.ndarray]:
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
        if self.stopping:
            reason = self.stopping.reason(float(estimate.low), float(estimate.high))
            columns |= {"spent": spent, "stopped": reason or "budget"}
        return {key: np.broadcast_to(np.asarray(column), len(group)) for key, column in columns.items()}


@dataclass
class _Counted(Oracle):
    """Moves the progress bar as labels are bought."""

    oracle: Oracle
    count: Callable[[int], Any]

    def label(self, query: Query) -> Any:
        self.count(math.prod(query.shape))
        return self.oracle.label(query)
