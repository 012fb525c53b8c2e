"""Coverage, error and efficiency of the default evaluation for any metric, as one run is topped up.

Efficiency is the mean squared error of the metric's plain formula on random rows, over that of alframe.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy import stats
from scoring import Case, print_row, repeat

import alframe
from alframe.metrics import get_metric

RANDOM_SAMPLES = 1000


def topped_up(case: Case, metric: str, budgets: list[int], seed: int) -> Iterator[alframe.Result]:
    evaluation = alframe.Evaluation(case.pool, metric=metric, seed=seed)
    return (evaluation.run(case.oracle, budget, batch_size=budget) for budget in budgets)


def random_error(case: Case, metric: str, budget: int) -> float:
    """Exact for a mean of losses. Otherwise simulated, leaving out samples on which it is undefined."""
    if (losses := case.losses(metric)) is not None:
        return float(losses.var(ddof=1) * (1 / budget - 1 / len(losses)))
    random, weights = np.random.default_rng(0), torch.ones(budget, dtype=torch.float64)
    samples = (torch.tensor(random.choice(len(case.pool), budget, False)) for _ in range(RANDOM_SAMPLES))
    values = [
        float(get_metric(metric).value(case.pool, rows, case.labels[rows], weights)) for rows in samples
    ]
    return float(np.nanmean((np.array(values) - case.truth(metric)) ** 2))


def suits(case: Case, metric: str) -> bool:
    try:
        alframe.Evaluation(case.pool, metric=metric)
    except alframe.InputError:
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", nargs="+", type=Path, help="npz files of a model's outputs and labels")
    parser.add_argument("--metrics", nargs="+", required=True, help="each is run on the pools that it suits")
    parser.add_argument("--budgets", nargs="+", type=int, default=[200])
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--counts", nargs="+", default=(), help="the arrays that make up a label of counts")
    parser.add_argument("--proxies", nargs="+", default=(), help="the arrays to use as proxies")
    args = parser.parse_args()

    print_row("metric", "pool", "labels", "truth", "width", "RMSE", "coverage", "efficiency", header=True)
    for metric in args.metrics:
        cases = (Case(path, counts=args.counts, proxies=args.proxies) for path in args.pools)
        scores: dict[int, list[tuple[float, float]]] = {budget: [] for budget in args.budgets}
        for case in (case for case in cases if suits(case, metric)):
            truth, name = case.truth(metric), case.path.stem
            run = partial(topped_up, case, metric, args.budgets)
            found = repeat(run, [truth] * len(args.budgets), args.repeats, f"{metric} on {name}")
            for budget, runs in zip(args.budgets, found, strict=True):
                efficiency = random_error(case, metric, budget) / runs.rmse**2 if runs.rmse else np.inf
                scores[budget].append((runs.coverage, efficiency))
                print_row(metric, name, budget, truth, runs.width, runs.rmse, *scores[budget][-1])
        for budget, rows in scores.items():
            if len(rows) > 1:
                coverage, worth = np.array(rows).T
                print_row(metric, "**mean**", budget, "", "", "", coverage.mean(), stats.gmean(worth))
                print_row(metric, "**worst**", budget, "", "", "", coverage.min(), worth.min())


if __name__ == "__main__":
    main()
