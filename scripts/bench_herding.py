"""Herding's speed on small pools beside goodpoints and coreax, and its accuracy.

The part "peers" needs the extra "peers". bench_embeddings.py has large pools.
"""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import torch
from scoring import print_row
from torch import Tensor
from tqdm import trange

from alframe import herd, mmd
from alframe.kernels.discrepancy import integrate
from alframe.kernels.gram import Gram
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import exact_mean

PICKS = 100
SIZES = [(10_000, 30), (3_000, 784)]
# Of blocks from 16 rows to the whole pool, none was clearly faster than this at any size.
COREAX_BLOCK = 64

Run = Callable[[], Any]


def cube(rows: int, columns: int, seed: int = 0) -> Tensor:
    return torch.rand(rows, columns, generator=torch.Generator().manual_seed(seed))


def clusters(rows: int, columns: int) -> Tensor:
    """Fifty overlapping Gaussian clusters of unequal size."""
    generator = torch.Generator().manual_seed(0)
    members = (50 * torch.rand(rows, generator=generator) ** 2).long()
    centres = torch.randn(50, columns, generator=generator)
    return centres[members] + torch.randn(rows, columns, generator=generator)


def timed(run: Run, clock: Callable[[], float] = time.perf_counter) -> tuple[float, Any]:
    """The median of up to nine runs, as many as begin within three seconds, and the result."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < 3:
        start = clock()
        result = run()
        times.append(clock() - start)
    return median(times), result


def coreax_run(features: Tensor, bandwidth: float, picks: int = PICKS) -> Run:
    """Compiled ahead of time, with the data already in place."""
    import coreax.solvers
    import jax

    kernel = coreax.SquaredExponentialKernel(bandwidth)
    solver = coreax.solvers.KernelHerding(picks, kernel, block_size=COREAX_BLOCK)
    data = jax.numpy.asarray(features.numpy())
    solve = jax.jit(lambda x: solver.reduce(coreax.Data(x))[0].unweighted_indices).lower(data).compile()
    return lambda: np.array(solve(data))


def goodpoints_kernel(bandwidth: float) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The compiled Gaussian kernel that goodpoints ships."""
    from goodpoints.gaussianc import gaussian_kernel

    def kernel(point: np.ndarray, points: np.ndarray) -> np.ndarray:
        values = np.empty((1, len(points)))
        gaussian_kernel(point, points, 2 * bandwidth**2, values)
        return values[0]

    return kernel


def goodpoints_run(features: Tensor, bandwidth: float) -> Run:
    return goodpoints_with(goodpoints_kernel(bandwidth), features.double().numpy())


def rewritten_goodpoints_run(features: Tensor, bandwidth: float) -> Run:
    """goodpoints takes any function as its kernel. This one borrows alframe's float32 product."""
    scaled = ((features - features.mean(0)) / bandwidth).numpy()
    halves = (scaled**2).sum(1) / 2
    return goodpoints_with(lambda y, x: np.exp(x @ y[0] - halves - y[0] @ y[0] / 2), scaled)


def goodpoints_with(kernel: Callable[[np.ndarray, np.ndarray], np.ndarray], points: np.ndarray) -> Run:
    from goodpoints.herding import herding

    halvings = math.log2(len(points) / (PICKS + 0.5))  # It keeps int(n / 2^halvings) rows.
    return partial(herding, points, halvings, kernel, unique=True)


def alframe_run(features: Tensor, bandwidth: float) -> Run:
    return partial(herd, features, PICKS, bandwidth)


def peers(clock: Callable[[], float]) -> None:
    rivals = {
        "coreax": coreax_run,
        "goodpoints": goodpoints_run,
        "goodpoints, rewritten": rewritten_goodpoints_run,
    }
    print_row(
        "rows x columns",
        "alframe, s",
        *(f"{name} / alframe" for name in rivals),
        "MMD / best peer's",
        header=True,
    )
    for rows, columns in SIZES:
        features, bandwidth = cube(rows, columns), math.sqrt(columns / 6)  # about the median distance
        times, picks = [], []
        for make in (alframe_run, *rivals.values()):
            make(features[:500], bandwidth)()  # to warm it
            seconds, chosen = timed(make(features, bandwidth), clock)
            times.append(seconds)
            picks.append(tuple(chosen.tolist()))
        scores = {chosen: mmd(features, chosen, bandwidth) for chosen in set(picks)}
        quality = scores[picks[0]] / min(scores[chosen] for chosen in picks[1:])
        print_row(f"{rows:,} x {columns}", times[0], *(f"{one / times[0]:.0f}" for one in times[1:]), quality)


def shortlist() -> None:
    """Each cell is the squared MMD with the shortlist and with exact=True, over a random sample's."""
    print_row("30,000 rows", "k = 30", "k = 100", "k = 500", header=True)
    for draw, columns in [(cube, 2), (cube, 10), (cube, 64), (clusters, 64), (clusters, 384)]:
        features = draw(30_000, columns)
        runs = [herd(features, 500, exact=choice) for choice in (False, True)]
        gram = Gram(features, Kernel(), precision="double")
        mean, cells = exact_mean(gram), []
        for k in (30, 100, 500):
            random = (1 - mean.mean()) * (1 / k - 1 / len(mean))
            squares = (gram.among(rows[:k]).mean() - 2 * mean[rows[:k]].mean() + mean.mean() for rows in runs)
            cells.append(" / ".join(f"{100 * square / random:.2g}%" for square in squares))
        print_row(f"{draw.__name__}, {columns} columns", *cells)


def accuracy() -> None:
    print_row("d", "random", "herding", "quadrature", "herding / quadrature", header=True)
    for columns in (2, 10, 30):
        seeds = trange(100, desc=f"d = {columns}", leave=False, disable=None)
        errors = torch.stack([norm_errors(cube(10_000, columns, seed)) for seed in seeds]).abs().mean(0)
        print_row(columns, *(f"{error:.2g}" for error in errors), f"{errors[1] / errors[2]:.1f}")


def norm_errors(features: Tensor) -> Tensor:
    """The errors of a random sample's mean, of herding's, and of quadrature on herding's picks."""
    losses = features.double().norm(dim=1) / math.sqrt(features.shape[1])
    picks = herd(features, PICKS)
    weighted = integrate(features, picks, losses[picks], Kernel(), None)
    return torch.stack([losses[:PICKS].mean(), losses[picks].mean(), weighted]) - losses.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["peers", "shortlist", "accuracy"], default="peers")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, as suits a busy machine")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    {"peers": partial(peers, clock), "shortlist": shortlist, "accuracy": accuracy}[args.part]()


if __name__ == "__main__":
    main()
