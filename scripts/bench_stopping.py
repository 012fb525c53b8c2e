"""The labels that `evaluate` needs to reach a precision, and how often its sequence ever misses.

Each pool is an npz file of `probs` and `labels`. The baseline is strategy="random", which gets the same
confidence sequence with no control variate. Without pools, this times one update of the interval.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from alframe.core import History, Pool
from alframe.evaluation import Evaluation, evaluate
from alframe.randomness import make_generator

CONFIDENCES = ("own", "shuffled", "reversed")


def load(path: Path, confidences: str) -> tuple[Pool, Tensor]:
    """The pool and its labels. Other `confidences` than its own go to the wrong rows, to mislead."""
    data = np.load(path)
    pool, labels = Pool(probs=data["probs"]), torch.from_numpy(data["labels"]).long()
    if confidences == "own":
        return pool, labels
    order = pool.error_probability.argsort()
    donors = (
        order.flip(0) if confidences == "reversed" else torch.randperm(len(pool), generator=make_generator(0))
    )
    doubt = torch.empty_like(pool.error_probability).index_put_((order,), pool.error_probability[donors])
    return Pool(predictions=pool.predictions, confidence=1 - doubt, classes=pool.classes), labels


def labels_needed(
    pool: Pool, labels: Tensor, runs: int, precision: float, strategy: str | None
) -> np.ndarray:
    results = (
        evaluate(pool, labels.__getitem__, len(pool), seed=seed, strategy=strategy, precision=precision)
        for seed in range(runs)
    )
    return np.array([result.labels for result in results])


def ever_missed(pool: Pool, labels: Tensor, runs: int, precision: float) -> float:
    """The share of runs in which the truth is outside the interval at any number of labels."""
    evaluation = Evaluation(pool, precision=precision)
    task, misses = evaluation.task, 0
    truth = task.metric.exact(task.pool, labels)
    for seed in range(runs):
        query = evaluation.strategy.select(task, History(), len(labels) - 1, make_generator(seed))
        last = evaluation.estimator.estimate(
            task, History().with_query(query).with_labels(labels[query.rows])
        )
        # The last interval is the intersection of them all, unless it warns that they have none.
        misses += bool(last.warnings) or not last.low <= truth <= last.high
    return misses / runs


def print_labels(args: argparse.Namespace) -> None:
    lines, ratios, variances = [], [], []
    for path in tqdm(args.pools, unit="pool"):
        pool, labels = load(path, args.confidences)
        ours, random = (
            labels_needed(pool, labels, args.stops, args.precision, name) for name in (None, "random")
        )
        ratios.append(ours.mean() / random.mean())
        variances.append(sum(counts.var() / counts.mean() ** 2 for counts in (ours, random)) / args.stops)
        missed = f"{ever_missed(pool, labels, args.runs, args.precision):.1%}" if args.runs else ""
        lines.append(
            f"| {path.stem} | {random.mean():.0f} | {ours.mean():.0f} | {ratios[-1]:.2f} | {missed} |"
        )
    print("| Pool | Labels, `random` | Labels, default | Ratio | Ever missed |")
    print("|---|---|---|---|---|", *lines, sep="\n")
    mean = np.exp(np.log(ratios).mean())
    error = mean * np.sqrt(np.sum(variances)) / len(ratios)
    print(f"\nRatio: geometric mean {mean:.3f} (standard error {error:.3f}), worst {max(ratios):.2f}")


def print_times(precision: float) -> None:
    print("| Rows | Labels | One update |\n|---|---|---|")
    for size, count in ((10_000, 1000), (1_000_000, 1000), (1_000_000, 50_000)):
        generator = make_generator(0)
        pool = Pool(logits=4 * torch.randn(size, 10, generator=generator))
        labels = pool.require_probs("labels").multinomial(1, generator=generator)[:, 0]
        evaluation = Evaluation(pool, precision=precision)
        evaluation.tell(labels[evaluation.ask(count).rows])
        times = []
        for _ in range(10):
            start = time.perf_counter()
            evaluation.estimate()
            times.append(time.perf_counter() - start)
        print(f"| {size:,} | {count:,} | {min(times) * 1e3:.1f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", nargs="*", type=Path)
    parser.add_argument("--precision", type=float, default=0.05)
    parser.add_argument("--stops", type=int, default=30, help="runs a pool that count labels")
    parser.add_argument("--runs", type=int, default=100, help="runs a pool that count misses")
    parser.add_argument("--confidences", choices=CONFIDENCES, default="own")
    args = parser.parse_args()
    if args.pools:
        print_labels(args)
    else:
        print_times(args.precision)


if __name__ == "__main__":
    main()
