"""How good the choice of a model or a threshold is, on pools whose labels are all known."""

import argparse
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scoring import print_row

import alframe
from alframe.evaluation import Comparison

Collection = tuple[str, np.ndarray, np.ndarray]  # a name, the (M, N) predicted classes and the labels


def models(collections: Iterable[Collection], budget: int, repeats: int) -> None:
    """Regret in points of accuracy. Each run is on 80% of the rows, and at most 1,000."""
    print_row("collection", "random", "ModelPicker", "choose", "bound", "held", header=True)
    means = []
    for name, said, labels in collections:
        random, runs = np.random.default_rng(0), []
        for seed in range(repeats):
            rows = random.permutation(len(labels))[: min(1000, int(0.8 * len(labels)))]
            truth, right = labels[rows], said[:, rows] == labels[rows]
            pools = [
                alframe.Pool(predictions=one, classes=range(max(said.max(), labels.max()) + 1))
                for one in said[:, rows]
            ]
            found, picked = (
                alframe.choose(pools, truth.take, budget, seed=seed, strategy=strategy)
                for strategy in ("contenders", "model_picker")
            )
            picks = [
                (right[:, seen].sum(1) + random.random(len(said))).argmax()
                for seen in (slice(budget), picked.indices)
            ]
            regrets = right.mean(1).max() - right.mean(1)[[*picks, found.best]]
            runs.append([*100 * regrets, 100 * found.regret, regrets[-1] <= found.regret + 1e-9])
        means.append(np.mean(runs, 0))
        print_row(name, *means[-1])
    print_row("mean", *np.mean(means, 0))


def hard_collections() -> Iterator[Collection]:
    random = np.random.default_rng(0)
    labels = random.integers(4, size=1250)

    def spoilt(base: np.ndarray, share: float) -> np.ndarray:
        return np.where(random.random(1250) < share, (base + random.integers(1, 4, 1250)) % 4, base)

    for lead in (0.05, 0.1):
        said = [spoilt(labels, 0.3) for _ in range(20)] + [spoilt(labels, 0.3 - lead)]
        yield f"20 equals, one {lead:.0%} ahead", np.array(said), labels
    for lead in (0.03, 0.1):
        bloc = spoilt(labels, 0.3)
        said = [spoilt(bloc, 0.02) for _ in range(15)] + [bloc] * 5 + [spoilt(labels, 0.3 - lead)]
        yield f"a bloc of copies, one outsider {lead:.0%} ahead", np.array(said), labels


def thresholds(cases: list[str], budget: int, repeats: int) -> None:
    """Each case is FILE:CLASS:PRECISION. The share is of the best recall at that precision."""
    print_row("pool", "precision", "share", "met", header=True)
    for path, positive, target in (case.rsplit(":", 2) for case in cases):
        data = np.load(path)
        scores, labels = data["probs"][:, int(positive)], (data["labels"] == int(positive)).astype(int)
        hits, pool = labels[np.argsort(-scores)].cumsum(), alframe.Pool(probs=scores)
        possible = hits[hits >= float(target) * np.arange(1, len(hits) + 1)].max(initial=0) or np.nan
        runs = [
            alframe.choose_threshold(pool, labels.take, budget, f"precision>={target}", seed=seed)
            for seed in range(repeats)
        ]
        accepted = [labels[scores >= run.threshold] for run in runs]
        met = np.mean([one.sum() >= float(target) * len(one) for one in accepted])
        print_row(Path(path).stem, float(target), np.mean([one.sum() for one in accepted]) / possible, met)


def speed(budget: int) -> None:
    """Processor time for 100 models of 100,000 rows, over that of reading their predictions from Parquet."""
    random = np.random.default_rng(0)
    labels, noise = random.integers(10, size=100_000), random.integers(10, size=(100, 100_000))
    said = np.where(random.random(noise.shape) < np.linspace(0.7, 0.85, 100)[:, None], labels, noise)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(said.T).rename(columns=str).to_parquet(path := Path(folder, "models.parquet"))
        pd.read_parquet(path)
        steps = Comparison(
            [alframe.Pool(predictions=one, classes=range(10)) for one in said], strategy="contenders"
        )
        ratios = []
        while steps.spent < budget:
            start = time.process_time()
            pd.read_parquet(path)
            read = time.process_time()
            steps.tell(labels[steps.advance(budget)])
            ratios.append((time.process_time() - read) / (read - start))
    print_row("first batch", "median batch", header=True)
    print_row(ratios[0], float(np.median(ratios)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=["models", "hard", "thresholds", "speed"])
    parser.add_argument(
        "cases", nargs="*", help="npz files of predictions and labels, or FILE:CLASS:PRECISION"
    )
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=80)
    given = parser.parse_args()
    if given.section == "speed":
        speed(given.budget)
    elif given.section == "thresholds":
        thresholds(given.cases, given.budget, given.repeats)
    else:
        files = ((Path(path).stem, np.load(path)) for path in given.cases)
        real = ((name, data["predictions"].T.astype(int), data["labels"].astype(int)) for name, data in files)
        models(real if given.section == "models" else hard_collections(), given.budget, given.repeats)


if __name__ == "__main__":
    main()
