import gzip
import shlex
import struct
import sys
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from pathlib import Path
from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import special

from alframe.cli import main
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


def no_network(*_, **__):
    raise URLError("no network")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, with its output in `out`. Plots are laid out, but not drawn."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("urllib.request.urlopen", no_network)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda self, path, **_: path.touch())
    threads = torch.get_num_threads()

    def run(command, out="out"):
        status = main([*shlex.split(command), f"hydra.run.dir={out}"])
        printed, folder = capsys.readouterr(), tmp_path / out
        return SimpleNamespace(
            status=status,
            out=printed.out,
            err=printed.err,
            folder=folder,
            results=lambda job="": pd.read_csv(folder / str(job) / "results.csv"),
            summary=lambda: pd.read_csv(folder / "summary.csv"),
        )

    yield run
    torch.set_num_threads(threads)


@pytest.fixture
def small_mnist(tmp_path):
    """scikit-learn's digits in MNIST's format, under data/: 300 training and 200 test images."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.pad(digits.images * 15, ((0, 0), (10, 10), (10, 10))).astype(np.uint8)
    for name, shift in (("MNIST", 0), ("FashionMNIST", 500)):
        raw = tmp_path / "data" / name / "raw"
        raw.mkdir(parents=True)
        for part, rows in (("train", shift + np.arange(300)), ("t10k", shift + np.arange(300, 500))):
            for kind, array in (("images-idx3", images), ("labels-idx1", digits.target.astype(np.uint8))):
                header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array[rows].shape)
                (raw / f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(header + array[rows].tobytes()))
    return tmp_path / "data"
