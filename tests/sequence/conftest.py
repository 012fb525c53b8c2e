from dataclasses import replace
from functools import cached_property
from itertools import permutations

import pytest
import torch

from alframe.core import Draw, History, Pool, Query, Task
from alframe.metrics import Loss
from alframe.randomness import make_generator
from alframe.surrogates import Surrogate


class Listed(Loss):
    """A loss that is the label itself."""

    name, regression = "listed", True

    def __init__(self, bounds):
        self.bounds = bounds

    def losses(self, outputs, rows, labels):
        return labels.double()


class Guessed(Task):
    """A task whose surrogate is given by the pool's extras."""

    @cached_property
    def surrogate(self):
        found = Surrogate(self.pool, self.metric)
        found.std, found.mean = self.pool.extras["std"], self.pool.extras["mean"]
        found.score, found.matters = found.mean, found.std > 0
        return found


@pytest.fixture
def listed():
    """Makes a task from its guessed sizes and means. Its labels are its losses."""

    def make(sizes, means, bounds=(0.0, 1.0), level=0.95):
        sizes, means = (torch.as_tensor(column, dtype=torch.float64) for column in (sizes, means))
        pool = Pool(predictions=torch.zeros_like(sizes), extras={"std": sizes, "mean": means})
        return Guessed(pool, Listed(bounds), level)

    return make


@pytest.fixture
def classified():
    """Makes a pool of three classes, and labels drawn from its logits times `trust`."""

    def make(size, trust=1.0):
        generator = make_generator(0)
        logits = 5 * torch.randn(size, 3, generator=generator)
        return Pool(logits=logits), (trust * logits).softmax(1).multinomial(1, generator=generator)[:, 0]

    return make


@pytest.fixture
def drawn():
    """Makes the history of one query for `count` rows."""

    def make(strategy, task, labels, count, seed=0):
        query = strategy.select(task, History(), count, make_generator(seed))
        return (
            History(size=len(labels))
            .with_query(replace(query, draw=strategy.draw))
            .with_labels(labels[query.rows])
        )

    return make


@pytest.fixture
def every_history():
    """Yields each way to draw `count` rows one by one, and its chance. `sizes` sees the labels so far."""

    def walk(labels, count, sizes):
        for order in permutations(range(len(labels)), count):
            history, chance = History(size=len(labels)), 1.0
            for row in order:
                now = sizes(history)
                chance *= float(now[row] / now[history.unasked(len(labels))].sum())
                query = Query(torch.tensor([row]), probabilities=now, draw=Draw.STEPWISE)
                history = history.with_query(query).with_labels(labels[[row]])
            if chance:
                yield history, chance

    return walk
