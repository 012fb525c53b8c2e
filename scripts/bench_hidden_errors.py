"""Coverage of the error rate's interval when errors fall where the model is surest.

Each pool lends only its confidences. The model is taken to be right everywhere but on a share of the rows,
picked at random from its most confident quarter. A share is given as the errors that a random sample
of the budget would hold.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scoring import Case, print_row, repeat

import alframe


def run(pool: alframe.Pool, wrong: np.ndarray, budget: int, seed: int) -> list[alframe.Result]:
    return [alframe.evaluate(pool, lambda rows: wrong[rows], budget, seed=seed, batch_size=budget)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", nargs="+", type=Path, help="npz files of a classifier's outputs")
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--errors", nargs="+", type=float, default=[1, 2, 3, 4, 5, 6, 7, 10, 15])
    parser.add_argument("--repeats", type=int, default=500)
    args = parser.parse_args()

    print_row("pool", "true error rate", "coverage", "width", header=True)
    for case in map(Case, args.pools):
        size, confidence = len(case.pool), 1 - case.pool.error_probability.numpy()
        pool = alframe.Pool(predictions=np.zeros(size, int), confidence=confidence, classes=[0, 1])
        surest = np.random.default_rng(0).permutation(confidence.argsort()[-size // 4 :])
        for errors in args.errors:
            wrong = np.isin(np.arange(size), surest[: round(size * errors / args.budget)]).astype(int)
            (runs,) = repeat(partial(run, pool, wrong, args.budget), [wrong.mean()], args.repeats, "hiding")
            print_row(case.path.stem, runs.truth, runs.coverage, runs.width)


if __name__ == "__main__":
    main()
