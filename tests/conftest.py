import sys
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import special

from alframe.core import Draw, History, Pool, Query, Task
from alframe.metrics import Loss
from alframe.randomness import make_generator
from alframe.surrogates import Surrogate


@pytest.fixture(autouse=True)
def forget_written_modules(tmp_path_factory):
    """Unloads the modules that a test wrote, since another test may write one of the same name."""
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        file = getattr(sys.modules[name], "__file__", None)
        if file and Path(file).is_relative_to(tmp_path_factory.getbasetemp()):
            del sys.modules[name]


@pytest.fixture
def shared_data():
    """The folder of MNIST files and real pools beside the checkout, where there is one."""
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("needs the data folder beside the checkout")
    return path


@pytest.fixture(scope="session")
def classifier():
    """Makes the probabilities of a somewhat over-confident classifier, and labels to go with them."""

    def make(rows=2000, classes=4, seed=0, sharpness=6.0):
        random = np.random.default_rng(seed)
        logits = sharpness * random.normal(size=(rows, classes))
        return special.softmax(1.3 * logits, axis=1), (logits + random.gumbel(size=logits.shape)).argmax(1)

    return make


@pytest.fixture(autouse=True)
def seeded_studies(monkeypatch):
    """A study's seed is random unless it is given. In tests it is 0."""
    monkeypatch.setattr("alframe.labelling.plan.fresh_seed", lambda: 0)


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
