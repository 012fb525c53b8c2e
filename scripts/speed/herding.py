"""Kernel herding beside its peers, and the strategies that pick rows to learn from, through Python."""

import copy
import math
import os
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from torch.utils.data import DataLoader, TensorDataset

import alframe
from alframe import Estimate, History, Loop, Pool, QueryStrategy, RiskEstimator, Task, strategies
from alframe.learners import Inputs, TorchLearner
from alframe.oracles import StoredLabels
from speed import Job, case

Shape = tuple[int, int]
PICKS, MANY_PICKS = 100, 500
PEER_SHAPES = (10_000, 30), (3000, 784), (30_000, 64)  # in the last, ours picks from a shortlist
COREAX_BLOCK = 64  # of blocks from 16 rows to the whole pool, none was clearly faster at any size


def fill(table: Tensor) -> Tensor:
    """With unit vectors from fifty clusters of unequal size, each as wide as their centres are apart."""
    torch.manual_seed(0)
    centres = torch.randn(50, table.shape[1])
    for block in table.split(10_000):
        members = (50 * torch.rand(len(block)) ** 2).long()
        block.copy_(normalize(centres[members] + torch.randn(block.shape)))
    return table


def in_products(features: Tensor, **options: bool) -> Job:
    """500 picks. The yardstick goes by blocks, so that its product need not fit in memory."""

    def product() -> None:
        for block in features.split(50_000):
            block @ features[:MANY_PICKS].T

    work = partial(alframe.herd, features, MANY_PICKS, **options)
    return Job(work, product, f"x @ x[:{MANY_PICKS}].T", features.nbytes)


@case((2000, 30), (20_000, 30), (2000, 384), (20_000, 384))
def exact(shape: Shape) -> Job:
    features = fill(torch.empty(shape))
    return Job(partial(alframe.herd, features, PICKS), partial(gram, features), "x @ x.T", features.nbytes)


@case((200_000, 384), (2_000_000, 384), (2_000_000, 10))
def large(shape: Shape) -> Job:
    return in_products(fill(torch.empty(shape)))


@case((20_000, 64), (200_000, 64))
def whitened(shape: Shape) -> Job:
    return in_products(fill(torch.empty(shape)), whiten=True)


@case((2000, 64), (20_000, 64))
def mmd(shape: Shape) -> Job:
    features = fill(torch.empty(shape))
    work = partial(alframe.mmd, features, range(PICKS))
    return Job(work, partial(gram, features.double()), "x @ x.T in float64", features.nbytes)


def gram(features: Tensor) -> None:
    for block in features.split(256):
        block @ features.T


@case(*PEER_SHAPES)
def coreax(shape: Shape) -> Job | None:
    """The peer is compiled ahead of time, with the data already in place."""
    if not find_spec("coreax"):
        return None
    os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")
    import coreax.solvers
    import jax

    features = fill(torch.empty(shape))
    solver = coreax.solvers.KernelHerding(
        PICKS, coreax.SquaredExponentialKernel(1.0), block_size=COREAX_BLOCK
    )
    data = jax.numpy.asarray(features.numpy())
    solve = jax.jit(lambda x: solver.reduce(coreax.Data(x))[0].unweighted_indices).lower(data).compile()
    return Job(partial(alframe.herd, features, PICKS, 1.0), lambda: np.array(solve(data)), "coreax")


@case(*PEER_SHAPES)
def goodpoints(shape: Shape) -> Job | None:
    """With the compiled Gaussian kernel that it ships."""
    if not find_spec("goodpoints"):
        return None
    from goodpoints.gaussianc import gaussian_kernel
    from goodpoints.herding import herding

    def kernel(point: np.ndarray, points: np.ndarray) -> np.ndarray:
        values = np.empty((1, len(points)))
        gaussian_kernel(point, points, 2.0, values)
        return values[0]

    features = fill(torch.empty(shape))
    halvings = math.log2(len(features) / (PICKS + 0.5))  # it keeps int(n / 2^halvings) rows
    peer = partial(herding, features.double().numpy(), halvings, kernel, unique=True)
    return Job(partial(alframe.herd, features, PICKS, 1.0), peer, "goodpoints")


class Count(RiskEstimator):
    def estimate(self, task: Task, history: History) -> Estimate:
        return Estimate(len(history))


LEARNING: dict[str, Callable[[TorchLearner], QueryStrategy]] = {
    "max_herding": lambda _: strategies.MaxHerding(),
    "uncertainty_herding": strategies.UncertaintyHerding,
    "uncertainty": strategies.Uncertainty,
    "badge": strategies.Badge,
    "k_center": strategies.KCenter,
    "bald": strategies.Bald,
}


def network(columns: int) -> nn.Module:
    model = nn.Sequential(nn.Linear(columns, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 10))
    torch.optim.Adam(model.parameters())  # the first optimizer imports much of torch
    return model


@case(*((name, rows, 384) for rows in (10_000, 100_000) for name in LEARNING))
def learning(size: tuple[str, int, int]) -> Job:
    """100 labels in the default thirty rounds, with the fits and predictions of a small network."""
    name, rows, columns = size
    features, model = fill(torch.empty(rows, columns)), network(columns)
    parts = Task(Pool(features=features, classes=range(10))), LEARNING[name](TorchLearner(model, 10)), Count()
    oracle = StoredLabels(features[:, :10].argmax(1))
    passes = torch.no_grad()(lambda: [model.eval()(features).shape for _ in range(30)])
    return Job(lambda: Loop(*parts).run(oracle, PICKS), passes, "30 forward passes", features.nbytes)


@case(100, 1000)
def fit(rows: int) -> Job:
    """Ten epochs on a Dataset."""
    features, model = fill(torch.empty(rows, 384)), network(384)
    data = TensorDataset(features, labels := features[:, :10].argmax(1))

    def plain_loop() -> None:
        optimizer = torch.optim.Adam((trained := copy.deepcopy(model)).parameters())
        for _ in range(10):
            for inputs, targets in DataLoader(data, 32, shuffle=True):
                optimizer.zero_grad()
                cross_entropy(trained(inputs), targets).backward()
                optimizer.step()

    work = partial(TorchLearner(model, 10).fit, Inputs(data), labels, 10, torch.Generator())
    return Job(work, plain_loop, "plain training loop")
