"""Efficiency, coverage and width of a mean estimated with proxies, beside baselines and peers.

judges      npz files of `human` (N,), `judges` (N, k) with the best first, and `bounds`. Needs ppi-python.
benchmarks  npz files of `correct` (items, models).
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from scoring import Runs, print_row
from sklearn.cluster import KMeans

import alframe
from alframe.experiments.problems.proxies import SPLITS
from alframe.progress import progress
from alframe.tables.scores import read_results

CLUSTERINGS = 10


@dataclass(frozen=True)
class Case:
    """Proxies, and in each column of `truths` the labels of one thing to evaluate."""

    proxies: np.ndarray
    truths: np.ndarray
    bounds: tuple[float, float]
    budget: int


Run = Callable[[np.ndarray, int], tuple[float, float, float]]


def built_in(case: Case, shuffled: bool = False, **parts: Any) -> Run:
    size = len(case.proxies)
    order = np.random.default_rng(0).permutation(size) if shuffled else np.arange(size)
    pool = alframe.Pool(proxies=case.proxies[order])

    def run(labels: np.ndarray, seed: int) -> tuple[float, float, float]:
        options = {"metric": "mean", "bounds": case.bounds, "seed": seed, "batch_size": case.budget}
        found = alframe.evaluate(pool, lambda rows: labels[order[rows]], case.budget, **options, **parts)
        return found.value, found.low, found.high

    return run


def with_ppi(case: Case) -> Run:
    """It takes one prediction on the labels' scale, so it gets the judges' mean standard score, mapped to
    the labels' true mean and spread. That is a favour, as its tuning cannot scale a prediction up."""
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    signs = np.sign(np.nansum(stats.zscore(case.proxies, nan_policy="omit") * stats.zscore(case.truths), 0))
    consensus = stats.zscore(np.nan_to_num(stats.zscore(case.proxies, nan_policy="omit")) @ signs)
    predicted = case.truths.mean() + case.truths.std() * consensus

    def run(labels: np.ndarray, seed: int) -> tuple[float, float, float]:
        rows, rest = np.split(np.random.default_rng(seed).permutation(len(labels)), [case.budget])
        data = labels[rows], predicted[rows], predicted[rest]
        low, high = ppi_mean_ci(*data, alpha=0.05)
        return ppi_mean_pointestimate(*data).item(), low.item(), high.item()

    return run


def with_anchors(case: Case) -> Run:
    """k-means on the earlier models' results. The item nearest each centre stands for its cluster."""
    subsets = []
    for seed in range(CLUSTERINGS):
        clusters = KMeans(case.budget, random_state=seed).fit(case.proxies)
        shares = np.bincount(clusters.labels_, minlength=case.budget) / len(case.proxies)
        subsets.append((clusters.transform(case.proxies).argmin(0), shares))

    def run(labels: np.ndarray, seed: int) -> tuple[float, float, float]:
        anchors, shares = subsets[seed // case.truths.shape[1] % CLUSTERINGS]
        return labels[anchors] @ shares, np.nan, np.nan

    return run


def judges(path: Path, budget: int = 100) -> Iterator[tuple[str, Case]]:
    data = np.load(path)
    human, bounds = data["human"].astype(float)[:, None], tuple(data["bounds"].tolist())
    yield "one judge", Case(data["judges"][:, :1].astype(float), human, bounds, budget)
    yield "all judges", Case(data["judges"].astype(float), human, bounds, budget)


def benchmarks(path: Path, budget: int = 50) -> Iterator[tuple[str, Case]]:
    for name, split in SPLITS.items():
        yield name, Case(*split(read_results(path)), (0, 1), budget)


METHODS: dict[str, Callable[[Case], Run]] = {
    "default": built_in,
    "shuffled": partial(built_in, shuffled=True),
    "random": partial(built_in, strategy="random", estimator="regression"),
}
KINDS = {"judges": (judges, {"ppi": with_ppi}), "benchmarks": (benchmarks, {"anchors": with_anchors})}


def figures(case: Case, run: Run, repeats: int) -> tuple[float, float, float]:
    """Efficiency, coverage, and width over a normal interval's from random labels at the true variance."""
    truths = case.truths.T[np.arange(repeats) % case.truths.shape[1]]
    found = np.array([run(labels, seed) for seed, labels in enumerate(progress(truths, leave=False))])
    runs = Runs(*(found.T - truths.mean(1)), 0.0)
    variances = truths.var(1, ddof=1) * (1 / case.budget - 1 / truths.shape[1])
    coverage = np.nan if np.isnan(runs.width) else runs.coverage
    return variances.mean() / runs.rmse**2, coverage, runs.width / (2 * 1.96 * np.sqrt(variances).mean())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("pools", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", help="by default, all")
    parser.add_argument("--repeats", type=int, default=600)
    args = parser.parse_args()

    cases, peers = KINDS[args.kind]
    methods = METHODS | peers
    print_row("method", "case", "efficiency", "worst efficiency", "worst coverage", "width", header=True)
    for method in args.methods or methods:
        found: dict[str, list[tuple[float, float, float]]] = {}
        for path in args.pools:
            for name, case in cases(path):
                found.setdefault(name, []).append(figures(case, methods[method](case), args.repeats))
        for name, rows in found.items():
            efficiency, coverage, width = np.array(rows).T
            print_row(
                method, name, stats.gmean(efficiency), efficiency.min(), coverage.min(), stats.gmean(width)
            )


if __name__ == "__main__":
    main()
