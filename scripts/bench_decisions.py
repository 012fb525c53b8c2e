"""How good comparisons, estimates by group and forecasts are, on pools whose labels are all known."""

import argparse
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from scoring import Case, print_row, repeat

import alframe


def comparison(cases: list[Case], budget: int, repeats: int) -> None:
    """Models on the same rows. Efficiency is against random rows on which both models are scored."""
    pools, pairs = [case.pool for case in cases], list(combinations(cases, 2))
    gaps = [first.errors - second.errors for first, second in pairs]
    found = repeat(
        lambda seed: alframe.compare(pools, cases[0].oracle, budget, seed=seed).values(),
        [gap.mean() for gap in gaps],
        repeats,
        "comparing",
    )
    print_row("models", "difference", "efficiency", "coverage", "width", header=True)
    for pair, gap, runs in zip(pairs, gaps, found, strict=True):
        name = " - ".join(case.path.stem for case in pair)
        print_row(name, runs.truth, runs.efficiency(gap, budget), runs.coverage, runs.width)


def groups(cases: list[Case], budget: int, repeats: int) -> None:
    """The error rate of each predicted class, with and without spreading the budget."""

    def run(case: Case, spread: str | None, seed: int) -> list[alframe.Result]:
        result = alframe.evaluate(case.pool, case.oracle, budget, seed=seed, spread=spread, batch_size=budget)
        return list(result.by_group("predicted").values())

    print_row("pool", "spread", "mean coverage", "worst coverage", "mean width", "worst width", header=True)
    for case in cases:
        predicted = case.pool.predictions.numpy()
        truths = [case.errors[predicted == name].mean() for name in np.unique(predicted)]
        for spread in (None, "predicted"):
            found = repeat(partial(run, case, spread), truths, repeats, case.path.stem)
            coverage, width = np.array([(runs.coverage, runs.width) for runs in found]).T
            print_row(case.path.stem, spread, coverage.mean(), coverage.min(), width.mean(), width.max())


def forecasts(cases: list[Case], budget: int, repeats: int) -> None:
    """The forecast width over the mean width that came about."""

    def run(case: Case, seed: int) -> list[alframe.Result]:
        return [alframe.evaluate(case.pool, case.oracle, budget, seed=seed, batch_size=budget)]

    print_row("pool", "error", "error guessed", "ratio unaided", "ratio given the error", header=True)
    for case in cases:
        truth = case.truth("error")
        (runs,) = repeat(partial(run, case), [truth], repeats, case.path.stem)
        blind, told = (alframe.forecast(case.pool, [budget], expected=given) for given in (None, truth))
        print_row(
            case.path.stem, truth, blind.expected, *(one.widths[0] / runs.width for one in (blind, told))
        )


def main() -> None:
    benchmarks = {"compare": comparison, "groups": groups, "forecast": forecasts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=list(benchmarks))
    parser.add_argument("pools", nargs="+", type=Path, help="npz files of a classifier's outputs and labels")
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=1000)
    args = parser.parse_args()
    benchmarks[args.benchmark]([Case(path) for path in args.pools], args.budget, args.repeats)


if __name__ == "__main__":
    main()
