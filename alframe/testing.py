"""Checks that a strategy, an oracle or an estimator keeps the loop's contract.

Each raises `AssertionError` with the promise that was broken. Without a `task`, each makes a small one:
a pool of 40 rows with 3 classes, 4 features and a proxy, or the unit sphere in 4 dimensions.
"""

import copy
import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from alframe.core import (
    Draw,
    Estimate,
    History,
    Loop,
    Oracle,
    Pool,
    Query,
    QueryStrategy,
    RiskEstimator,
    Sphere,
    Task,
)
from alframe.errors import InputError
from alframe.oracles import LogisticOracle, StoredLabels
from alframe.randomness import make_generator, uniform
from alframe.strategies import BalancedHerding, Herding, Importance, Random

__all__ = ["check_estimator", "check_oracle", "check_strategy"]

ROWS, CLASSES, DIM, BUDGET, REPLICATES = 40, 3, 4, 20, 3
SEEDS = 300
FALSE_ALARM = 1e-6


def check_strategy(strategy: QueryStrategy, task: Task | None = None) -> None:
    """Check its picks, its randomness and state, and that `draw`, `adaptive` and `batched` are true."""
    for case in [task] if task else _small_tasks(strategy.domains):
        with _well_behaved(strategy, case):
            _check_picks(strategy, case)
            if isinstance(case.domain, Pool) and strategy.draw is not Draw.DETERMINISTIC:
                _check_probabilities(strategy, case)
    if task is None and Pool in strategy.domains:
        ones = torch.ones(ROWS, DIM)
        tied = Task(Pool(probs=torch.eye(CLASSES)[[0] * ROWS], features=ones, proxies=ones))
        for case in (*_small_tasks([Pool]), tied):
            with _well_behaved(strategy, case):
                _history(strategy, case, ROWS)


def check_oracle(oracle: Oracle, task: Task) -> None:
    """Check that it gives one valid label for each row or point of `task`, and changes nothing."""
    with _well_behaved(oracle, task):
        for replicates in (None, REPLICATES) if oracle.batched else (None,):
            for count in (1, _budget(task)):
                loop = Loop(task, Random(), _NoEstimate(), replicates=replicates)
                query = loop.ask(count)
                asked = _asked(loop.history).clone()
                labels = oracle.label(query)
                _require(torch.equal(asked, _asked(History((query,)))), "it changes the query")
                loop.tell(labels)


def check_estimator(estimator: RiskEstimator, task: Task | None = None) -> None:
    """Check its estimates and intervals after each kind of draw in `draws`, and that `batched` is true."""
    strategies = (Random(), BalancedHerding(), Importance(), Herding())
    for case in [task] if task else _small_tasks(estimator.domains):
        with _well_behaved(estimator, case):
            estimator.check(case)
            for strategy in strategies:
                if strategy.draw in estimator.draws and isinstance(case.domain, strategy.domains):
                    for budget in (1, _budget(case)):
                        _check_estimate(estimator, case, _history(strategy, case, budget))
            if estimator.batched:
                _check_replicates(estimator, case)


