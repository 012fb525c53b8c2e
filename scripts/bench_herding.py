"""Herding's speed beside goodpoints and coreax, its cost on large pools, and its accuracy.

The parts "peers" and "rewritten" need the extra "peers". The part "scale" reads Linux's /proc.
"""

import argparse
import math
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from scoring import print_row
from torch import Tensor
from tqdm import trange

from alframe import herd, mmd
from alframe.kernels.discrepancy import integrate
from alframe.kernels.kernel import Kernel

PICKS = 100
SIZES = [(10_000, 30), (3_000, 784), (10_000, 784), (50_000, 64)]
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


def timed(run: Run) -> tuple[float, Any]:
    """The median of up to nine runs, as many as begin within three seconds, and the result."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < 3:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return median(times), result


def coreax_run(features: Tensor, bandwidth: float) -> Run:
    """Compiled ahead of time, with the data already in place."""
    import coreax.solvers
    import jax

    kernel = coreax.SquaredExponentialKernel(bandwidth)
    solver = coreax.solvers.KernelHerding(PICKS, kernel, block_size=COREAX_BLOCK)
    data = jax.numpy.asarray(features.numpy())
    solve = jax.jit(lambda x: solver.reduce(coreax.Data(x))[0].unweighted_indices).lower(data).compile()
    return lambda: np.array(solve(data))


def goodpoints_run(features: Tensor, bandwidth: float) -> Run:
    """With the compiled Gaussian kernel that it ships."""
    from goodpoints.gaussianc import gaussian_kernel

    def kernel(point: np.ndarray, points: np.ndarray) -> np.ndarray:
        values = np.empty((1, len(points)))
        gaussian_kernel(point, points, 2 * bandwidth**2, values)
        return values[0]

    return goodpoints_with(kernel, features.double().numpy())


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


def race(**rivals: Callable[[Tensor, float], Run]) -> None:
    names = [f"{name}, s" for name in ("alframe", *rivals)]
    print_row("rows x columns", *names, "faster peer / alframe", "MMD / best peer's", header=True)
    for rows, columns in SIZES:
        features, bandwidth = cube(rows, columns), math.sqrt(columns / 6)  # about the median distance
        times, picks = [], []
        for make in (alframe_run, *rivals.values()):
            make(features[:500], bandwidth)()  # to warm it
            seconds, chosen = timed(make(features, bandwidth))
            times.append(seconds)
            picks.append(tuple(chosen.tolist()))
        scores = {chosen: mmd(features, chosen, bandwidth) for chosen in set(picks)}
        quality = scores[picks[0]] / min(scores[chosen] for chosen in picks[1:])
        print_row(f"{rows:,} x {columns}", *times, f"{min(times[1:]) / times[0]:.0f}", quality)


def cost(rows: int, kernel: str) -> tuple[float, float]:
    """Seconds, and peak memory above start-up in units of the features, themselves included."""

    def peak() -> int:
        # getrusage would count the parent's peak too.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    start_up, features = peak(), cube(rows, 64)
    herd(features, PICKS, kernel=kernel)
    memory = (peak() - start_up) / features.nbytes
    return timed(partial(herd, features, PICKS, kernel=kernel))[0], memory


def scale() -> None:
    features = cube(10_000, 784)
    gram = torch.zeros(10_000, 10_000)  # allocated beforehand, so that only the product is timed
    product = timed(partial(torch.mm, features, features.T, out=gram))[0]
    ours = timed(partial(herd, features, PICKS))[0]
    print_row("rows x columns", "herd, s", "torch.mm for the Gram matrix, s", "ratio", header=True)
    print_row("10,000 x 784", ours, product, ours / product)

    print()
    print_row("kernel", "100,000 x 64, s", "1,000,000 x 64, s", "ratio", "memory / features", header=True)
    for kernel in ("rbf", "laplacian"):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
            (small, _), (large, memory) = fresh.map(cost, [10**5, 10**6], [kernel] * 2)
        print_row(kernel, small, large, large / small, memory)


def accuracy() -> None:
    print_row("50,000 x 64", "MMD / exact herding's, k = 100", "k = 300", "k = 1,000", header=True)
    for draw in (cube, clusters):
        features = draw(50_000, 64)
        sampled, exact = (herd(features, 1000, exact=choice) for choice in (False, True))
        ratios = (mmd(features, sampled[:k]) / mmd(features, exact[:k]) for k in (100, 300, 1000))
        print_row(draw.__name__, *ratios)

    print()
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
    parts: dict[str, Run] = {
        "peers": partial(race, coreax=coreax_run, goodpoints=goodpoints_run),
        "rewritten": partial(race, goodpoints=rewritten_goodpoints_run),
        "scale": scale,
        "accuracy": accuracy,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="peers")
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
