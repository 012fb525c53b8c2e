"""How often an interval holds the population's value, over freshly drawn pools.

The population is a file's rows. For clusters it is cut into groups that err together, and pools draw whole
groups, with replacement.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scoring import Case, print_row, repeat

import alframe

MEAN_SIZE = 10
TOGETHER = 0.6  # the share of errors that are moved next to each other, before the rows are cut up


def cut(case: Case, kind: str) -> list[np.ndarray]:
    """The population's units: single rows, or clusters of equal or of geometric sizes."""
    random, size = np.random.default_rng(0), len(case.pool)
    if kind == "rows":
        return list(np.arange(size)[:, None])
    losses = case.errors if case.pool.classifies else case.losses("mae")
    order = np.argsort(random.random(size) + losses / losses.mean() * (random.random(size) < TOGETHER))
    ends = (random.geometric(1 / MEAN_SIZE, size) if kind == "uneven" else np.full(size, MEAN_SIZE)).cumsum()
    return np.split(order, ends[ends < size])


def run(case: Case, units: list[np.ndarray], metric: str, args: argparse.Namespace, seed: int) -> Iterator:
    """One pool's interval for itself, and then for its population."""
    count = round(args.rows * len(units) / len(case.pool))
    drawn = [units[place] for place in np.random.default_rng(seed).integers(len(units), size=count)]
    rows, clusters = torch.from_numpy(np.concatenate(drawn)), np.arange(count).repeat([*map(len, drawn)])
    outputs = {name: case.arrays.get(name) for name in ("probs", "predictions", "confidence", "uncertainty")}
    outputs = {name: values[rows] for name, values in outputs.items() if values is not None}
    budget, oracle = min(args.budget, len(rows)), case.labels[rows].__getitem__
    for population in (False, True):
        pool = alframe.Pool(**outputs, clusters=clusters)
        yield alframe.evaluate(
            pool, oracle, budget, metric, seed=seed, population=population, batch_size=budget
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", nargs="+", type=Path, help="npz files of a model's outputs and labels")
    parser.add_argument("--metrics", nargs="+", default=["error"])
    parser.add_argument("--rows", type=int, default=500, help="in each pool")
    parser.add_argument("--budget", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=400)
    args = parser.parse_args()
    print_row(
        "population", "metric", "units", "coverage, pool's", "coverage", "width over 3.92 RMSE", header=True
    )
    for case in map(Case, args.pools):
        for metric in args.metrics:
            for kind in ("rows", "even", "uneven"):
                runs = partial(run, case, cut(case, kind), metric, args)
                own, wider = repeat(runs, [case.truth(metric)] * 2, args.repeats, case.path.stem)
                print_row(
                    case.path.stem,
                    metric,
                    kind,
                    own.coverage,
                    wider.coverage,
                    wider.width / 3.92 / wider.rmse,
                )


if __name__ == "__main__":
    main()
