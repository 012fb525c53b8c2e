"""The time and memory of one evaluation of 100 labels, from building the pool to the interval."""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import torch
from scoring import print_row

import alframe


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def evaluate(probs: torch.Tensor) -> alframe.Result:
    return alframe.evaluate(alframe.Pool(probs=probs), lambda rows: probs[rows].multinomial(1), budget=100)


def measure(rows: int) -> None:
    probs = torch.randn(rows, 10).mul_(4).exp_()
    probs /= probs.sum(1, keepdim=True)
    repeats = max(5, 1_000_000 // rows)
    took = seconds(partial(evaluate, probs), repeats)
    sort = seconds(probs[:, 0].contiguous().sort, repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print_row(f"{rows:,}", 1000 * took, 1000 * sort, took / (10 * sort + 0.02), peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[10_000, 1_000_000, 10_000_000])
    torch.manual_seed(0)
    sizes = sorted(parser.parse_args().rows)
    print_row(
        "rows", "evaluate, ms", "one sort, ms", "over ten sorts + 20 ms", "process peak, GB", header=True
    )
    for rows in sizes:
        measure(rows)


if __name__ == "__main__":
    main()
