"""What carried and known labels are worth, and whether their intervals hold."""

import argparse
import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from scoring import Case, print_row, repeat
from torch import nn
from torchvision.datasets import MNIST
from tqdm import trange

import alframe
from alframe.evaluation import ModelResult

CHECKPOINTS, STEPS, BATCH = 10, 300, 64
METRICS = ("error", "brier", "f1:1", "f1_macro", "roc_auc:1")


def checkpoints(data_dir: Path) -> tuple[list[alframe.Pool], torch.Tensor]:
    """One network's outputs on MNIST's test set, after every `STEPS` steps of training; and the labels."""
    train, test = (MNIST(data_dir, train=part, download=True) for part in (True, False))
    torch.manual_seed(0)
    network = nn.Sequential(nn.Flatten(), nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
    optimiser, pools = torch.optim.Adam(network.parameters()), []
    for _ in trange(CHECKPOINTS, desc="training", leave=False, disable=None):
        for rows in torch.randint(len(train), (STEPS, BATCH)):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(train.data[rows] / 255), train.targets[rows]).backward()
            optimiser.step()
        pools.append(alframe.Pool(logits=network(test.data / 255).detach()))
    return pools, test.targets


def narrowed(result: ModelResult, oracle: Callable, width: float) -> ModelResult:
    """Top up until the interval is no wider than `width`, each time by half of what seems to be lacking."""
    while (ratio := (result.high - result.low) / width) > 1:
        result = result.top_up(oracle, math.ceil(result.labels * max(1.03, (1 + ratio**2) / 2)))
    return result


def chain(args: argparse.Namespace) -> None:
    """Labels for the same width at each checkpoint: carried from one to the next, or bought afresh."""
    pools, labels = checkpoints(args.data_dir)
    truths = np.array([float((pool.predictions != labels).double().mean()) for pool in pools])
    bought, held = np.zeros((2, 2, args.repeats, len(pools)))
    for seed in trange(args.repeats, desc="evaluating", leave=False, disable=None):
        fresh = [
            narrowed(
                alframe.evaluate(pool, labels.__getitem__, seed=seed * len(pools) + step),
                labels.__getitem__,
                args.width,
            )
            for step, pool in enumerate(pools)
        ]
        carried = fresh[:1]
        for pool in pools[1:]:
            carried.append(narrowed(carried[-1].for_model(pool), labels.__getitem__, args.width))
        bought[:, seed] = [one.labels for one in fresh], np.diff([0] + [one.labels for one in carried])
        held[:, seed] = [
            [one.low <= truth <= one.high for one, truth in zip(run, truths, strict=True)]
            for run in (fresh, carried)
        ]
    print_row(
        "checkpoint", "error", "fresh labels", "new labels", "coverage fresh", "coverage carried", header=True
    )
    for step, truth in enumerate(truths):
        print_row(step + 1, truth, *bought[..., step].mean(1).round().astype(int), *held[..., step].mean(1))
    totals = bought.sum(2).mean(1)
    print_row("all", "", *totals.round().astype(int), *held.mean((1, 2)))
    print(f"\nCarrying takes {totals[1] / totals[0]:.2f} of the labels.")


def metrics(args: argparse.Namespace) -> None:
    """Each way to reuse labels, against 100 fresh ones. The last pool is the new model's."""
    cases = [Case(path) for path in args.pools]
    new, size = cases[-1], len(cases[-1].pool)
    errors = np.flatnonzero(new.errors)[: min(150, int(new.errors.sum()) // 2)]

    def runs(metric: str, seed: int) -> Iterator[alframe.Result]:
        def evaluate(case: Case, **known: object) -> ModelResult:
            return alframe.evaluate(case.pool, new.oracle, 100, metric, seed=seed, batch_size=100, **known)

        yield evaluate(new)
        result = evaluate(cases[0])
        for _, case in pairwise(cases):
            result = result.for_model(case.pool).top_up(new.oracle, result.labels + 50)
        yield result
        yield evaluate(new, known=(errors, new.labels[errors]))
        rows = np.random.default_rng(seed).choice(size, 300, replace=False)
        yield evaluate(new, known=(rows, new.labels[rows]), known_at_random=True)
        yield result.change

    print_row("metric", "labels", "efficiency", "coverage", "width", header=True)
    for metric in args.metrics:
        truths = [new.truth(metric)] * 4 + [new.truth(metric) - cases[-2].truth(metric)]
        fresh, *reused, change = repeat(
            lambda seed, name=metric: runs(name, seed), truths, args.repeats, metric
        )
        for name, found in zip(("carried", "known errors", "known at random"), reused, strict=True):
            print_row(metric, name, (fresh.rmse / found.rmse) ** 2, found.coverage, found.width / fresh.width)
        print_row(metric, "the change", "", change.coverage, change.width / fresh.width)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    benchmarks = parser.add_subparsers(required=True)
    one = benchmarks.add_parser("chain", help=chain.__doc__)
    one.add_argument("data_dir", type=Path, help="where torchvision keeps MNIST")
    one.add_argument("--width", type=float, default=0.03)
    one.add_argument("--repeats", type=int, default=100)
    one.set_defaults(run=chain)
    other = benchmarks.add_parser("metrics", help=metrics.__doc__)
    other.add_argument("pools", nargs="+", type=Path, help="npz files of two or more models on the same rows")
    other.add_argument("--metrics", nargs="+", default=METRICS)
    other.add_argument("--repeats", type=int, default=200)
    other.set_defaults(run=metrics)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
