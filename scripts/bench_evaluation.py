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
from matplotlib.figure import Figure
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

    doubt, losses = case.pool.error_probability.numpy(), case.errors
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

    doubt, losses = case.pool.error_probability.numpy(), case.errors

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


def plot(efficiencies: dict[str, np.ndarray], budget: int, path: Path) -> None:
    figure = Figure(figsize=(7, 1 + 0.32 * len(efficiencies)), layout="constrained")
    axes = figure.add_subplot()
    ranked = sorted(efficiencies, key=lambda method: stats.gmean(efficiencies[method]))
    for line, method in enumerate(ranked):
        values, colour = efficiencies[method], "grey" if method.startswith(("ssepy", "ppi")) else "#1f5fa8"
        axes.plot(values, np.full(len(values), line), "o", color=colour, alpha=0.35, markersize=5)
        axes.plot(stats.gmean(values), line, "|", color=colour, markersize=16, markeredgewidth=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(ranked)), ranked)
    axes.set_xlabel(
        f"random labels that one is worth, at {budget} labels\n(dots: pools; bar: geometric mean)"
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", nargs="+", type=Path, help="npz files of a classifier's outputs and labels")
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--features", action="store_true", help="use each file's features too")
    parser.add_argument("--helper", help="a second model's npz on the same rows, or 'noise'")
    parser.add_argument("--shuffle", action="store_true", help="deal the confidences out to the wrong rows")
    parser.add_argument("--plot", type=Path, default=Path("outputs/efficiency.png"))
    args = parser.parse_args()

    cases = [Case(path, args.features) for path in args.pools]
    for case in cases:
        if args.helper == "noise":
            rows, classes = case.arrays["probs"].shape
            case.helper_probs = np.random.default_rng(0).dirichlet(np.ones(classes), rows)
        elif args.helper:
            case.helper_probs = np.load(args.helper)["probs"]
        if args.shuffle:
            confidence = np.random.default_rng(0).permutation(1 - case.pool.error_probability.numpy())
            case.pool = alframe.Pool(predictions=case.pool.predictions, confidence=confidence)
    print_row("method", "pool", "efficiency", "coverage", "width over Wilson's", header=True)
    efficiencies = {}
    for method in args.methods:
        scores = []
        for case in cases:
            scores.append(score(method, case, args.budget, args.repeats))
            print_row(method, case.path.stem, *scores[-1])
        efficiency, coverage, width = np.array(scores).T
        print_row(method, "**geometric mean**", *map(stats.gmean, (efficiency, coverage, width)))
        print_row(method, "**worst**", efficiency.min(), coverage.min(), width.max())
        efficiencies[method] = efficiency
    args.plot.parent.mkdir(exist_ok=True)
    plot(efficiencies, args.budget, args.plot)


if __name__ == "__main__":
    main()
