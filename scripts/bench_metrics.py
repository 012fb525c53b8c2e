"""Coverage, error and efficiency of the default evaluation for any metric, as one run is topped up."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scoring import Case, print_row, repeat

import alframe


def topped_up(case: Case, metric: str, budgets: list[int], seed: int) -> Iterator[alframe.Result]:
    evaluation = alframe.Evaluation(case.pool, metric=metric, seed=seed)
    return (evaluation.run(case.oracle, budget, batch_size=budget) for budget in budgets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", nargs="+", type=Path, help="npz files of a model's outputs and labels")
    parser.add_argument("--metrics", nargs="+", required=True, help="each is run on the pools that it suits")
    parser.add_argument("--budgets", nargs="+", type=int, default=[30, 100, 500])
    parser.add_argument("--repeats", type=int, default=400)
    args = parser.parse_args()

    print_row("metric", "pool", "labels", "truth", "coverage", "width", "RMSE", "efficiency", header=True)
    for metric in args.metrics:
        for case in map(Case, args.pools):
            try:
                alframe.Evaluation(case.pool, metric=metric)
            except alframe.InputError:
                continue
            truth, losses, name = case.truth(metric), case.losses(metric), case.path.stem
            run = partial(topped_up, case, metric, args.budgets)
            found = repeat(run, [truth] * len(args.budgets), args.repeats, f"{metric} on {name}")
            for budget, runs in zip(args.budgets, found, strict=True):
                efficiency = "" if losses is None else runs.efficiency(losses, budget)
                print_row(metric, name, budget, truth, runs.coverage, runs.width, runs.rmse, efficiency)


if __name__ == "__main__":
    main()
