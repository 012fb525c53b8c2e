"""Efficiency, coverage and width of the error rate's estimate: alframe, its baselines and its peers.

The peers are ppi-python and ssepy. ssepy asks for an old NumPy that it does not need, so install it
with `pip install --no-deps ssepy`.
"""

import argparse
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from scoring import Case, print_row, repeat
from sklearn.cluster import KMeans

import alframe
from alframe.stats.intervals import wilson, z_score
from alframe.strategies import Stratified

Run = Callable[[int], Any]


def built_in(case: Case, budget: int, **parts: Any) -> Run:
    return lambda seed: alframe.evaluate(
        case.pool, case.oracle, budget, seed=seed, batch_size=budget, **parts
    )


def with_ssepy(case: Case, budget: int, allocation: str) -> Run:
    from ssepy import ModelPerformanceEvaluator

    doubt, losses = case.pool.doubt.numpy(), case.errors
    evaluator = ModelPerformanceEvaluator(Yh=doubt, budget=budget)
    evaluator.stratify_data(KMeans(5, random_state=0), X=doubt)

    def run(seed: int) -> alframe.Estimate:
        random.seed(seed)
        np.random.seed(seed)
        evaluator.allocate_budget(allocation)
        value, variance = evaluator.compute_estimate(losses[evaluator.sample("ssrs")])
        half = z_score(0.95) * variance.item() ** 0.5
        return alframe.Estimate(value.item(), value.item() - half, value.item() + half)

    return run


def with_ppi(case: Case, budget: int) -> Run:
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    doubt, losses = case.pool.doubt.numpy(), case.errors

    def run(seed: int) -> alframe.Estimate:
        rows, rest = np.split(np.random.default_rng(seed).permutation(len(doubt)), [budget])
        data = losses[rows], doubt[rows], doubt[rest]
        low, high = ppi_mean_ci(*data, alpha=0.05)
        return alframe.Estimate(ppi_mean_pointestimate(*data).item(), low.item(), high.item())

    return run


METHODS: dict[str, Callable[[Case, int], Run]] = {
    "balanced_herding": built_in,
    "neyman": partial(built_in, strategy="stratified"),
    "proportional": partial(built_in, strategy=Stratified("proportional")),
    "importance": partial(built_in, strategy="importance"),
    "difference": partial(built_in, strategy="random", estimator="difference"),
    "ssepy_neyman": partial(with_ssepy, allocation="neyman"),
    "ssepy_proportional": partial(with_ssepy, allocation="proportional"),
    "ppi": with_ppi,
}


def wilson_width(losses: np.ndarray, budget: int) -> float:
    """The mean width of Wilson's interval on a random sample."""
    ends = np.array([wilson(count / budget, budget, 0.95) for count in range(budget + 1)])
    chances = stats.hypergeom.pmf(np.arange(budget + 1), len(losses), int(losses.sum()), budget)
    return float(chances @ (ends[:, 1] - ends[:, 0]))


def score(method: str, case: Case, budget: int, repeats: int) -> tuple[float, float, float]:
    run, losses = METHODS[method](case, budget), case.errors
    (runs,) = repeat(lambda seed: [run(seed)], [losses.mean()], repeats, f"{method} on {case.path.stem}")
    return runs.efficiency(losses, budget), runs.coverage, runs.width / wilson_width(losses, budget)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", nargs="+", type=Path, help="npz files of a classifier's outputs and labels")
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--features", action="store_true", help="use each file's features too")
    parser.add_argument("--helper", help="a second model's npz on the same rows, or 'noise'")
    args = parser.parse_args()

    cases = [Case(path, args.features) for path in args.pools]
    for case in cases:
        if args.helper == "noise":
            rows, classes = case.arrays["probs"].shape
            case.helper_probs = np.random.default_rng(0).dirichlet(np.ones(classes), rows)
        elif args.helper:
            case.helper_probs = np.load(args.helper)["probs"]
    print_row("method", "pool", "efficiency", "coverage", "width over Wilson's", header=True)
    for method in args.methods:
        scores = []
        for case in cases:
            scores.append(score(method, case, args.budget, args.repeats))
            print_row(method, case.path.stem, *scores[-1])
        efficiency, coverage, width = np.array(scores).T
        print_row(method, "**geometric mean**", *map(stats.gmean, (efficiency, coverage, width)))
        print_row(method, "**worst**", efficiency.min(), coverage.min(), width.max())


if __name__ == "__main__":
    main()
