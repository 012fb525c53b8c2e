"""Which of several models is better, from labels where they disagree."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from alframe.core import Pool, Task
from alframe.errors import InputError
from alframe.estimators import HorvitzThompson
from alframe.evaluation.campaign import Campaign
from alframe.evaluation.result import Result, Results
from alframe.evaluation.sample import Sample
from alframe.metrics import Loss, MetricLike, get_metric
from alframe.metrics.gap import Gap
from alframe.strategies import BalancedHerding
from alframe.tensors import check_rows

Pools = Mapping[Any, Pool] | Sequence[Pool]
MOST_MODELS = 20


class Differences(Results[tuple[Hashable, Hashable]]):
    """For each pair of names, the first model's metric minus the second's. The intervals hold jointly."""

    _comparison: "Comparison"

    def title(self, key: tuple[Hashable, Hashable]) -> str:
        return f"{key[0]} - {key[1]}"

    @property
    def indices(self) -> Tensor:
        """The rows that were labelled."""
        return next(iter(self.values())).indices

    def top_up(self, oracle: Any, budget: int) -> "Differences":
        """New results from `budget` labels in all, of which only the new ones are asked for."""
        return self._comparison.fork().run(oracle, budget)


class Comparison(Campaign[Differences]):
    """`compare` in steps: `advance` for rows, `tell` their labels as they come, and read the `result`."""

    def __init__(
        self, pools: Pools, *, metric: MetricLike = "error", level: float = 0.95, seed: int = 0
    ) -> None:
        self.pools = _aligned(pools)
        loss = get_metric(metric)
        if not isinstance(loss, Loss):
            raise InputError(f"models are compared by a mean of per-row losses, and {loss.name} is not one")
        models = list(self.pools.values())
        task = Task(models[0], Gap(loss, models), level)
        super().__init__(task, BalancedHerding(), HorvitzThompson(), seed)
        pairs = list(combinations(self.pools, 2))
        each = 1 - (1 - level) / len(pairs)  # Bonferroni's correction
        self._tasks = {
            pair: Task(models[0], Gap(loss, [self.pools[name] for name in pair]), each) for pair in pairs
        }

    def wanted(self, budget: int, batch_size: int | None) -> int:
        # Once every disagreement is labelled, the differences are exact.
        return super().wanted(min(budget, int(self.task.guess.size.count_nonzero())), batch_size)

    def result(self) -> Differences:
        found = Differences({pair: self._difference(task) for pair, task in self._tasks.items()})
        found._comparison = self.fork()
        return found

    def _difference(self, task: Task) -> Result:
        found = replace(Sample.of(self, task).result(self.estimator), level=self.task.level)
        if not task.guess.size.any():
            same = "The models agree on every row, so the difference is exactly zero."
            return replace(found, value=0.0, low=0.0, high=0.0, provisional=None, assumes=same, warnings=())
        if len(self._tasks) > 1 and found.low < found.high:
            jointly = f" It is widened so that all {len(self._tasks)} hold together."
            return replace(found, assumes=found.assumes + jointly)
        return found


def compare(
    pools: Pools,
    oracle: Any,
    budget: int = 100,
    metric: MetricLike = "error",
    level: float = 0.95,
    seed: int = 0,
    *,
    batch_size: int | None = None,
) -> Differences:
    """Estimate the difference in a metric between each pair of models, from at most `budget` labels.

    `pools` holds two or more models' outputs on the same rows, by name; in a list they are named 0, 1, ...
    The other arguments are those of `evaluate`.

    >>> old, new = Pool(predictions=[0, 1, 1, 0]), Pool(predictions=[0, 1, 0, 0])
    >>> compare({"old": old, "new": new}, lambda rows: [0] * len(rows), budget=3)
    old - new  error difference 25%, 95% interval 25% to 25%, from 1 label
    """
    return Comparison(pools, metric=metric, level=level, seed=seed).run(oracle, budget, batch_size)


def _aligned(pools: Pools) -> dict[Hashable, Pool]:
    if not isinstance(pools, Mapping | Sequence) or not 2 <= len(pools) <= MOST_MODELS:
        raise InputError(f"give a list or a dict of 2 to {MOST_MODELS} pools, one for each model")
    named = dict(pools.items() if isinstance(pools, Mapping) else enumerate(pools))
    for name, pool in named.items():
        if not isinstance(pool, Pool):
            raise InputError(f"model {name!r}: expected an alframe.Pool, not {type(pool).__name__}")
    for (name, pool), (other_name, other) in combinations(named.items(), 2):
        both = f"models {name!r} and {other_name!r}"
        if len(pool) != len(other):
            raise InputError(f"{both} must share their rows, but have {len(pool)} and {len(other)}")
        if pool.ids is not None and other.ids is not None:
            check_rows(
                torch.tensor(pool.ids == other.ids), both, "has different ids: put the rows in one order"
            )
        if not _same_classes(pool, other):
            raise InputError(
                f"{both} must have the same classes in the same order: pass classes= to each Pool"
            )
    return named


def _same_classes(pool: Pool, other: Pool) -> bool:
    """Whether a class index means the same in both. A pool without classes predicts plain indices."""
    names = [[str(name) for name in one.classes] for one in (pool, other) if one.classes is not None]
    if len(names) == 1:
        return names[0] == [str(index) for index in range(len(names[0]))]
    return not names or names[0] == names[1]
