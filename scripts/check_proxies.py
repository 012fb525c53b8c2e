"""Efficiency and coverage with proxies where they could go wrong, on made-up pools of 4,000 rows.

means    awkward answers and proxies, against the mean of random labels
helpers  other metrics with a good proxy and with a useless one, against the default with no proxy
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy import special
from scoring import Runs, print_row, repeat

import alframe
from alframe.metrics import get_metric

SIZE = 4000


def measured(pool: alframe.Pool, labels: np.ndarray, budget: int, repeats: int, **options: Any) -> Runs:
    truth = get_metric(options["metric"]).exact(pool, torch.from_numpy(labels))

    def run(seed: int) -> list[alframe.Result]:
        return [alframe.evaluate(pool, lambda rows: labels[rows], budget, seed=seed, **options)]

    return repeat(run, [truth], repeats, options["metric"])[0]


def awkward(random: np.random.Generator) -> Iterator[tuple[str, np.ndarray, np.ndarray, Any]]:
    quality, noise, luck = random.normal(size=(3, SIZE))
    rating, judge = (3 + quality).round().clip(1, 5), quality + 0.6 * noise
    yield "a good judge", judge, rating, (1, 5)
    yield "the same, reversed and times 1e9", -1e9 * judge, rating, (1, 5)
    yield "the same, among 30 useless ones", np.c_[judge, random.normal(size=(SIZE, 30))], rating, (1, 5)
    yield "the same, missing for the best rows", np.where(quality > 0.5, np.nan, judge), rating, (1, 5)
    yield "the same, with wild outliers", np.where(luck > 2.5, 1e6, judge), rating, (1, 5)
    yield "a useless judge", noise, rating, (1, 5)
    yield "a constant judge", np.ones(SIZE), rating, (1, 5)
    yield "2% score 1", judge, (quality > 2.05) * 1.0, (0, 1)
    yield "98% score 1, a useless judge", noise, (quality < 2.05) * 1.0, (0, 1)
    yield "an exact judge but for 3% of rows", quality > 0, ((quality > 0) | (luck > 1.55)) * 1.0, (0, 1)
    yield "log-normal answers, no bounds", judge, np.exp(quality), None


def means(budget: int, repeats: int) -> None:
    print_row("case", "efficiency", "coverage", header=True)
    for name, proxies, labels, bounds in awkward(np.random.default_rng(0)):
        runs = measured(alframe.Pool(proxies=proxies), labels, budget, repeats, metric="mean", bounds=bounds)
        print_row(name, runs.efficiency(labels, budget), runs.coverage)


def helpers(budget: int, repeats: int) -> None:
    seen, unseen, noise, useless = np.random.default_rng(0).normal(size=(4, SIZE))
    classes, probs = (2 * seen + unseen > 0).astype(np.int64), special.expit(3.4 * seen)
    said = np.sign(seen) * (2 * seen + unseen + 0.3 * noise)  # a judge of whether the model is right
    cases = [(metric, {"probs": probs}, classes, said) for metric in ("error", "brier", "f1", "roc_auc")]
    cases += [("mae", {"predictions": seen}, seen + unseen, seen + unseen + 0.3 * noise)]
    cases += [("r2", {"predictions": seen}, seen + unseen, abs(unseen + 0.3 * noise))]
    print_row("metric", "proxy", "efficiency", "coverage", "width", header=True)
    for metric, outputs, labels, good in cases:
        plain = measured(alframe.Pool(**outputs), labels, budget, repeats, metric=metric)
        for name, proxies in (("good", good), ("useless", useless)):
            runs = measured(alframe.Pool(**outputs, proxies=proxies), labels, budget, repeats, metric=metric)
            print_row(metric, name, (plain.rmse / runs.rmse) ** 2, runs.coverage, runs.width / plain.width)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=["means", "helpers"])
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=600)
    args = parser.parse_args()
    {"means": means, "helpers": helpers}[args.kind](args.budget, args.repeats)


if __name__ == "__main__":
    main()