def _check_picks(strategy: QueryStrategy, task: Task) -> None:
    unused, budget = copy.deepcopy(strategy), _budget(task)
    half = max(1, budget // 2)
    picks = _asked(_history(strategy, task, budget, half))
    again = _asked(_history(strategy, task, budget, half))
    _require(torch.equal(picks, again), "the same seed gives other picks: use `generator` and `Query.state`")
    loop, oracle = Loop(task, copy.deepcopy(unused), _NoEstimate()), _oracle(task)
    loop.run(oracle, half, half)
    loop.strategy = unused
    loop.run(oracle, budget, half)
    _require(torch.equal(picks, _asked(loop.history)), "a new instance cannot resume: use `Query.state`")
    if not strategy.adaptive:
        others = _asked(_history(strategy, task, budget, half, labels_seed=1))
        _require(torch.equal(picks, others), "its picks depend on labels, but `adaptive` is False")
    if strategy.batched:
        _history(strategy, task, budget, half, replicates=REPLICATES)


def _check_probabilities(strategy: QueryStrategy, task: Task) -> None:
    """Each row must turn up as often as the strategy says, or estimates are biased."""
    size, seen = len(task.pool), torch.zeros(len(task.pool))
    claimed = torch.zeros(size, dtype=torch.float64)
    for seed in range(SEEDS):
        history = _history(strategy, task, 1 if strategy.draw is Draw.STEPWISE else _budget(task), seed=seed)
        probs = history.inclusion(size)
        seen[history.rows] += 1
        claimed += (probs / probs.sum() if strategy.draw is Draw.STEPWISE else probs) / SEEDS
    counts = stats.binom(SEEDS, claimed.clamp(max=1).numpy())
    tails = np.minimum(counts.cdf(seen.numpy()), counts.sf(seen.numpy() - 1))
    row = int(tails.argmin())
    _require(
        tails[row] > FALSE_ALARM / (2 * size),
        f"its draws are not {strategy.draw}: row {row} has a chance of {claimed[row]:.3f}, "
        f"but came up in {seen[row]:.0f} of {SEEDS} runs",
    )


def _check_estimate(estimator: RiskEstimator, task: Task, history: History) -> None:
    narrow, again, wide = (
        estimator.estimate(replace(task, level=level), history) for level in (0.8, 0.8, 0.99)
    )
    _require(isinstance(narrow, Estimate), "it does not return an Estimate")
    _require(math.isfinite(narrow.value), f"its value is {narrow.value} after {len(history)} labels")
    _require(narrow.value == again.value, "the same labels give another value")
    if math.isnan(narrow.low) and math.isnan(narrow.high):
        _require(bool(narrow.assumes), "it gives no interval, and `assumes` does not say why")
    else:
        _require(narrow.low <= narrow.high, "its interval ends below its start")
        nested = wide.low <= narrow.low and narrow.high <= wide.high
        _require(nested, "its 80% interval is not inside its 99% one")


def _check_replicates(estimator: RiskEstimator, task: Task) -> None:
    history = _history(Random(), task, _budget(task), replicates=REPLICATES)
    values = torch.as_tensor(estimator.estimate(task, history).value)
    _require(values.shape == (REPLICATES,), "it is `batched`, but does not give one value a replicate")
    for value, asked, labels in zip(values.tolist(), _asked(history), history.labels, strict=True):
        query = Query(asked) if isinstance(task.domain, Pool) else Query(points=asked)
        alone = History().with_query(replace(query, draw=Draw.UNIFORM)).with_labels(labels)
        same = math.isclose(value, estimator.estimate(task, alone).value, rel_tol=1e-4)
        _require(same, "it is `batched`, but a replicate alone gives another value")


class _NoEstimate(RiskEstimator):
    domains = (Pool, Sphere)
    batched = True

    def estimate(self, task: Task, history: History) -> Estimate:
        return Estimate(math.nan)


def _small_tasks(domains: Any) -> list[Task]:
    features = torch.randn(ROWS, DIM, generator=make_generator(0))
    pool = Pool(logits=2 * features[:, :CLASSES], features=features, proxies=features[:, -1])
    return [task for task in (Task(pool), Task(Sphere(DIM))) if isinstance(task.domain, tuple(domains))]


def _budget(task: Task) -> int:
    return min(BUDGET, len(task.domain)) if isinstance(task.domain, Pool) else BUDGET


def _oracle(task: Task, seed: int = 0) -> Oracle:
    """Made-up labels: the contract does not depend on their being true."""
    generator = make_generator(seed, 1)
    if isinstance(task.domain, Sphere):
        return LogisticOracle(5 * task.domain.sample((), generator), seed)
    pool = task.domain
    if pool.classes is not None:
        places = torch.randint(len(pool.classes), (len(pool),), generator=generator)
        return StoredLabels([pool.classes[place] for place in places.tolist()])
    if pool.classifies:
        return StoredLabels(pool.predictions[torch.randperm(len(pool), generator=generator)])
    return StoredLabels(uniform(generator, len(pool)))


def _history(
    strategy: QueryStrategy,
    task: Task,
    budget: int,
    batch_size: int | None = None,
    *,
    seed: int = 0,
    labels_seed: int = 0,
    replicates: int | None = None,
) -> History:
    loop = Loop(task, strategy, _NoEstimate(), seed, replicates)
    loop.run(_oracle(task, labels_seed), budget, batch_size)
    return loop.history


def _asked(history: History) -> Tensor:
    return history.rows if history.queries[0].points is None else history.points


@contextmanager
def _well_behaved(part: object, task: Task) -> Iterator[None]:
    """Name `part` in any failure, and see that it leaves the pool and the global generators alone."""
    held = [getattr(task.domain, "probs", None), *vars(task.domain).values()]  # probs are made on first use
    tensors = [value for value in held if isinstance(value, Tensor)]
    copies, generators = [tensor.clone() for tensor in tensors], _global_generators()
    try:
        try:
            yield
        finally:
            _require(generators == _global_generators(), "it uses a global random generator")
            _require(all(map(torch.equal, tensors, copies)), "it changes the pool")
    except (AssertionError, InputError) as error:
        raise AssertionError(f"{type(part).__name__} breaks the contract: {error}") from error


def _global_generators() -> tuple[Any, ...]:
    _, key, position, *_ = np.random.get_state()
    return random.getstate(), np.asarray(key).tolist(), position, torch.get_rng_state().tolist()


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)
